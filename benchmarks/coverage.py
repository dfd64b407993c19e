"""How often the 95% interval holds the true kappa."""

from collections import Counter
from functools import partial

import numpy as np

from benchmarks import simulated
from benchmarks.table import Table, seeded
from calibration.scales import Scale
from calibration.scoring.weighting import tally as tally_of
from calibration.stats.agreement import Tally, kappa_interval, kappa_of, why_undefined
from calibration.stats.leniency import pass_rate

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


def _mostly_fives(near, far):
    """The judge gives 85% fives. People differ by one point on some items, and at random on others."""
    steps = np.abs(np.subtract.outer(range(5), range(5)))
    neighbours = (steps == 1) / (steps == 1).sum(axis=1, keepdims=True)
    labels = (1 - near - far) * np.eye(5) + near * neighbours + far / 5
    return labels * np.array([[0.02], [0.02], [0.04], [0.07], [0.85]])


FIVES = {
    "Near misses": _mostly_fives(near=0.25, far=0),
    "Near, and 3% anywhere": _mostly_fives(near=0.15, far=0.03),
    "Near, and 6% anywhere": _mostly_fives(near=0.15, far=0.06),
    "Near, and 10% anywhere": _mostly_fives(near=0.15, far=0.10),
}
FIVES_SAMPLES = 1000


def _fives_covered(name, criteria, seed):
    """Whether the first criterion's intervals hold its kappa, and its pass rate."""
    shares = FIVES[name]
    rng = np.random.default_rng([seed, criteria, 6])
    (question, *_), labelled = simulated.batch(rng, ORDINAL, [shares] * criteria, 90)
    tally = tally_of(question, labelled)
    found = kappa_interval(ORDINAL, tally), pass_rate(ORDINAL, tally).measure
    truths = kappa_of(ORDINAL, np.vstack([shares, np.zeros(5)])), shares[:, 2:].sum()
    return [one.low <= true <= one.high for one, true in zip(found, truths, strict=True)]


def mostly_fives():
    table = Table("Misses", "Criteria", "Coverage of kappa", "Of the pass rate")
    for name in FIVES:
        for criteria in (1, 4):
            found = np.mean(seeded(partial(_fives_covered, name, criteria), FIVES_SAMPLES), axis=0)
            table.add(name, criteria, *(f"{share:.3f}" for share in found), met=min(found) >= 0.92)
    return table
