"""Comparisons of two simulated releases, through the product's draw and its test."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks import simulated
from benchmarks.table import Table, seeded
from calibration.scales import Scale
from calibration.scoring import weighting
from calibration.stats import release_changes
from calibration.stats.agreement import Tally

TRIALS, LABELS = 1000, 100
UNTUNED = 24
"""Joins every seed. The decision's limit was chosen with another."""
BINARY, ORDINAL = Scale.parse("P,F"), Scale.parse("1-5")


def _side(failing, missed, false_alarms):
    """Shares by verdict and label, from the failures that the judge passes and the passes that it fails."""
    passing = 1 - failing
    return np.array(
        [[passing * (1 - false_alarms), failing * missed], [passing * false_alarms, failing * (1 - missed)]]
    )


def _scores(labels):
    near = 0.3 ** np.abs(np.subtract.outer(range(5), range(5)))
    return near / near.sum(axis=0) * labels


@dataclass(frozen=True)
class Case:
    old: np.ndarray
    new: np.ndarray
    traffic: tuple = (3000, 3000)
    criteria: int = 1

    @property
    def scale(self):
        return BINARY if len(self.old) == 2 else ORDINAL

    @property
    def truth(self):
        passing = [not self.scale.fails(label) for label in self.scale.labels]
        return round(float((self.new - self.old).sum(axis=0) @ passing), 9)

    def changes(self, seed, labels):
        """One seed gives one traffic, of which a larger batch takes more."""

        def tally(at, table):
            rng = np.random.default_rng([seed, at, UNTUNED])
            tables = [table] * self.criteria
            (question, *_), labelled = simulated.batch(
                rng, self.scale, tables, labels // 2, self.traffic[at], is_for_a_rate=True
            )
            return weighting.tally(question, labelled)

        return release_changes.between(self.scale, tally(0, self.old), tally(1, self.new), self.criteria)


_USUAL = simulated.shares(0.75, (0.7, 0.3))
CASES = {
    "30% fail; no change": Case(_USUAL, _USUAL),
    "30% to 32% fail": Case(_USUAL, simulated.shares(0.75, (0.68, 0.32))),
    "10% to 22% fail, and the new failures fool the judge": Case(
        _side(0.1, 0.1, 0.02), _side(0.22, 0.8, 0.02)
    ),
    "No change, but the judge misses more": Case(_side(0.2, 0.1, 0.03), _side(0.2, 0.7, 0.03)),
    "4% fail; no change": Case(_side(0.04, 0.2, 0.01), _side(0.04, 0.2, 0.01)),
    "2% to 6% fail, unseen by the judge": Case(_side(0.02, 0.1, 0.01), _side(0.06, 0.7, 0.01)),
    "Ten times the traffic on one side": Case(_USUAL, _side(0.31, 0.4, 0.05), (10_000, 1000)),
    "Ordinal, 1 to 5; no change": Case(*[_scores([0.05, 0.1, 0.2, 0.3, 0.35])] * 2),
    "Four criteria; no change": Case(_USUAL, _USUAL, criteria=4),
}


def _trial(name, seed):
    """Whether the interval covers, and the direction that is named at first and after one top-up."""
    case = CASES[name]
    first = last = case.changes(seed, LABELS)
    if not first.is_settled:
        last = case.changes(seed, LABELS + min(first.more_labels or 300, 300))
    named = (np.sign(one.pass_rate.value) * one.is_settled for one in (first, last))
    return first.pass_rate.low <= case.truth <= first.pass_rate.high, *named


def _wrong(named, truth):
    """With no change, the commoner of the two directions."""
    return max(np.mean(named == way) for way in (-1, 1) if way * truth <= 0)


def _widths(seed):
    """Of the interval with the judge's help, and from as many labels of items that are drawn at random."""
    rng = np.random.default_rng([seed, UNTUNED])
    alone = (
        Tally.stratified(
            BINARY,
            [("P", (label,), 1.0) for label in rng.choice(["P", "F"], LABELS // 2, p=(0.7, 0.3))],
            {"P": 3000},
        )
        for _ in range(2)
    )
    both = (CASES["30% fail; no change"].changes(seed, LABELS), release_changes.between(BINARY, *alone))
    return [one.pass_rate.high - one.pass_rate.low for one in both]


def comparisons():
    table = Table("Releases", "Coverage", "Right direction", "Wrong direction", "Wrong, with one top-up")
    for name, case in CASES.items():
        covered, first, last = np.array(seeded(partial(_trial, name), TRIALS)).T
        wrong, wrong_later = _wrong(first, case.truth), _wrong(last, case.truth)
        right = f"{np.mean(first * case.truth > 0):.0%}" if case.truth else ""
        met = covered.mean() >= 0.93 and wrong <= 0.025 and wrong_later <= 0.05
        table.add(name, f"{covered.mean():.3f}", right, f"{wrong:.1%}", f"{wrong_later:.1%}", met=met)
    helped, alone = np.mean(np.array(seeded(_widths, TRIALS)) ** 2, axis=0)
    table.add(
        "Labels needed, against people alone", "", "", "", f"{helped / alone:.2f}", met=helped <= alone / 2
    )
    return table
