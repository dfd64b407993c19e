"""Works out a scale from the values that a judge gave."""

from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from calibration.scales import MAX_LABELS, NOT_APPLICABLE, PASS_OR_FAIL, as_number, without_full_stop
from calibration.sources.score_values import NO, YES
from calibration.text import either, fold

LONGEST_LABEL = 30
_FAILURES = ("error", "invalid", "timeout", "null", "nan", "parse_error")
_MAY_MEAN_EITHER = {"true", "false", "yes", "no", "1", "0"}
"""A judge may have been asked whether an output is bad."""
_PASS_OR_FAIL = {"kind": "categorical", "labels": list(PASS_OR_FAIL)}


@dataclass(frozen=True)
class Guess:
    scale: Mapping[str, Any]
    verdict: Mapping[str, Any] = field(default_factory=dict)
    doubt: str = ""
    """What the values could not tell."""

    def settings(self) -> dict[str, Any]:
        """As keys of the config. They are copies, since YAML would write a shared list as an anchor."""
        keys = {"scale": self.scale, "verdict": self.verdict}
        return {key: deepcopy(own) for key, own in keys.items() if own}


def guess_scale(spellings: Collection[str]) -> Guess | None:
    """None if the values are no grades."""
    words = {fold(one): one for one in sorted(map(without_full_stop, spellings)) if one}
    grades = {word: one for word, one in words.items() if word not in (*NOT_APPLICABLE, *_FAILURES)}
    if not (guess := _of_grades(grades)):
        return None
    if words.keys() & NOT_APPLICABLE:
        guess = replace(guess, scale={**guess.scale, "not_applicable": "N/A"})
    if not guess.doubt and (strays := [words[word] for word in _FAILURES if word in words]):
        guess = replace(guess, doubt=f"what {either(strays)} means: it counts as no valid verdict")
    return guess


def _of_grades(grades: Mapping[str, str]) -> Guess | None:
    """`grades` has each one's spelling, by its folded form."""
    if not grades:
        return None
    if grades.keys() <= {*YES, *NO}:
        return _of_yes_and_no(grades)
    if grades.keys() <= {"a", "b", "tie"}:
        return Guess({"kind": "pairwise", "ties": "tie" in grades})
    numbers = [number for word in grades if (number := as_number(word)) is not None]
    if len(numbers) == len(grades):
        return _of_numbers(numbers)
    if 2 <= len(grades) <= MAX_LABELS // 2 and max(map(len, grades)) <= LONGEST_LABEL:
        labels = sorted(grades.values(), key=lambda one: fold(one) not in YES)
        doubt = "which label is the favourable one: list it first"
        return Guess({"kind": "categorical", "labels": labels}, doubt=doubt)
    return None


def _of_yes_and_no(grades: Mapping[str, str]) -> Guess:
    others = {word: one for word, one in grades.items() if word not in ("pass", "fail")}
    aliases = {one: "PASS" if word in YES else "FAIL" for word, one in others.items()}
    doubt = "whether true, yes or 1 means PASS, as is assumed" if grades.keys() & _MAY_MEAN_EITHER else ""
    return Guess(_PASS_OR_FAIL, {"aliases": aliases} if aliases else {}, doubt)


def _of_numbers(numbers: Sequence[float]) -> Guess:
    least, most = min(numbers), max(numbers)
    if all(number.is_integer() for number in numbers) and most - least < MAX_LABELS and most <= 10:
        low, high = min(int(least), 1), _usual_top(int(most))
        doubt = "" if len(numbers) == high - low + 1 else f"whether the scale runs from {low} to {high}"
        return Guess({"kind": "ordinal", "min": low, "max": high}, doubt=doubt)
    cut = next(top for top in (1, 5, 10, 100, most) if most <= top) / 2
    doubt = f"from which score an output passes; it is taken to be {cut:g}"
    return Guess(_PASS_OR_FAIL, {"cuts": [cut]}, doubt)


def _usual_top(most: int) -> int:
    """A judge may never have given its highest score."""
    return {4: 5, 8: 10, 9: 10}.get(most, most)
