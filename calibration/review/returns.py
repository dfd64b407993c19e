"""Matches a reviewer's file to what they were asked, and works out what is new in it. Pure."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from calibration.inputs.label_files import LABEL_TIME, NOTE_TIME, Entry, LabelFile, instant, latest
from calibration.inputs.labels import Label, is_before
from calibration.inputs.tables import Row
from calibration.review.group_batch import as_asked, shown_id
from calibration.scales import other_slot
from calibration.scoring.batch import Assignment, Note, Sample
from calibration.text import cell_text

_AGAINST_FORMULAS = re.compile(r"^'(?='*\s*[=+\-@])")
"""The page puts this before a note that a spreadsheet would take for a formula."""


@dataclass(frozen=True)
class Taken:
    changed: list[Assignment]
    """Answers that are new, or that correct or take back a stored one."""
    corrections: int
    """How many of those take the place of another answer."""
    confirmed: list[Assignment]
    """Those that were saved again, unchanged."""
    untimed: list[Assignment]
    """Those whose cell has no time, and holds something else than in the last such file."""
    notes: list[Note]
    unchanged: int
    outdated: int
    """Labels that were passed over, since one that was given later stands."""


@dataclass(frozen=True)
class Returned:
    file: LabelFile
    samples: Sequence[Sample]
    """The batches that it has review ids of."""
    entries: Sequence[Entry]

    @cached_property
    def stored(self) -> dict[tuple[str, str], Assignment]:
        """By review id and question, as the file has them."""
        return {as_asked(own.batch, one): one for own in self.samples for one in own.assignments}

    @cached_property
    def asked(self) -> list[Entry]:
        """Not those on a question that their item was not asked, such as one that needs no adjudication."""
        return [one for one in self.entries if not one.scale or one.label.key[:2] in self.stored]

    @property
    def blank(self) -> int:
        rows = set(self.file.items)
        answered = {one.label.key[:2] for one in self.entries}
        return sum(review_id in rows for review_id, _ in self.stored.keys() - answered)

    @property
    def has_unreadable_times(self) -> bool:
        cells = (cell for row in self.file.table.rows for key, cell in row.cells.items() if LABEL_TIME in key)
        return any(cell_text(cell) and not instant(cell) for cell in cells)

    def take(self, had: Collection[tuple[object, ...]], is_new_file: bool) -> Taken:
        """`had` are the stored labels and notes that have a time, which the page saves again and again.

        A file seen before changes nothing, even if a correction has come since.
        """
        pairs = [(self.stored[one.key[:2]], self._answer(one)) for one in latest(self.asked)[0]]
        current = [(old, new) for old, new in pairs if not (_differs(old, new) and _is_outdated(old, new))]
        fresh = current if is_new_file else []
        changed = [
            (old, new)
            for old, new in fresh
            if _differs(old, new) and (*new.key, new.label, new.saved_at) not in had
        ]
        notes = self._notes() if is_new_file else ()
        return Taken(
            changed=[new for _, new in changed],
            corrections=sum(old.answered and not new.withdrawn for old, new in changed),
            confirmed=[new for old, new in fresh if not _differs(old, new) and _is_later(old, new)],
            untimed=[new for old, new in fresh if new.untimed != old.untimed],
            notes=[one for one in notes if (one.review_id, None, one.note, one.saved_at) not in had],
            unchanged=len(current) - len(changed),
            outdated=len(pairs) - len(current),
        )

    def _answer(self, label: Label) -> Assignment:
        asked = self.stored[label.item, label.criterion]
        said = other_slot(label.label) if label.label and asked.swapped else label.label
        cell = replace(label, label=said).cell
        untimed = asked.untimed if label.time else asked.untimed.after(cell, self.file.is_workbook)
        return replace(asked, label=said, saved_at=label.time, withdrawn=label.withdrawn, untimed=untimed)

    def _notes(self) -> Iterator[Note]:
        """Those that differ from the stored ones. An erased item takes none."""
        asked = {
            one.review_id: one
            for sample in self.samples
            for one in sample.assignments
            if not sample.items[one.item].erased
        }
        of_row = defaultdict[str, list[Assignment]](list)
        for one in asked.values():
            of_row[shown_id(one.review_id)].append(one)
        labelled, found = {one.row for one in self.entries}, dict[str, Note]()
        for row in self.file.table.rows if "note" in self.file.table.columns else ():
            for stored in of_row[self.file.item_of(row)]:
                note = self._note(row, stored, row.number in labelled)
                if note and not is_before(note.saved_at, found.get(note.review_id, note).saved_at):
                    found[note.review_id] = note
        return (one for one in found.values() if one.note != (asked[one.review_id].note or ""))

    def _note(self, row: Row, stored: Assignment, is_labelled: bool) -> Note | None:
        """An empty cell deletes a note, unless it is untouched, or would delete the page's by workbook."""
        text = _AGAINST_FORMULAS.sub("", cell_text(row.cells.get("note")))
        timed_by = NOTE_TIME if NOTE_TIME in self.file.table.columns else LABEL_TIME
        note = Note(stored.review_id, text, instant(row.cells.get(timed_by)))
        deletes = note.saved_at or (is_labelled and timed_by != NOTE_TIME and not stored.noted_at)
        return note if (text or deletes) and not is_before(note.saved_at, stored.noted_at) else None


def _differs(old: Assignment, new: Assignment) -> bool:
    return old.answer_id is None or (old.label, old.withdrawn) != (new.label, new.withdrawn)


def _is_outdated(old: Assignment, new: Assignment) -> bool:
    """A cell with no time is as old as the file in which it first held that."""
    return is_before(new.saved_at, old.saved_at) if new.saved_at else new.untimed == old.untimed


def _is_later(old: Assignment, new: Assignment) -> bool:
    return new.saved_at is not None and not is_before(new.saved_at, old.saved_at)
