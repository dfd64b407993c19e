"""Kappa is under the threshold, but that may be chance."""

from calibration.alerts.alert import Rule
from calibration.alerts.rules import thresholds
from calibration.alerts.rules.base import Evidence, QualityRule, Trouble
from calibration.alerts.rules.state import State
from calibration.alerts.wording import OUTSIDE_CAVEAT, on_the_same_items
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scoring.result import Result


class Dip(QualityRule):
    name, level = Rule.DIP, Level.WATCH

    def test(self, state: State, result: Result) -> None:
        if not result.kappa:
            return
        line = state.thresholds.recalibrate
        if any(state.opener(rule, result) for rule in (Rule.BELOW_RECALIBRATE, Rule.BELOW_REBUILD)):
            state.clear(self.name, result)
        else:
            has_held = thresholds.held(state.with_kappa, thresholds.CANARY_MEMORY, line)
            state.update(self.name, result, result.value < line, result.kind is not Kind.CANARY or has_held)

    def detail(self, evidence: Evidence) -> str:
        caveat = f" {OUTSIDE_CAVEAT}" if evidence.opener.kind is Kind.OUTSIDE else ""
        under = f"under {evidence.thresholds.recalibrate:.2f}"
        return f"{evidence.kappa} was {evidence.value}, {under}.{evidence.since}{caveat}"

    def what_happened(self, trouble: Trouble) -> str:
        return f"{trouble.alert.judge} may agree with your reviewers too rarely{trouble.about_where}."

    def how_sure(self, trouble: Trouble) -> str:
        if trouble.alert.kind is Kind.OUTSIDE:
            return f"Not sure. {OUTSIDE_CAVEAT}"
        if trouble.times_under <= 1 or not trouble.trend:
            return "Not sure. One result like this can be chance."
        if trouble.alert.kind.on_traffic:
            return f"Not sure. {trouble.streak}, but chance could explain that."
        return f"Not sure. {trouble.streak}, {on_the_same_items(trouble.trend.now)}"

    def what_clears_it(self, trouble: Trouble) -> str:
        enough = f"with a kappa of {trouble.thresholds.recalibrate:.2f} or more"
        if trouble.alert.kind is Kind.CANARY:
            return f"{thresholds.CANARY_MEMORY} {trouble.checks_in_a_row} {enough}."
        return f"One {trouble.alert.kind.one} {enough}."
