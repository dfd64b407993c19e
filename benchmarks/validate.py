"""python -m benchmarks.validate DATA checks judgewatch against public data that people labelled.

DATA holds llmbar/ (Zeng et al., MIT), pandalm/ (Wang et al., Apache-2.0) and hanna/ (Chhun et al., MIT), laid
out as docs/evidence.md says. The expected figures were computed with scikit-learn and krippendorff.
"""

import json
import os
import sys
import tempfile
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from benchmarks import hanna, real_answers, repair
from benchmarks.projects import run
from benchmarks.table import Table, seeded
from calibration.config import TrafficConfig
from calibration.inputs import traffic
from calibration.inputs.picking import Wanted
from calibration.inputs.traffic_counts import Request
from calibration.periods import Use
from calibration.scales import Scale, majority
from calibration.stats.agreement import Tally, kappa_interval
from judgewatch.demo.loopback import completion, loopback

# Kappa in order ab, in both orders without ties, and with ties; flips; answers for the first slot.
LLMBAR = {
    ("natural", "gpt-4"): (0.8977, 0.9078, 0.8635, 5, "101 of 200"),
    ("natural", "gpt-3.5-0301-cot"): (0.6188, 0.6256, 0.4925, 26, "122 of 200"),
    ("natural", "gpt-3.5-0613-cot"): (0.4268, 0.4738, 0.3452, 35, "133 of 199"),
    ("natural", "llama-2-70b"): (0.5231, 0.5340, 0.4227, 26, "112 of 200"),
    ("natural", "falcon-180b-cot"): (0.1034, 0.1400, 0.0753, 86, "186 of 200"),
    ("adversarial", "gpt-4"): (0.5789, 0.6201, 0.5750, 25, "328 of 638"),
    ("adversarial", "gpt-3.5-0613"): (-0.4484, -0.4604, -0.3392, 114, "421 of 638"),
}
PANDALM = {"pandalm": 0.4354, "gpt35": 0.4755}
ANNOTATORS = (0.8520, 0.8789, 0.8617, 0.8642)
WAYS = {"ab": ("fixed", False), "no-ties": ("both", False), "ties": ("both", True)}
DRAWS = 200


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def figures(results):
    flips, slot = (results[-1]["measures"][name] for name in ("flip_rate", "first_slot_rate"))
    chose_first = f"{round(slot['value'] * slot['n'])} of {slot['n']}"
    return (
        *(round(result["kappa"], 4) for result in results),
        round(flips["value"] * flips["n"]),
        chose_first,
    )


class LLMBar:
    """Replays each judge's recorded replies, by model name and prompt."""

    def __init__(self, data):
        self.data, self.replies, self.served = data, {}, None
        for name, judge in LLMBAR:
            items = {item["id"]: item for item in lines(data / f"{name}.jsonl")}
            for row in self.recorded(name, judge):
                shown = [items[row["id"]][f"output_{side}"] for side in row["order"]]
                self.replies[judge, "\n".join([row["id"], *shown])] = row["reply"]

    def recorded(self, name, judge):
        return lines(self.data / f"{name}-replies/{judge}.jsonl")

    async def handle(self, request):
        body = await request.json() if request.can_read_body else None
        return completion(
            self.replies[self.served or body["model"], body["messages"][0]["content"]] if body else "",
            "replay",
        )

    def write_project(self, folder, url):
        (folder / "prompt.j2").write_text("{{ id }}\n{{ output_a }}\n{{ output_b }}")
        judges = {}
        for name, judge in LLMBAR:
            # Where a reply names both outputs, LLMBar's own reader takes (a).
            said = r"Output \((?={}\)" + (" is better)" if judge.endswith("cot") else ")")
            for way, (order, ties) in WAYS.items():
                judges[f"{name}.{judge}.{way}"] = {
                    "scale": {"kind": "pairwise", "ties": ties},
                    "model": judge,
                    "base_url": url,
                    "prompt": "prompt.j2",
                    "verdict": {"pattern": rf"(?s)\A(?:.*?{said.format('a')}|.*?{said.format('b')})(a|b)"},
                    "order": order,
                    "golden_set": str(self.data / f"{name}.jsonl"),
                    "baseline_runs": 1,
                }
        (folder / "judgewatch.yaml").write_text(yaml.safe_dump({"judges": judges}))

    def audit(self, folder, name, judge):
        said = {(row["id"], row["order"]): row["winner"] or "none" for row in self.recorded(name, judge)}
        rows = [
            {"label": item["label"], **{order: said[item["id"], order] for order in ("ab", "ba")}}
            for item in lines(self.data / f"{name}.jsonl")
        ]
        (path := folder / "verdicts.json").write_text(json.dumps(rows))
        for order, ties in WAYS.values():
            swapped = ["--swapped-column", "ba"] if order == "both" else []
            columns = ("--judge-column", "ab", "--human-column", "label", *swapped)
            yield run("audit", path, "--scale", "pairwise" if ties else "pairwise-no-ties", *columns)[
                "results"
            ][0]


