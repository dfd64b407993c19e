"""Six criteria of 1,056 stories, each rated by three crowd workers (HANNA, by Chhun et al., MIT)."""

import csv
import json
import tempfile
from collections import Counter
from datetime import date, timedelta
from functools import cache, partial
from pathlib import Path

import numpy as np
import yaml
from sklearn.metrics import cohen_kappa_score
from typer.testing import CliRunner

from benchmarks.projects import run
from benchmarks.table import seeded
from calibration.inputs import sampling_designs
from calibration.inputs.items import Item
from calibration.inputs.labels import Labels
from calibration.inputs.sampling_designs import Candidate
from calibration.scales import Scale
from calibration.scoring import weighting
from calibration.scoring.batch import Question
from calibration.stats.agreement import kappa_interval, why_undefined
from judgewatch.cli import app
from judgewatch.demo.loopback import completion, loopback

CRITERIA = ("relevance", "coherence", "empathy", "surprise", "engagement", "complexity")
KAPPAS = {
    "chatgpt": (0.3726, 0.2078, 0.2930, 0.2334, 0.2096, 0.3043),
    "beluga-13b": (0.3698, 0.2766, 0.4344, 0.3041, 0.4154, 0.4816),
    "mistral-7b": (0.4116, 0.2677, 0.3588, 0.2517, 0.3745, 0.4074),
    "llama-13b": (0.1484, 0.2438, 0.0759, 0.0930, 0.1357, 0.1517),
}
SCALE, SIZE, DRAWS = Scale.parse("1-5"), 90, 200
MONTHS_STORIES = 800


