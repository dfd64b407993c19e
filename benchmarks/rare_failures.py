"""Traffic that nearly always passes, through the product's own draw, with simulated judges and reviewers."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np

from benchmarks import simulated
from benchmarks.table import Table, seeded
from calibration.alerts.rules import Watch, level_of
from calibration.config import Thresholds
from calibration.periods import Kind
from calibration.scales import Scale
from calibration.scoring import weighting
from calibration.scoring.result import Canary
from calibration.stats.agreement import Tally

SCALE = Scale.parse("PASS,FAIL")
HEALTHY, YEARS, FALLS, QUIET_MONTHS = 0.79, 500, 200, 6
SALT = 20
A_YEAR = {Kind.SPOT_CHECK: 12, Kind.EXPERT_REVIEW: 4}
CASES = [(1, 0.96, 90), (1, 0.98, 90), (1, 0.995, 90), (8, 0.96, 90), (8, 0.96, 50)]
"""Criteria, the share that passes, and the size of a batch."""


def _batch(rng, case, kappas):
    _, passes, size = case
    return simulated.batch(rng, SCALE, [simulated.shares(one, (passes, 1 - passes)) for one in kappas], size)


def _opens(watch, result, criteria):
    before = set(watch.open)
    watch.see(replace(result, criteria=criteria))
    return any(level_of(rule, result.kind).urgent for _, rule in watch.open.keys() - before)


def _openings(rng, case, kind, months, watched):
    """Batch by batch, how many alerts above `watch` opened on the first `watched` criteria."""
    watches = [Watch(Thresholds()) for _ in range(watched)]
    for kappas in months:
        questions, labelled = _batch(rng, case, kappas)
        results = (
            simulated.result(kind, SCALE, weighting.tally(one, labelled)) for one in questions[:watched]
        )
        yield sum(_opens(watch, one, len(kappas)) for watch, one in zip(watches, results, strict=True))


def _false_alerts(case, seed):
    criteria = case[0]
    rng = np.random.default_rng([seed, CASES.index(case), SALT])
    series = (_openings(rng, case, kind, [[HEALTHY] * criteria] * n, criteria) for kind, n in A_YEAR.items())
    return sum(map(sum, series))


def _on_the_first_batch(case, seed):
    """The alerts of canaries and recalibrations on a weighted batch, from a judge that repeats itself."""
    criteria = case[0]
    questions, labelled = _batch(
        np.random.default_rng([seed, CASES.index(case), SALT + 1]), case, [HEALTHY] * criteria
    )
    weights = weighting.golden_weights(SimpleNamespace(questions=questions), labelled)
    opened = 0
    for name in (question.name for question in questions):
        cases = (
            ((one.verdicts[name],), one.item.labels(name), own.get("sampling_weight", 1.0))
            for one, own in zip(labelled, weights, strict=True)
        )
        scored = simulated.result(Kind.CANARY, SCALE, Tally.weighted(SCALE, cases))
        if scored.kappa:
            canary, weekly = replace(scored, detail=Canary(0, "")), Watch(Thresholds())
            opened += sum(_opens(weekly, replace(canary), criteria) for _ in range(3))
            opened += _opens(Watch(Thresholds()), replace(scored, kind=Kind.RECALIBRATION), criteria)
    return opened


def _delay(case, fallen, seed):
    rng = np.random.default_rng([seed, CASES.index(case), SALT + 2])
    healthy = [HEALTHY] * case[0]
    months = [healthy] * QUIET_MONTHS + [[fallen, *healthy[1:]]] * 12
    for month, opened in enumerate(_openings(rng, case, Kind.SPOT_CHECK, months, 1), 1 - QUIET_MONTHS):
        if opened and month > 0:
            return month
    return np.inf


def series():
    table = Table(
        "Criteria",
        "Passes",
        "Batch",
        "False alerts a year",
        "On a first batch",
        "Months to notice 0.50 (missed)",
        "0.30",
    )
    for case in CASES:
        criteria, passes, size = case
        false = np.mean(seeded(partial(_false_alerts, case), YEARS))
        on_golden = np.mean(seeded(partial(_on_the_first_batch, case), YEARS))
        delays = [np.array(seeded(partial(_delay, case, fallen), FALLS)) for fallen in (0.5, 0.3)]
        noticed = [
            f"{np.median(own):.0f} ({np.isinf(own).mean():.0%})".replace("inf", "over 12") for own in delays
        ]
        met = false + on_golden <= 0.1 and np.median(delays[1]) <= 3
        table.add(criteria, f"{passes:.1%}", size, f"{false:.3f}", f"{on_golden:.3f}", *noticed, met=met)
    return table
