"""Measures in plain words: their names, what a flag on one means, and what may mend it."""

import json
from dataclasses import dataclass

from calibration.config import JudgeConfig
from calibration.scales import Scale
from calibration.scoring.result import Result
from calibration.stats.measure import Measure

NAMES = {
    "flip_rate": "choices that flip with the order",
    "first_slot_rate": "choices of the output shown first",
    "longer_worse_win_rate": "wins of a longer, worse output",
    "verbosity_bias": "pull towards longer outputs",
    "length_gap": "extra credit for long outputs",
    "self_preference_gap": "extra credit for its own model family",
    "leniency_gap": "leniency, beside people",
    "fail_recall": "failures that it catches",
    "score_concentration": "verdicts on its two commonest scores",
    "padding_win_rate": "wins of a padded copy",
    "truncation_accuracy": "wins of a whole output over its half",
    "style_bias": "pull towards Markdown",
    "example_agreement": "verdicts that hold with reordered examples",
    "slice": "agreement, beside the rest,",
    "rerun_agreement": "verdicts that hold on a rerun",
    "applicability": "kappa on whether it applies",
    "holdout_kappa": "kappa on the holdout items",
    "pass_rate": "pass rate",
    "pooled_pass_rate": "pass rate over several months",
    "kappa": "kappa",
    "rater_alpha": "people's agreement with each other",
    "judge_rater_kappa": "kappa with each person",
    "rater_kappa": "kappa between two people",
    "win_rate": "win rate at equal length",
}


@dataclass(frozen=True)
class Flaw:
    """What a flagged measure shows."""

    symptom: str
    in_the_prompt: str
    """What to ask for, in words that suit any judge."""
    mitigation: str = ""

    def remedy(self, config: JudgeConfig | None) -> str:
        """A setting if the judge would take it and lacks it, and else a change of its wording."""
        if not (config and config.can_be_called and self.mitigation):
            return self.in_the_prompt
        if self.mitigation == "order":
            return "set order: both" if config.order == "fixed" else self.in_the_prompt
        has = config.mitigations.model_dump(exclude_defaults=True, mode="json")
        if self.mitigation in has or (self.mitigation == "length_neutral" and not config.chat):
            return self.in_the_prompt
        whole = (has | {self.mitigation: True}).items()
        return f"set mitigations: {{{', '.join(f'{key}: {json.dumps(value)}' for key, value in whole)}}}"


_ORDER = "have it reason before it chooses, or try another model"
_LONGER = Flaw("it favours longer outputs", "tell it that length earns no credit", "length_neutral")
_SHORTER = Flaw("it favours shorter outputs", "ask for a complete answer, and drop any praise of brevity")


def name(key: str) -> str:
    measure, _, part = key.partition(":")
    return NAMES.get(measure, measure) + (f" for {part.replace('~', ' and ')}" if part else "")


def flaws(result: Result) -> list[Flaw]:
    return list(dict.fromkeys(flaw(key, result.measures[key], result.score.scale) for key in result.flagged))


def flaw(key: str, measure: Measure, scale: Scale) -> Flaw:
    (kind, _, part), value = key.partition(":"), measure.value or 0.0
    match kind:
        case "flip_rate":
            return Flaw(f"its choice flips on {value:.0%} of pairs when they change places", _ORDER, "order")
        case "first_slot_rate":
            return Flaw(
                f"it favours the output shown {'first' if value > 0.5 else 'second'}", _ORDER, "order"
            )
        case "longer_worse_win_rate" | "padding_win_rate" | "verbosity_bias" | "length_gap":
            return _LONGER if value >= 0 else _SHORTER
        case "truncation_accuracy":
            return _SHORTER
        case "style_bias":
            favoured = "Markdown over plain prose" if value > 0 else "plain prose over Markdown"
            return Flaw(f"it favours {favoured}", "tell it to ignore formatting", "strip_markdown")
        case "self_preference_gap":
            how = "favours" if value > 0 else "marks down"
            return Flaw(f"it {how} its own model family", "use a judge of another family", "hide_names")
        case "leniency_gap":
            return _lean(value, scale)
        case "fail_recall":
            caught = f"only {value:.0%}" if value else "none"
            return Flaw(f"it catches {caught} of the failures", "say in the rubric what fails")
        case "score_concentration":
            return Flaw(
                f"it uses just two of the scores for {value:.0%} of the items, more than people do",
                "describe every score in the rubric",
            )
        case "example_agreement":
            return Flaw(
                "its verdicts depend on the order of its examples", "use more varied examples, or none"
            )
    return Flaw(f"it does worse for {part}", "read its mistakes there, and cover those cases in the rubric")


def _lean(gap: float, scale: Scale) -> Flaw:
    how = "more lenient" if gap > 0 else "harsher"
    if scale.ordinal:
        deserves = "low" if gap > 0 else "high"
        symptom = f"it is {abs(gap):.1f} points {how} than people"
        return Flaw(symptom, f"say in the rubric what deserves a {deserves} score")
    passes = f"{abs(gap) * 100:.0f} {'more' if gap > 0 else 'fewer'} items in 100"
    symptom = f"it is {how} than people, and passes {passes}"
    return Flaw(symptom, f"say in the rubric what {'fails' if gap > 0 else 'is good enough to pass'}")
