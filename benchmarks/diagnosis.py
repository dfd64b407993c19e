"""Simulated years with one planted cause each, through the product's rules and diagnosis."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import partial

import numpy as np

from benchmarks import simulated
from benchmarks.canary_rules import FOUNDING_RUNS, Canaries, swapped
from benchmarks.table import Table, seeded
from calibration.alerts.alert import Alert, Scope
from calibration.alerts.diagnosis import Cause, diagnose
from calibration.alerts.rules import Watch, level_of
from calibration.alerts.setup import Setup
from calibration.alerts.status import Status
from calibration.config import Thresholds
from calibration.periods import Kind, Use
from calibration.scoring.result import Review
from calibration.stats.agreement import Tally
from calibration.stats.measure import flag
from calibration.stats.raters import alpha_measure

FIRST_MONDAY = date(2025, 1, 6)
JUDGE, HEALTHY, USUAL_SLIPS, BATCH = simulated.Judge(), 0.80, 0.02, 90
CAUSES = {
    "swap": Cause.JUDGE_CHANGED,
    "decay": Cause.JUDGE_CHANGED,
    "new traffic": Cause.TRAFFIC_CHANGED,
    "unclear rubric": Cause.RUBRIC_UNCLEAR,
    "disagreeing reviewers": Cause.REVIEWERS_DISAGREE,
    "edit": Cause.TEAM_CHANGED,
}


@dataclass(frozen=True)
class World:
    golden: float = HEALTHY
    traffic: float = HEALTHY
    reviewers: tuple[float, float] = (USUAL_SLIPS, USUAL_SLIPS)
    experts: tuple[float, float] = (USUAL_SLIPS, USUAL_SLIPS)
    version: str = "first"


def _world(planted, weeks_in, strength):
    """`strength` is from 0 to 1. An unclear rubric is so all year."""
    if planted == "unclear rubric":
        slips = (0.15 + 0.1 * strength,) * 2
        return World(reviewers=slips, experts=slips)
    low = 0.55 - 0.25 * strength
    decayed = max(0.2, HEALTHY - (0.01 + 0.01 * strength) * weeks_in)
    worlds = {
        "swap": World(HEALTHY - 0.5 * strength, HEALTHY - 0.5 * strength),
        "decay": World(decayed, decayed),
        "new traffic": World(traffic=low),
        "disagreeing reviewers": World(reviewers=(USUAL_SLIPS, 0.35 + 0.15 * strength)),
        "edit": World(low, low, version="second"),
    }
    return worlds[planted] if weeks_in > 0 else World()


def _batch(rng, kind, true_kappa, slips):
    """Two people share it. Experts both label every item, and reviewers one in five."""
    labels, judged, twice = JUDGE.scale.labels, [], Counter()
    for at in range(BATCH):
        verdict = at * 2 // BATCH
        truth = verdict ^ (rng.random() > (1 + true_kappa) / 2)
        who = slips if kind is Kind.EXPERT_REVIEW or at % 5 == 0 else [slips[at % 2]]
        votes = tuple(sorted(labels[truth ^ (rng.random() < own)] for own in who))
        judged.append((labels[verdict], tuple(sorted(set(votes))), 1.0))
        twice[votes, 1.0] += 1
    result = simulated.result(
        kind, JUDGE.scale, Tally.stratified(JUDGE.scale, judged, dict.fromkeys(labels, 5000))
    )
    return replace(
        result, detail=Review(0), measures=flag({"rater_alpha": alpha_measure(JUDGE.scale, twice)})
    )


def year(planted, seed):
    """The diagnosis in each week with an alert above `watch`. A batch is of the month before its own."""
    rng = np.random.default_rng(seed)
    begins = rng.integers(8, 26)
    strength = rng.random()
    other_ease = swapped(rng, JUDGE.ease)
    watches = {kind: Watch(Thresholds()) for kind in Kind}
    results = []
    uses = []
    opened = {}
    said = []
    for week in range(52):
        today = FIRST_MONDAY + timedelta(weeks=week)
        world, last_month = (_world(planted, week - begins - ago, strength) for ago in (0, 3))
        ease = other_ease if planted == "swap" and week > begins else JUDGE.ease
        run, changes = JUDGE.run(rng, world.golden, ease), ()
        if not uses or uses[-1].version != world.version:
            repeats = [JUDGE.run(rng, world.golden, ease) for _ in range(FOUNDING_RUNS - 1)]
            canaries = Canaries(JUDGE, [run, *repeats])
            changes = (f"new version {world.version}",) if uses else ()
            uses.append(Use(world.version, today))
        new = [replace(canaries.add(run), version=world.version, changes=changes)]
        due = {Kind.SPOT_CHECK: world.reviewers, Kind.EXPERT_REVIEW: world.experts}
        new += [
            replace(_batch(rng, kind, last_month.traffic, slips), version=last_month.version)
            for kind, slips in due.items()
            if (today - kind.start(today)).days < 7
        ]
        for result in new:
            results.append(replace(result, date=today, id=len(results)))
            watches[result.kind].see(results[-1])
        alerts = tuple(
            Alert(
                "simulated",
                rule,
                Scope.of(kind),
                "",
                opened.setdefault((rule, opener.id), today),
                level_of(rule, kind),
                version,
            )
            for kind, watch in watches.items()
            for (version, rule), opener in watch.open.items()
            if version == world.version or level_of(rule, kind).urgent
        )
        setup = Setup(world.version, watched=True, has_traffic=True)
        now = datetime.combine(today, time.max)
        status = Status("simulated", setup, now, alerts, tuple(results), tuple(uses), (), frozenset())
        if status.level and status.level.urgent:
            said.append(diagnose(status).cause)
    return said


def causes():
    shares = ("right", "wrong")
    table = Table(
        "Planted",
        "Years with an alert",
        *(f"{when}: {s}" for when in ("First week", "All weeks") for s in shares),
    )
    for planted, cause in CAUSES.items():
        years = list(filter(None, seeded(partial(year, planted), 200)))
        cells, met = [], True
        for said in ([own[0] for own in years], [one for own in years for one in own]):
            right, unknown = (said.count(one) / len(said) for one in (cause, Cause.UNKNOWN))
            cells += [f"{right:.1%}", f"{1 - right - unknown:.1%}".lstrip("-")]
            met &= right >= 0.90 and 1 - right - unknown <= 0.03
        table.add(planted, len(years), *cells, met=met)
    return table
