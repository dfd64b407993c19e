"""Kappa has stayed under the second threshold."""

from calibration.alerts.alert import Rule
from calibration.alerts.rules.base import Evidence
from calibration.alerts.rules.below_recalibrate import BelowRecalibrate
from calibration.alerts.rules.state import State
from calibration.config import Thresholds
from calibration.levels import Level
from calibration.scoring.result import Result


class BelowRebuild(BelowRecalibrate):
    name, level = Rule.BELOW_REBUILD, Level.REBUILD

    def line(self, thresholds: Thresholds) -> float:
        return thresholds.rebuild

    def is_under(self, state: State, result: Result) -> bool:
        """The cycles may be of several versions, so that edits that don't help can't put it off."""
        running = 2 if result.kind.quarterly else 3
        latest = [cycle for cycle in state.cycles if cycle.kappa][-running:]
        has_sunk = len(latest) == running and all(cycle.value < state.thresholds.rebuild for cycle in latest)
        return result.cycle and has_sunk and bool(state.opener(Rule.BELOW_RECALIBRATE, result))

    def detail(self, evidence: Evidence) -> str:
        line = evidence.thresholds.rebuild
        verb = "has" if evidence.is_still_under(line) else "had"
        return f"{evidence.kappa} {verb} stayed under {line:.2f}: {evidence.value}.{evidence.since}"
