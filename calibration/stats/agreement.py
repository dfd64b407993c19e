"""Cohen's kappa and its interval, for plain and for stratified samples."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from calibration.scales import INVALID, Answers, Scale

Floats = NDArray[np.float64]

MIN_ITEMS = 20
DRAWS = 4000
MAX_UNLABELLED_STRATUM = 0.01
UNSEEN_MISSES = 1.5
"""The imagined items, with any label, that a cautious interval adds to a batch on an ordinal scale."""
APPLICABILITY_MATTERS = 0.10
"""The share of all items on which the judge and people must differ about what applies."""


@dataclass(frozen=True)
class Cell:
    """Items that are alike. Several verdicts or labels share each item equally."""

    verdicts: tuple[str, ...]
    labels: tuple[str, ...]
    count: int
    stratum: str = ""
    weight: float = 1.0
    """Of each item, where items had unequal chances of being drawn."""
    applies: bool = True
    """False where people found the question not applicable. Kappa leaves those items out."""


@dataclass(frozen=True)
class Tally:
    """All that kappa needs. `traffic` holds the size of each stratum where the sample was stratified."""

    cells: tuple[Cell, ...] = ()
    traffic: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, scale: Scale, judged: Iterable[tuple[Answers, tuple[str, ...]]]) -> "Tally":
        """From each item's answers and majority label."""
        return cls.of_counts(scale, Counter(judged))

    @classmethod
    def weighted(cls, scale: Scale, judged: Iterable[tuple[Answers, tuple[str, ...], float]]) -> "Tally":
        """The same, with each item's sampling weight."""
        counts = sorted(Counter(judged).items())
        return cls(tuple(_cell(scale, said, labels, n, weight=w) for (said, labels, w), n in counts))

    @classmethod
    def of_counts(cls, scale: Scale, counts: Mapping[tuple[Answers, tuple[str, ...]], int]) -> "Tally":
        return cls(tuple(_cell(scale, said, labels, n) for (said, labels), n in sorted(counts.items())))

    @classmethod
    def stratified(
        cls, scale: Scale, judged: Iterable[tuple[str, tuple[str, ...], float]], traffic: dict[str, int]
    ) -> "Tally":
        """From each item's verdict, which is its stratum, its majority label, and its weight there."""
        counts = sorted(Counter(judged).items())
        return cls(
            tuple(_cell(scale, (said,), labels, n, said, w) for (said, labels, w), n in counts), traffic
        )

    @property
    def n(self) -> int:
        return sum(cell.count for cell in self.cells if cell.applies)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.cells + other.cells, dict(Counter(self.traffic) + Counter(other.traffic)))


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, draws: Floats) -> "Interval":
        """The middle 95% of the draws, or of each row of them, widened to include the estimate."""
        ends = [value, *np.nanquantile(draws, [0.025, 0.975], axis=-1).ravel()]
        return cls(float(value), float(min(ends)), float(max(ends)))


@dataclass(frozen=True)
class Gain:
    interval: Interval
    p: float
    """From the same draws as the interval, so that the two agree."""


@dataclass(frozen=True)
class _Mass:
    """The sums of some items' weights, and of their squares."""

    total: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, count: float, weight: float = 1.0) -> "_Mass":
        return cls(count * weight, count * weight**2)

    @classmethod
    def of_cells(cls, cells: Iterable[Cell]) -> "_Mass":
        return sum((cls.of(cell.count, cell.weight) for cell in cells), cls())

    @property
    def typical(self) -> float:
        """The weight of one item, if equal items were to vary as much as these."""
        return self.squares / self.total if self.total else 1.0

    def __add__(self, other: "_Mass") -> "_Mass":
        return _Mass(self.total + other.total, self.squares + other.squares)


def why_undefined(tally: Tally) -> str | None:
    """Why kappa would mean nothing here, if that is so."""
    if tally.n < MIN_ITEMS:
        return f"only {tally.n} labelled items have a verdict; kappa needs {MIN_ITEMS}"
    used = {label for cell in tally.cells if cell.applies for label in cell.labels}
    if len(used) == 1:
        return f"people gave every item the label {used.pop()}, so kappa is undefined"
    return why_unweighable(tally)


def why_unweighable(tally: Tally, needless: Collection[str] = (INVALID,)) -> str | None:
    """Why a sample can't stand for its traffic, if that is so. `needless` strata may go unlabelled."""
    labelled = {*(cell.stratum for cell in tally.cells), *needless}
    for stratum, size in tally.traffic.items():
        if stratum not in labelled and size > MAX_UNLABELLED_STRATUM * sum(tally.traffic.values()):
            verdict = "gave no verdict on" if stratum == INVALID else f"called {stratum}"
            return f"none of the labelled items is one that the judge {verdict}"
    return None


def table(scale: Scale, tally: Tally) -> Floats:
    """Shares of the applicable items, by verdict and label. The last row has the verdicts off the scale."""
    estimate: Floats = _tables(scale, tally, rng=None)[0]
    return estimate


