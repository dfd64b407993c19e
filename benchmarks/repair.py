"""How often an idle edit is confirmed or fails the gate, and how well real judges are remapped."""

import random
from functools import partial

import numpy as np

from benchmarks.hanna import CRITERIA, KAPPAS, SCALE, ratings
from benchmarks.table import Table, seeded
from calibration.inputs.items import Item
from calibration.inputs.labels import Labels
from calibration.judges.calls import Run
from calibration.repair import remap
from calibration.repair.finder import is_confirmed
from calibration.scales import Scale
from calibration.scoring.comparison import compare
from calibration.scoring.judged import Judged
from calibration.stats.agreement import Tally, kappa
from calibration.stats.measure import FAMILY_ERROR

LABELS, SAMPLES, SEARCHES = 200, 40, 1000


def _judged(scale, cases):
    """From each item's id, verdict and label."""
    answered = tuple((Item(own, {}, {"": Labels(label)}, key=own), (said,)) for own, said, label in cases)
    return Judged("", scale, Run(0), lambda _: ("ab",), answered, ())


def _confirms_a_rerun(tried, seed):
    """Each candidate is the same simulated judge again, which errs on a fifth of the items at random."""
    rng, scale = random.Random(seed), Scale.parse("P,F")
    today, *reruns = (
        _judged(scale, [(str(n), "PF"[(n + (rng.random() < 0.2)) % 2], "PF"[n % 2]) for n in range(100)])
        for _ in range(tried + 1)
    )
    return any(is_confirmed(compare(("", ""), today, one), tried, 0) for one in reruns)


def false_confirmations():
    table = Table("Candidates that do nothing", "Searches that confirm one")
    for tried in (1, 4, 12):
        share = np.mean(seeded(partial(_confirms_a_rerun, tried), SEARCHES))
        table.add(tried, f"{share:.1%}", met=share <= FAMILY_ERROR / 2)
    return table


def _fails_the_gate(criteria, slips, seed):
    """An edit that does nothing, to a simulated judge that errs at random."""
    rng, scale = random.Random(f"gate {seed}"), Scale.parse("P,F")

    def run():
        return _judged(
            scale, [(str(n), "PF"[(n + (rng.random() < slips)) % 2], "PF"[n % 2]) for n in range(100)]
        )

    return any(compare(("", ""), run(), run(), criteria).worse for _ in range(criteria))


def false_failures():
    table = Table("Criteria", "Verdicts that are wrong at random", "Edits with no effect that fail the gate")
    for criteria, slips in ((1, 0.08), (1, 0.2), (4, 0.2)):
        share = np.mean(seeded(partial(_fails_the_gate, criteria, slips), SEARCHES))
        table.add(criteria, f"{slips:.0%}", f"{share:.1%}", met=share <= FAMILY_ERROR)
    return table


def _gain(cases, labels):
    def of(mapped):
        return kappa(SCALE, Tally.of(SCALE, (((mapped(said),), (label,)) for _, said, label in cases)))

    return of(lambda said: labels[float(said)]) - of(str)


def _remapped(path, seed):
    """By judge and criterion: what can be gained, whether a map is proposed, and its gain on the rest."""
    rows = random.Random(seed).sample(ratings(path), len(ratings(path)))
    found = []
    for judge, name in ((judge, name) for judge in KAPPAS for name in CRITERIA):
        cases = [(row["id"], row[f"{judge}.{name}"], row[f"label.{name}"]) for row in rows]
        today = _judged(SCALE, cases[:LABELS])
        fitted = remap.fit_verdicts(today)
        proposed = is_confirmed(compare(("", ""), today, fitted.unseen), 1, remap.LEAST_GAIN)
        possible = _gain(cases, remap.fit_verdicts(_judged(SCALE, cases)).labels)
        found.append((possible, proposed, _gain(cases[LABELS:], fitted.labels)))
    return found


def remaps(path, table):
    possible, proposed, unseen = np.concatenate(seeded(partial(_remapped, path), SAMPLES)).T
    much = proposed[possible >= 0.10].mean()
    little = proposed[possible < 0.02].mean()
    loses = (unseen[proposed > 0] < 0).mean()
    table.add(
        "HANNA: remap proposed where 0.10 can be gained", "85% or more", f"{much:.1%}", met=much >= 0.85
    )
    table.add("HANNA: where under 0.02 can", "3% or less", f"{little:.1%}", met=little <= 0.03)
    table.add("HANNA: proposals that lose on unseen items", "5% or less", f"{loses:.1%}", met=loses <= 0.05)
