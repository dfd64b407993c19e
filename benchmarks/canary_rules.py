"""Years of weekly canaries through the product's baseline, drift test and rules."""

from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice, pairwise

import numpy as np

from benchmarks import simulated
from benchmarks.simulated import NOISY, SKEWED, Judge
from benchmarks.table import Table, seeded
from calibration.alerts.rules import Watch, level_of
from calibration.config import Thresholds
from calibration.periods import Kind
from calibration.scoring.baseline import MAX_RUNS, joined, pooled_drift, windows
from calibration.scoring.result import REPLY_LENGTH, Canary
from calibration.stats import drift_tests
from calibration.stats.agreement import Tally
from calibration.stats.reply_lengths import reply_length

FOUNDING_RUNS, QUIET_WEEKS, HORIZON = 5, 13, 26
UNTUNED = 1
"""Joins every seed. The drift tests' p-values were chosen without it; choose others with another."""
CHANGES = (0.65, 0.55, 0.35, "ramp", "swap")
LONGER = {"swap, 15% longer": 0.14, "swap, 45% longer": 0.37}
"""Swaps that also move the log of the replies' length."""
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
GOALS = {
    "Reruns agree 85%": {0.65: (6, 0.10), "swap": (10, 0.25)},
    "50 items": {0.65: (4, 0.05), "swap": (4, 0.05)},
}
"""By change, the most median weeks and the largest share missed."""


@cache
def _scored(scale_name, cells):
    return simulated.result(Kind.CANARY, Judge(scale_name=scale_name).scale, Tally(cells))


class Lengths:
    """Of replies, by run. An item's vary by 30%, one in 50 is far off, and whole runs differ a little."""

    def __init__(self, rng, size):
        self.rng, self.usual, self.runs = rng, rng.normal(6, 0.5, size), {}

    def of(self, run):
        if run not in self.runs:
            rng, size = self.rng, len(self.usual)
            noise = rng.normal(0, 0.3, size) * np.where(rng.random(size) < 0.02, 5, 1) + rng.normal(0, 0.015)
            self.runs[run] = np.ceil(np.exp(self.usual + noise))
        return self.runs[run]

    def measured(self, members, week):
        return {REPLY_LENGTH: reply_length(list(map(self.of, members)), self.of(week))}


class Canaries:
    """One version's weekly results, from its runs. The first founding run is its first week's."""

    def __init__(self, judge, founding, criteria=1, lengths=None):
        self.lengths = lengths
        self.judge, self.founding, self.criteria = judge, founding, criteria
        self.labels = [both[1:] for both in simulated.verdicts(judge)]
        self.runs, self.cycles = [], []

    def add(self, today):
        scale, labels, runs, criteria = self.judge.scale, self.labels, self.runs, self.criteria
        week = len(runs)
        runs.append(today)
        members = {-at: run for at, run in enumerate(self.founding)}
        members |= {cycle.canary.run: runs[cycle.canary.run] for cycle in joined(self.cycles, FOUNDING_RUNS)}
        baseline = list(members.values())
        recent = [{run: runs[run] for run in [*own, week]} for own in windows(self.cycles)]
        detail = Canary(
            week,
            "simulated",
            baseline=0,
            drift=drift_tests.compare(scale, labels, baseline, [today], criteria) if week else None,
            pooled=pooled_drift(scale, labels, members, recent, criteria),
            declining=drift_tests.declines(scale, labels, baseline, runs[-3:], criteria),
        )
        tally = Tally.of(scale, zip(today, labels, strict=True))
        measures = self.lengths.measured(members, week) if self.lengths and week else {}
        self.cycles.append(
            replace(
                _scored(self.judge.scale_name, tally.cells),
                detail=detail,
                criteria=criteria,
                measures=measures,
            )
        )
        return self.cycles[-1]


def swapped(rng, ease):
    """Another model finds other items hard."""
    other = np.empty(len(ease))
    other[np.argsort(0.8 * ease + 0.6 * rng.normal(size=len(ease)))] = ease
    return other


