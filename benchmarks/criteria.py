"""A simulated judge with six criteria: its false alerts, how soon a fall is noticed, and its speed."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import canary_rules, people_rules, projects
from benchmarks.canary_rules import QUIET_WEEKS
from benchmarks.projects import JUDGEWATCH
from benchmarks.simulated import Judge
from benchmarks.table import Table, seeded

CRITERIA, HEALTHY, FALLEN = 6, 0.75, 0.55
YEARS, FALLS = 500, 200


def _opened(change, seed):
    """Week by week, whether an alert opened on one criterion. The criteria err independently."""
    return [week[0] for week in canary_rules.openings(Judge(), HEALTHY, change, seed, CRITERIA)]


def _false_alerts(year):
    seeds = range(CRITERIA * year, CRITERIA * (year + 1))
    by_people = sum(people_rules.false_alerts("balanced", HEALTHY, seed, CRITERIA) for seed in seeds)
    return sum(sum(_opened(None, seed)) for seed in seeds), by_people


def _fall(run):
    """The weeks until the first criterion's fall is noticed, and whether no other has an alert by then."""
    falling, *others = (_opened(None if at else FALLEN, CRITERIA * run + at) for at in range(CRITERIA))
    since = falling[QUIET_WEEKS:]
    weeks = since.index(True) + 1 if any(since) else len(since) + 1
    return weeks, not any(any(own[QUIET_WEEKS : QUIET_WEEKS + weeks]) for own in others)


def _canaries():
    """The cost of a warm canary of 100 items, on six criteria and on one scale."""
    names = [f"criterion{at}" for at in range(CRITERIA)]
    items = projects.golden(100)
    labelled = [item | {"label": dict.fromkeys(names, item["label"])} for item in items]
    criteria = {name: {"scale": {"kind": "categorical"}} for name in names}
    with tempfile.TemporaryDirectory() as scratch, projects.server() as url:
        six = projects.make(Path(scratch, "six"), url, labelled, criteria=criteria)
        one = projects.make(Path(scratch, "one"), url, items)
        commands = [(*JUDGEWATCH, "canary", "--project", folder) for folder in (six, one)]
        projects.race(*commands, rounds=1)
        return projects.race(*commands)


def six():
    table = Table("With six criteria", "Goal", "Found")
    canary, by_people = np.mean(seeded(_false_alerts, YEARS), axis=0)
    found = f"{canary + by_people:.2f} (canary {canary:.2f})"
    table.add("False alerts a year, in all series", "0.1", found, met=canary + by_people <= 0.1)
    weeks, alone = np.array(seeded(_fall, FALLS)).T
    table.add(
        f"Median weeks to notice a fall to {FALLEN}", 3, f"{np.median(weeks):.0f}", met=np.median(weeks) <= 3
    )
    table.add(
        "Falls in which that criterion alone is named", "95%", f"{alone.mean():.1%}", met=alone.mean() >= 0.95
    )
    many, single = _canaries()
    ratio = many.seconds / single.seconds
    table.add("Time of a canary, against one scale", 1.5, f"{ratio:.2f} ({many}; {single})", met=ratio <= 1.5)
    return table
