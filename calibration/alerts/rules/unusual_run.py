"""One canary changed more verdicts than the baseline's noise explains."""

from calibration.alerts.alert import Rule
from calibration.alerts.rules.base import ACCEPTING, Evidence, QualityRule, Step, Trouble, place_of
from calibration.alerts.rules.state import State
from calibration.alerts.wording import drift_text
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scoring.result import Result
from calibration.text import sentence

BEYOND_DOUBT = 1e-4
"""The p at which one unusual canary is proof enough."""


class UnusualRun(QualityRule):
    name, level = Rule.UNUSUAL_RUN, Level.WATCH
    rests_on_baseline = True

    def test(self, state: State, result: Result) -> None:
        if result.kind is Kind.CANARY:
            is_news = result.canary.unusual and not state.opener(Rule.DRIFT, result)
            state.update(self.name, result, is_news, resolves=not state.is_carried_over(self.name, result))

    def detail(self, evidence: Evidence) -> str:
        opener = evidence.opener
        return f"One unusual run, in {place_of(opener)}: {drift_text(opener.canary.drift)}.{evidence.since}"

    def subject(self, kind: Kind) -> str:
        return "one run gave unusual verdicts"

    def what_happened(self, trouble: Trouble) -> str:
        changed = f"changed more of its verdicts{trouble.about} than it usually does"
        return f"In one canary, {trouble.alert.judge} {changed}."

    def how_sure(self, trouble: Trouble) -> str:
        if trouble.trend and is_plainly_another_judge(trouble.trend.now):
            return "Fairly sure. It has happened only once, but is far more than chance explains."
        return "Not sure. It has happened only once."

    def what_clears_it(self, trouble: Trouble) -> str:
        return sentence(ACCEPTING) if trouble.is_carried_over else "One canary with its usual verdicts."

    def advice(self, trouble: Trouble) -> Step | None:
        if not trouble.is_carried_over:
            return super().advice(trouble)
        why = "Its baseline was made again since, so no canary can tell."
        return Step.run(f"{why} If it does well enough, accept it.", f"baseline accept {trouble.alert.judge}")


def is_plainly_another_judge(canary: Result) -> bool:
    drift = canary.canary.drift
    return drift is not None and drift.unusual and min(drift.changed.p, drift.worse.p) <= BEYOND_DOUBT
