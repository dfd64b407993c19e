"""A measure, the tests behind measures, and the rule that flags one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from calibration.scales import Scale
from calibration.stats.agreement import Floats, Interval, Tally, kappa_interval, why_undefined

Z = 1.959964
FAMILY_ERROR = 0.05
MIN_GROUP = 5


@dataclass(frozen=True)
class Measure:
    """A figure with its 95% interval, or the reason why the data can't support it."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    flagged: bool = False
    reason: str | None = None
    parts: dict[str, float] = field(default_factory=dict)
    """Figures that belong beside the value, such as people's own."""


@dataclass(frozen=True)
class Tested:
    """A measure before flagging: its p-value, if it is tested, and whether its size matters."""

    measure: Measure
    p: float | None = None
    matters: bool = False


def measured(
    interval: Interval, n: float, p: float | None = None, matters: bool = False, **parts: float
) -> Tested:
    figures = {name: float(part) for name, part in parts.items()}
    return Tested(
        Measure(interval.value, interval.low, interval.high, int(n), parts=figures), p, bool(matters)
    )


def unmeasurable(reason: str) -> Tested:
    return Tested(Measure(reason=reason))


def kappa_measure(scale: Scale, tally: Tally) -> Tested:
    """Of a part of the items."""
    reason = why_undefined(tally)
    return unmeasurable(reason) if reason else measured(kappa_interval(scale, tally), tally.n)


def flag(tested: Mapping[str, Tested], criteria: int = 1) -> dict[str, Measure]:
    """Flag the measures that pass Holm's correction and whose size matters. Criteria share the error."""
    ranked = sorted((entry.p, name) for name, entry in tested.items() if entry.p is not None)
    passed = set()
    for rank, (p, name) in enumerate(ranked):
        if p > FAMILY_ERROR / criteria / (len(ranked) - rank):
            break
        passed.add(name)
    return {
        name: replace(entry.measure, flagged=name in passed and entry.matters)
        for name, entry in tested.items()
    }


def share(value: float, n: float) -> Interval:
    """A share of n items, with Wilson's interval."""
    centre = (value + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * math.sqrt(max(0.0, value * (1 - value)) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return Interval(
        float(value), float(max(0.0, min(value, centre - half))), float(min(1.0, max(value, centre + half)))
    )


def mean(values: Floats, counts: Floats, low: float = -1.0) -> Interval:
    """The mean of values between `low` and 1."""
    value, error = _mean_and_error(values, counts, low)
    return Interval(value, max(low, value - Z * error), min(1.0, value + Z * error))


def difference(values: Floats, counts: Floats, group: Floats, low: float = -1.0) -> Interval:
    """The mean in a group (where `group` is 1) less the mean outside it."""
    inside, inside_error = _mean_and_error(values, counts * group, low)
    outside, outside_error = _mean_and_error(values, counts * (1 - group), low)
    half, widest = Z * math.hypot(inside_error, outside_error), 1 - low
    return Interval(
        inside - outside, max(-widest, inside - outside - half), min(widest, inside - outside + half)
    )


def sign_test(one_way: float, other_way: float) -> float:
    """The two-sided p-value of so uneven a split under a fair coin."""
    n, fewer = round(one_way + other_way), round(min(one_way, other_way))
    if n > 1000:
        return normal_p((n - 2 * fewer - 1) / math.sqrt(n))
    return float(min(1.0, 2 * sum(math.comb(n, k) for k in range(fewer + 1)) / 2**n))


def trend_test(values: Floats, counts: Floats, along: Floats, strata: Floats | None = None) -> float:
    """The two-sided p-value that values move with `along`, within strata (Cochran-Mantel-Haenszel)."""
    strata = np.zeros(len(values)) if strata is None else strata
    covariance = variance = 0.0
    for stratum in np.unique(strata):
        weight = counts * (strata == stratum)
        if weight.sum() > 1:
            x, y = (column - np.average(column, weights=weight) for column in (along, values))
            covariance += weight @ (x * y)
            variance += (weight @ x**2) * (weight @ y**2) / (weight.sum() - 1)
    if variance < 1e-12:
        return 1.0
    half_step = np.diff(np.unique(values.round(9))).min() * np.diff(np.unique(along)).min() / 2
    return normal_p((abs(covariance) - half_step) / math.sqrt(variance))


def normal_p(z: float) -> float:
    return math.erfc(max(0.0, z) / math.sqrt(2))


def _mean_and_error(values: Floats, counts: Floats, low: float) -> tuple[float, float]:
    # An imagined item at each end keeps the interval open when all values are alike.
    padded = np.append(values, [low, 1.0])
    weight = np.append(counts, [1.0, 1.0])
    spread = np.average((padded - np.average(padded, weights=weight)) ** 2, weights=weight)
    return float(np.average(values, weights=counts)), math.sqrt(spread / weight.sum())
