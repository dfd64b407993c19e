"""Seeded sequences of ordinary events, with what must hold after each of them."""

import os
import random
import re
import shutil
from datetime import timedelta

import duckdb
import pytest
from servers import refusal
from team import golden, invoke, monday, on_page, traffic, truth, write_csv, write_lines

from calibration.levels import Level

STEPS = int(os.environ.get("SEQUENCE_STEPS", 14))
SEEDS = range(int(os.environ.get("SEQUENCE_SEEDS", 3)))
NEEDS_NO_EDIT = (
    "This version has yet",
    "Leave it as it is",
    "Have it measured",
    "Have people label",
    "Have it tested",
    "It still",
    "Have judgewatch look",
    "Add the",
)


class Life:
    """A team, a simulated judge whose quality goes with its version, and simulated reviewers."""

    def __init__(self, team, provider, slack, seed):
        self.team, self.provider, self.slack, self.rng = team, provider, slack, random.Random(seed)
        self.name, self.day, self.down, self.labelled = "support", monday(4), False, set()
        provider.answer = self.answer
        team.golden(golden(24))
        months = [f"2025-{month:02}-{day}" for month in range(1, 13) for day in (10, 27)]
        write_lines(
            team.root / "traffic.jsonl",
            [r for at, day in enumerate(months) for r in traffic(150, 1000 * (at + 1), time=day)],
        )
        team.judge(traffic="traffic.jsonl", review={"size": 50})
        self.run("run-due")

    def answer(self, request):
        errors = {0: 0, 1: 10, 2: 5, 3: 1}[request.body.get("seed", 0)]
        return refusal(401) if self.down else f"Verdict: {truth(request.number + (request.number < errors))}"

    def run(self, *arguments):
        return self.team.run(*arguments, day=self.day)

    def set(self, **settings):
        self.team.judge(self.name, **settings)

    def time_passes(self):
        self.day += timedelta(days=self.rng.choice([1, 7, 7, 20]))
        self.run("run-due")

    def runs_by_hand(self):
        self.run(self.rng.choice(["canary", "recalibrate", "spot-check", "follow-up"]))

    def edits_the_judge(self):
        self.set(params={"seed": self.rng.randrange(4)})

    def moves_the_thresholds(self):
        self.set(thresholds={"recalibrate": self.rng.choice([0.3, 0.6, 0.95]), "rebuild": 0.25})

    def toggles_traffic(self):
        self.set(traffic=None if self.team.config["judges"][self.name]["traffic"] else "traffic.jsonl")

    def renames_the_judge(self):
        settings, self.name = self.team.config["judges"][self.name], self.name + "x"
        self.team.configure(judges={self.name: settings})

    def has_an_outage(self):
        self.down = True
        self.run("canary")
        self.down = False

    def takes_labels(self):
        page, slips = (
            self.rng.choice(sorted(self.team.root.glob("reviews/*/*/*.html"))),
            self.rng.choice([0, 0.2, 0.45]),
        )
        rows = [
            {"review_id": name, "label": truth(n + (self.rng.random() < slips))}
            for name, n in on_page(page).items()
        ]
        ran = self.run("labels", "import", write_csv(self.team.root / "labels.csv", rows))
        assert ran.status != 2, ran.errors

    def follows_the_advice(self):
        advice = re.search(
            r"next: (.*) Run: judgewatch (.*)", self.team.text("status", "--date", str(self.day))
        )
        if advice and advice[1].startswith(NEEDS_NO_EDIT):
            before, command = self.status(), advice[2].split()
            takes_date = command[0] not in ("golden", "baseline")
            ran = self.team.run(*command, day=self.day if takes_date else None)
            new_cycle = any(result["cycle"] for result in ran.document.get("results", ()))
            assert new_cycle or self.status() != before, advice[0]

    def status(self):
        (judge,) = self.run("status").document["judges"]
        return judge["level"], open_alerts(judge), judge["next"]

    def check(self, scratch):
        status = self.run("status").document
        (judge,), settings = status["judges"], self.team.config["judges"][self.name]
        line = settings.get("thresholds", {}).get("recalibrate", 0.6)
        watched = [
            r for r in status["results"] if settings["traffic"] or r["kind"] in ("canary", "recalibration")
        ]
        under = [r for r in watched if r["version"] == judge["version"] and r["kappa"] < line]
        assert not (under and judge["level"] == "ok"), "ok beside a result under its threshold"

        unscored = """from batches join assignments on batch = batches.id join labels using (review_id)
            where labels.id > coalesce(scored_through, 0)"""
        assert self.team.sql(unscored) == [], "a label was taken and not scored"

        shutil.rmtree(scratch, ignore_errors=True)
        shutil.copytree(self.team.root, scratch, ignore=shutil.ignore_patterns("reviews", "*.html"))
        with duckdb.connect(scratch / "judgewatch.duckdb") as store:
            store.execute("delete from alerts; delete from settings where key like 'reconciled %'")
        (afresh,) = invoke("status", "--project", scratch, "--date", self.day).document["judges"]
        assert open_alerts(afresh) == open_alerts(judge), "the alerts differ from a fresh replay"

    def check_everyone_heard(self):
        """The last message that lists alerts is as bad as the truth, and no worse."""
        (judge,) = self.run("follow-up").document["judges"]
        every = {one["id"]: one for one in self.team.run("alerts", "list", "--all").document["alerts"]}
        last = [text for text in self.slack.texts if re.search(r"Alert \d+ ", text)][-1:]
        heard = [every[number] for number in re.findall(r"Alert (\d+) (?:opened|still open)", "".join(last))]
        assert gravity(heard) == gravity(judge["alerts"])


def gravity(alerts):
    worst = max((Level(one["level"]).rank for one in alerts if one["level"]), default=0)
    return worst, {one["id"] for one in alerts if not one["level"]}


def open_alerts(judge):
    """Those that follow from results. A failure is an event, which no replay can know."""
    derived = (
        one for one in judge["alerts"] if one["level"] or one["rule"] in ("review_overdue", "traffic_shift")
    )
    return sorted((one["rule"], one["version"] or "", one["detail"]) for one in derived)


EVENTS = [
    *[Life.time_passes, Life.edits_the_judge, Life.takes_labels, Life.follows_the_advice] * 2,
    Life.runs_by_hand,
    Life.moves_the_thresholds,
    Life.toggles_traffic,
    Life.renames_the_judge,
    Life.has_an_outage,
]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_alerts_stay_true_whatever_happens(team, provider, slack, tmp_path, seed):
    life = Life(team, provider, slack, seed)
    for _ in range(STEPS):
        event = life.rng.choice(EVENTS)
        event(life)
        print(life.day, event.__name__, team.config["judges"][life.name].get("params"))
        life.check(tmp_path / "replay")
    life.check_everyone_heard()
