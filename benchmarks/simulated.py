"""A simulated judge of a chosen kappa, on items that range from hard to easy."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from calibration.grading.scoring import with_kappa
from calibration.records.results import Result, Score
from calibration.scales import Scale
from calibration.stats.agreement import Tally, kappa, why_undefined

STEADY, NOISY = 0.2207, 0.85
"""Noise at which a binary judge of kappa 0.75 repeats 95% of its verdicts, and 85%."""


@dataclass(frozen=True)
class Judge:
    """Labels repeat along the items, and each has the verdict that the judge gives when it errs."""

    size: int = 100
    scale_name: str = "P,F"
    labels: str = "PF"
    errors: str = "FP"
    noise: float = STEADY

    @property
    def scale(self):
        return Scale.parse(self.scale_name)

    @property
    def orders(self):
        return 2 if self.scale.pairwise else 1

    @property
    def ease(self):
        return ndtri((np.arange(self.size) + 0.5) / self.size)

    def chances(self, skill, ease):
        return ndtr((skill * np.hypot(1, self.noise) + ease) / self.noise)

    def run(self, rng, true_kappa, ease):
        right = rng.random((self.orders, self.size)) < self.chances(_skill(self, round(true_kappa, 3)), ease)
        return [
            tuple(both[ok] for ok in own) for both, own in zip(verdicts(self), right.T.tolist(), strict=True)
        ]


SKEWED = Judge(labels="PPPPFPPPPP", errors="FFFFPFFFFF")
"""With 90/10 labels."""


@cache
def verdicts(judge):
    """For each item, the wrong verdict and the right one."""
    words = [[{"T": "tie"}.get(letter, letter) for letter in side] for side in (judge.errors, judge.labels)]
    return [tuple(side[at % len(side)] for side in words) for at in range(judge.size)]


@cache
def _skill(judge, true_kappa):
    def expected(skill):
        counts = Counter()
        for both, p in zip(verdicts(judge), judge.chances(skill, judge.ease), strict=True):
            for right in product((0, 1), repeat=judge.orders):
                counts[tuple(both[ok] for ok in right), both[1:]] += np.prod(
                    [p if ok else 1 - p for ok in right]
                )
        return kappa(judge.scale, Tally.of_counts(judge.scale, counts))

    return brentq(lambda skill: expected(skill) - true_kappa, -3, 4)


def result(kind, scale, tally):
    """A cycle's result, scored by the product."""
    blank = Result("simulated", "v", kind, date.min, Score(scale), cycle=True)
    return blank if why_undefined(tally) else with_kappa(blank, tally)


def shares(true_kappa, marginal):
    """A table in which judge and people use each class equally often, and agree beyond chance by kappa."""
    return true_kappa * np.diag(marginal) + (1 - true_kappa) * np.outer(marginal, marginal)


def stratified(rng, scale, table, size, traffic=10_000):
    """A batch with equally many items for each verdict."""
    judged = [
        (verdict, (scale.labels[at],), 1.0)
        for verdict, row in zip(scale.labels, table, strict=True)
        for at in rng.choice(len(row), size // len(table), p=row / row.sum())
    ]
    rows = dict(zip(scale.labels, rng.multinomial(traffic, table.sum(axis=1)).tolist(), strict=True))
    return Tally.stratified(scale, judged, rows)
