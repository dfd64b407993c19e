"""The monthly and quarterly series, with batches of 90 and simulated reviewers who never slip."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import simulated
from benchmarks.table import Table, seeded
from calibration.alerts.rules import Watch, level_of
from calibration.config import Thresholds
from calibration.periods import Kind
from calibration.stats.agreement import Tally

MIXES = {"balanced": (0.5, 0.5), "90/10": (0.9, 0.1)}
GOLDEN = {"balanced": simulated.Judge(), "90/10": simulated.SKEWED}
A_YEAR = {Kind.SPOT_CHECK: 12, Kind.EXPERT_REVIEW: 4, Kind.RECALIBRATION: 4}


def _openings(kind, mix, kappas, seed, criteria=1):
    rng = np.random.default_rng([seed, len(kind)])
    watch = Watch(Thresholds())
    judge = GOLDEN[mix]
    labels = [both[1:] for both in simulated.verdicts(judge)]
    for true_kappa in kappas:
        if kind is Kind.RECALIBRATION:
            tally = Tally.of(judge.scale, zip(judge.run(rng, true_kappa, judge.ease), labels, strict=True))
        else:
            tally = simulated.stratified(rng, judge.scale, simulated.shares(true_kappa, MIXES[mix]), 90)
        before = set(watch.open)
        watch.see(replace(simulated.result(kind, judge.scale, tally), criteria=criteria))
        yield any(level_of(rule, kind).urgent for _, rule in watch.open.keys() - before)


def false_alerts(mix, true_kappa, seed, criteria=1):
    return sum(
        sum(_openings(kind, mix, [true_kappa] * cycles, seed, criteria)) for kind, cycles in A_YEAR.items()
    )


def delay(mix, start, seed):
    opened = list(_openings(Kind.SPOT_CHECK, mix, [start] * 3 + [0.5] * 12, seed))[3:]
    return opened.index(True) + 1 if any(opened) else np.inf


def series():
    table = Table("Labels", "True kappa", "False alerts a year", "Months to notice a fall to 0.50")
    for mix in MIXES:
        for true_kappa in (0.75, 0.70):
            false = np.mean(seeded(partial(false_alerts, mix, true_kappa), 1000))
            months = np.median(seeded(partial(delay, mix, true_kappa), 200))
            table.add(
                mix,
                f"{true_kappa:.2f}",
                f"{false:.2f}",
                f"{months:.0f}",
                met=false <= 0.1 or true_kappa < 0.75,
            )
    return table
