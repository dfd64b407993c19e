"""How far people's pass rate differs between two stratified samples. Neither borrows from the other."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from calibration.scales import Scale
from calibration.stats.agreement import Floats, Interval, Tally, cautious_draws, table
from calibration.stats.measure import Z

MAX_LABELS = 2000
POWER = 0.8
WRONG_WAY = 0.02
"""The chance of naming each direction wrongly. Two looks, before and after a top-up, stay under 5%."""


@dataclass(frozen=True)
class Changes:
    """Each is the new side's figure less the old one's."""

    pass_rate: Interval
    judge_pass_rate: Interval
    mean_score: Interval | None
    is_settled: bool
    """Whether the pass rate's is beyond chance. Criteria share the doubt."""
    more_labels: int | None


def between(scale: Scale, old: Tally, new: Tally, criteria: int = 1) -> Changes:
    estimates = [table(scale, tally) for tally in (old, new)]
    draws = [cautious_draws(scale, tally, seed) for seed, tally in enumerate((old, new))]
    passing = np.array([not scale.fails(label) for label in scale.labels])

    def by_people(tables: Floats) -> Floats:
        return np.asarray(tables.sum(axis=-2) @ passing)

    def by_judge(tables: Floats) -> Floats:
        verdicts = tables[..., :-1, :].sum(axis=-1)
        return np.asarray(verdicts @ passing / verdicts.sum(axis=-1))

    def mean_score(tables: Floats) -> Floats:
        return np.asarray(tables.sum(axis=-2) @ np.array(scale.labels, float))

    def change(figure: Callable[[Floats], Floats]) -> Interval:
        value = float(figure(estimates[1]) - figure(estimates[0]))
        return Interval.around(round(value, 9) + 0.0, figure(draws[1]) - figure(draws[0]))

    rate, doubt = change(by_people), WRONG_WAY / criteria
    ends = np.quantile(by_people(draws[1]) - by_people(draws[0]), [doubt, 1 - doubt], axis=-1)
    is_settled = bool((ends * rate.value > 0).all())
    more = None if is_settled else _more_labels(rate, old.n + new.n, doubt)
    return Changes(rate, change(by_judge), change(mean_score) if scale.ordinal else None, is_settled, more)


def _more_labels(change: Interval, labels: int, doubt: float) -> int | None:
    """For four chances in five of settling a change of this size. None if no batch could be so large."""
    error = (change.high - change.low) / (2 * Z)
    margin = NormalDist().inv_cdf(1 - doubt) + NormalDist().inv_cdf(POWER)
    needed = labels * (margin * error / change.value) ** 2 if change.value else math.inf
    return max(10, 10 * math.ceil((needed - labels) / 10)) if needed <= MAX_LABELS - 10 else None
