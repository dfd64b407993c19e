"""Cohen's kappa and its interval, for plain and for stratified samples."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from calibration.scales import INVALID, Answers, Scale

Floats = NDArray[np.float64]

MIN_ITEMS = 20
DRAWS = 4000
MAX_UNLABELLED_STRATUM = 0.01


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
        """The middle 95% of the draws, widened to include the estimate."""
        low, high = np.nanquantile(draws, [0.025, 0.975])
        return cls(float(value), float(min(low, value)), float(max(high, value)))


@dataclass(frozen=True)
class Gain:
    interval: Interval
    p: float
    """From the same draws as the interval, so that the two agree."""


def why_undefined(tally: Tally) -> str | None:
    """Why kappa would mean nothing here, if that is so."""
    if tally.n < MIN_ITEMS:
        return f"only {tally.n} labelled items have a verdict; kappa needs {MIN_ITEMS}"
    used = {label for cell in tally.cells if cell.applies for label in cell.labels}
    if len(used) == 1:
        return f"people gave every item the label {used.pop()}, so kappa is undefined"
    return why_unweighable(tally)


def why_unweighable(tally: Tally) -> str | None:
    """Why a sample can't stand for its traffic, if that is so."""
    labelled = {cell.stratum for cell in tally.cells} | {INVALID}
    for stratum, size in tally.traffic.items():
        if stratum not in labelled and size > MAX_UNLABELLED_STRATUM * sum(tally.traffic.values()):
            return f"no label came back for the items that the judge called {stratum}"
    return None


def table(scale: Scale, tally: Tally) -> Floats:
    """Shares of the applicable items, by verdict and label. The last row has the verdicts off the scale."""
    estimate: Floats = _tables(scale, tally, rng=None)[0]
    return estimate


def table_draws(scale: Scale, tally: Tally, seed: int = 0) -> Floats:
    """Tables that the sample could have come from. Whole items are redrawn, however they are shared."""
    return _tables(scale, tally, np.random.default_rng(seed))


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
    return Interval.around(kappa(scale, tally), kappa_draws(scale, tally))


def kappa_gain(scale: Scale, judged: Iterable[tuple[Answers, Answers, tuple[str, ...], float]]) -> Gain:
    """The second judge's kappa less the first's on the same items, each with its label and weight."""
    counts = Counter(judged)
    k = len(scale.labels)
    cases = [
        (scale.counted(first), scale.counted(second), labels) for first, second, labels, _ in sorted(counts)
    ]
    observed = _effective([(counts[case], case[-1]) for case in sorted(counts)])
    # One imagined item for each judge's being right alone, so that a few lucky items prove nothing.
    for label in scale.labels:
        wrong = [other for other in scale.labels if scale.steps(other, label) == 1]
        cases += [((label,), (other,), (label,)) for other in wrong]
        cases += [((other,), (label,), (label,)) for other in wrong]
    imagined = len(cases) - len(observed)
    sample = np.array(observed + [0.0] * imagined)
    draws = np.random.default_rng(0).gamma(observed + [1 / imagined] * imagined, size=(DRAWS, len(cases)))
    weights = np.vstack([sample, draws])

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


def _cell(
    scale: Scale, said: Answers, labels: tuple[str, ...], count: int, stratum: str = "", weight: float = 1.0
) -> Cell:
    return Cell(scale.counted(said), labels, count, stratum, weight, bool(scale.applicable(labels)))


def _whole(tables: Floats) -> Floats:
    """Scaled to sum to 1, which they don't while some items are not applicable."""
    scaled: Floats = tables / tables.sum(axis=(1, 2), keepdims=True)
    return scaled


def _effective(groups: Sequence[tuple[int, float]]) -> list[float]:
    """From each group's count and weight, its share of the effective count, (Σw)² / Σw²."""
    total, squares = (sum(n * weight**power for n, weight in groups) for power in (1, 2))
    return [n * weight * (total / squares) for n, weight in groups]


def _rows(scale: Scale) -> tuple[str, ...]:
    return (*scale.labels, INVALID)


def _shares(scale: Scale, verdicts: tuple[str, ...], labels: tuple[str, ...]) -> Floats:
    said = [scale.on_scale(verdicts).count(row) / len(verdicts) for row in _rows(scale)]
    return np.outer(said, [labels.count(label) / len(labels) for label in scale.labels])


def _tables(scale: Scale, tally: Tally, rng: np.random.Generator | None) -> Floats:
    k = len(scale.labels)
    prior = (1 if scale.ordinal else 2) / k**2

    def mixed(cells: list[Cell], possible: list[tuple[str, ...]]) -> Floats:
        sizes: dict[tuple[tuple[str, ...], tuple[str, ...]], float] = {
            (said, (label,)): prior if rng else 0.0 for said in possible for label in scale.options
        }
        for cell, size in zip(cells, _effective([(one.count, one.weight) for one in cells]), strict=True):
            sizes[cell.verdicts, cell.labels] = sizes.get((cell.verdicts, cell.labels), 0) + size
        shares = np.array([_shares(scale, *key).ravel() for key in sizes])
        return (proportions(list(sizes.values())) @ shares).reshape(-1, k + 1, k)

    def proportions(sizes: list[float]) -> Floats:
        weights = rng.gamma(sizes, size=(DRAWS, len(sizes))) if rng else np.array([sizes])
        normalised: Floats = weights / weights.sum(axis=1, keepdims=True)
        return normalised

    if not tally.traffic:
        return _whole(mixed([c for c in tally.cells if c.applies], [(label,) for label in scale.labels]))

    strata = sorted({cell.stratum for cell in tally.cells})
    weight = proportions([float(tally.traffic.get(name, 0)) for name in [*strata, INVALID]])
    tables = np.zeros((len(weight), k + 1, k))
    for index, name in enumerate(strata):
        own = [cell for cell in tally.cells if cell.stratum == name]
        tables += weight[:, index, None, None] * mixed(own, [own[0].verdicts])
    # Invalid verdicts never agree, so nobody need review them: they take the labels' overall mix.
    tables[:, -1] += weight[:, -1:] * tables.sum(axis=1) / weight[:, :-1].sum(axis=1, keepdims=True)
    return _whole(tables)
