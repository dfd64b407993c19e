"""Kappa fell over three cycles, by more than noise."""

from calibration.alerts.alert import Rule
from calibration.alerts.rules import thresholds
from calibration.alerts.rules.base import Evidence, QualityRule, Trouble
from calibration.alerts.rules.drift import is_back_to_normal, until_normal
from calibration.alerts.rules.state import State
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scoring.result import Result
from calibration.stats.agreement import kappa_draws

SURE_DECLINE = 0.95


class Decline(QualityRule):
    name = Rule.DECLINE
    rests_on_baseline = True

    def level_on(self, kind: Kind) -> Level:
        """Only the canary has the same items each time."""
        return Level.INVESTIGATE if kind is Kind.CANARY else Level.WATCH

    def test(self, state: State, result: Result) -> None:
        if result.kind is Kind.CANARY:
            if result.cycle:
                state.update(
                    self.name, result, result.canary.declining, is_back_to_normal(state, self.name, result)
                )
        elif result.kind is not Kind.OUTSIDE:
            # An extra run stands in for its period's cycle, to resolve but never to open.
            falls = _falls([*state.series[-3:-1], result])
            state.update(self.name, result, falls and result.cycle, not falls)

    def detail(self, evidence: Evidence) -> str:
        fell = f"{evidence.kappa} fell over three cycles by more than noise"
        return f"{fell}, to {evidence.value}.{evidence.since}"

    def what_clears_it(self, trouble: Trouble) -> str:
        kind = trouble.alert.kind
        return until_normal(trouble) if kind is Kind.CANARY else f"One {kind.one} with no further fall."


def _falls(cycles: list[Result]) -> bool:
    if len(cycles) < 3 or not cycles[0].value > cycles[1].value > cycles[2].value:
        return False
    ends = (cycle.score.weakest for cycle in cycles[::2])
    first, last = (kappa_draws(score.scale, score.tally, seed) for seed, score in enumerate(ends))
    return bool((last < first).mean() >= thresholds.sure(SURE_DECLINE, cycles[-1]))
