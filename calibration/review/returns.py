"""Matches a reviewer's file to what they were asked, and works out what is new in it. Pure."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from calibration.inputs.label_files import NOTE_TIME, Entry, LabelFile, instant, latest
from calibration.inputs.labels import Label, is_before
from calibration.inputs.tables import Row
from calibration.scales import other_slot
from calibration.scoring.batch import Assignment, Note, Sample
from calibration.text import cell_text

_AGAINST_FORMULAS = re.compile(r"^'(?='*\s*[=+\-@])")
"""The page puts this before a note that a spreadsheet would take for a formula."""


@dataclass(frozen=True)
class Taken:
    changed: list[Assignment]
    """Answers that are new, or that correct a stored one."""
    confirmed: list[Assignment]
    """Those that were saved again, unchanged."""
    notes: list[Note]
    unchanged: int
    outdated: int
    """Labels that were passed over, since one that was saved later stands."""


@dataclass(frozen=True)
class Returned:
    file: LabelFile
    samples: Sequence[Sample]
    """The batches that it has review ids of."""
    entries: Sequence[Entry]

    @cached_property
    def stored(self) -> dict[tuple[str, str], Assignment]:
        return {one.key: one for sample in self.samples for one in sample.assignments}

    @cached_property
    def asked(self) -> list[Entry]:
        """Not those on a criterion that an adjudicator was not asked to settle."""
        return [one for one in self.entries if not one.scale or one.label.key[:2] in self.stored]

    @property
    def blank(self) -> int:
        rows = set(self.file.items)
        answered = {one.label.key[:2] for one in self.entries}
        return sum(review_id in rows for review_id, _ in self.stored.keys() - answered)

    @property
    def has_unreadable_times(self) -> bool:
        timed = {row.number for row in self.file.table.rows if cell_text(row.cells.get("saved_at"))}
        return any(one.row in timed and not one.label.time for one in self.asked)

    def take(self, had: Collection[tuple[object, ...]], is_new_file: bool) -> Taken:
        """`had` are the stored labels and notes that have a time, which the page saves again and again.

        A file seen before changes nothing, even if a correction has come since.
        """
        answers = list(map(self._answer, latest(self.asked)[0]))
        current = [one for one in answers if not is_before(one.saved_at, self.stored[one.key].saved_at)]
        fresh = current if is_new_file else []
        changed = [
            one for one in fresh if self._differs(one) and (*one.key, one.label, one.saved_at) not in had
        ]
        confirmed = [one for one in fresh if one.saved_at and not self._differs(one)]
        notes = self._notes() if is_new_file else ()
        new_notes = [one for one in notes if (one.review_id, None, one.note, one.saved_at) not in had]
        return Taken(changed, confirmed, new_notes, len(current) - len(changed), len(answers) - len(current))

    def _answer(self, label: Label) -> Assignment:
        asked = self.stored[label.item, label.criterion]
        said = other_slot(label.label) if label.label and asked.swapped else label.label
        return replace(asked, label=said, saved_at=label.time)

    def _differs(self, answer: Assignment) -> bool:
        return not answer.answered or self.stored[answer.key].label != answer.label

    def _notes(self) -> Iterator[Note]:
        """Those that differ from the stored ones. An erased item takes none."""
        asked = {
            one.review_id: one
            for sample in self.samples
            for one in sample.assignments
            if not sample.items[one.item].erased
        }
        labelled, found = {one.row for one in self.entries}, dict[str, Note]()
        for row in self.file.table.rows if "note" in self.file.table.columns else ():
            stored = asked.get(self.file.item_of(row))
            note = self._note(row, stored, row.number in labelled) if stored else None
            if note and not is_before(note.saved_at, found.get(note.review_id, note).saved_at):
                found[note.review_id] = note
        return (one for one in found.values() if one.note != (asked[one.review_id].note or ""))

    def _note(self, row: Row, stored: Assignment, is_labelled: bool) -> Note | None:
        """An empty cell deletes a note, unless it is untouched, or would delete the page's by workbook."""
        text = _AGAINST_FORMULAS.sub("", cell_text(row.cells.get("note")))
        timed_by = NOTE_TIME if NOTE_TIME in self.file.table.columns else "saved_at"
        note = Note(stored.review_id, text, instant(row.cells.get(timed_by)))
        deletes = note.saved_at or (is_labelled and timed_by != NOTE_TIME and not stored.noted_at)
        return note if (text or deletes) and not is_before(note.saved_at, stored.noted_at) else None