@cache
def ratings(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def canaries(path, check):
    """Each judge's six scores are replayed as one JSON reply. The stories' text is not in the data."""
    rows, calls = {row["id"]: row for row in ratings(path)}, Counter()

    async def handle(request):
        if not request.can_read_body:
            return completion("", "replay")
        body = await request.json()
        judge = body["model"]
        row = rows[body["messages"][0]["content"].removeprefix("story ")]
        calls[judge] += 1
        return completion(json.dumps({name: int(row[f"{judge}.{name}"]) for name in CRITERIA}), judge)

    with tempfile.TemporaryDirectory() as scratch, loopback(handle) as url:
        folder = Path(scratch)
        labels = (
            {key: cell for key, cell in row.items() if key.startswith("label")} for row in rows.values()
        )
        items = [
            {"id": name, "input": "a prompt", "output": f"story {name}", **own}
            for name, own in zip(rows, labels, strict=True)
        ]
        (folder / "golden.json").write_text(json.dumps(items))
        (folder / "prompt.j2").write_text("{{ output }}")
        shared = {"base_url": url, "prompt": "prompt.j2", "golden_set": "golden.json", "baseline_runs": 1}
        shared["criteria"] = {name: {"scale": {"kind": "ordinal", "min": 1, "max": 5}} for name in CRITERIA}
        judges = {judge: shared | {"model": judge} for judge in KAPPAS}
        (folder / "judgewatch.yaml").write_text(yaml.safe_dump({"judges": judges}, sort_keys=False))
        results = run("canary", "--project", folder)["results"]
    for judge, expected in KAPPAS.items():
        found = tuple(round(result["kappa"], 4) for result in results if result["judge"] == judge)
        check(f"canary: HANNA, {judge}: calls and six kappas", (calls[judge], found), (len(rows), expected))


def _batch(rows, judge, criteria, rng):
    """Each criterion's kappa from one batch, or None where it is inconclusive."""
    mix = {name: Counter(row[f"{judge}.{name}"] for row in rows) for name in criteria}
    design = sampling_designs.design(mix, SIZE, reach=len(rows) ** 2)
    for row, luck in zip(rows, rng.random(len(rows)).tolist(), strict=True):
        item = Item(row["id"], {}, {name: Labels(row[f"label.{name}"]) for name in criteria})
        design.offer(Candidate(luck, row["id"], item, {name: row[f"{judge}.{name}"] for name in criteria}))
    labelled = [weighting.Reviewed(one.item, one.verdicts, one.chance, ()) for one in design.drawn()]
    tallies = (weighting.tally(Question(name, SCALE, "", dict(mix[name])), labelled) for name in criteria)
    return [None if why_undefined(own) else kappa_interval(SCALE, own) for own in tallies]


def _errors(path, seed):
    """For a shared batch and for separate ones: each kappa's error, and whether its interval covers."""
    rng = np.random.default_rng(seed)
    rows = ratings(path)
    found = ([], [])
    for judge, truths in KAPPAS.items():
        shared = _batch(rows, judge, CRITERIA, rng)
        separate = [kappa for name in CRITERIA for kappa in _batch(rows, judge, [name], rng)]
        for own, kappas in zip(found, (shared, separate), strict=True):
            own += [
                (k.value - true, k.low <= true <= k.high) if k else (np.nan, np.nan)
                for k, true in zip(kappas, truths, strict=True)
            ]
    return found


def batches(path, check):
    found = np.array(seeded(partial(_errors, path), DRAWS), float)
    errors, covered = found[..., 0], found[..., 1]
    shared, separate = np.sqrt(np.nanmean(errors**2, axis=(0, 2))).round(4).tolist()
    coverage = round(np.nanmean(covered[:, 0]).item(), 3)
    title = f"{DRAWS} shared batches of HANNA for each judge"
    check(
        f"{title}: RMS error",
        shared,
        f"at most 1.1 times the separate batches' {separate}",
        shared <= 1.1 * separate,
    )
    check(f"{title}: coverage", coverage, "0.93 or more", coverage >= 0.93)
    inconclusive = round(np.isnan(errors[:, 0]).mean().item(), 4)
    check(f"{title}: share of kappas inconclusive", inconclusive, "0.01 at most", inconclusive <= 0.01)


def _year(path, judge):
    """Twelve spot-checks by the command: whether each result's intervals hold its month's figures."""
    rng, rows, covered = np.random.default_rng([len(judge), 12]), ratings(path), []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        criteria = {name: {"scale": {"kind": "ordinal", "min": 1, "max": 5}} for name in CRITERIA}
        settings = {"provider": "none", "traffic": "traffic.json", "criteria": criteria}
        (folder / "judgewatch.yaml").write_text(yaml.safe_dump({"judges": {"stories": settings}}))
        for month in range(1, 13):
            stories = [rows[at] for at in rng.choice(len(rows), MONTHS_STORIES, replace=False)]
            for result in _spot_check(folder, judge, stories, date(2025, month, 1)):
                name, rate = result["criterion"], result["measures"]["pass_rate"]
                said, labels = ([int(row[f"{side}.{name}"]) for row in stories] for side in (judge, "label"))
                kappa = cohen_kappa_score(said, labels, labels=range(1, 6), weights="quadratic")
                passes = np.mean(np.array(labels) >= 3)
                covered.append(
                    (
                        result["kappa_low"] <= kappa <= result["kappa_high"],
                        rate["low"] <= passes <= rate["high"],
                    )
                )
    return covered


def _spot_check(folder, judge, stories, day):
    """The crowd workers' medians are typed in for the stories that are drawn."""
    by_id = {f"{day}/{row['id']}": row for row in stories}
    logged = [
        {"id": name, "input": "a prompt", "output": f"story {name}", "time": str(day - timedelta(days=1))}
        | {"verdict": {criterion: row[f"{judge}.{criterion}"] for criterion in CRITERIA}}
        for name, row in by_id.items()
    ]
    (folder / "traffic.json").write_text(json.dumps(logged))
    command("spot-check", "--project", folder, "--date", day)
    drawn = (folder / f"reviews/stories/{day:%Y-%m}/ids.txt").read_text().split()
    labels = [{"id": name, "label": {own: by_id[name][f"label.{own}"] for own in CRITERIA}} for name in drawn]
    (folder / "labels.json").write_text(json.dumps(labels))
    return command("labels", "import", folder / "labels.json", "--project", folder, "--date", day)["results"]


def command(*arguments):
    """In this process, which spares each the start of Great Expectations."""
    return json.loads(CliRunner().invoke(app, [*map(str, arguments), "--json"]).stdout)


def _nth_year(path, number):
    return _year(path, list(KAPPAS)[number])


def years(path, check):
    covered = np.concatenate(seeded(partial(_nth_year, path), len(KAPPAS)))
    title = f"a year of spot-checks on HANNA for each judge, {len(covered)} results"
    for name, share in zip(("kappa", "the pass rate"), covered.mean(axis=0).round(3).tolist(), strict=True):
        check(f"{title}: coverage of {name}", share, "0.92 or more", share >= 0.92)
