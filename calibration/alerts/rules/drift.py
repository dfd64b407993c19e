"""The same items get other verdicts than the baseline's, and not just once."""

from statistics import fmean

from calibration.alerts.alert import Rule
from calibration.alerts.rules.base import ACCEPTING, Evidence, QualityRule, Trouble, place_of
from calibration.alerts.rules.state import State
from calibration.alerts.wording import drift_text
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scoring.baseline import drifts
from calibration.scoring.result import Result
from calibration.text import sentence

ORDINARY_CYCLES = 4


class Drift(QualityRule):
    name, level = Rule.DRIFT, Level.INVESTIGATE
    rests_on_baseline = True

    def test(self, state: State, result: Result) -> None:
        if result.kind is Kind.CANARY and result.cycle:
            series = state.on_baseline(result)
            has_healed = is_back_to_normal(state, self.name, result) and _effects_faded(
                series[-ORDINARY_CYCLES:]
            )
            state.update(self.name, result, drifts(series), has_healed)

    def detail(self, evidence: Evidence) -> str:
        canary, where = evidence.opener.canary, place_of(evidence.opener)
        if pooled := canary.pooled:
            found = f"over the {pooled.runs} cycles up to {where}. In each: {drift_text(pooled)}"
        else:
            found = f"again in {where}: {drift_text(canary.drift)}"
        return f"The same items get different verdicts {found}.{evidence.since}"

    def subject(self, kind: Kind) -> str:
        return "its verdicts had changed"

    def what_happened(self, trouble: Trouble) -> str:
        if trouble.has_fallen:
            return super().what_happened(trouble)
        return (
            f"{trouble.since}, {trouble.alert.judge} gives other verdicts{trouble.about} on the same items."
        )

    def what_clears_it(self, trouble: Trouble) -> str:
        return until_normal(trouble)


def is_back_to_normal(state: State, rule: Rule, result: Result) -> bool:
    """Whether its last cycles were ordinary, with the items that showed the alert still in sight."""
    series = state.on_baseline(result)
    latest = series[-ORDINARY_CYCLES:]
    if len(latest) < ORDINARY_CYCLES or any(one.canary.unusual or one.canary.declining for one in latest):
        return False
    opener = state.opener(rule, result) or result
    lost = sum(cycle.canary.changes_lost for cycle in series if cycle.period > opener.period)
    is_in_sight = opener.canary.drift is None or lost < opener.canary.drift.minimum_effect
    return is_in_sight and not state.is_carried_over(rule, result)


def until_normal(trouble: Trouble) -> str:
    if trouble.is_carried_over:
        return sentence(ACCEPTING)
    return f"{ORDINARY_CYCLES} {trouble.checks_in_a_row} with its old verdicts, or {ACCEPTING}."


def _effects_faded(cycles: list[Result]) -> bool:
    tests = [cycle.canary.drift for cycle in cycles if cycle.canary.drift]
    if not tests:
        return False
    worst = max(fmean(test.changed.effect for test in tests), fmean(test.worse.effect for test in tests))
    return worst < tests[-1].minimum_effect / 2
