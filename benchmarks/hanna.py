"""Six criteria of 1,056 stories, each rated by three crowd workers (HANNA, by Chhun et al., MIT)."""

import csv
import json
import tempfile
from collections import Counter
from functools import cache, partial
from pathlib import Path

import numpy as np
import yaml

from benchmarks.projects import run
from benchmarks.table import seeded
from calibration.data import designs
from calibration.data.designs import Candidate
from calibration.data.items import Item, Labels
from calibration.grading import tally
from calibration.records.batches import Question
from calibration.scales import Scale
from calibration.stats.agreement import kappa_interval, why_undefined
from judgewatch.demo.loopback import completion, loopback

CRITERIA = ("relevance", "coherence", "empathy", "surprise", "engagement", "complexity")
KAPPAS = {
    "chatgpt": (0.3726, 0.2078, 0.2930, 0.2334, 0.2096, 0.3043),
    "beluga-13b": (0.3698, 0.2766, 0.4344, 0.3041, 0.4154, 0.4816),
    "mistral-7b": (0.4116, 0.2677, 0.3588, 0.2517, 0.3745, 0.4074),
    "llama-13b": (0.1484, 0.2438, 0.0759, 0.0930, 0.1357, 0.1517),
}
SCALE, SIZE, DRAWS = Scale.parse("1-5"), 90, 200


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
    design = designs.design(mix, len(rows), SIZE, reach=len(rows) ** 2)
    for row, luck in zip(rows, rng.random(len(rows)).tolist(), strict=True):
        item = Item(row["id"], {}, {name: Labels(row[f"label.{name}"]) for name in criteria})
        design.offer(Candidate(luck, row["id"], item, {name: row[f"{judge}.{name}"] for name in criteria}))
    labelled = [tally.Reviewed(one.item, one.verdicts, one.chance, ()) for one in design.drawn()]
    tallies = (tally.tally(Question(name, SCALE, "", dict(mix[name])), labelled) for name in criteria)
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
