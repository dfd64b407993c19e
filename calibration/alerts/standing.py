"""Where a judge stands: what today's config says of it, its open alerts and its recent history."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from typing import Any

from calibration.alerts import life
from calibration.config import Schedules, Thresholds
from calibration.periods import Kind, Use
from calibration.records.alerts import Alert, Level
from calibration.records.batches import Batch
from calibration.records.results import Decision, Result
from calibration.records.series import Series
from calibration.scales import UNNAMED


@dataclass(frozen=True)
class Terms:
    """All that the rules and the calendar need of today's config. The default is a judge that has left it."""

    version: str | None = None
    watched: bool = False
    has_traffic: bool = False
    has_golden_set: bool = True
    can_be_called: bool = True
    auto_recalibrate: bool = False
    thresholds: Mapping[str, Thresholds] = field(default_factory=lambda: {UNNAMED: Thresholds()})
    """For each of today's criteria."""
    schedules: Schedules = field(default_factory=Schedules)
    definition: Mapping[str, Any] = field(default_factory=dict)
    """Of today's version, which no run may have stored yet."""

    def thresholds_of(self, criterion: str) -> Thresholds:
        """One that has left the config has the usual ones."""
        return self.thresholds.get(criterion) or Thresholds()

    def watches(self, kind: Kind | None) -> bool:
        return self.watched and (
            kind is None or (self.has_traffic if kind.on_traffic else self.can_be_called)
        )


@dataclass(frozen=True)
class Standing:
    """Of a whole judge, or of one of its `parts`. With one criterion, the two are the same."""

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

    @cached_property
    def parts(self) -> list["Standing"]:
        """One for each criterion."""
        return list(map(self.on, self.terms.thresholds))

    def on(self, criterion: str) -> "Standing":
        """With that criterion's results and alerts, and the alerts about the whole judge."""
        return replace(
            self,
            terms=replace(self.terms, thresholds={criterion: self.terms.thresholds_of(criterion)}),
            alerts=tuple(alert for alert in self.alerts if alert.bears_on(criterion)),
            results=tuple(result for result in self.results if result.criterion == criterion),
        )

    @property
    def worst_first(self) -> list["Standing"]:
        """Its parts, by how much they need attention."""
        return sorted(
            self.parts, key=lambda part: (-(part.level or Level.OK).rank, -len(part.alerts), bool(part.level))
        )

    @property
    def criterion(self) -> str:
        """Of a part."""
        return next(iter(self.terms.thresholds))

    @property
    def thresholds(self) -> Thresholds:
        """Of a part."""
        return self.terms.thresholds[self.criterion]

    @property
    def today(self) -> date:
        return self.now.date()

    @property
    def level(self) -> Level | None:
        """Its worst criterion's. One that is unknown is worse than `ok`."""
        levels = [life.level(part.alerts, part.results, self.today) for part in self.parts]
        return max(levels, key=lambda level: level.rank if level else 0.5)

    @property
    def stalled(self) -> bool:
        """Whether its level may be out of date, because a cycle can't run."""
        return any(alert.blocks for alert in self.alerts)

    @property
    def awaits_labels(self) -> bool:
        """Whether its golden set is its first batch, and that has yet to give a kappa."""
        first_kinds = (Kind.CANARY, Kind.SPOT_CHECK)
        has_kappa = any(one.kappa and one.kind in first_kinds for one in self.results)
        return self.terms.can_be_called and not (self.terms.has_golden_set or has_kappa)

    def series(self, kind: Kind) -> Series:
        return Series(tuple(result for result in self.results if result.kind is kind))

    def shown(self, kind: Kind) -> Series:
        """Today's version's series, or if that has no figure yet, the others'."""
        own = self.series(kind).of(self.version)
        return own if own.newest else self.series(kind)

    @property
    def latest(self) -> list[Result]:
        """Each criterion's last cycle of each kind, and its newest recalibration even if that was extra."""
        shown = ((kind, part.shown(kind)) for part in self.parts for kind in Kind)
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
