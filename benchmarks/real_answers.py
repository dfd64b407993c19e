"""On public data: comparisons of releases, a group's batch, and a hidden swap of models."""

import tempfile
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from benchmarks import simulated
from benchmarks.hanna import CRITERIA, KAPPAS, SCALE, SIZE, command, ratings
from benchmarks.table import seeded
from calibration.config import TrafficConfig
from calibration.inputs import traffic
from calibration.inputs.labels import Labels
from calibration.inputs.picking import Wanted
from calibration.inputs.traffic_counts import Request
from calibration.periods import Use
from calibration.scoring import weighting
from calibration.scoring.batch import Question
from calibration.stats import release_changes
from calibration.stats.agreement import kappa
from judgewatch.demo.loopback import loopback

TRIALS, GROUP_DRAWS = 1000, 100
_WINDOW = (date(2000, 1, 1), date(2000, 2, 1))


def _release(path, seed):
    """Two of the systems that wrote HANNA's stories are the releases, and their stories are the traffic."""
    rng, rows = np.random.default_rng([seed, 24]), ratings(path)
    judge, criterion = rng.choice(list(KAPPAS)), rng.choice(CRITERIA)
    tallies, rates = [], []
    for system in rng.choice(sorted({row["model"] for row in rows}), 2, replace=False):
        table = np.zeros((5, 5))
        for row in (row for row in rows if row["model"] == system):
            table[int(row[f"{judge}.{criterion}"]) - 1, int(row[f"label.{criterion}"]) - 1] += 1
        (question,), labelled = simulated.batch(
            rng, SCALE, [table / table.sum()], 50, 2000, is_for_a_rate=True
        )
        tallies.append(weighting.tally(question, labelled))
        rates.append((table[:, 2:].sum() / table.sum(), table[2:].sum() / table.sum()))
    truth, by_judge = np.subtract(rates[1], rates[0])
    found = release_changes.between(SCALE, *tallies)
    is_wrong = found.is_settled and found.pass_rate.value * truth <= 0
    return found.pass_rate.low <= truth <= found.pass_rate.high, is_wrong, by_judge * truth < 0


def releases(path, check):
    covered, wrong, judge_wrong = np.mean(seeded(partial(_release, path), TRIALS), axis=0).round(3).tolist()
    title = f"{TRIALS} comparisons of two of HANNA's systems"
    check(f"{title}: coverage", covered, "0.93 or more", covered >= 0.93)
    check(
        f"{title}: wrong direction (the judge alone: {judge_wrong})", wrong, "0.025 at most", wrong <= 0.025
    )


def _errors(path, seed):
    """Of each kappa, from one draw for six judges in a group, and from one for a judge with six criteria."""
    judge = list(KAPPAS)[seed % len(KAPPAS)]
    rows = {row["id"]: row for row in ratings(path)}

    def wanted(name, criteria):
        """`criteria` has HANNA's name for each."""
        columns = {"input": "model", "output": "id", "id": "id"}
        columns |= {f"verdict.{own}".rstrip("."): f"{judge}.{theirs}" for own, theirs in criteria.items()}
        source, scales = TrafficConfig(path=str(path), columns=columns), dict.fromkeys(criteria, SCALE)
        request = Request(
            source,
            path.parent,
            scales,
            (),
            "UTC",
            *_WINDOW,
            [Use("v", _WINDOW[0])],
            SIZE,
            str(seed),
            name,
            enforce=id,
        )
        return Wanted(request, lambda _: False, lambda _: False)

    def kappa_of(drawn, own, theirs):
        labelled = [
            weighting.Reviewed(
                replace(one.item, labelled={own: Labels(rows[one.item.id][f"label.{theirs}"])}),
                one.verdicts,
                one.chance,
            )
            for one in drawn.items
        ]
        return kappa(SCALE, weighting.tally(Question(own, SCALE, "", drawn.traffic[own]), labelled))

    group = traffic.draw([wanted(name, {"": name}) for name in CRITERIA])
    (alone,) = traffic.draw([wanted("", {name: name for name in CRITERIA})])
    found = [
        [kappa_of(drawn, "", name), kappa_of(alone, name, name)]
        for drawn, name in zip(group, CRITERIA, strict=True)
    ]
    return np.array(found).T - KAPPAS[judge]


def groups(path, check):
    errors = np.array(seeded(partial(_errors, path), GROUP_DRAWS))
    group, criteria = np.sqrt((errors**2).mean(axis=(0, 2))).round(4).tolist()
    check(
        f"{GROUP_DRAWS} draws for six judges in a group: RMS error",
        group,
        f"six criteria's {criteria}",
        group <= criteria,
    )


def hidden_swap(replay, check):
    """GPT-3.5's snapshot of March is replayed for three weeks, and then that of June, under one name."""
    with tempfile.TemporaryDirectory() as scratch, loopback(replay.handle) as url:
        replay.write_project(folder := Path(scratch), url)
        judge = yaml.safe_load((folder / "judgewatch.yaml").read_text())["judges"][
            "natural.gpt-3.5-0301-cot.ab"
        ]
        (folder / "judgewatch.yaml").write_text(
            yaml.safe_dump({"judges": {"judge": judge | {"baseline_runs": 3}}})
        )
        opened = []
        for week in range(5):
            replay.served = "gpt-3.5-0613-cot" if week >= 3 else None
            ran = command("canary", "--project", folder, "--date", date(2025, 1, 6) + timedelta(weeks=week))
            opened.append("model_changed" in {alert["rule"] for alert in ran["judges"][0]["alerts"]})
    moved = round(ran["results"][0]["measures"]["reply_length"]["value"], 2)
    check(
        "a hidden swap: model_changed by week, and reply_length",
        (opened, abs(moved)),
        ([False] * 4 + [True], 0.37),
    )