def llmbar(data, check):
    replay = LLMBar(data)
    with tempfile.TemporaryDirectory() as scratch, loopback(replay.handle) as url:
        replay.write_project(folder := Path(scratch), url)
        results = {result["judge"]: result for result in run("canary", "--project", folder)["results"]}
        for (name, judge), expected in LLMBAR.items():
            check(
                f"canary: {name}, {judge}",
                figures([results[f"{name}.{judge}.{way}"] for way in WAYS]),
                expected,
            )
            check(f"audit: {name}, {judge}", figures(list(replay.audit(folder, name, judge))), expected)
        ran = run(
            "compare", *(f"natural.gpt-3.5-{day}-cot.ab" for day in ("0301", "0613")), "--project", folder
        )
    paired = ran["comparison"]
    found = len(paired["broken"]), len(paired["fixed"]), round(paired["p"], 4), ran["status"]
    check("compare 0301 and 0613: broken, fixed, p, exit status", found, (14, 3, 0.0127, 3))


def spot_check(path, seed):
    """Kappa from one batch of 90, with the annotators' majority standing in for the reviewers."""
    scale = Scale.of_pairs()
    source = TrafficConfig(path=str(path), columns={"verdict": "gpt35"})
    window = (date(2000, 1, 1), date(2000, 2, 1))
    request = Request(
        source,
        path.parent,
        {"": scale},
        ("label_1", "label_2", "label_3"),
        "UTC",
        *window,
        [Use("v", window[0])],
        90,
        str(seed),
    )
    (drawn,) = traffic.draw([Wanted(request, lambda _: False, lambda _: False)])
    judged = [
        (one.verdicts[""], majority([scale.read(one.item.text(f"label_{n}")) for n in "123"]), 1.0)
        for one in drawn.items
    ]
    return kappa_interval(scale, Tally.stratified(scale, judged, drawn.traffic[""]))


def pandalm(path, check):
    humans = [part for n in "123" for part in ("--human-column", f"label_{n}")]
    for judge, expected in PANDALM.items():
        (result,) = run("audit", path, "--scale", "pairwise", "--judge-column", judge, *humans)["results"]
        check(f"audit: PandaLM, {judge}", round(result["kappa"], 4), expected)
    names = [*(name for name in result["measures"] if name.startswith("rater_kappa")), "rater_alpha"]
    among = tuple(round(result["measures"][name]["value"], 4) for name in names)
    check("audit: PandaLM's annotators, three kappas and alpha", among, ANNOTATORS)

    whole = PANDALM["gpt35"]
    batches = seeded(partial(spot_check, path), DRAWS)
    mean = round(np.mean([batch.value for batch in batches]).item(), 4)
    covered = sum(batch.low <= whole <= batch.high for batch in batches) / DRAWS
    check(f"{DRAWS} spot-checks of gpt35: mean kappa", mean, f"{whole} ± 0.02", abs(mean - whole) <= 0.02)
    check(f"{DRAWS} spot-checks of gpt35: coverage", covered, "0.92 or more", covered >= 0.92)


def main(data):
    os.environ["no_proxy"] = "127.0.0.1"
    table = Table("Check", "Expected", "Found")

    def check(title, found, expected, met=None):
        table.add(title, expected, found, met=found == expected if met is None else met)

    llmbar(data / "llmbar", check)
    pandalm(data / "pandalm/testset.jsonl", check)
    hanna.canaries(data / "hanna/ratings.csv", check)
    hanna.batches(data / "hanna/ratings.csv", check)
    hanna.years(data / "hanna/ratings.csv", check)
    real_answers.releases(data / "hanna/ratings.csv", check)
    real_answers.groups(data / "hanna/ratings.csv", check)
    real_answers.hidden_swap(LLMBar(data / "llmbar"), check)
    repair.remaps(data / "hanna/ratings.csv", table)
    print(table)
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
