"""A simulated judge of a chosen kappa, on items that range from hard to easy."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from calibration.inputs import sampling_designs
from calibration.inputs.items import Item
from calibration.inputs.labels import Labels
from calibration.inputs.sampling_designs import Candidate
from calibration.scales import Scale
from calibration.scoring.batch import Question
from calibration.scoring.scorer import Subject, score
from calibration.scoring.weighting import Reviewed
from calibration.stats.agreement import Tally, kappa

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
    return replace(score(Subject("simulated", "v", kind, date.min), scale, tally), cycle=True)


def shares(true_kappa, marginal):
    """A table in which judge and people use each class equally often, and agree beyond chance by kappa."""
    return true_kappa * np.diag(marginal) + (1 - true_kappa) * np.outer(marginal, marginal)


def stratified(rng, scale, table, size, traffic=10_000):
    """A batch for one criterion, shared among the verdicts as the product shares it."""
    rows = +Counter(
        dict(zip(scale.labels, rng.multinomial(traffic, table.sum(axis=1)).tolist(), strict=True))
    )
    quotas = sampling_designs.allocate(rows, size, sampling_designs.portions(rows))
    judged = [
        (verdict, (scale.labels[at],), 1.0)
        for verdict, row in zip(scale.labels, table, strict=True)
        for at in rng.choice(len(row), quotas.get(verdict, 0), p=row / row.sum())
    ]
    return Tally.stratified(scale, judged, dict(rows))


def batch(rng, scale, tables, size, traffic=10_000, is_for_a_rate=False):
    """A month's traffic with a table for each criterion, and the product's draw from it, labelled.

    Returns the questions and the reviewed items. The criteria err independently.
    """
    names, words = [str(at) for at in range(len(tables))], np.array(scale.labels)
    cells = np.array([rng.choice(table.size, traffic, p=table.ravel()) for table in tables])
    said, labels = np.divmod(cells, len(words))
    mix = {
        name: +Counter(dict(zip(scale.labels, np.bincount(own, minlength=len(words)).tolist(), strict=True)))
        for name, own in zip(names, said, strict=True)
    }
    luck, reach = rng.random(traffic), 2 * size + 50
    while True:
        design = sampling_designs.design(mix, size, reach, is_for_a_rate)
        terms = [
            np.array([design.shares.terms[name].get(word, 0) for word in scale.labels]) for name in names
        ]
        shares = sum(term[own] for term, own in zip(terms, said, strict=True))
        for row in np.flatnonzero(luck < reach * shares).tolist():
            labelled = {
                name: Labels(scale.labels[at]) for name, at in zip(names, labels[:, row], strict=True)
            }
            verdicts = dict(zip(names, words[said[:, row]].tolist(), strict=True))
            design.offer(Candidate(luck[row], str(row), Item(str(row), {}, labelled), verdicts))
        if design.has_enough():
            break
        reach *= 8
    questions = tuple(Question(name, scale, "", dict(mix[name])) for name in names)
    return questions, [Reviewed(one.item, one.verdicts, one.chance) for one in design.drawn()]
