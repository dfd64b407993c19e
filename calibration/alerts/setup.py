"""What today's config says of a judge."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from calibration.config import JudgeConfig, Schedules, Thresholds
from calibration.periods import SERIES, Kind
from calibration.scales import UNNAMED
from calibration.text import digest


@dataclass(frozen=True)
class Setup:
    """All that the rules and the calendar need of today's config. The default is a judge that has left it."""

    version: str | None = None
    watched: bool = False
    has_traffic: bool = False
    has_experts: bool = True
    turn_plan: str = ""
    """Empty unless it takes turns."""
    has_golden_set: bool = True
    can_be_called: bool = True
    auto_recalibrate: bool = False
    thresholds: Mapping[str, Thresholds] = field(default_factory=lambda: {UNNAMED: Thresholds()})
    """For each of today's criteria."""
    schedules: Schedules = field(default_factory=Schedules)
    definition: Mapping[str, Any] = field(default_factory=dict)
    """Of today's version, which no run may have stored yet."""
    golden_file: str | None = None
    """The version of its golden set's file as it is today."""
    config: JudgeConfig | None = None
    """So that advice can offer only what the judge would take."""

    def thresholds_of(self, criterion: str) -> Thresholds:
        """One that has left the config has the usual ones."""
        return self.thresholds.get(criterion) or Thresholds()

    def watches(self, kind: Kind | None) -> bool:
        """Whether the series of this kind has alerts."""
        if kind is None:
            return self.watched
        return (
            self.watched and kind in SERIES and (self.has_traffic if kind.on_traffic else self.can_be_called)
        )

    def runs(self, kind: Kind) -> bool:
        """Whether it gets new results."""
        return self.watches(kind) and self.serving(kind) is kind

    def serving(self, kind: Kind) -> Kind:
        """With no experts, spot-checks serve in their place."""
        return Kind.SPOT_CHECK if kind is Kind.EXPERT_REVIEW and not self.has_experts else kind

    @property
    def stamp(self) -> str:
        """While this stays the same, so do the alerts that follow from the same results."""
        thresholds = {criterion: dict(own) for criterion, own in self.thresholds.items()}
        return digest(
            [self.version, self.watched, self.has_traffic, self.has_experts, self.can_be_called, thresholds]
        )
