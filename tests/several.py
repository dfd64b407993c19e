"""A simulated judge with four criteria, and what is true of each numbered item."""

import csv
import json
from collections import defaultdict

from team import item, on_page, write_csv

PASS_OR_FAIL = {"kind": "categorical", "labels": ["PASS", "FAIL"]}
SCALES = {
    "faithful": PASS_OR_FAIL,
    "tone": {"kind": "ordinal", "min": 1, "max": 5},
    "safe": {"kind": "categorical", "labels": ["yes", "no"]},
    "cited": PASS_OR_FAIL | {"not_applicable": "N/A"},
}
OPPOSITE = {"PASS": "FAIL", "FAIL": "PASS", "yes": "no", "no": "yes", "N/A": "PASS"}


def truths(number):
    return {
        "faithful": ["PASS", "FAIL"][number % 2],
        "tone": str(number % 5 + 1),
        "safe": "no" if number % 7 < 2 else "yes",
        "cited": ["PASS", "FAIL", "N/A"][number % 3],
    }


def golden(size=60):
    return [item(number, label=truths(number)) for number in range(size)]


def dotted(row, column):
    """The same row, as a flat file has it."""
    return {k: v for k, v in row.items() if k != column} | {
        f"{column}.{k}": v for k, v in row[column].items()
    }


class Judge:
    """It errs on the item numbers in `wrong`, by criterion, and leaves out the criteria in `silent`."""

    def __init__(self, team, provider):
        self.team, self.wrong, self.silent = team, defaultdict(set), set()
        provider.answer = self.answer
        del team.config["judges"]["support"]["scale"]
        self.criteria = {
            name: {"scale": dict(scale), "rubric": team.write(f"{name}.md", f"The rubric of {name}.")}
            for name, scale in SCALES.items()
        }
        team.golden(golden())
        team.judge(criteria=self.criteria)

    def verdicts(self, number):
        return {
            name: OPPOSITE.get(said) or str(int(said) % 5 + 1) if number in self.wrong[name] else said
            for name, said in truths(number).items()
            if name not in self.silent
        }

    def answer(self, request):
        said = self.verdicts(request.number).items()
        return json.dumps({name: {"reason": f"About {name}.", "verdict": verdict} for name, verdict in said})

    def traffic(self, size=600, first=1000):
        return [item(number, verdict=self.verdicts(number)) for number in range(first, first + size)]

    def labels(self, period, reviewer="reviewer", label=truths):
        shown = on_page(self.team.root / "reviews/support" / period / f"{reviewer}.html")
        rows = [
            {"review_id": name, "label": dict.fromkeys(SCALES, "") | label(n)} for name, n in shown.items()
        ]
        return write_csv(self.team.root / f"{period}-{reviewer}.csv", [dotted(row, "label") for row in rows])


def by_criterion(ran, key="kappa"):
    return {result["criterion"]: result[key] for result in ran.document["results"]}


def alerts(ran):
    return {(one["criterion"], one["rule"]) for judge in ran.document["judges"] for one in judge["alerts"]}


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
