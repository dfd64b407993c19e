"""The paired test of one canary run against a version's baseline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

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
SIGNIFICANCE = 0.01
NO_VERDICT = -1
MIN_DECLINE = 0.05
DECLINE_SDS = 5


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
    significance: float = SIGNIFICANCE

    @property
    def minimum_effect(self) -> float:
        return max(MIN_EFFECT, 0.03 * self.n)

    @property
    def unusual(self) -> bool:
        return any(
            shift.p <= self.significance and round(shift.effect, 9) >= self.minimum_effect
            for shift in (self.changed, self.worse)
        )


def compare(
    scale: Scale, labels: Labels, baseline: Sequence[RunAnswers], today: RunAnswers, criteria: int = 1
) -> Drift | None:
    """Test today's run against the baseline's. None if the baseline has too few runs.

    If nothing changed, any of an item's verdicts is as likely to be today's, so the test is exact.
    An item with no label can change, but can't get worse.
    """
    verdicts = _codes(scale, [*baseline, today])
    present = verdicts != NO_VERDICT
    tested = present[:, -1] & (present[:, :-1].sum(axis=1) >= 2)
    if present[:, :-1].any(axis=0).sum() < MIN_BASELINE_RUNS or not tested.any():
        return None
    verdicts, present = verdicts[tested], present[tested]
    runs = present.sum(axis=1) - 1
    differs = (verdicts[:, :, None] != verdicts[:, None, :]) & present[:, :, None] & present[:, None, :]
    changed = differs.sum(axis=2)
    between_runs = differs[:, :-1, :-1].sum(axis=(1, 2)) / (runs * (runs - 1))
    worse = np.take_along_axis(_distances(scale, labels)[tested], verdicts, axis=1) * present
    usual = worse[:, :-1].sum(axis=1) / runs
    return Drift(
        changed=Shift(float((changed[:, -1] / runs - between_runs).sum()), _upper_tail(changed, present)),
        worse=Shift(float((worse[:, -1] - usual).sum()), _upper_tail(worse, present)),
        n=int(tested.sum()),
        significance=SIGNIFICANCE / criteria,
    )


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
    verdicts, distance = _codes(scale, baseline), _distances(scale, labels)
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


def _upper_tail(scores: Codes, present: NDArray[np.bool_]) -> float:
    """P(sum >= today's sum) when each item contributes one of its scores at random."""
    lowest = np.where(present, scores, scores.max()).min(axis=1)
    above = (scores - lowest[:, None]) * present
    distribution = np.ones(1)
    for item in np.flatnonzero(above.any(axis=1)):
        own = above[item, present[item]]
        distribution = np.convolve(distribution, np.bincount(own) / len(own))
    return float(min(1.0, distribution[above[:, -1].sum() :].sum()))
