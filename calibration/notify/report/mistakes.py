"""The items that a judge got wrong, whole, within a bound on the report's size."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from markupsafe import escape

from calibration.inputs.items import TEXT_FIELDS, for_people, seen
from calibration.scales import TIE, Scale
from calibration.scoring.result import Mistake, Result

JUDGE_BYTES = 300_000
REPORT_BYTES = 5_000_000
MAX_FIELD = 20_000
MARKUP_BYTES = 700
MAX_SLICES = 12
MAX_SLICE_NAME = 60


@dataclass(frozen=True)
class Wrong:
    result: Result
    mistake: Mistake
    fields: dict[str, str]
    """Empty once it is erased."""
    reasons: tuple[str, str]
    """Now, and in the baseline."""
    sort: str
    slices: tuple[str, ...]

    @property
    def size(self) -> int:
        """In bytes, once it is escaped."""
        texts = [*self.fields.values(), *self.reasons]
        return MARKUP_BYTES + sum(len(str(escape(text)).encode(errors="replace")) for text in texts)


@dataclass(frozen=True)
class Mistakes:
    shown: Sequence[Wrong]
    left_out: int

    @property
    def filters(self) -> dict[str, list[str]]:
        """The choices for each that has any to make."""
        every = {
            "criterion": [one.result.criterion for one in self.shown],
            "series": [one.result.kind.plain for one in self.shown],
            "kind": [one.sort for one in self.shown],
            "slice": sorted(name for one in self.shown for name in one.slices),
        }
        return {name: [*dict.fromkeys(some)] for name, some in every.items() if len(set(some)) > 1}


def chosen(results: Sequence[Result], stored: Mapping[int, Sequence[Mistake]], budget: int) -> Mistakes:
    """In the results' order. If not all fit, each result gets its turn."""
    each = [_wrongs(result, stored[result.id]) for result in results]
    kept = set()
    for one in (one for turn in zip_longest(*each) for one in turn if one):
        if one.size <= budget:
            budget -= one.size
            kept.add(id(one))
    total = sum(max(len(own), result.score.wrong) for result, own in zip(results, each, strict=True))
    return Mistakes([one for own in each for one in own if id(one) in kept], total - len(kept))


def _wrongs(result: Result, mistakes: Sequence[Mistake]) -> list[Wrong]:
    texts = [
        {name: for_people(name, cell) for name, cell in seen(one.fields, None).items()} for one in mistakes
    ]
    columns = _slice_columns(texts)
    return [
        Wrong(
            result,
            one,
            {name: _bounded(own[name]) for name in sorted(own, key=_place) if own[name]},
            (_bounded(one.reason), _bounded(one.reason_then)),
            _sort(one, result.score.scale),
            one.slices or tuple(f"{name}={own[name]}" for name in columns if own.get(name)),
        )
        for one, own in zip(mistakes, texts, strict=True)
    ]


def _slice_columns(texts: Sequence[Mapping[str, str]]) -> list[str]:
    """Any other column with a handful of short values."""
    values = defaultdict(set)
    for name, text in (pair for own in texts for pair in own.items() if pair[0] not in TEXT_FIELDS):
        values[name].add(text)
    return [n for n, own in values.items() if len(own) <= MAX_SLICES and max(map(len, own)) <= MAX_SLICE_NAME]


def _sort(one: Mistake, scale: Scale) -> str:
    if one.verdict not in scale.labels and not (scale.pairwise and one.verdict == TIE):
        return "no usable verdict"
    if one.label not in scale.labels:
        return "split labels"
    lean = scale.merit(one.verdict) - scale.merit(one.label)
    if scale.pairwise or not lean:
        return f"{one.verdict} in place of {one.label}"
    return "too lenient" if lean > 0 else "too harsh"


def _place(field: str) -> float:
    """Other columns stand between the input and the outputs."""
    return TEXT_FIELDS.index(field) if field in TEXT_FIELDS else 0.5


def _bounded(text: str) -> str:
    if len(text) <= MAX_FIELD:
        return text
    half = MAX_FIELD // 2
    return f"{text[:half]}\n[{len(text) - MAX_FIELD:,} characters are left out here]\n{text[-half:]}"
