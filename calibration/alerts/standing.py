"""Where a judge stands: its open alerts and recent results."""

from dataclasses import dataclass
from datetime import date

from calibration.alerts import life
from calibration.config import Thresholds
from calibration.periods import Kind
from calibration.records.alerts import Alert, Level
from calibration.records.results import Decision, Result


@dataclass(frozen=True)
class Standing:
    judge: str
    version: str | None
    thresholds: Thresholds
    today: date
    alerts: tuple[Alert, ...]
    """The open ones."""
    results: tuple[Result, ...]
    """The recent ones, in period order."""

    @property
    def level(self) -> Level | None:
        return life.level(self.alerts, self.results, self.today)

    def cycles(self, kind: Kind) -> list[Result]:
        return [result for result in self.results if result.kind is kind and result.counts]

    @property
    def latest(self) -> list[Result]:
        """The last cycle of each kind."""
        return [cycles[-1] for kind in Kind if (cycles := self.cycles(kind))]

    def newest(self, kind: Kind) -> Result | None:
        """The last conclusive result of a kind, whether a cycle or an extra run."""
        return next((r for r in reversed(self.results) if r.kind is kind and r.kappa), None)

    @property
    def worst(self) -> Alert | None:
        rated = [alert for alert in self.alerts if alert.level]
        return max(rated, key=lambda alert: ((alert.level or Level.OK).rank, alert.id), default=None)

    @property
    def decision(self) -> Decision | None:
        """The latest for the current version."""
        decided = [result for result in self.results if result.decision and result.version == self.version]
        return max(decided, key=lambda result: result.id).decision if decided else None
