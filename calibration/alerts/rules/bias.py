"""A recalibration flagged a measure of bias."""

from calibration.alerts.alert import Rule
from calibration.alerts.measure_words import flaws
from calibration.alerts.rules.base import Evidence, QualityRule, Step, Trouble, place_of
from calibration.alerts.rules.state import State
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scoring.result import Result
from calibration.text import sentence


class Bias(QualityRule):
    name, level = Rule.BIAS, Level.WATCH

    def test(self, state: State, result: Result) -> None:
        """A bias that could not be measured again has not gone."""
        if result.kind is Kind.RECALIBRATION:
            opener = state.opener(self.name, result) or result
            unmeasured = {name for name, measure in result.measures.items() if measure.value is None}
            state.update(self.name, result, bool(result.flagged), unmeasured.isdisjoint(opener.flagged))

    def detail(self, evidence: Evidence) -> str:
        result = evidence.now if evidence.now.flagged else evidence.opener
        found = ", ".join(f"{key} {result.measures[key].value:.2f}" for key in result.flagged)
        remedies = (sentence(f"{flaw.symptom}: {flaw.remedy(evidence.config)}") for flaw in flaws(result))
        return " ".join([f"Flagged in {place_of(result)}: {found}.", *remedies])

    def subject(self, kind: Kind) -> str:
        return "it had a bias"

    def what_happened(self, trouble: Trouble) -> str:
        symptom = f": {trouble.flaws[0].symptom}" if trouble.flaws else ""
        return f"{trouble.alert.judge} has a bias{trouble.about}{symptom}."

    def what_clears_it(self, trouble: Trouble) -> str:
        return "A recalibration that finds no bias."

    def advice(self, trouble: Trouble) -> Step | None:
        """Waiting tells nothing more."""
        return None
