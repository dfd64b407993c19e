"""Labels that come back from reviewers. A file is taken whole or not at all."""

import hashlib
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from calibration.errors import DataError
from calibration.inputs.formats import read_table
from calibration.inputs.label_cells import LabelCells, Place, misplaced
from calibration.inputs.tables import Columns, Row, Table, is_label
from calibration.review.sheet import UNSURE
from calibration.scales import Scale, other_slot
from calibration.scoring.batch import Assignment, Batch, Note
from calibration.secrets import quoted
from calibration.store import batches, erase, versions
from calibration.store.database import Db
from calibration.text import cell_text, fold, shorten

MAX_ROWS = 100_000
NOTE_TIME = "note_saved_at"
_AGAINST_FORMULAS = re.compile(r"^'(?='*\s*[=+\-@])")
"""The page puts this before a note that a spreadsheet would take for a formula."""

ScalesOf = Callable[[Batch], Mapping[str, Scale]]
"""By criterion, the scales that read a batch's labels, with today's aliases."""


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
    notes: int
    """Those that were added, changed or deleted."""
    outdated: int
    """Labels that were passed over, since one that was saved later stands."""
    untimed: int
    """Labels whose saved_at can't be read."""
    unasked: int
    """Labels on a criterion that an adjudicator was not asked to settle."""
    batches: tuple[Batch, ...]


def read_labels(path: Path) -> Table:
    """Its rows have a `review_id`, or else the item's own `id`."""
    try:
        return read_table(path, Columns(("review_id",), can_be_mapped=False), MAX_ROWS)
    except DataError as error:
        with suppress(DataError):
            by_id = read_table(path, Columns(("id",)), MAX_ROWS)
            if "review_id" not in by_id.columns:
                return by_id
        raise error from None


def read_return(path: Path) -> Return:
    table = read_labels(path)
    if table.rows and not any(map(is_label, table.columns)):
        raise _no_label_column(table)
    filled = (key for row in table.rows for key, cell in row.cells.items() if cell_text(cell))
    if not any(is_label(key) or key in ("note", NOTE_TIME, "saved_at") for key in filled):
        raise DataError(f"{path.name} holds no labels. Was it saved after they were filled in?")
    return Return(table, "sha256:" + hashlib.sha256(path.read_bytes()).hexdigest())


class _Reading:
    """A file's labels, matched to the assignments that they answer."""

    def __init__(self, db: Db, table: Table, scales_of: ScalesOf) -> None:
        ids = {row.number: fold(cell_text(row.cells.get("review_id"))) for row in table.rows}
        concerned = batches.batches_of(db, list(ids.values()))
        self.batches = [batch for batch in batches.batches(db) if batch.id in concerned]
        given = [(batch, one) for batch in self.batches for one in batches.assignments(db, batch.id)]
        self.batch_of = {one.review_id: batch for batch, one in given}
        self.stored = {(one.review_id, one.criterion): one for _, one in given}
        self.erased = {
            (b.id, at) for b in self.batches for at, item in enumerate(batches.items(db, b.id)) if item.erased
        }
        self.answers: dict[tuple[str, str], Assignment] = {}
        self.notes: dict[str, Note] = {}
        self.about = {one.review_id: one for _, one in given}
        self.blank = self.untimed = self.unasked = 0
        self._columns = table.columns
        self._scales = {batch.id: scales_of(batch) for batch in self.batches}
        self._cells = {
            batch.id: LabelCells(table, self._scales[batch.id], versions.former_names(db, batch.judge))
            for batch in self.batches
        }
        if any(
            all(place.column != "label" for place in cells.places.values()) for cells in self._cells.values()
        ):
            raise _no_label_column(table)
        problems = []
        for row in table.rows:
            try:
                self._take(row, ids[row.number])
            except DataError as error:
                problems.append(f"{table.name} row {row.number}: {error}")
        if problems:
            heading = f"nothing was imported from {table.name}. Correct these, and import it again:"
            raise DataError.listing(heading, problems)

    def _take(self, row: Row, review_id: str) -> None:
        if not (batch := self.batch_of.get(review_id)):
            if any(cell_text(cell) for key, cell in row.cells.items() if is_label(key)):
                raise DataError(f'review_id "{shorten(review_id, 40)}" is in no batch of this project')
            self.blank += 1
            return
        scales = self._scales[batch.id]
        said = self._cells[batch.id].by_people(row, scales)
        if other := next((place for place in said if place.column != "label"), None):
            raise DataError(
                f'a review_id is one reviewer\'s, so put the label in "label", and not in {other}'
            )
        if stray := next((place for place in said if place.criterion not in scales), None):
            raise DataError(misplaced(stray, scales))
        if "note" in self._columns and (batch.id, self.about[review_id].item) not in self.erased:
            self._take_note(row, review_id, is_labelled=any(said.values()))
        for criterion, scale in scales.items():
            text = said.get(Place("label", criterion), "")
            assignment = self.stored.get((review_id, criterion))
            if scale.blank(text):
                self.blank += assignment is not None
            elif assignment is None:
                self.unasked += 1
            else:
                answer = _answer(scale, assignment, text, row)
                self.untimed += bool(cell_text(row.cells.get("saved_at")) and not answer.saved_at)
                self.answers[review_id, criterion] = _later(
                    self.answers.get((review_id, criterion), answer), answer
                )

    def _take_note(self, row: Row, review_id: str, is_labelled: bool) -> None:
        """An empty cell deletes a note, unless it is untouched, or would delete the page's by workbook."""
        text = _AGAINST_FORMULAS.sub("", cell_text(row.cells.get("note")))
        timed_by = NOTE_TIME if NOTE_TIME in self._columns else "saved_at"
        note = Note(review_id, text, _instant(cell_text(row.cells.get(timed_by))))
        stored = self.about[review_id]
        deletes = note.saved_at or (is_labelled and timed_by != NOTE_TIME and not stored.noted_at)
        others = (stored.noted_at, self.notes.get(review_id, note).saved_at)
        if (text or deletes) and not any(_is_before(note.saved_at, other) for other in others):
            self.notes[review_id] = note


