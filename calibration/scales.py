"""A scale knows its labels, their distances, the item fields it needs and how people spell it."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Literal

from calibration.errors import ConfigError
from calibration.text import either, fold

PASS_OR_FAIL = ("PASS", "FAIL")
INVALID = "invalid"
TIE = "tie"
UNNAMED = ""
"""The name of the one criterion that a judge with `scale` has."""
MAX_LABELS = 21
NOT_APPLICABLE = ("n/a", "not applicable", "not_applicable")
"""Spellings of a scale's `not_applicable`, besides its own word."""
_UNFAVOURABLE = ("0", "no", "false", "fail", "bad", "incorrect", "wrong")
NO_VALUE = ("", "nan", "null", "na", "<na>", "#n/a", "\\n")
"""How pandas, R, spreadsheets and warehouses write an empty cell."""

Answers = tuple[str, ...]
"""What a judge said of one item: a label or INVALID for each order in which it was shown."""


@dataclass(frozen=True)
class Form:
    """Whether an item has one output or a pair. All of a judge's criteria share it."""

    pairwise: bool

    @property
    def outputs(self) -> tuple[str, ...]:
        return ("output_a", "output_b") if self.pairwise else ("output",)

    @property
    def authors(self) -> tuple[str, ...]:
        """The fields that name who wrote each output."""
        return ("model_a", "model_b") if self.pairwise else ("model",)

    @property
    def orders(self) -> tuple[str, ...]:
        """Every order in which an item can be shown."""
        return ("ab", "ba") if self.pairwise else ("ab",)

    @classmethod
    def of(cls, scales: Iterable["Scale"]) -> "Form":
        return cls(any(scale.pairwise for scale in scales))


