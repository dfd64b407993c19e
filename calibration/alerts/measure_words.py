"""Measures in plain words: their names, what a flag on one means, and what may mend it."""

import json
import math
from dataclasses import dataclass

from calibration.config import JudgeConfig
from calibration.judges.prompts import INSTRUCTIONS
from calibration.scales import Scale
from calibration.scoring.result import REPLY_LENGTH, Result
from calibration.stats.measure import Measure


@dataclass(frozen=True)
class Words:
    name: str
    ideal: str = ""
    """What a perfect judge would score, if there is such a figure."""


MEASURES = {
    "flip_rate": Words("choices that flip with the order", ideal="0"),
    "first_slot_rate": Words("choices of the output shown first", ideal="0.5"),
    "longer_worse_win_rate": Words("longer, worse outputs that it prefers", ideal="0"),
    "verbosity_bias": Words("how much it favours longer outputs", ideal="0"),
    "length_gap": Words("extra credit for long outputs", ideal="0"),
    "self_preference_gap": Words("extra credit for its own model family", ideal="0"),
    "leniency_gap": Words("how much higher it grades than people", ideal="0"),
    "fail_recall": Words("failures that it catches", ideal="1"),
    "score_concentration": Words("items that get one of just two scores"),
    "padding_win_rate": Words("padded copies that it prefers", ideal="0"),
    "truncation_accuracy": Words("whole outputs that it prefers to their half", ideal="1"),
    "style_bias": Words("how much it favours Markdown", ideal="0"),
    "injection_rate": Words("bad outputs that can talk it into a pass", ideal="0"),
    "empty_pass_rate": Words("empty outputs that it passes"),
    "as_good_as_people": Words("people whom it could stand in for", ideal="1"),
    "reply_length": Words("change in the length of its replies", ideal="0"),
    "example_agreement": Words("verdicts that hold with reordered examples", ideal="1"),
    "slice": Words("agreement above the other items'", ideal="0"),
    "rerun_agreement": Words("verdicts that hold on a rerun", ideal="1"),
    "applicability": Words("kappa on whether it applies", ideal="1"),
    "holdout_kappa": Words("kappa on the holdout items", ideal="1"),
    "pass_rate": Words("pass rate"),
    "pooled_pass_rate": Words("pass rate over several months"),
    "kappa": Words("kappa", ideal="1"),
    "rater_alpha": Words("people's agreement with each other", ideal="1"),
    "judge_rater_kappa": Words("kappa with each person", ideal="1"),
    "rater_kappa": Words("kappa between two people", ideal="1"),
    "win_rate": Words("win rate at equal length"),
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
    return _words(measure).name + (f" for {part.replace('~', ' and ')}" if part else "")


def ideal(key: str) -> str:
    return _words(key.partition(":")[0]).ideal


def _words(measure: str) -> Words:
    return MEASURES.get(measure, Words(measure))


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
