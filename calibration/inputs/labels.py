"""What people said of items: one row for each label, wherever it was given."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from calibration.scales import majority

SOMEONE = "someone"
"""The rater, where no name is known."""
UNSURE, TAKEN_BACK = "can't tell", "taken back"
"""What a reviewer may write in place of a label."""
FINAL = ""
"""In place of a rater, on a label that overrules all votes: a golden set's own, or an adjudicator's."""


@dataclass(frozen=True)
class Label:
    item: str
    """Its own id, or in a reviewer's file its review id."""
    criterion: str
    rater: str
    label: str | None
    """None for "can't tell"."""
    time: datetime | None = None
    """When it was given, if that is known."""
    period: str = ""
    """The month of its item, since an id may come again."""
    withdrawn: bool = False
    """Whether it takes back the rater's earlier answer."""

    @property
    def cell(self) -> str:
        """As a labels file has it."""
        return self.label or (TAKEN_BACK if self.withdrawn else UNSURE)

    @property
    def key(self) -> tuple[str, str, str]:
        """A later label with the same key corrects it."""
        return self.item, self.criterion, self.rater


@dataclass(frozen=True)
class Labels:
    """What stands for one item on one criterion."""

    final: str = ""
    """It overrules the votes."""
    votes: dict[str, str] = field(default_factory=dict)

    @property
    def standing(self) -> tuple[str, ...]:
        """The label, or those that share a split vote. Empty if there is none."""
        return (self.final,) if self.final else majority(list(self.votes.values()))


def by_criterion(labels: Iterable[Label]) -> dict[str, Labels]:
    """Of one item's labels. A rater's last stands, and "can't tell" is no vote."""
    said = defaultdict[str, dict[str, str]](dict)
    for (_, criterion, rater), label in {one.key: one.label for one in labels}.items():
        if label:
            said[criterion][rater] = label
    return {criterion: Labels(own.pop(FINAL, ""), own) for criterion, own in said.items()}


def is_before(one: datetime | None, other: datetime | None) -> bool:
    return one is not None and other is not None and one < other


class Untimed(NamedTuple):
    """What a cell held in the last files that gave it no time. It is news only where it holds something else.

    A workbook is remembered apart, since it is sent again and again, whatever was corrected in between.
    """

    in_workbook: str | None = None
    in_any: str | None = None

    def after(self, cell: str, is_workbook: bool) -> "Untimed":
        if self.in_workbook is None or (is_workbook and cell != self.in_workbook):
            return Untimed(cell, cell)
        return self if is_workbook else Untimed(self.in_workbook, cell)
