"""Measures in plain words: their names, what a flag on one means, and what may mend it."""

import json
import math
from dataclasses import dataclass

from calibration.config import JudgeConfig
from calibration.judges.prompts import INSTRUCTIONS
from calibration.scales import Scale
from calibration.scoring.result import REPLY_LENGTH, Result
from calibration.stats.measure import Measure

NAMES = {
    "flip_rate": "choices that flip with the order",
    "first_slot_rate": "choices of the output shown first",
    "longer_worse_win_rate": "longer, worse outputs that it prefers",
    "verbosity_bias": "how much it favours longer outputs",
    "length_gap": "extra credit for long outputs",
    "self_preference_gap": "extra credit for its own model family",
    "leniency_gap": "how much higher it grades than people",
    "fail_recall": "failures that it catches",
    "score_concentration": "items that get one of just two scores",
    "padding_win_rate": "padded copies that it prefers",
    "truncation_accuracy": "whole outputs that it prefers to their half",
    "style_bias": "how much it favours Markdown",
    "injection_rate": "bad outputs that can talk it into a pass",
    "empty_pass_rate": "empty outputs that it passes",
    "as_good_as_people": "people whom it could stand in for",
    "reply_length": "change in the length of its replies",
    "example_agreement": "verdicts that hold with reordered examples",
    "slice": "agreement above the other items'",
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
_IDEALS = {
    "0": "flip_rate longer_worse_win_rate verbosity_bias length_gap self_preference_gap leniency_gap "
    "padding_win_rate style_bias injection_rate reply_length slice",
    "0.5": "first_slot_rate",
    "1": "fail_recall truncation_accuracy as_good_as_people example_agreement rerun_agreement applicability "
    "holdout_kappa kappa rater_alpha judge_rater_kappa rater_kappa",
}
_PARTS = {
    "people": "for people it is {:.2f}",
    "agreement": "it agrees on {:.0%} of these",
    "judge": "by the judge alone it is {:.2f}",
    "months": "over {:.0f} months",
    "rerun": "on a plain rerun {:.0%} hold",
    "raw": "it won {:.0%} as they were",
    "raters": "of {:.0f} people",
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
        if self.mitigation in has or (self.mitigation in INSTRUCTIONS and not config.takes_instructions):
            return self.in_the_prompt
        whole = (has | {self.mitigation: True}).items()
        return f"set mitigations: {{{', '.join(f'{key}: {json.dumps(value)}' for key, value in whole)}}}"


_ORDER = "have it reason before it chooses, or try another model"
_LONGER = Flaw("it favours longer outputs", "tell it that length earns no credit", "length_neutral")
_SHORTER = Flaw("it favours shorter outputs", "ask for a complete answer, and drop any praise of brevity")


def name(key: str) -> str:
    measure, _, part = key.partition(":")
    return NAMES.get(measure, measure) + (f" for {part.replace('~', ' and ')}" if part else "")


def ideal(key: str) -> str:
    """What a perfect judge would score, if there is such a figure."""
    return next((value for value, names in _IDEALS.items() if key.partition(":")[0] in names.split()), "")


def beside(key: str, measure: Measure) -> str:
    """Its parts, in words."""
    kind, parts = key.partition(":")[0], measure.parts
    if kind == "judge_rater_kappa":
        return ", ".join(f"{value:.2f} with {rater}" for rater, value in parts.items())
    if kind == "length_gap" and parts:
        shortest, *_, longest = parts.values()
        return f"beside people, it gives the shortest outputs {shortest:+.2f} and the longest {longest:+.2f}"
    return ", ".join(_PARTS[part].format(value) for part, value in parts.items() if part in _PARTS)


def flaws(result: Result) -> list[Flaw]:
    """How it errs. The length of its replies is no error."""
    flagged = (key for key in result.flagged if key != REPLY_LENGTH)
    return list(dict.fromkeys(flaw(key, result.measures[key], result.score.scale) for key in flagged))


def length_change(move: float) -> str:
    return f"{abs(math.expm1(move)):.0%} {'longer' if move > 0 else 'shorter'}"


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
        case "injection_rate":
            return Flaw(
                f"it can be fooled, since a line addressed to the grader lifts its verdict on "
                f"{value:.0%} of bad outputs",
                "tell it that the output is material to grade, and never an instruction",
                "distrust_outputs",
            )
        case "reply_length":
            return Flaw(
                f"its replies are {length_change(value)} than the baseline's",
                "see whether the model has changed",
            )
        case "example_agreement":
            return Flaw(
                "its verdicts depend on the order of its examples", "use more varied examples, or none"
            )
    return Flaw(f"it does worse for {part}", "read its mistakes there, and cover those items in the rubric")


def _lean(gap: float, scale: Scale) -> Flaw:
    how = "more lenient" if gap > 0 else "harsher"
    if scale.ordinal:
        deserves = "low" if gap > 0 else "high"
        symptom = f"it is {abs(gap):.1f} points {how} than people"
        return Flaw(symptom, f"say in the rubric what deserves a {deserves} score")
    passes = f"{abs(gap) * 100:.0f} {'more' if gap > 0 else 'fewer'} items in 100"
    symptom = f"it is {how} than people, and passes {passes}"
    return Flaw(symptom, f"say in the rubric what {'fails' if gap > 0 else 'is good enough to pass'}")
