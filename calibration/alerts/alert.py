"""Alerts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum

from calibration.levels import Level
from calibration.periods import Kind
from calibration.scales import UNNAMED

PROJECT = ""
"""In place of a judge's name, on alerts and messages about the whole project."""


class Rule(StrEnum):
    DIP = "dip"
    UNUSUAL_RUN = "unusual_run"
    DRIFT = "drift"
    DECLINE = "decline"
    MODEL_CHANGED = "model_changed"
    BELOW_RECALIBRATE = "below_recalibrate"
    BELOW_REBUILD = "below_rebuild"
    BIAS = "bias"
    # About the pipeline; these have no level.
    JUDGE_FAILED = "judge_failed"
    BAD_DATA = "bad_data"
    BAD_CONFIG = "bad_config"
    CYCLE_MISSED = "cycle_missed"
    NO_TRAFFIC = "no_traffic"
    REVIEW_OVERDUE = "review_overdue"
    MODEL_RETIRING = "model_retiring"
    TRAFFIC_SHIFT = "traffic_shift"


class Part(StrEnum):
    CYCLE = "cycle"
    LABELS = "labels"
    ADJUDICATION = "adjudication"
    MIX = "traffic"
    MODEL = "model"
    CHORES = "follow-up"
    # Of the whole project.
    CONFIG = "config"
    HISTORY = "history"
    INBOX = "inbox"
    DIRECT = "direct messages"
    FLOWS = "flows"


@dataclass(frozen=True)
class Scope:
    """What an alert is about: a part of the pipeline, and the series or file if there is one."""

    part: Part
    kind: Kind | None = None
    file: str = ""

    @classmethod
    def of(cls, kind: Kind) -> "Scope":
        return cls(Part.CYCLE, kind)

    def __str__(self) -> str:
        if self.kind and self.part is not Part.MIX:
            return self.kind.words if self.part is Part.CYCLE else f"{self.kind.words} {self.part}"
        return f"{self.part}/{self.file}" if self.file else self.part


@dataclass(frozen=True)
class Alert:
    judge: str
    rule: Rule
    scope: Scope
    detail: str
    opened: date
    level: Level | None = None
    version: str | None = None
    subject: str = ""
    """What tells it from another alert of its rule and scope, such as the model that is served."""
    id: int = 0
    resolved: date | None = None
    resolution: str | None = None
    notified: date | None = None
    thread: int | None = None
    """The message that first told of it."""
    closed: bool = False
    reminders: int = 0
    """How many were sent since the judge's story last changed."""
    silenced_until: date | None = None
    silence_reason: str | None = None
    recalibrated: bool = False
    criterion: str = UNNAMED
    """Unnamed if it is about the whole judge."""

    def ended(self, day: date, how: str) -> "Alert":
        """It is closed at once if nobody has heard of it."""
        return replace(self, resolved=day, resolution=how, closed=not self.notified)

    @property
    def rank(self) -> int:
        return self.level.rank if self.level else 0

    def bears_on(self, criterion: str) -> bool:
        return self.criterion in (UNNAMED, criterion)

    @property
    def kind(self) -> Kind:
        """Of an alert known to be about a series."""
        assert self.scope.kind
        return self.scope.kind

    @property
    def blocks(self) -> bool:
        """Whether something is not being watched while it is open."""
        stops_work = self.rule in (Rule.JUDGE_FAILED, Rule.BAD_DATA, Rule.BAD_CONFIG)
        return stops_work and self.scope.part not in (Part.LABELS, Part.MIX)

    @property
    def is_red_flag(self) -> bool:
        """Whether it still calls for a recalibration. One that a recalibration raised never does."""
        serious = self.rule in (Rule.BELOW_RECALIBRATE, Rule.DRIFT)
        return serious and not self.kind.quarterly and not self.recalibrated


def worst_level(alerts: Iterable[Alert]) -> Level | None:
    return max(filter(None, (alert.level for alert in alerts)), key=lambda level: level.rank, default=None)
