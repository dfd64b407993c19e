"""Alerts."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum

PROJECT = ""
"""In place of a judge's name, on alerts and messages about the whole project."""


class Level(StrEnum):
    OK = "ok"
    WATCH = "watch"
    INVESTIGATE = "investigate"
    RECALIBRATE = "recalibrate"
    REBUILD = "rebuild"

    @property
    def rank(self) -> int:
        return list(Level).index(self)

    @property
    def urgent(self) -> bool:
        return self.rank >= Level.INVESTIGATE.rank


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


@dataclass(frozen=True)
class Alert:
    judge: str
    rule: Rule
    scope: str
    """The kind of series, or the part of the pipeline, that it is about."""
    detail: str
    opened: date
    level: Level | None = None
    version: str | None = None
    id: int = 0
    resolved: date | None = None
    resolution: str | None = None
    notified: date | None = None
    thread: int | None = None
    """The message that first told of it."""
    closed: bool = False
    silenced_until: date | None = None
    silence_reason: str | None = None
    recalibrated: bool = False
