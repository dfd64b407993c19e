"""The paired test of the last canary runs against a version's baseline."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from calibration.scales import INVALID, TIE, Answers, Scale
from calibration.stats.agreement import Floats, Tally, chance_cost, costs, kappa, table, why_undefined

Codes = NDArray[np.int64]
Labels = Sequence[tuple[str, ...]]
"""Each item's majority labels; none if it is unlabelled, or not applicable."""
RunAnswers = Sequence[Answers | None]
"""A run's answers, item by item; None where it has none."""

MIN_BASELINE_RUNS = 3
MIN_EFFECT = 3
SIGNIFICANCE = 0.005
WINDOWS = (2, 4, 8)
"""How many cycles are pooled."""
POOLED_SIGNIFICANCE = 0.00025
EFFECT_SHARES = {1: 1, 2: 1, 4: 0.5, 8: 0.4}
"""By window. A lasting change matters sooner, but a single item never does."""
SMALLEST_P = 1e-12
NO_VERDICT = -1
MIN_DECLINE = 0.05
DECLINE_SDS = 6


@dataclass(frozen=True)
class Shift:
    """How many more items than usual moved, and the chance of so many if nothing had changed."""

    effect: float
    p: float


@dataclass(frozen=True)
class Drift:
    changed: Shift
    worse: Shift
    n: int
    significance: float = 0.01
    """The default is for results that were stored without one."""
    runs: int = 1
    """How many were pooled. The effects are per run."""

    @property
    def minimum_effect(self) -> float:
        return minimum_effect(self.n, self.runs)

    @property
    def unusual(self) -> bool:
        return any(
            shift.p <= self.significance and round(shift.effect, 9) >= self.minimum_effect
            for shift in (self.changed, self.worse)
        )


def minimum_effect(n: int, runs: int = 1) -> float:
    return max(MIN_EFFECT, 0.03 * n) * EFFECT_SHARES[runs]


def compare(
    scale: Scale,
    labels: Labels,
    baseline: Sequence[RunAnswers],
    recent: Sequence[RunAnswers],
    criteria: int = 1,
) -> Drift | None:
    """Test recent runs against the baseline's. None if that has too few, or pooled runs barely moved.

    If nothing changed, any of an item's verdicts are as likely to be the recent ones, so the test is exact.
    An item with no label can change, but can't get worse.
    """
    verdicts = _codes(scale, [*baseline, *recent])
    pooled = len(recent) > 1
    distance = _distances(scale, labels)
    said = verdicts[:, :, None] == np.arange(distance.shape[1])
    before, now = said[:, : len(baseline)], said[:, len(baseline) :]
    tested = now[:, -1].any(axis=1) & (before.sum(axis=(1, 2)) >= 2)
    if before.any(axis=(0, 2)).sum() < MIN_BASELINE_RUNS or not tested.any():
        return None
    usual = before[tested].sum(axis=1)
    now = now[tested]
    distance = distance[tested]
    n = int(tested.sum())
    effects = [_lasting(by_run) for by_run in _effects(usual, now, distance)]
    if pooled and round(max(effects), 9) < minimum_effect(n, len(recent)):
        return None
    changed, worse = map(Shift, effects, _p_values(usual, now.sum(axis=1), distance))
    return Drift(changed, worse, n, (POOLED_SIGNIFICANCE if pooled else SIGNIFICANCE) / criteria, len(recent))


def smallest_fall(
    scale: Scale, labels: Labels, baseline: Sequence[RunAnswers], full_size: int, criteria: int = 1
) -> float | None:
    """The fall in kappa that the longest window is likely to show, once the baseline has `full_size` runs."""
    kept = [index for index, own in enumerate(labels) if own and baseline[0][index]]
    labels = [labels[i] for i in kept]
    baseline = [[run[i] for i in kept] for run in baseline]
    tally = Tally.of(scale, ((said or (), own) for said, own in zip(baseline[0], labels, strict=True)))
    if why_undefined(tally):
        return None
    cost = costs(scale)
    chance = float(chance_cost(table(scale, tally), cost))
    one_error = cost[cost > 0].min() / (len(labels) * chance)
    margin = NormalDist().inv_cdf(1 - POOLED_SIGNIFICANCE / criteria) + NormalDist().inv_cdf(0.8)
    noise = baseline_sd(scale, labels, baseline, chance) * math.sqrt(1 / WINDOWS[-1] + 1 / full_size)
    return float(max(margin * noise, minimum_effect(len(labels)) * one_error))


def declines(
    scale: Scale,
    labels: Labels,
    baseline: Sequence[RunAnswers],
    cycles: Sequence[RunAnswers],
    criteria: int = 1,
) -> bool:
    """Whether three cycles' kappas, on the items that they share, fall strictly and beyond noise."""
    shared = [index for index in range(len(labels)) if labels[index] and all(run[index] for run in cycles)]
    tallies = [Tally.of(scale, ((run[index] or (), labels[index]) for index in shared)) for run in cycles]
    if len(cycles) != 3 or why_undefined(tallies[0]):
        return False
    first, second, third = (kappa(scale, tally) for tally in tallies)
    if not first > second > third:
        return False
    chance = float(chance_cost(table(scale, tallies[-1]), costs(scale)))
    on_shared = [[run[index] for index in shared] for run in baseline]
    sd = baseline_sd(scale, [labels[index] for index in shared], on_shared, chance)
    return round(first - third, 9) >= max(MIN_DECLINE, (DECLINE_SDS + math.log(criteria)) * sd)


