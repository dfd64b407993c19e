"""Labels that come back from reviewers. A file is taken whole or not at all."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

from calibration.data.tables import Columns, Table, cell_text, read_table
from calibration.errors import DataError
from calibration.review.sheet import UNSURE
from calibration.scales import other_slot
from calibration.store import batches
from calibration.store.batches import Assignment, Batch
from calibration.store.database import Db
from calibration.text import fold, shorten

MAX_ROWS = 100_000


@dataclass(frozen=True)
class Return:
    table: Table
    file_hash: str


@dataclass(frozen=True)
class Imported:
    file: str
    new: int
    corrected: int
    unchanged: int
    blank: int
    batches: tuple[Batch, ...]


def read_return(path: Path) -> Return:
    table = read_table(path, Columns(("review_id", "label")), MAX_ROWS)
    if not any(cell_text(row.cells.get("label")) for row in table.rows):
        raise DataError(f"{path.name} holds no labels. Was it saved after they were filled in?")
    return Return(table, "sha256:" + hashlib.sha256(path.read_bytes()).hexdigest())


def take(db: Db, returned: Return) -> Imported:
    table = returned.table
    ids = {row.number: fold(cell_text(row.cells.get("review_id"))) for row in table.rows}
    concerned = batches.batches_of(db, list(ids.values()))
    found = [batch for batch in batches.batches(db) if batch.id in concerned]
    known = {one.review_id: (batch, one) for batch in found for one in batches.assignments(db, batch.id)}

    answers: dict[str, Assignment] = {}
    problems, blank = [], 0
    for row in table.rows:
        review_id, said = ids[row.number], cell_text(row.cells.get("label"))
        if not said:
            blank += 1
            continue
        try:
            if review_id not in known:
                raise DataError(f'review_id "{shorten(review_id, 40)}" is in no batch of this project')
            answer = _answer(*known[review_id], said, cell_text(row.cells.get("note")))
            if answers.setdefault(review_id, answer).label != answer.label:
                raise DataError(f"{review_id} has another label in an earlier row")
        except DataError as error:
            problems.append(f"{table.name} row {row.number}: {error}")
    if problems:
        raise DataError.listing(
            f"nothing was imported from {table.name}. Correct these, and import it again:", problems
        )

    # A file seen before changes nothing, even if a correction has come since.
    fresh = batches.first_import(db, returned.file_hash, table.name)
    changed = [one for one in answers.values() if fresh and _differs(known[one.review_id][1], one)]
    for batch in found:
        batches.add_labels(db, batch, [one for one in changed if known[one.review_id][0] is batch])
    corrected = sum(one.answered for one in changed)
    return Imported(
        table.name, len(changed) - corrected, corrected, len(answers) - len(changed), blank, tuple(found)
    )


def _answer(batch: Batch, assignment: Assignment, said: str, note: str) -> Assignment:
    label = batch.scale.for_column([said]).read(said)
    if label is None and "".join(filter(str.isalpha, fold(said))) not in ("canttell", "cannottell", "unsure"):
        raise DataError(f'label "{shorten(said, 40)}" is not {batch.scale.choices}, nor "{UNSURE}"')
    return replace(assignment, label=other_slot(label) if label and assignment.swapped else label, note=note)


def _differs(stored: Assignment, answer: Assignment) -> bool:
    return not stored.answered or stored.label != answer.label or answer.note not in ("", stored.note)
