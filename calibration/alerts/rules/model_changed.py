"""The provider answers with a model that the baseline never saw."""

from calibration.alerts.alert import Rule
from calibration.alerts.rules.base import ACCEPTING, Evidence, QualityRule, Trouble, place_of
from calibration.alerts.rules.state import State
from calibration.alerts.wording import month
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scoring.result import Result


class ModelChanged(QualityRule):
    name, level = Rule.MODEL_CHANGED, Level.INVESTIGATE
    rests_on_baseline = True

    def test(self, state: State, result: Result) -> None:
        """Each model that is served for the first time opens the alert anew."""
        if result.kind is not Kind.CANARY:
            return
        served = set(result.canary.new_models)
        if state.is_carried_over(self.name, result):
            served |= state.models_told.intersection(result.canary.models)
        if not state.opener(self.name, result):
            state.models_told.clear()
        if served - state.models_told:
            state.clear(self.name, result)
        state.models_told |= served
        state.update(self.name, result, bool(served))

    def detail(self, evidence: Evidence) -> str:
        models = ", ".join(evidence.opener.canary.new_models)
        return (
            f"Since {place_of(evidence.opener)} the provider serves {models}, which the baseline never saw."
        )

    def subject(self, kind: Kind) -> str:
        return "its provider served another model"

    def what_happened(self, trouble: Trouble) -> str:
        since = month(trouble.alert.opened, trouble.today)
        return f"Since {since}, the provider answers for {trouble.alert.judge} with another model."

    def how_sure(self, trouble: Trouble) -> str:
        return "Certain. Its replies name the model."

    def what_clears_it(self, trouble: Trouble) -> str:
        return f"The old model's return, or {ACCEPTING}."
