"""Years of weekly canaries through the product's baseline, drift test and rules."""

from dataclasses import replace
from functools import cache, partial
from itertools import pairwise

import numpy as np

from benchmarks import simulated
from benchmarks.simulated import NOISY, SKEWED, Judge
from benchmarks.table import Table, seeded
from calibration.alerts.rules import Watch, level_of
from calibration.config import Thresholds
from calibration.grading.baseline import joined
from calibration.periods import Kind
from calibration.records.results import Canary
from calibration.stats import drift
from calibration.stats.agreement import Tally

FOUNDING_RUNS, QUIET_WEEKS, HORIZON = 5, 13, 26
CHANGES = (0.65, 0.55, 0.35, "ramp", "swap")
RULES = ("judgewatch", "Three falling values", "Two cycles under 0.60")
VARIANTS = {
    "30 items": (Judge(30), 0.75),
    "50 items": (Judge(50), 0.75),
    "90/10 labels": (SKEWED, 0.75),
    "Reruns agree 85%": (Judge(noise=NOISY), 0.75),
    "Ordinal, 1 to 5": (Judge(scale_name="1-5", labels="12345", errors="2445331224"), 0.75),
    "Pairs, both orders": (Judge(scale_name="pairwise", labels="ABABT", errors="BABAABABAB"), 0.75),
    "Steady at 0.62": (Judge(), 0.62),
}


@cache
def _scored(scale_name, cells):
    return simulated.result(Kind.CANARY, Judge(scale_name=scale_name).scale, Tally(cells))


def weeks(judge, start, change, seed, criteria=1):
    """Week by week, the alerts above `watch` that each of the RULES has open."""
    rng, scale, ease = np.random.default_rng(seed), judge.scale, judge.ease
    labels = [both[1:] for both in simulated.verdicts(judge)]
    founding = [judge.run(rng, start, ease) for _ in range(FOUNDING_RUNS)]
    swapped = np.empty(judge.size)
    swapped[np.argsort(0.8 * ease + 0.6 * rng.normal(size=judge.size))] = ease
    watch, runs, cycles = Watch(Thresholds()), [], []
    for week in range(QUIET_WEEKS + HORIZON if change else 52):
        since = week - QUIET_WEEKS + 1 if change else 0
        now = start if since < 1 else {"ramp": start - 0.01 * since, "swap": start}.get(change, change)
        today = (
            judge.run(rng, now, swapped if change == "swap" and since > 0 else ease) if week else founding[0]
        )
        baseline = founding + [runs[cycle.canary.run] for cycle in joined(cycles, FOUNDING_RUNS)]
        runs.append(today)
        detail = Canary(
            week,
            "simulated",
            baseline=0,
            drift=drift.compare(scale, labels, baseline, today, criteria) if week else None,
            declining=drift.declines(scale, labels, baseline, runs[-3:], criteria),
        )
        tally = Tally.of(scale, zip(today, labels, strict=True))
        cycles.append(replace(_scored(judge.scale_name, tally.cells), detail=detail, criteria=criteria))
        watch.see(cycles[-1])
        last = [cycle.value for cycle in cycles[-3:]]
        yield (
            {rule for _, rule in watch.open if level_of(rule, Kind.CANARY).urgent},
            {"falling"} if week > 1 and last[0] > last[1] > last[2] else set(),
            {"under"} if week and max(last[-2:]) < 0.6 else set(),
        )


def openings(judge, start, change, seed, criteria=1):
    for before, after in pairwise([(set(),) * len(RULES), *weeks(judge, start, change, seed, criteria)]):
        yield [bool(new - old) for old, new in zip(before, after, strict=True)]


def false_alerts(judge, start, seed):
    return np.sum(list(openings(judge, start, None, seed)), axis=0)


def delay(judge, start, change, seed):
    """Weeks until an alert opens; the first changed week counts as 1."""
    opened = np.array(list(openings(judge, start, change, seed)))[QUIET_WEEKS:]
    return np.where(opened.any(axis=0), opened.argmax(axis=0) + 1, np.inf)


def _median(delays):
    middle = np.quantile(delays, 0.5, method="higher")
    return f"{middle:.0f}" if middle <= HORIZON else f"over {HORIZON}"


def scenario():
    table = Table("Rule", "False alerts a year", *(f"Weeks to notice: {change}" for change in CHANGES))
    false = np.mean(seeded(partial(false_alerts, Judge(), 0.75), 1000), axis=0)
    delays = np.array([seeded(partial(delay, Judge(), 0.75, change), 200) for change in CHANGES])
    met = false[0] <= 0.1 and np.median(delays[0, :, 0]) <= 3 and np.median(delays[1, :, 0]) <= 2
    for at, name in enumerate(RULES):
        table.add(name, f"{false[at]:.2f}", *map(_median, delays[:, :, at]), met=met or at > 0)
    return table


def variants():
    changes = (0.65, 0.55, "swap")
    table = Table("Variant", "False alerts a year", *(f"{change}: weeks (missed)" for change in changes))
    for name, (judge, start) in VARIANTS.items():
        false = np.mean(seeded(partial(false_alerts, judge, start), 300), axis=0)[0]
        delays = [
            np.array(seeded(partial(delay, judge, start, change), 100))[:, 0]
            for change in changes
            if start == 0.75
        ]
        cells = [f"{_median(own)} ({np.isinf(own).mean():.0%})" for own in delays]
        table.add(name, f"{false:.2f}", *(cells or [""] * len(changes)))
    return table
