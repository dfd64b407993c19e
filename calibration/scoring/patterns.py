"""What a judge's mistakes have in common: a phrase or a slice. It needs no model."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from calibration.inputs.items import Item, render, seen, slice_columns
from calibration.scoring.batch import Question
from calibration.scoring.weighting import Reviewed
from calibration.stats.enrichment import beyond_chance
from calibration.text import fold

FALSE_PATTERNS = 0.04
"""Under 5%, which leaves room for the error of a limited number of permutations."""
MIN_MISTAKES = 5
MAX_PATTERNS = 3
MAX_WORDS = 3
MAX_UNSPACED = 12
MAX_WORD_LENGTH = 40
COMMON = 1 / 3
"""A word in this share of the other items adds nothing to a phrase."""

_UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"
"""Scripts with no spaces between words. Each of their characters counts as one."""
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
"""Vowel signs and accents, which are no letters to Python."""
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}])+"
_TOKEN = re.compile(rf"([{_UNSPACED}]|{_LETTERS}(?:['\u2019-]{_LETTERS})*)|\S")

Words = tuple[str, ...]
T = TypeVar("T", str, Words)


@dataclass(frozen=True)
class Graded:
    id: str
    label: str
    is_wrong: bool
    texts: Sequence[str]
    slices: Sequence[str]


@dataclass(frozen=True)
class Pattern:
    criterion: str
    phrase: str
    is_slice: bool
    ids: tuple[str, ...]
    """Of the mistakes that have it."""
    mistakes: int
    in_others: int
    others: int
    check: str = ""
    """The result that they are in, such as "the canary of 2026-W10"."""
    lacks_some: bool = False
    """Whether more mistakes were erased."""

    def __str__(self) -> str:
        have = f"are in {self.phrase}" if self.is_slice else f"mention “{self.phrase}”"
        where = f"In {self.check}, " if self.check else ""
        kept = " whose text is kept" if self.lacks_some else ""
        ours = f"{len(self.ids)} of its {self.mistakes} mistakes{kept} {have}"
        return f"{where}{ours}, against {self.in_others} of the other {self.others}."


def find(items: Sequence[Graded], criterion: str, criteria: int = 1) -> list[Pattern]:
    """Each after the first is mostly about other mistakes. Criteria share the doubt."""
    wrong = frozenset(at for at, item in enumerate(items) if item.is_wrong)
    if len(wrong) < MIN_MISTAKES:
        return []
    texts = [_words(item.texts) for item in items]
    phrases, slices = _phrases(texts), _holders([set(item.slices) for item in items])
    candidates = list(dict.fromkeys([*slices.values(), *phrases.values()]))
    found, named = list[Pattern](), set[int]()
    # One character of a word may outscore the word, by a chance use elsewhere.
    whole = {*slices.values(), *(own for words, own in phrases.items() if not _is_unspaced("".join(words)))}
    for own in sorted(_beyond_chance(items, candidates, criteria), key=lambda own: own not in whole):
        ours = own & wrong
        if len(ours - named) < max(MIN_MISTAKES, len(ours) / 2) or len(found) == MAX_PATTERNS:
            continue
        named |= ours
        part = next((name for name, holders in slices.items() if holders == own), None)
        ids = tuple(items[at].id for at in sorted(ours))
        phrase = part or _best_phrase(own, phrases, texts)
        found.append(
            Pattern(criterion, phrase, bool(part), ids, len(wrong), len(own - wrong), len(items) - len(wrong))
        )
    return found


def _graded(
    item: Item, label: str, is_wrong: bool, slices: Sequence[str], columns: Collection[str] = ()
) -> Graded:
    """The `columns` are slices too, and so are no text."""
    fields = {name: render(cell).strip() for name, cell in seen(item.fields, None).items()}
    own = [f"{name}={fields[name]}" for name in columns if fields.get(name)]
    return Graded(
        item.id,
        label,
        is_wrong,
        [text for name, text in fields.items() if name not in columns],
        [*slices, *own],
    )


def in_golden_set(
    labelled: Sequence[Item], wrong: Collection[str], criterion: str, criteria: int
) -> list[Pattern]:
    """`wrong` are ids."""
    columns = slice_columns(labelled)
    every = [
        _graded(item, "/".join(item.labels(criterion)), item.id in wrong, (), columns) for item in labelled
    ]
    return find(every, criterion, criteria)


def in_batch(question: Question, counted: Sequence[Reviewed], criteria: int) -> list[Pattern]:
    labelled = ((one, one.item.labels(question.name)) for one in counted if one.text)
    every = [
        _graded(one.item, "/".join(labels), one.verdicts[question.name] not in labels, one.slices)
        for one, labels in labelled
    ]
    return find(every, question.name, criteria)


def _beyond_chance(
    items: Sequence[Graded], candidates: Sequence[frozenset[int]], criteria: int
) -> list[frozenset[int]]:
    if not candidates:
        return []
    has = np.zeros((len(candidates), len(items)), bool)
    for row, own in enumerate(candidates):
        has[row, list(own)] = True
    _, labels = np.unique([item.label for item in items], return_inverse=True)
    wrong = np.array([item.is_wrong for item in items])
    return [candidates[row] for row in beyond_chance(has, wrong, labels, FALSE_PATTERNS / criteria)]


def _words(texts: Sequence[str]) -> list[str]:
    """Punctuation and the end of a text are empty words, which no phrase crosses."""
    return [
        word * (len(word) <= MAX_WORD_LENGTH) for text in texts for word in [*_TOKEN.findall(fold(text)), ""]
    ]


def _runs(words: Sequence[str], size: int) -> Iterator[Words]:
    return zip(*(words[start:] for start in range(size)), strict=False)


def _phrases(texts: Sequence[Sequence[str]]) -> dict[Words, frozenset[int]]:
    each = [
        {run for size in range(1, MAX_WORDS + 1) for run in _runs(words, size) if "" not in run}
        for words in texts
    ]
    return _holders(each)


def _holders(each: Sequence[set[T]]) -> dict[T, frozenset[int]]:
    """For each feature that enough items have, the places of those."""
    counts = Counter(feature for own in each for feature in own)
    frequent = {feature for feature, n in counts.items() if n >= MIN_MISTAKES}
    found = defaultdict(list)
    for at, own in enumerate(each):
        for feature in own & frequent:
            found[feature].append(at)
    return {feature: frozenset(found[feature]) for feature in sorted(found)}


def _best_phrase(
    own: frozenset[int], phrases: Mapping[Words, frozenset[int]], texts: Sequence[Sequence[str]]
) -> str:
    """Of those that just these items have, the longest with the fewest common words."""

    def is_common(word: str) -> bool:
        return len(phrases[word,] - own) > COMMON * (len(texts) - len(own))

    def merit(words: Words) -> tuple[int, ...]:
        return -sum(map(is_common, words)), len(words), sum(map(len, words))

    best = max((words for words, holders in phrases.items() if holders == own), key=merit)
    while len(best) < MAX_UNSPACED:
        shared = set.intersection(*(set(_runs(texts[at], len(best) + 1)) for at in own))
        longer = (run for run in shared if best in (run[1:], run[:-1]) and all(map(_is_unspaced, run)))
        if not (grown := [run for run in longer if sum(map(is_common, run)) == sum(map(is_common, best))]):
            break
        best = min(grown)
    return re.sub(rf"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])", "", " ".join(best))


def _is_unspaced(word: str) -> bool:
    return bool(re.fullmatch(f"[{_UNSPACED}]", word))
