"""Batches of items for people to review."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from calibration.inputs.labels import Untimed
from calibration.periods import Kind
from calibration.scales import UNNAMED, Form, Scale, majority
from calibration.text import count

NEARLY_ALL = 0.8


@dataclass(frozen=True)
class Question:
    """A criterion as a batch asks it."""

    name: str
    scale: Scale
    rubric: str
    """Its own, beside the batch's."""
    traffic: dict[str, int]
    """Rows per verdict. Unreadable verdicts are counted under INVALID."""
    slices: dict[str, dict[str, int]] = field(default_factory=dict)
    """The same for each slice, such as `area=billing`."""


@dataclass(frozen=True)
class Sides:
    """Two releases of the product, told apart by a column of the traffic."""

    column: str
    old: str
    new: str
    labels: int
    """How many items were asked for, on both sides together."""

    @property
    def slices(self) -> tuple[str, str]:
        return f"{self.column}={self.old}", f"{self.column}={self.new}"


@dataclass(frozen=True)
class Batch:
    judge: str
    version: str
    kind: Kind
    period: str
    date: datetime.date
    due: datetime.date
    folder: str
    """Of the reviewers' files, from the project folder."""
    questions: tuple[Question, ...]
    rubric: str
    shown: tuple[str, ...]
    """The fields that reviewers see."""
    notes: tuple[str, ...] = ()
    id: int = 0
    reminded: datetime.date | None = None
    split_on: datetime.date | None = None
    """When its experts' splits were last sent to be settled."""
    scored_through: int | None = None
    """The last label that its latest result includes; 0 for a result without labels."""
    month_rows: int | None = None
    """The month's rows of every version. If it was drawn from several months, their mean."""
    last_row: datetime.date | None = None
    rows_before: int | None = None
    """If the rows ended early: how many the month before had, if that one ran to its end."""
    member: str = ""
    """If a group shares its folder: the judge's name there, which heads its columns of labels."""
    readings: int = 0
    """How many items its folder asked people to read, with the overlap."""
    sides: Sides | None = None
    """What it compares, if it is of the kind `release`."""

    @property
    def title(self) -> str:
        """The group's name, or the judge's."""
        return self.folder.split("/")[1] if self.member else self.judge

    @property
    def form(self) -> Form:
        return Form.of(question.scale for question in self.questions)

    @property
    def settle_by(self) -> datetime.date:
        """An adjudicator has as long as the experts had."""
        return (self.split_on or self.date) + (self.due - self.date)

    @property
    def rows(self) -> int:
        """Of the traffic that it was drawn from."""
        return max(sum(question.traffic.values()) for question in self.questions)

    def needs_reminder(self, today: datetime.date) -> bool:
        """Halfway to the due date and on the day before it: the reviewers', or later the adjudicator's."""
        asked = self.split_on or self.date
        days = (asked + (self.settle_by - asked) / 2, self.settle_by - datetime.timedelta(days=1))
        return any((self.reminded or asked) < day <= today for day in days)

    def question(self, criterion: str) -> Question | None:
        return next((question for question in self.questions if question.name == criterion), None)

    def caveat(self, todays_version: str | None) -> str | None:
        """What people must know before they spend time on it, if its labels can't speak of today's judge."""
        if todays_version in (None, self.version):
            return None
        return (
            f"this batch holds the verdicts of version {self.version}, so its labels will not measure "
            f"today's version, {todays_version}"
        )


@dataclass(frozen=True)
class BatchItem:
    id: str
    content: str
    verdicts: dict[str, str]
    """By criterion, the readable ones."""
    fields: dict[str, Any]
    """Empty unless it was loaded with its text."""
    text: str
    """The hash under which the store has its text. It is empty once that is erased."""
    chance: float = 1.0
    """With which it was drawn. Only its ratio to that of an item with the same verdict is used."""
    slices: tuple[str, ...] = ()
    reasons: dict[str, str] = field(default_factory=dict)
    """The judge's, by criterion."""
    labelled_before: dict[str, list[str]] = field(default_factory=dict)
    """By criterion, the raters who had labelled it elsewhere when it was drawn."""

    @property
    def erased(self) -> bool:
        return not self.text