def confusion(tally: Tally) -> dict[tuple[str, str], float]:
    """Shares of all the items by verdict and label, with those that are not applicable."""
    found = defaultdict[tuple[str, str], float](float)
    totals = defaultdict[str, float](float)
    for cell in tally.cells:
        totals[cell.stratum] += cell.count * cell.weight
    for cell in tally.cells:
        mass = cell.count * cell.weight / totals[cell.stratum] * tally.traffic.get(cell.stratum, 1)
        for pair in product(cell.verdicts, cell.labels):
            found[pair] += mass / len(cell.verdicts) / len(cell.labels)
    return {pair: mass / sum(found.values()) for pair, mass in found.items()}


def table_draws(scale: Scale, tally: Tally, seed: int = 0) -> Floats:
    """Tables that the sample could have come from. Whole items are redrawn, however they are shared."""
    return _tables(scale, tally, np.random.default_rng(seed))


def cautious_draws(scale: Scale, tally: Tally, seed: int = 0) -> Floats:
    """One or two sets of such tables. An interval must hold for each.

    A batch can easily hold none of the far misses that weigh most on an ordinal scale. The second set allows
    for some, and the first for there being none.
    """
    doubts = (0, UNSEEN_MISSES) if scale.ordinal and tally.traffic else (0,)
    return np.array([_tables(scale, tally, np.random.default_rng(seed), unseen) for unseen in doubts])


def kappa_of(scale: Scale, tables: Floats, weighted: bool = True) -> Floats:
    """Kappa of a table or a stack of them, with quadratic weights on an ordinal scale."""
    cost = costs(scale, weighted)
    with np.errstate(invalid="ignore", divide="ignore"):
        kappa: Floats = 1 - (tables * cost).sum(axis=(-2, -1)) / chance_cost(tables, cost)
    return kappa


def kappa(scale: Scale, tally: Tally, weighted: bool = True) -> float:
    # Rounded, since floating point puts some tables with a kappa of exactly 0.60 just under it.
    return round(float(kappa_of(scale, table(scale, tally), weighted)), 9) + 0.0


def kappa_draws(scale: Scale, tally: Tally, seed: int = 0) -> Floats:
    return kappa_of(scale, table_draws(scale, tally, seed))


def kappa_interval(scale: Scale, tally: Tally) -> Interval:
    return Interval.around(kappa(scale, tally), kappa_of(scale, cautious_draws(scale, tally)))


def kappa_but_for_one(scale: Scale, tally: Tally) -> float:
    """Kappa without the one mistake that costs it most."""

    def without(at: int) -> Tally:
        cell = replace(tally.cells[at], count=tally.cells[at].count - 1)
        cells = (*tally.cells[:at], *([cell] if cell.count else []), *tally.cells[at + 1 :])
        return Tally(cells, tally.traffic)

    mistakes = (at for at, cell in enumerate(tally.cells) if cell.applies and cell.verdicts != cell.labels)
    return max((float(np.nan_to_num(kappa(scale, without(at)), nan=1)) for at in mistakes), default=1.0)


def kappa_gain(scale: Scale, judged: Iterable[tuple[Answers, Answers, tuple[str, ...], float]]) -> Gain:
    """The second judge's kappa less the first's on the same items, each with its label and weight."""
    k = len(scale.labels)
    groups = defaultdict[tuple[Answers, Answers, tuple[str, ...]], _Mass](_Mass)
    by_label = defaultdict[str, _Mass](_Mass)
    for (first, second, labels, weight), n in sorted(Counter(judged).items()):
        groups[scale.counted(first), scale.counted(second), labels] += _Mass.of(n, weight)
        by_label[labels[0]] += _Mass.of(n, weight)
    # One imagined item for each judge's being right alone, so that a few lucky items prove nothing.
    imagined = [
        ((first,), (second,), (label,))
        for label in scale.labels
        for other in scale.labels
        if scale.steps(other, label) == 1
        for first, second in ((label, other), (other, label))
    ]
    every = sum(groups.values(), _Mass())
    priors = [_Mass.of(1 / len(imagined), by_label.get(label, every).typical) for *_, (label,) in imagined]
    cases = [*groups, *imagined]
    sample = [mass.total for mass in groups.values()] + [0.0] * len(imagined)
    weights = np.vstack([sample, _redrawn([*groups.values(), *priors], np.random.default_rng(0))])

    def kappas(side: int) -> Floats:
        shares = np.array([_shares(scale, case[side], case[2]).ravel() for case in cases])
        return kappa_of(scale, _whole((weights @ shares).reshape(-1, k + 1, k)))

    gains = kappas(1) - kappas(0)
    other_way = min(np.mean(gains[1:] >= 0), np.mean(gains[1:] <= 0))
    return Gain(Interval.around(round(gains[0], 9), gains[1:]), float(min(1, max(2 * other_way, 1 / DRAWS))))


def costs(scale: Scale, weighted: bool = True) -> Floats:
    """The weight of each kind of disagreement, laid out as a table."""
    steps = np.array([[scale.steps(said, label) for label in scale.labels] for said in _rows(scale)], float)
    cost: Floats = (steps / steps.max()) ** 2 if weighted else np.sign(steps)
    return cost