@dataclass(frozen=True)
class Scale:
    kind: Literal["categorical", "ordinal", "pairwise"]
    labels: tuple[str, ...]
    aliases: Mapping[str, str] = field(default_factory=dict)
    cuts: tuple[float, ...] = ()
    score_range: tuple[float, float] | None = None
    label_aliases: Mapping[str, str] = field(default_factory=dict)
    """For people's labels only."""
    not_applicable: str | None = None
    """The word for an item that the question doesn't fit. It is no label, and has no place on the scale."""

    def __post_init__(self) -> None:
        folded = {fold(label) for label in self.labels}
        if not 2 <= len(folded) == len(self.labels) <= MAX_LABELS or folded & {"", INVALID}:
            raise ConfigError(
                f'a scale needs 2 to {MAX_LABELS} different labels, none of them "{INVALID}"; '
                "for a finer score, use cuts"
            )
        if self.not_applicable is not None and fold(self.not_applicable) in {*folded, "", INVALID, TIE}:
            raise ConfigError("not_applicable must be a word that is not among the labels, such as N/A")
        for alias, label in {**self.aliases, **self.label_aliases}.items():
            if fold(label) not in map(fold, self.options):
                raise ConfigError(f'alias "{alias}" points to "{label}", which is not {self.choices}')
        if self.cuts and self.pairwise:
            raise ConfigError("cuts don't apply to a pairwise scale")
        if self.cuts and (len(self.cuts) != len(folded) - 1 or list(self.cuts) != sorted(set(self.cuts))):
            raise ConfigError(f"{len(folded)} labels need {len(folded) - 1} cuts, in rising order")
        low, high = self.bounds
        if self.score_range and not (self.cuts and low < self.cuts[0] and self.cuts[-1] <= high):
            raise ConfigError("a range of scores goes with cuts, which must lie inside it")

    @classmethod
    def of_pairs(cls, ties: bool = True) -> "Scale":
        return cls("pairwise", ("A", "B", TIE) if ties else ("A", "B"))

    @classmethod
    def of_range(cls, low: int, high: int) -> "Scale":
        return cls("ordinal", tuple(map(str, range(low, min(high, low + MAX_LABELS) + 1))))

    @classmethod
    def parse(cls, text: str) -> "Scale":
        """From `pairwise`, `pairwise-no-ties`, a range such as `1-5` or labels such as `PASS,FAIL`."""
        if fold(text) in ("pairwise", "pairwise-no-ties"):
            return cls.of_pairs(ties=fold(text) == "pairwise")
        if bounds := re.fullmatch(r"\s*(-?\d+)\s*-\s*(-?\d+)\s*", text):
            return cls.of_range(int(bounds[1]), int(bounds[2]))
        if "," not in text:
            raise ConfigError(f'"{text}" is not a scale: use pairwise, pairwise-no-ties, PASS,FAIL or 1-5')
        labels = tuple(label.strip() for label in text.split(","))
        scores = sorted(int(label) for label in labels if re.fullmatch(r"-?\d+", label))
        if len(scores) == len(labels) > 2 and all(b - a == 1 for a, b in pairwise(scores)):
            return cls.of_range(scores[0], scores[-1])
        return cls("categorical", labels)

    @property
    def pairwise(self) -> bool:
        return self.kind == "pairwise"

    @property
    def ordinal(self) -> bool:
        return self.kind == "ordinal"

    @property
    def form(self) -> Form:
        return Form(self.pairwise)

    @property
    def options(self) -> tuple[str, ...]:
        """All that a judge or a person may answer."""
        return (*self.labels, self.not_applicable) if self.not_applicable else self.labels

    @property
    def choices(self) -> str:
        return either(self.options)

    @property
    def worst_first(self) -> tuple[str, ...]:
        return self.labels if self.ordinal else self.labels[::-1]

    @property
    def bounds(self) -> tuple[float, float]:
        """Of the scores that the cuts apply to. Cuts between 0 and 1 imply that range."""
        fractions = all(0 < cut < 1 for cut in self.cuts)
        return self.score_range or ((0, 1) if fractions else (-math.inf, math.inf))

    @property
    def top_score(self) -> str:
        """What a score is out of."""
        is_bounded = self.score_range or (self.cuts and math.isfinite(self.bounds[1]))
        return f"{self.bounds[1]:g}" if is_bounded else self.labels[-1]

    @property
    def for_people(self) -> "Scale":
        return replace(self, aliases={**self.aliases, **self.label_aliases})

    @property
    def doubt(self) -> str | None:
        """What is likely a slip in how the scale was declared. It may be meant, so it is no error."""
        if self.kind != "categorical":
            return None
        if {fold(label) for label in self.labels} - {TIE} == {"a", "b"}:
            return (
                "A and B are taken as grades; if they name the better of two outputs, use the scale pairwise"
            )
        numbers = [number for label in self.labels if (number := as_number(fold(label))) is not None]
        if len(numbers) == len(self.labels) and (len(numbers) > 2 or 0 != numbers[0] < numbers[1]):
            return (
                f"the numbers are taken as unordered labels, with {self.labels[0]} the favourable one; "
                "if they are scores, use an ordinal scale such as 1-5"
            )
        if fold(self.labels[0]) not in _UNFAVOURABLE:
            return None
        scores = ", and gets the highest scores" if self.cuts else ""
        return f'"{self.labels[0]}" comes first, so it is the favourable label{scores}; if not, list it last'

    def merit(self, label: str) -> float:
        """0 to 1: how favourable a label is to the output (for a pair, to output A)."""
        if self.ordinal:
            return self.labels.index(label) / (len(self.labels) - 1)
        return 0.5 if self.pairwise and label == TIE else float(label == self.labels[0])

    def steps(self, verdict: str, label: str) -> int:
        """How far a verdict is from a label. What is not on the scale is as far as can be."""
        if not self.ordinal:
            return int(verdict != label)
        are_scores = verdict in self.labels and label in self.labels
        return abs(int(verdict) - int(label)) if are_scores else len(self.labels) - 1

    def fails(self, word: str) -> bool:
        """Whether a label or a verdict says that an output is not good enough."""
        return not self.pairwise and word in self.labels and self.merit(word) < 0.5

    @property
    def lowest_pass(self) -> str:
        return next(label for label in self.worst_first if not self.fails(label))

    def applicable(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(label for label in labels if label != self.not_applicable)

    def on_scale(self, answers: Answers) -> Answers:
        """With "not applicable" as an invalid verdict: on an item that applies, it never agrees."""
        return tuple(INVALID if answer == self.not_applicable else answer for answer in answers)

    def verdict(self, answers: Answers) -> str:
        """Both orders must agree for a pair's verdict to stand; a flip is a tie."""
        if INVALID in answers:
            return INVALID
        if self.not_applicable and self.not_applicable in answers:
            return self.not_applicable
        return answers[0] if len(set(answers)) == 1 else TIE

    def counted(self, answers: Answers) -> Answers:
        """The verdicts that share an item in kappa: where people could not say tie, each order counts."""
        if self.pairwise and TIE not in self.labels:
            return ("A", "B") if answers == (TIE,) else answers
        return (self.verdict(answers),)

    def read(self, text: str) -> str | None:
        """The label that a cell or a judge's answer spells, if any. Never rounds and never clamps."""
        word = fold(text)
        number = as_number(word)
        if number is not None and self.cuts:
            low, high = self.bounds
            return self.worst_first[bisect_right(self.cuts, number)] if low <= number <= high else None
        if number is not None and word not in self._spellings and number.is_integer():
            word = str(int(number))
        return self._spellings.get(word) or self._spellings.get(without_full_stop(word))

    def blank(self, cell: str) -> bool:
        """Whether a cell holds nothing, however its file spells that."""
        return fold(cell) in NO_VALUE and self.read(cell) is None

    def outliers(self, cells: Mapping[str, int]) -> list[str]:
        """Of cells with their counts, scores so far from the rest that they are likely no scores."""
        scores = {
            cell: score for cell in cells if (score := as_number(fold(cell))) is not None and self.read(cell)
        }
        if not self.cuts or self.score_range or not scores:
            return []
        ranked = sorted(scores, key=scores.__getitem__)
        up_to = list(accumulate(cells[cell] for cell in ranked))
        usual = [scores[ranked[bisect_left(up_to, share * up_to[-1])]] for share in (0.15, 0.85)]
        low, high = min(*usual, *self.cuts, 0), max(*usual, *self.cuts, 0)
        reach = 5 * (high - low)
        return [cell for cell in ranked if not low - reach <= scores[cell] <= high + reach]

    def for_column(self, cells: Iterable[str]) -> "Scale":
        """This scale, less its cuts if the cells are labels already: on 1 to 5, "1" is then no score."""
        if not self.cuts:
            return self
        plain = replace(self, cuts=(), score_range=None)
        scores = [cell for cell in cells if as_number(fold(cell)) is not None]
        return plain if all(plain.read(cell) for cell in scores) else self

    @cached_property
    def _spellings(self) -> dict[str, str]:
        usual = dict.fromkeys(NOT_APPLICABLE, self.not_applicable) if self.not_applicable else {}
        own = {fold(label): label for label in self.options}
        return usual | own | {fold(alias): own[fold(label)] for alias, label in self.aliases.items()}


def without_full_stop(word: str) -> str:
    return word.rstrip(". ")


def parse_range(text: str) -> tuple[float, float]:
    """From text such as `0-100` or `-1-1`."""
    bounds = re.fullmatch(r"\s*(-?[\d.]+)\s*(?:-|,|to)\s*(-?[\d.]+)\s*", text)
    low, high = map(as_number, bounds.groups()) if bounds else (None, None)
    if low is None or high is None:
        raise ConfigError(f'"{text}" is not a range of scores such as 0-100')
    return low, high


def dotted(column: str, criterion: str) -> str:
    """The name of a flat file's column for one criterion, such as `label.tone`."""
    return f"{column}.{criterion}" if criterion else column


def about(criterion: str, text: str) -> str:
    return f"{criterion}: {text}" if criterion else text


def listed(by_criterion: Mapping[str, str]) -> str:
    """`PASS`, or `faithful: PASS, tone: 4`."""
    return ", ".join(about(criterion, said) for criterion, said in by_criterion.items())


def other_slot(answer: str) -> str:
    """The same preference, when the two outputs change places."""
    return {"A": "B", "B": "A"}.get(answer, answer)


def majority(votes: Sequence[str]) -> tuple[str, ...]:
    """The commonest vote, or all that tie for it."""
    most = max(map(votes.count, votes), default=0)
    return tuple(sorted({vote for vote in votes if votes.count(vote) == most}))


def as_number(word: str) -> float | None:
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+|\d+,\d{1,2}|0,\d+)(e[-+]?\d+)?", word):
        return None
    number = float(word.replace(",", "."))
    return number if math.isfinite(number) else None
