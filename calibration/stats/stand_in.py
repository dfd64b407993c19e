"""Whether a judge could stand in for one of the people: the alternative annotator test."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from calibration.scales import Scale
from calibration.stats.measure import FAMILY_ERROR, Measure, Tested, unmeasurable

MIN_RATERS = 3
MIN_ITEMS = 30
LEEWAY = 0.15
"""How much more often a person may win, given that a judge costs far less."""
STANDS_IN = 0.5

Rows = Mapping[tuple[str, tuple[str, ...], float], int]
"""The number of items with each verdict, row of votes and sampling weight. No vote is ""."""


def as_good_as_people(scale: Scale, rows: Rows) -> Tested:
    """The share of the raters for whom it could. That has no interval."""
    leads = defaultdict[int, Counter[tuple[int, float]]](Counter)
    shared = {key: n for key, n in rows.items() if sum(map(bool, key[1])) >= 2}
    for (verdict, votes, weight), n in shared.items():
        for rater, vote in enumerate(votes):
            if vote:
                others = [other for at, other in enumerate(votes) if other and at != rater]
                lead = _distance(scale, verdict, others) - _distance(scale, vote, others)
                leads[rater][int(np.sign(lead)), weight] += n
    p_values = sorted(_p(own) for own in leads.values() if own.total() >= MIN_ITEMS)
    if (raters := len(p_values)) < MIN_RATERS:
        return unmeasurable(f"needs {MIN_RATERS} people who each share {MIN_ITEMS} items with another")
    # Benjamini and Yekutieli's correction.
    step = FAMILY_ERROR / raters / sum(1 / rank for rank in range(1, raters + 1))
    passed = max((rank for rank, p in enumerate(p_values, 1) if p <= rank * step), default=0)
    return Tested(Measure(passed / raters, n=sum(shared.values()), parts={"raters": raters}))


def _distance(scale: Scale, said: str, others: Sequence[str]) -> int:
    """It ranks as the share that agree does, or on an ordinal scale the root mean square distance."""
    return sum(scale.steps(said, other) ** 2 for other in others if said != other)


def _p(leads: Mapping[tuple[int, float], int]) -> float:
    """One-sided, that the person's mean lead is under the leeway. Unequal weights count as fewer items."""
    from scipy.special import stdtr

    (values, weights), counts = np.array(list(leads)).T, np.array(list(leads.values()))
    n = (counts @ weights) ** 2 / (counts @ weights**2)
    mean = np.average(values, weights=counts * weights)
    variance = np.average((values - mean) ** 2, weights=counts * weights)
    if variance < 1e-12:
        return float(mean >= LEEWAY)
    return float(stdtr(n - 1, (mean - LEEWAY) / np.sqrt(variance / (n - 1))))