def chance_cost(tables: Floats, cost: Floats) -> Floats:
    """The disagreement to expect if verdicts had nothing to do with labels."""
    expected: Floats = ((tables.sum(axis=-1) @ cost) * tables.sum(axis=-2)).sum(axis=-1)
    return expected


def applicability(scale: Scale, tally: Tally) -> tuple[Scale, Tally]:
    """The same items, on the question of whether the criterion applies to them."""
    either_way = Scale("categorical", ("applies", "does not"))

    def sides(words: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(w if w == INVALID else either_way.labels[w == scale.not_applicable] for w in words)

    cells = (
        replace(c, verdicts=sides(c.verdicts), labels=sides(c.labels), applies=True) for c in tally.cells
    )
    return either_way, Tally(tuple(cells), tally.traffic)


def weakest(scale: Scale, tally: Tally) -> tuple[Scale, Tally]:
    """The question on which the judge does worse: the grade, or whether the criterion applies at all."""
    if not scale.not_applicable or why_undefined((on_applying := applicability(scale, tally))[1]):
        return scale, tally
    (_, graded_needlessly), (ducked, _), _ = table(*on_applying)
    matters = round(graded_needlessly + ducked, 9) >= APPLICABILITY_MATTERS
    return on_applying if matters and kappa(*on_applying) < kappa(scale, tally) else (scale, tally)


def _cell(
    scale: Scale, said: Answers, labels: tuple[str, ...], count: int, stratum: str = "", weight: float = 1.0
) -> Cell:
    return Cell(scale.counted(said), labels, count, stratum, weight, bool(scale.applicable(labels)))


def _whole(tables: Floats) -> Floats:
    """Scaled to sum to 1, which they don't while some items are not applicable."""
    scaled: Floats = tables / tables.sum(axis=(1, 2), keepdims=True)
    return scaled


def _redrawn(masses: Sequence[_Mass], rng: np.random.Generator) -> Floats:
    """For each group of items, the weights that it could have had. Each has its own effective count."""
    scales = np.array([mass.typical for mass in masses])
    counts = np.array([mass.total for mass in masses]) / scales
    draws: Floats = rng.gamma(counts, size=(DRAWS, len(masses))) * scales
    return draws


def _rows(scale: Scale) -> tuple[str, ...]:
    return (*scale.labels, INVALID)


def _shares(scale: Scale, verdicts: tuple[str, ...], labels: tuple[str, ...]) -> Floats:
    said = [scale.on_scale(verdicts).count(row) / len(verdicts) for row in _rows(scale)]
    return np.outer(said, [labels.count(label) / len(labels) for label in scale.labels])


def _tables(scale: Scale, tally: Tally, rng: np.random.Generator | None, unseen: float = 0) -> Floats:
    k = len(scale.labels)
    prior = (1 if scale.ordinal else 2) / k**2

    def mixed(cells: list[Cell], possible: list[tuple[str, ...]], more: float = 0) -> Floats:
        masses = defaultdict[tuple[tuple[str, ...], tuple[str, ...]], _Mass](_Mass)
        for said in possible:
            # An unseen item would weigh what the others with its verdict do.
            alike = _Mass.of_cells([cell for cell in cells if cell.verdicts == said] or cells)
            for label in scale.options:
                masses[said, (label,)] = _Mass.of(prior + more / k if rng else 0, alike.typical)
        for cell in cells:
            masses[cell.verdicts, cell.labels] += _Mass.of(cell.count, cell.weight)
        shares = np.array([_shares(scale, *key).ravel() for key in masses])
        return (proportions(list(masses.values())) @ shares).reshape(-1, k + 1, k)

    def proportions(masses: list[_Mass]) -> Floats:
        weights = _redrawn(masses, rng) if rng else np.array([[mass.total for mass in masses]])
        normalised: Floats = weights / weights.sum(axis=1, keepdims=True)
        return normalised

    if not tally.traffic:
        return _whole(mixed([c for c in tally.cells if c.applies], [(label,) for label in scale.labels]))

    strata = sorted({cell.stratum for cell in tally.cells})
    unreviewed = 0 if INVALID in strata else tally.traffic.get(INVALID, 0)
    weight = proportions(list(map(_Mass.of, [*(tally.traffic.get(name, 0) for name in strata), unreviewed])))
    tables = np.zeros((len(weight), k + 1, k))
    for index, name in enumerate(strata):
        own = [cell for cell in tally.cells if cell.stratum == name]
        share = tally.traffic.get(name, 0) / sum(tally.traffic.values())
        tables += weight[:, index, None, None] * mixed(own, [own[0].verdicts], unseen * share)
    # Invalid verdicts never agree, so nobody need review them: they take the labels' overall mix.
    tables[:, -1] += weight[:, -1:] * tables.sum(axis=1) / weight[:, :-1].sum(axis=1, keepdims=True)
    return _whole(tables)
