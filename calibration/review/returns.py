"""Labels that come back from reviewers. A file is taken whole or not at all."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from calibration.data.formats import read_table
from calibration.data.tables import Columns, Row, Table, cell_text
from calibration.errors import DataError
from calibration.records.batches import Assignment, Batch
from calibration.review.sheet import UNSURE
from calibration.scales import Scale, other_slot
from calibration.store import batches, erasure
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
    outdated: int
    """Labels that were passed over, since one that was saved later stands."""
    untimed: int
    """Labels whose saved_at can't be read."""
    batches: tuple[Batch, ...]


def read_labels(path: Path) -> Table:
    return read_table(path, Columns(("review_id", "label")), MAX_ROWS)


def read_return(path: Path) -> Return:
    table = read_labels(path)
    if not any(cell_text(row.cells.get("label")) for row in table.rows):
        raise DataError(f"{path.name} holds no labels. Was it saved after they were filled in?")
    return Return(table, "sha256:" + hashlib.sha256(path.read_bytes()).hexdigest())


def take(db: Db, returned: Return, scale_of: Callable[[Batch], Scale]) -> Imported:
    """`scale_of` gives the scale that reads a batch's labels, with today's aliases."""
    table = returned.table
    ids = {row.number: fold(cell_text(row.cells.get("review_id"))) for row in table.rows}
    concerned = batches.batches_of(db, list(ids.values()))
    found = [batch for batch in batches.batches(db) if batch.id in concerned]
    known = {one.review_id: (batch, one) for batch in found for one in batches.assignments(db, batch.id)}

    scales = {batch.id: scale_of(batch) for batch in found}
    erased = {(b.id, at) for b in found for at, item in enumerate(batches.items(db, b.id)) if item.erased}

    answers: dict[str, Assignment] = {}
    problems, blank, untimed = [], 0, 0
    for row in table.rows:
        review_id, said = ids[row.number], cell_text(row.cells.get("label"))
        batch, assignment = known.get(review_id, (None, None))
        if not said or (batch and scales[batch.id].blank(said)):
            blank += 1
            continue
        try:
            if not (batch and assignment):
                raise DataError(f'review_id "{shorten(review_id, 40)}" is in no batch of this project')
            answer = _answer(scales[batch.id], assignment, row)
            answer = replace(answer, note="") if (batch.id, assignment.item) in erased else answer
            untimed += bool(cell_text(row.cells.get("saved_at")) and not answer.saved_at)
            answers[review_id] = _later(answers.get(review_id, answer), answer)
        except DataError as error:
            problems.append(f"{table.name} row {row.number}: {error}")
    if problems:
        raise DataError.listing(
            f"nothing was imported from {table.name}. Correct these, and import it again:", problems
        )

    stored = {review_id: known[review_id][1] for review_id in answers}
    current = [one for one in answers.values() if not _saved_before(one, stored[one.review_id])]
    # A file seen before changes nothing, even if a correction has come since.
    fresh = batches.first_import(db, returned.file_hash, table.name)
    changed = [one for one in current if fresh and _differs(stored[one.review_id], one)]
    for batch in found:
        batches.add_labels(db, batch, [one for one in changed if known[one.review_id][0] is batch])
    batches.confirm_labels(db, [one for one in current if fresh and one.saved_at and one not in changed])
    if erased:
        # The file may hold their text.
        erasure.leave_unfinished(db, {batch for batch, _ in erased})
    corrected = sum(one.answered for one in changed)
    return Imported(
        file=table.name,
        new=len(changed) - corrected,
        corrected=corrected,
        unchanged=len(current) - len(changed),
        blank=blank,
        outdated=len(answers) - len(current),
        untimed=untimed,
        batches=tuple(found),
    )


def _answer(scale: Scale, assignment: Assignment, row: Row) -> Assignment:
    said = cell_text(row.cells.get("label"))
    label = scale.for_column([said]).read(said)
    if label is None and "".join(filter(str.isalpha, fold(said))) not in ("canttell", "cannottell", "unsure"):
        raise DataError(
            f'label "{shorten(said, 40)}" is not {scale.choices}, nor "{UNSURE}"; '
            "label_aliases can add a word"
        )
    return replace(
        assignment,
        label=other_slot(label) if label and assignment.swapped else label,
        note=cell_text(row.cells.get("note")),
        saved_at=_instant(cell_text(row.cells.get("saved_at"))),
    )


def _instant(text: str) -> datetime | None:
    """In UTC, which is how the page writes it."""
    try:
        instant = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
        return instant.astimezone(UTC).replace(tzinfo=None) if instant.tzinfo else instant
    except (ValueError, OverflowError):
        return None


def _saved_before(one: Assignment, other: Assignment) -> bool:
    return one.saved_at is not None and other.saved_at is not None and one.saved_at < other.saved_at


def _later(earlier_row: Assignment, answer: Assignment) -> Assignment:
    if _saved_before(earlier_row, answer):
        return answer
    if earlier_row.label != answer.label and not _saved_before(answer, earlier_row):
        raise DataError(f"{answer.review_id} has another label in an earlier row")
    return earlier_row


def _differs(stored: Assignment, answer: Assignment) -> bool:
    return not stored.answered or stored.label != answer.label or answer.note not in ("", stored.note)