def baseline_sd(scale: Scale, labels: Labels, baseline: Sequence[RunAnswers], chance: float) -> float:
    """The standard deviation of kappa between runs, from each item's own variance.

    The plain SD of a few baseline kappas is often near 0, which would make any wobble look real.
    """
    verdicts = _codes(scale, baseline)
    distance = _distances(scale, labels)
    cost: Floats = (np.take_along_axis(distance, verdicts, axis=1) / distance.max()) ** 2
    cost[verdicts == NO_VERDICT] = np.nan
    repeated = (verdicts != NO_VERDICT).sum(axis=1) >= 2
    return float(np.sqrt(np.nanvar(cost[repeated], axis=1, ddof=1).sum()) / (len(labels) * chance))


def _verdict_names(scale: Scale) -> tuple[str, ...]:
    flipped = (TIE,) if scale.pairwise and TIE not in scale.labels else ()
    return (*scale.options, *flipped, INVALID)


def _codes(scale: Scale, runs: Sequence[RunAnswers]) -> Codes:
    """Items by runs: each verdict's place among the verdict names."""
    names = _verdict_names(scale)
    code = {
        answers: names.index(scale.verdict(answers)) if answers else NO_VERDICT
        for answers in set().union(*runs)
    }
    return np.array([[code[answers] for answers in run] for run in runs], dtype=np.int64).T


def _distances(scale: Scale, labels: Labels) -> Codes:
    """For each item, every verdict's distance from the nearest of its majority labels."""
    rows = {
        majority: [
            min((scale.steps(name, label) for label in majority), default=0) for name in _verdict_names(scale)
        ]
        for majority in set(labels)
    }
    return np.array([rows[majority] for majority in labels], dtype=np.int64)


def _effects(usual: Codes, recent: NDArray[np.bool_], distance: Codes) -> tuple[Floats, Floats]:
    """For each recent run, how many more items than usual changed, and how many more errors it made.

    `usual` counts each item's verdicts in the baseline; `recent` marks them by item, run and verdict.
    """
    runs = usual.sum(axis=1, keepdims=True)
    others = runs - usual
    between_runs = (usual * others).sum(axis=1, keepdims=True) / (runs * (runs - 1))
    usual_distance = (usual * distance).sum(axis=1, keepdims=True) / runs
    changed, worse = (
        np.einsum("irv,iv->r", recent, excess)
        for excess in (others / runs - between_runs, distance - usual_distance)
    )
    return changed, worse


def _lasting(by_run: Floats) -> float:
    """The mean effect. Of several runs the worst is left out, since one bad week is no drift."""
    return float(np.sort(by_run)[: max(1, len(by_run) - 1)].mean())


def _p_values(usual: Codes, recent: Codes, distance: Codes) -> tuple[float, float]:
    """The chance of so many differing pairs, and of so many errors, from each item's counts by verdict."""
    every, sizes = usual + recent, recent.sum(axis=1)
    varied = (every > 0).sum(axis=1) > 1
    alike = Counter(
        zip(
            *(map(tuple, own[varied].tolist()) for own in (every, distance)),
            sizes[varied].tolist(),
            strict=True,
        )
    )
    differing = sizes * usual.sum(axis=1) - (usual * recent).sum(axis=1)
    changed, worse = (
        _upper_tail([(_chances(*item)[which], n) for item, n in alike.items()], int(scores[varied].sum()))
        for which, scores in enumerate((differing, (recent * distance).sum(axis=1)))
    )
    return changed, worse


@lru_cache(100_000)
def _chances(counts: tuple[int, ...], distances: tuple[int, ...], size: int) -> tuple[Floats, Floats]:
    """Of each of an item's two scores, if `size` of its verdicts are taken as the recent ones at random."""
    every = np.array(counts)
    taken = np.array(list(_choices(counts, size)))
    ways = [math.prod(map(math.comb, counts, own)) / math.comb(sum(counts), size) for own in taken.tolist()]
    differing = size * (every.sum() - size) - (taken * (every - taken)).sum(axis=1)
    return np.bincount(differing, ways).astype(float), np.bincount(taken @ distances, ways).astype(float)


def _choices(counts: Sequence[int], size: int) -> Iterator[tuple[int, ...]]:
    """Each way to take `size` in all, and of each verdict no more than its count."""
    if not counts:
        yield ()
        return
    for first in range(max(0, size - sum(counts[1:])), min(counts[0], size) + 1):
        yield from ((first, *rest) for rest in _choices(counts[1:], size - first))


def _upper_tail(items: Iterable[tuple[Floats, int]], observed: int) -> float:
    """P(sum >= observed), from the chances of each score and how many items have those chances."""
    items = list(items)
    length = 2 ** sum((len(chances) - 1) * n for chances, n in items).bit_length()
    spectrum = np.ones(length // 2 + 1, complex)
    for chances, n in items:
        spectrum *= np.fft.rfft(chances, length) ** n
    return float(np.clip(np.fft.irfft(spectrum, length)[observed:].sum(), SMALLEST_P, 1))
