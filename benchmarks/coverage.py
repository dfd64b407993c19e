"""How often the 95% interval holds the true kappa."""

from collections import Counter
from functools import partial

import numpy as np

from benchmarks import simulated
from benchmarks.table import Table, seeded
from calibration.scales import Scale
from calibration.stats.agreement import Tally, kappa_interval, kappa_of, why_undefined

SAMPLES, SIZES = 4000, (50, 100)
BINARY, ORDINAL = Scale.parse("P,F"), Scale.parse("1-5")
_NEAR = 0.3 ** np.abs(np.subtract.outer(range(5), range(5))) * [0.1, 0.15, 0.25, 0.3, 0.2]
CASES = {
    "Balanced": (BINARY, simulated.shares(0.7, (0.5, 0.5)), False),
    "90/10": (BINARY, simulated.shares(0.7, (0.9, 0.1)), False),
    "Ordinal, 1 to 5": (ORDINAL, _NEAR / _NEAR.sum(), False),
    "Stratified, balanced": (BINARY, simulated.shares(0.7, (0.5, 0.5)), True),
    "Stratified, 90/10": (BINARY, simulated.shares(0.7, (0.9, 0.1)), True),
}


def truth(name):
    scale, shares, _ = CASES[name]
    return float(kappa_of(scale, np.vstack([shares, np.zeros(len(shares))])))


def covers(name, size, seed):
    """NaN for a sample that the product calls inconclusive."""
    scale, shares, by_verdict = CASES[name]
    rng = np.random.default_rng([seed, size])
    if by_verdict:
        tally = simulated.stratified(rng, scale, shares, size)
    else:
        cells = [((said,), (label,)) for said in scale.labels for label in scale.labels]
        tally = Tally.of_counts(
            scale, +Counter(dict(zip(cells, rng.multinomial(size, shares.ravel()), strict=True)))
        )
    if why_undefined(tally):
        return np.nan
    interval = kappa_interval(scale, tally)
    return interval.low <= truth(name) <= interval.high


def intervals():
    table = Table("Labels", "True kappa", *(f"Coverage, n = {size}" for size in SIZES))
    for name in CASES:
        found = [np.nanmean(np.array(seeded(partial(covers, name, size), SAMPLES), float)) for size in SIZES]
        table.add(name, f"{truth(name):.2f}", *(f"{share:.3f}" for share in found), met=min(found) >= 0.93)
    return table