def take(db: Db, returned: Return, scales_of: ScalesOf) -> Imported:
    table = returned.table
    read = _Reading(db, table, scales_of)

    def stored(one: Assignment) -> Assignment:
        return read.stored[one.review_id, one.criterion]

    current = [one for one in read.answers.values() if not _saved_before(one, stored(one))]
    # A file seen before changes nothing, even if a correction has come since.
    fresh = batches.first_import(db, returned.file_hash, table.name)
    # Nor does a row that the page saves again, unchanged.
    had = batches.timed_entries(db, list(read.about))
    changed = [
        one
        for one in current
        if fresh
        and _differs(stored(one), one)
        and (one.review_id, one.criterion, one.label, one.saved_at) not in had
    ]
    for batch in read.batches:
        batches.add_labels(db, batch, [one for one in changed if read.batch_of[one.review_id] is batch])
    batches.confirm_labels(
        db, [one for one in current if fresh and one.saved_at and not _differs(stored(one), one)]
    )
    notes = [
        one for one in read.notes.values() if fresh and one.note != (read.about[one.review_id].note or "")
    ]
    notes = [one for one in notes if (one.review_id, None, one.note, one.saved_at) not in had]
    batches.add_notes(db, notes)
    if read.erased:
        # The file may hold their text.
        erase.leave_unfinished(db, {batch for batch, _ in read.erased})
    corrected = sum(one.answered for one in changed)
    return Imported(
        file=table.name,
        new=len(changed) - corrected,
        corrected=corrected,
        unchanged=len(current) - len(changed),
        blank=read.blank,
        notes=len(notes),
        outdated=len(read.answers) - len(current),
        untimed=read.untimed,
        unasked=read.unasked,
        batches=tuple(read.batches),
    )


def read_label(scale: Scale, place: Place, said: str) -> str | None:
    """None for "can't tell"."""
    label = scale.for_column([said]).read(said)
    if label is None and "".join(filter(str.isalpha, fold(said))) not in ("canttell", "cannottell", "unsure"):
        raise DataError(
            f'{place} "{shorten(said, 40)}" is not {scale.choices}, '
            f'nor "{UNSURE}"; label_aliases can add a word'
        )
    return label


def _answer(scale: Scale, assignment: Assignment, said: str, row: Row) -> Assignment:
    label = read_label(scale, Place("label", assignment.criterion), said)
    return replace(
        assignment,
        label=other_slot(label) if label and assignment.swapped else label,
        saved_at=_instant(cell_text(row.cells.get("saved_at"))),
    )


def _no_label_column(table: Table) -> DataError:
    found = ", ".join(quoted(title, 40) for title in list(table.columns.values())[:30])
    return DataError(f'{table.name} has no column "label" (its columns: {found}). Rename one.')


def _instant(text: str) -> datetime | None:
    """In UTC, which is how the page writes it."""
    try:
        instant = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
        return instant.astimezone(UTC).replace(tzinfo=None) if instant.tzinfo else instant
    except (ValueError, OverflowError):
        return None


def _is_before(one: datetime | None, other: datetime | None) -> bool:
    return one is not None and other is not None and one < other


def _saved_before(one: Assignment, other: Assignment) -> bool:
    return _is_before(one.saved_at, other.saved_at)


def _later(earlier_row: Assignment, answer: Assignment) -> Assignment:
    if _saved_before(earlier_row, answer):
        return answer
    if earlier_row.label != answer.label and not _saved_before(answer, earlier_row):
        raise DataError(f"{answer.review_id} has another label in an earlier row")
    return earlier_row


def _differs(stored: Assignment, answer: Assignment) -> bool:
    return not stored.answered or stored.label != answer.label