@dataclass(frozen=True)
class Assignment:
    """One criterion of one item for one reviewer, and their latest answer. "Can't tell" has no label."""

    review_id: str
    item: int
    reviewer: str
    swapped: bool
    adjudicates: bool = False
    criterion: str = UNNAMED
    elsewhere: bool = False
    """Nobody was asked for it: it stands for a label that was made in another tool."""
    answer_id: int | None = None
    label: str | None = None
    saved_at: datetime.datetime | None = None
    """The latest time, in UTC, at which the reviewer is known to have saved an answer."""
    note: str | None = None
    """On the item, whatever the criterion."""
    noted_at: datetime.datetime | None = None
    withdrawn: bool = False
    """Whether its latest answer was taken back."""
    untimed: Untimed = field(default_factory=Untimed)

    @property
    def answered(self) -> bool:
        return self.answer_id is not None and not self.withdrawn

    @property
    def key(self) -> tuple[str, str]:
        return self.review_id, self.criterion


@dataclass(frozen=True)
class Note:
    review_id: str
    note: str
    """Empty if it was deleted."""
    saved_at: datetime.datetime | None


@dataclass(frozen=True)
class Sample:
    """A batch, with its items and who was given which."""

    batch: Batch
    items: Sequence[BatchItem]
    assignments: Sequence[Assignment]

    def with_assignments(self, changed: Sequence[Assignment]) -> "Sample":
        every = {one.key: one for one in [*self.assignments, *changed]}
        return replace(self, assignments=[every[key] for key in sorted(every)])

    @property
    def is_erased(self) -> bool:
        return all(item.erased for item in self.items)

    @property
    def last_label(self) -> int:
        return max((one.answer_id or 0 for one in self.assignments), default=0)

    @property
    def is_settled(self) -> bool:
        """Whether its result has all the labels that there are."""
        return self.batch.scored_through == self.last_label

    def awaits_labels(self, today: datetime.date) -> bool:
        """Whether it is too early to score it."""
        return (
            not is_complete(self.assignments) and today < self.batch.due and self.batch.scored_through is None
        )

    @property
    def in_force(self) -> list[Assignment]:
        """An adjudicator has a say only for as long as the others' labels are split."""
        splits = split_cells(self.assignments)
        return [one for one in self.assignments if not one.adjudicates or (one.item, one.criterion) in splits]

    @property
    def to_adjudicate(self) -> int:
        """The items that await it, but for those that are erased."""
        pending = {one.item for one in self.in_force if one.adjudicates and not one.answered}
        return sum(not self.items[at].erased for at in pending)


def split_cells(given: Sequence[Assignment]) -> set[tuple[int, str]]:
    """Each item and criterion on which no label has the most votes."""
    votes = defaultdict[tuple[int, str], list[str]](list)
    for one in given:
        if one.label and not one.adjudicates:
            votes[one.item, one.criterion].append(one.label)
    return {cell for cell, own in votes.items() if len(majority(own)) > 1}


def unanswered(given: Sequence[Assignment]) -> list[Assignment]:
    """A label made elsewhere lets off whoever was asked for it."""
    done = {(one.item, one.criterion) for one in given if one.elsewhere and (one.label or one.saved_at)}
    return [
        one
        for one in given
        if not one.answered and (one.adjudicates or (one.item, one.criterion) not in done)
    ]


def at_random(given: Sequence[Assignment]) -> Sequence[Assignment]:
    """Labels from elsewhere may be on just the items that looked wrong, until nearly all have one."""
    labelled = {one.item for one in given if one.label or (one.answered and not one.elsewhere)}
    nearly_all = len(labelled) >= NEARLY_ALL * len({one.item for one in given})
    return given if nearly_all else [one for one in given if not one.elsewhere]


def is_complete(given: Sequence[Assignment]) -> bool:
    """Whether all its labels are back. Splits may still await their adjudication."""
    return all(one.adjudicates for one in unanswered(given))


def still_owed(given: Sequence[Assignment]) -> str:
    left = Counter(one.reviewer for one in unanswered(given))
    return ", ".join(f"{name} ({count(n, 'label')})" for name, n in sorted(left.items()))
