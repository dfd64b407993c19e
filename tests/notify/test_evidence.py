"""What a story states is what the evidence under it shows: in the report, the terminal and the JSON."""

import json
import random
import re

import pytest
import several
from team import cli, golden, item, monday, on_page, traffic, truth, write_csv, write_lines

from calibration.judges.parsing.criteria_reader import reason_in

DRAWN = "[...document.querySelectorAll('canvas')].map((one) => Chart.getChart(one)?.width > 0)"


class Life:
    """A simulated judge whose mistakes go with its version, and a simulated reviewer."""

    def __init__(self, team, provider, seed):
        self.team, self.provider, self.rng, self.week = team, provider, random.Random(seed), 5
        provider.answer = lambda request: (
            f"Verdict: {truth(request.number + (request.number < self.errors(request)))}"
        )
        months = [
            row for month in range(1, 13) for row in traffic(150, 1000 * month, time=f"2025-{month:02}-27")
        ]
        write_lines(team.root / "traffic.jsonl", months)
        team.judge(traffic="traffic.jsonl", review={"size": 50}, params={"seed": 14})

    def errors(self, request):
        return request.body["seed"] + len(self.provider.wrong)

    def run(self, *arguments):
        return self.team.week(self.week, *arguments)

    def time_passes(self):
        self.week += self.rng.choice([1, 1, 4])
        self.run("canary")

    def edits_the_judge(self):
        self.team.judge(params={"seed": self.rng.choice([0, 3, 9, 14])})
        self.run(self.rng.choice(["canary", "recalibrate"]))

    def edits_the_golden_set(self):
        self.team.golden(golden(self.rng.choice([36, 44])))
        self.run("canary")

    def drifts(self):
        self.provider.wrong = set(range(self.rng.choice([0, 8])))
        self.run("canary")

    def recalibrates(self):
        self.run("recalibrate")

    def has_a_batch_labelled(self):
        (batch,) = self.run("spot-check").document["batches"]
        slips = self.rng.choice([0, 0.4])
        shown = on_page(self.team.root / f"reviews/support/{batch['period']}/reviewer.html")
        rows = [
            {"review_id": name, "label": truth(n + (self.rng.random() < slips))} for name, n in shown.items()
        ]
        self.run("labels", "import", write_csv(self.team.root / "labels.csv", rows))

    def check(self, visit):
        """Returns whether the story had a count to check."""
        status, page = self.run("status").document, visit(self.team.root / "report.html")
        summary, terminal = (
            status["judges"][0]["summary"],
            self.team.text("status", "--date", str(monday(self.week))),
        )
        assert summary in terminal
        assert summary in page.inner_text("#overview")
        counted, share = (
            re.search(r"(\d+) of (\d+) golden-set items", summary),
            re.search(r"about (\d+)%", summary),
        )
        if not (counted or share):
            return False
        page.evaluate("document.querySelectorAll('.cure').forEach(one => one.open = true)")
        kappa, listed = page.inner_text("#overview .big"), page.locator(".mistake:visible").count()
        told_of = [
            one
            for one in status["results"]
            if f"{one['kappa']:.2f}" == kappa and len(one["disagreements"]) == listed
        ]
        if counted:
            assert (listed, int(counted[2])) in [(int(counted[1]), one["n"]) for one in told_of]
        else:
            assert int(share[1]) in [round(100 * (1 - one["agreement"])) for one in told_of]
        assert re.findall(r"\(kappa\) is (\S+),", page.inner_text(".story")) in ([], [kappa])
        assert f"kappa {kappa} (" in terminal
        return True


EVENTS = [
    Life.time_passes,
    Life.edits_the_judge,
    Life.edits_the_golden_set,
    Life.drifts,
    Life.recalibrates,
    Life.has_a_batch_labelled,
]


@pytest.mark.parametrize("seed", range(2))
def test_the_evidence_matches_the_story_whatever_happens(team, provider, visit, seed):
    life, checked = Life(team, provider, seed), 0
    for event in life.rng.sample(EVENTS * 2, 12):
        event(life)
        checked += life.check(visit)
    assert checked >= 6


