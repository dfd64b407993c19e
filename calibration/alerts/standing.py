"""Where a judge stands: what today's config says of it, its open alerts and its recent history."""

from dataclasses import dataclass, field
from datetime import date, datetime

from calibration.alerts import life
from calibration.config import Schedules, Thresholds
from calibration.periods import Kind, Use
from calibration.records.alerts import Alert, Level
from calibration.records.batches import Batch
from calibration.records.results import Decision, Result
from calibration.records.series import Series


@dataclass(frozen=True)
class Terms:
    """All that the rules and the calendar need of today's config. The default is a judge that has left it."""

    version: str | None = None
    watched: bool = False
    has_traffic: bool = False
    auto_recalibrate: bool = False
    thresholds: Thresholds = field(default_factory=Thresholds)
    schedules: Schedules = field(default_factory=Schedules)

    def watches(self, kind: Kind | None) -> bool:
        return self.watched and (self.has_traffic or not (kind and kind.on_traffic))


@dataclass(frozen=True)
class Standing:
    judge: str
    terms: Terms
    now: datetime
    alerts: tuple[Alert, ...]
    """The open ones."""
    results: tuple[Result, ...]
    """The recent ones, and the last few of today's version, in period order."""
    uses: tuple[Use, ...]
    batches: tuple[Batch, ...]
    batches_to_add: frozenset[int]
    """Those that `golden add` has yet to take."""

    @property
    def version(self) -> str | None:
        return self.terms.version

    @property
    def thresholds(self) -> Thresholds:
        return self.terms.thresholds

    @property
    def today(self) -> date:
        return self.now.date()

    @property
    def level(self) -> Level | None:
        return life.level(self.alerts, self.results, self.today)

    @property
    def stalled(self) -> bool:
        """Whether its level may be out of date, because a cycle can't run."""
        return any(alert.blocks for alert in self.alerts)

    def series(self, kind: Kind) -> Series:
        return Series(tuple(result for result in self.results if result.kind is kind))

    def shown(self, kind: Kind) -> Series:
        """Today's version's series, or if that has no figure yet, the others'."""
        own = self.series(kind).of(self.version)
        return own if own.newest else self.series(kind)

    @property
    def latest(self) -> list[Result]:
        """The last cycle of each kind. A later recalibration in the same quarter takes its cycle's place."""
        shown = ((kind, self.shown(kind)) for kind in Kind)
        last = (series.newest if kind is Kind.RECALIBRATION else series.last_cycle for kind, series in shown)
        return list(filter(None, last))

    def last_batch(self, kind: Kind) -> Batch | None:
        return next((batch for batch in reversed(self.batches) if batch.kind is kind), None)

    @property
    def worst(self) -> Alert | None:
        rated = [alert for alert in self.alerts if alert.level]
        return max(rated, key=lambda alert: ((alert.level or Level.OK).rank, alert.id), default=None)

    @property
    def decision(self) -> Decision | None:
        """The latest for the current version."""
        decided = [result for result in self.results if result.decision and result.version == self.version]
        return max(decided, key=lambda result: result.id).decision if decided else None
