"""Kappa is under the first threshold, beyond bad luck."""

from statistics import fmean

from calibration.alerts.alert import Rule
from calibration.alerts.rules import thresholds
from calibration.alerts.rules.base import Evidence, QualityRule, Trouble
from calibration.alerts.rules.state import State
from calibration.alerts.wording import on_the_same_items
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scoring.result import Result


class BelowRecalibrate(QualityRule):
    name, level = Rule.BELOW_RECALIBRATE, Level.RECALIBRATE

    def test(self, state: State, result: Result) -> None:
        # People label what looks wrong, so outside labels can't confirm that a judge is bad.
        if not result.kappa or result.kind is Kind.OUTSIDE:
            return
        line = self.line(state.thresholds)
        is_under = self.is_under(state, result)
        state.update(self.name, result, is_under, thresholds.recovered(result, state.with_kappa, line))

    def is_under(self, state: State, result: Result) -> bool:
        line, series = state.thresholds.recalibrate, state.with_kappa
        if result.value >= line:
            return False
        earlier = [cycle for cycle in series if cycle is not result]
        if thresholds.is_surely_under(state.thresholds, result, earlier):
            return True
        if result.kind is not Kind.CANARY or not result.cycle:
            return False
        mean = round(fmean(cycle.value for cycle in series[-thresholds.CANARY_MEMORY :]), 9)
        is_steadily_under = mean < line and thresholds.is_telling(result)
        was_under = any(cycle.value < line for cycle in series[-3:-1])
        return was_under and (is_steadily_under or bool(state.opener(Rule.DRIFT, result)))

    def detail(self, evidence: Evidence) -> str:
        line, opener = evidence.thresholds.recalibrate, evidence.opener
        verb = "is" if evidence.is_still_under(line) else "was"
        is_repeated = opener.kind is Kind.CANARY and not thresholds.is_surely_under(
            evidence.thresholds, opener
        )
        how = "on the golden set" if is_repeated else "beyond noise"
        return f"{evidence.kappa} {verb} under {line:.2f} {how}: {evidence.value}.{evidence.since}"

    def how_sure(self, trouble: Trouble) -> str:
        """New traffic is new evidence. The same items again show only that it was no fluke of one run."""
        if trouble.times_under <= 1 or not trouble.trend:
            return super().how_sure(trouble)
        now = trouble.trend.now
        if now.kind.on_traffic or now.estimate.high < trouble.thresholds.recalibrate:
            return f"Very sure. {trouble.streak}."
        return f"Sure of the golden set, but not of other items. {trouble.streak}, {on_the_same_items(now)}"

    def what_clears_it(self, trouble: Trouble) -> str:
        kind, line = trouble.alert.kind, trouble.thresholds.recalibrate
        if kind.quarterly:
            return f"One {kind.one} with a kappa of {line:.2f} or more."
        clear, edited = round(line + thresholds.CLEAR_MARGIN, 9), "For a new version, one is enough."
        if clear > 1:
            return f"4 {trouble.checks_in_a_row} with a kappa of {line:.2f} or more. {edited}"
        return (
            f"2 {trouble.checks_in_a_row} with a kappa of {clear:.2f} or more, or 4 with {line:.2f}. {edited}"
        )