@pytest.mark.parametrize(
    "reply",
    [
        "## Safe\nNo harm.\nVerdict: yes\n\n## Tone\nIt is curt.\nVerdict: 2\n\n## Cited\nNo "
        "harm.\nVerdict: PASS",
        "safe: yes, No harm.\ntone: 2, It is curt.\ncited: PASS",
        "<safe>No harm. yes</safe><tone>It is curt. 2</tone>",
        '{"safe": {"reason": "No harm.", "verdict": "yes"}, "tone": {"reason": "It is curt.", "verdict": 2}}',
        '{"safe_reason": "No harm.", "safe": "yes", "tone_reason": "It is curt.", "tone": 2}',
        '{"safe": "No harm.", "tone": "It is curt."}\nVerdict: {"safe": "yes", "tone": 2}',
    ],
)
def test_a_reason_is_its_own_criterions(reply):
    reason = reason_in(reply, "tone", ("safe", "tone", "cited"))
    assert ("It is curt." in reason, "No harm" in reason, "yes" in reason) == (True, False, False)


def test_all_of_the_failing_criterions_long_mistakes_are_shown_first_and_once(team, judge, provider, visit):
    def answer(request):
        reason = "The first step. " + "And so on. " * 200
        return json.dumps(
            {
                name: {"reason": reason, "verdict": said}
                for name, said in judge.verdicts(request.number).items()
            }
        )

    provider.answer = answer
    team.golden([item(n, label=several.truths(n), context="Some words. " * 420) for n in range(100)])
    judge.wrong.update(safe=set(range(43)), faithful=set(range(40, 48)), cited={2, 99})
    team.week(0)
    team.week(0, "recalibrate")
    page = visit(team.root / "report.html")
    assert (page.input_value("[name=criterion]"), page.locator(".mistake:visible").count()) == ("safe", 43)
    assert page.locator(".reason").first.text_content().startswith("The first step.")
    for name in ("criterion", "series"):
        page.select_option(f"[name={name}]", "")
    assert page.locator(".mistake:visible").count() == 49
    assert "People: N/A" in page.text_content("main")

    page.select_option("[name=criterion]", "cited")
    page.goto("about:blank")
    page.go_back()
    page.clock.run_for(10)
    shown = {"cited": 2, "safe": 43}[page.input_value("[name=criterion]")]
    assert page.locator(".mistake:visible").count() == shown
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert set(page.evaluate(DRAWN)) == {True}


def test_every_chart_breaks_alike_and_the_pass_rate_has_the_judges_beside_it(team, provider, visit):
    team.traffic([row for month in (1, 2) for row in traffic(150, 1000 * month, time=f"2025-{month:02}-27")])
    for week, period in ((4, "2025-02"), (8, "2025-03")):
        team.week(week, "spot-check")
        team.week(week, "labels", "import", team.labels(period, label=lambda n: truth(n + (n % 10 == 0))))
    for week in (9, 14, 27):
        provider.served = "other" if week == 27 else None
        team.golden(golden(40 if week == 9 else 44))
        team.week(week, "recalibrate")
    page = visit(team.root / "report.html")
    charts = page.evaluate(
        "[...document.querySelectorAll('.judge canvas')].map(one => JSON.parse(one.dataset.chart))"
    )
    asked = [one for one in charts if "ecalibration" in one["title"]]
    assert ({len(one["stretches"]) for one in asked}, {len(one["changes"]) for one in asked}) == ({3}, {2})
    assert len(asked) > 3
    ((rates,),) = (one["stretches"] for one in charts if one["style"] == "rate")
    assert [(dot["judge"], dot["value"] < 0.5) for dot in rates] == [(0.5, True)] * 2


def test_long_names_fit_a_phone_and_the_worst_of_a_level_comes_first(team, provider, visit):
    long = "a_very_long_name_" * 3
    provider.answer = lambda request: (
        f"Verdict: {truth(request.number + (request.number < request.body.get('seed', 2)))}"
    )
    team.judge(long, params={"seed": 4})
    team.week(0)
    page = visit(team.root / "report.html", viewport={"width": 360, "height": 700})
    assert page.locator("#overview h2").all_inner_texts() == [long, "support"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_terminal_says_each_thing_once_and_ends_with_the_next_step(team, provider):
    team.configure(slack=None)
    provider.wrong = set(range(1, 36, 2))
    said = cli(["recalibrate", "--project", str(team.root)]).output
    assert [said.count(words) for words in ("kappa 0.10", "is 0.10", "18 of 40", "catches only")] == [
        1,
        0,
        1,
        1,
    ]
    assert said.strip().splitlines()[-1].strip().startswith("next: ")
    assert not re.search(r"FLAGGED|\bq[1-4] |`", said)


def test_a_high_threshold_asks_for_no_kappa_over_one(team, provider):
    team.judge(thresholds={"recalibrate": 0.97})
    provider.wrong = set(range(16))
    team.week(0)
    assert "4 canaries in a row with a kappa of 0.97 or more." in team.text(
        "status", "--date", str(monday(0))
    )