def weeks(judge, start, change, seed, criteria=1):
    """Week by week, the alerts above `watch` that each of the RULES has open."""
    rng, ease = np.random.default_rng([seed, UNTUNED]), judge.ease
    lengths = Lengths(np.random.default_rng([seed, UNTUNED, 1]), judge.size)
    canaries = Canaries(judge, [judge.run(rng, start, ease) for _ in range(FOUNDING_RUNS)], criteria, lengths)
    other_ease, watch = swapped(rng, ease), Watch(Thresholds())
    for week in range(QUIET_WEEKS + HORIZON if change else 52):
        since = week - QUIET_WEEKS + 1 if change else 0
        is_swap = change == "swap" or change in LONGER
        now = start if since < 1 or is_swap else start - 0.01 * since if change == "ramp" else change
        todays_ease = other_ease if is_swap and since > 0 else ease
        lengths.usual += LONGER.get(change, 0) * (since == 1)
        watch.see(canaries.add(judge.run(rng, now, todays_ease) if week else canaries.founding[0]))
        last = [cycle.value for cycle in canaries.cycles[-3:]]
        yield (
            {rule for _, rule in watch.open if level_of(rule, Kind.CANARY).urgent},
            {"falling"} if week > 1 and last[0] > last[1] > last[2] else set(),
            {"under"} if week and max(last[-2:]) < 0.6 else set(),
        )


def openings(judge, start, change, seed, criteria=1):
    for before, after in pairwise(
        chain([(set(),) * len(RULES)], weeks(judge, start, change, seed, criteria))
    ):
        yield [bool(new - old) for old, new in zip(before, after, strict=True)]


def false_alerts(judge, start, seed):
    return np.sum(list(openings(judge, start, None, seed)), axis=0)


def delay(judge, start, change, seed, rules=3):
    """For each of the first `rules`, the weeks until an alert opens. The first changed week counts as 1."""
    first = np.full(rules, np.inf)
    for week, opened in enumerate(islice(openings(judge, start, change, seed), QUIET_WEEKS, None), 1):
        first = np.where(opened[:rules], np.minimum(first, week), first)
        if np.isfinite(first).all():
            break
    return first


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


def stated_fall(judge, start, seed):
    """The fall that `check` would say it can show, and whether that fall is noticed within 8 weeks."""
    rng = np.random.default_rng([seed, UNTUNED])
    labels = [both[1:] for both in simulated.verdicts(judge)]
    founding = [judge.run(rng, start, judge.ease) for _ in range(FOUNDING_RUNS)]
    fall = round(drift_tests.smallest_fall(judge.scale, labels, founding, MAX_RUNS), 2)
    return fall, delay(judge, start, start - fall, seed, rules=1)[0] <= drift_tests.WINDOWS[-1]


def variants():
    changes = (0.65, 0.55, "swap")
    weeks_to = (f"{change}: weeks (missed)" for change in changes)
    table = Table("Variant", "False alerts a year", *weeks_to, "Stated fall (noticed in 8 weeks)")
    for name, (judge, start) in VARIANTS.items():
        false = np.mean(seeded(partial(false_alerts, judge, start), 1000 if name in GOALS else 300), axis=0)[
            0
        ]
        if start != 0.75:
            table.add(name, f"{false:.2f}", *[""] * 4)
            continue
        delays = {
            one: np.array(seeded(partial(delay, judge, start, one, rules=1), 200))[:, 0] for one in changes
        }
        cells = [f"{_median(own)} ({np.isinf(own).mean():.0%})" for own in delays.values()]
        falls, noticed = np.array(seeded(partial(stated_fall, judge, start), 100)).T
        met = all(
            np.median(delays[change]) <= most and np.isinf(delays[change]).mean() <= missed and false <= 0.05
            for change, (most, missed) in GOALS.get(name, {}).items()
        )
        table.add(name, f"{false:.2f}", *cells, f"{np.median(falls):.2f} ({noticed.mean():.0%})", met=met)
    return table


def swaps():
    table = Table("The noisy judge's model", "Median weeks to notice", "Unnoticed after 26 weeks")
    for change in LONGER:
        delays = np.array(seeded(partial(delay, Judge(noise=NOISY), 0.75, change, rules=1), 200))
        met = np.median(delays) <= 2 or LONGER[change] < 0.37
        table.add(change, _median(delays), f"{np.isinf(delays).mean():.0%}", met=met)
    return table
