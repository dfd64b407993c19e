"""Batches of items for people to review."""

import datetime
from dataclasses import dataclass
from typing import Any

from calibration.periods import Kind
from calibration.scales import Scale


@dataclass(frozen=True)
class Batch:
    """Stored as JSON: add fields with defaults, and rename none."""

    judge: str
    version: str
    kind: Kind
    period: str
    date: datetime.date
    due: datetime.date
    folder: str
    """Of the reviewers' files, from the project folder."""
    scale: Scale
    rubric: str
    shown: tuple[str, ...]
    """The fields that reviewers see."""
    traffic: dict[str, int]
    notes: tuple[str, ...] = ()
    id: int = 0
    reminded: datetime.date | None = None
    scored_through: int | None = None
    """The last label that its latest result includes; 0 for a result without labels."""


@dataclass(frozen=True)
class BatchItem:
    id: str
    content: str
    verdict: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class Assignment:
    """One item for one reviewer, and their latest answer: a label, or None for "can't tell"."""

    review_id: str
    item: int
    reviewer: str
    swapped: bool
    adjudicates: bool = False
    answer_id: int | None = None
    label: str | None = None
    note: str | None = None
    saved_at: datetime.datetime | None = None
    """The latest time, in UTC, at which the reviewer is known to have saved an answer."""

    @property
    def answered(self) -> bool:
        return self.answer_id is not None
