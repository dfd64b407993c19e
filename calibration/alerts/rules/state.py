"""What the rules remember as they follow a series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from calibration.alerts.alert import Rule
from calibration.config import Thresholds
from calibration.periods import Kind
from calibration.scoring.baseline import Reset
from calibration.scoring.result import Result


def may_resolve(result: Result) -> bool:
    return result.cycle or result.kind is Kind.RECALIBRATION


@dataclass
class State:
    """Of one criterion's results of one kind, across the judge's versions."""

    thresholds: Thresholds
    lineages: Mapping[str, str] = field(default_factory=dict)
    """The versions that carry on an earlier one's series, and so keep its alerts."""
    resets: Sequence[Reset] = ()
    open: dict[tuple[str, Rule], Result] = field(default_factory=dict)
    """By lineage and rule, the result that opened each alert."""
    cycles: list[Result] = field(default_factory=list)
    series: list[Result] = field(default_factory=list)
    """The cycles of the latest result's lineage."""
    models_told: set[str] = field(default_factory=set)

    def lineage(self, version: str) -> str:
        return self.lineages.get(version, version)

    def acceptances(self, version: str) -> list[Reset]:
        own = (one for one in self.resets if self.lineage(one.version) == self.lineage(version))
        return [one for one in own if not one.cause]

    @property
    def with_kappa(self) -> list[Result]:
        return [cycle for cycle in self.series if cycle.kappa]

    def on_baseline(self, result: Result) -> list[Result]:
        """The canary's cycles that were tested against the same one."""
        return [cycle for cycle in self.series if cycle.canary.baseline == result.canary.baseline]

    def opener(self, rule: Rule, result: Result) -> Result | None:
        return self.open.get((self.lineage(result.version), rule))

    def update(self, rule: Rule, result: Result, opens: bool, resolves: bool = True) -> None:
        if opens:
            self.open.setdefault((self.lineage(result.version), rule), result)
        elif resolves and may_resolve(result):
            self.clear(rule, result)

    def clear(self, rule: Rule, result: Result) -> None:
        self.open.pop((self.lineage(result.version), rule), None)

    def is_carried_over(self, rule: Rule, result: Result) -> bool:
        """Whether it opened against an earlier baseline, so that today's can't test it."""
        if not (opener := self.opener(rule, result)):
            return False
        return (opener.version, opener.canary.baseline) != (result.version, result.canary.baseline)
