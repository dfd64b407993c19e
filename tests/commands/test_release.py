"""Did the product get better? A simulated product, judge and reviewer."""

import random
import re

import pytest
from team import PAIRWISE, item, on_page, write_csv

from calibration.scales import Scale
from calibration.stats import release_changes
from calibration.stats.agreement import Tally

DAY, FOLDER = "2025-03-10", "reviews/support/release-v41-v42"
ASK = ("release", "v41", "v42", "--by", "Release")


def fails(number):
    """v41 has the numbers under 5000, and fails 10%. v42 fails 40%."""
    return number % 10 < (1 if number < 5000 else 4)


def rows(name, first, size=1000, **more):
    """The judge catches all of v41's failures, and half as many of v42's."""
    caught = 10 if first < 5000 else 20
    return [
        item(n, verdict="PASS" if n % caught else "FAIL", release=name, time="2025-03-01") | more
        for n in range(first, first + size)
    ]


def labelled(team, wrong=fails, reviewers=("reviewer",), day=DAY):
    shown = {key: n for one in reviewers for key, n in on_page(team.root / FOLDER / f"{one}.html").items()}
    labels = [{"review_id": key, "label": "FAIL" if wrong(n) else "PASS"} for key, n in shown.items()]
    return team.run("labels", "import", write_csv(team.root / "labels.csv", labels), day=day)


def test_a_fall_that_fools_the_judge_is_found_and_told(team, slack, bot, visit):
    old = rows("v41", 1000, 3000) + rows("v41", 4000, 900, verdict="FAIL", time="2024-12-01")
    team.traffic(old + rows("v42", 5000, 300), reviewers=["ann", "bob"], show=["release"])
    drawn = team.run(*ASK, day=DAY)
    assert (drawn.status, drawn.document["results"], drawn.document["batches"][0]["kind"]) == (
        4,
        [],
        "release",
    )
    page = (team.root / FOLDER / "ann.html").read_text()
    assert (re.search(r"\bv4[12]\b", page), len(on_page(team.root / FOLDER / "ann.html"))) == (None, 50)
    assert (team.run(*ASK, day=DAY).status, len(slack.posts)) == (4, 1)

    ran = labelled(team, reviewers=("ann", "bob"))
    measures = ran.result["measures"]
    assert (ran.status, ran.result["kind"], ran.result["decision"], ran.result["cycle"]) == (
        3,
        "release",
        "worse",
        False,
    )
    assert measures["pass_rate:Release=v41"]["value"] == pytest.approx(0.9)
    assert measures["pass_rate_change"]["low"] < -0.3 < measures["pass_rate_change"]["high"] < 0
    assert measures["judge_pass_rate_change"]["value"] == pytest.approx(0.05)
    said = ran.result["decision_reason"]
    assert re.match(
        r"v42 is worse: people pass \d+% of it, against 90% of v41 \(\d+ points lower; \d+ to \d+\)", said
    )
    assert said.endswith("The judge saw a rise of 5 points, since it passes most of v42's failures.")
    assert (slack.titles[-1], said in slack.texts[-1]) == ("support: v42 is worse than v41", True)
    assert slack.uploads[-1].startswith(b"\x89PNG")

    again = team.run(*ASK, day="2025-03-20")
    assert (again.status, again.result["measures"], len(slack.posts)) == (3, measures, 2)
    assert team.text(*ASK).count(said) == 1
    report = visit(team.root / "report.html")
    assert (said in report.inner_text(".release"), report.locator(".release circle").count()) == (True, 2)
    assert [said in team.text("status", "--date", day) for day in (DAY, "2025-05-01")] == [True, False]
    status = team.run("status", day=DAY)
    assert (status.result["decision_reason"], status.rules, team.sql("from kappa_trend")) == (said, [], [])
    assert team.run("spot-check", day="2025-04-01").document["batches"][0]["period"] == "2025-04"


def test_an_undecided_batch_grows_and_keeps_its_labels(team):
    def slightly(number):
        return number % 10 == 0 or (number >= 5000 and number % 10 == 1)

    team.traffic(rows("v41", 1000) + rows("v42", 5000))
    team.run(*ASK, "--labels", 40, day=DAY)
    first, had = labelled(team, slightly), on_page(team.root / FOLDER / "reviewer.html")
    assert (first.status, first.result["decision"]) == (4, "undecided")
    assert "a larger change is ruled out" in first.result["decision_reason"]

    grown = team.run(*ASK, "--labels", 400, day="2025-04-02")
    assert (grown.status, grown.document["results"]) == (4, [])
    assert had.items() < on_page(team.root / FOLDER / "reviewer.html").items()
    assert team.sql("select count(*), count(distinct chance) <= 4 from batch_items") == [(400, True)]
    second = labelled(team, slightly, day="2025-04-03")
    assert "360 labels new" in second.log
    assert (second.result["decision"], second.result["n"], second.result["more_labels"]) == (
        "worse",
        400,
        None,
    )
    assert team.run(*ASK, day="2025-04-04").result["n"] == 400


@pytest.mark.parametrize("no_verdict", [None, "timed out"])
def test_failures_that_got_no_verdict_are_drawn_too(team, no_verdict):
    def crashes(number):
        return number >= 5000 and number % 100 < 38

    graded = rows("v41", 1000, verdict="PASS") + rows("v42", 5000, verdict="PASS")
    logged = [row | ({"verdict": no_verdict} if crashes(int(row["id"][1:])) else {}) for row in graded]
    before_grading = [row | {"verdict": None} for row in graded]
    team.traffic(before_grading + logged)
    team.run(*ASK, day=DAY)
    result = labelled(team, crashes).result
    assert (result["decision"], result["measures"]["pass_rate_change"]["value"]) == ("worse", -0.38)
    assert result["decision_reason"].endswith("it gave no verdict on most of v42's failures.")


def test_a_comparison_from_release_day_takes_in_later_traffic(team):
    team.traffic(rows("v41", 1000) + rows("v42", 5000, 25))
    team.run(*ASK, day=DAY)
    labelled(team, lambda number: number % 10 == 0)
    said = team.text(*ASK, "--date", DAY)
    assert ("It needs more traffic of v42" in said, "--labels 200" in said) == (True, True)

    team.traffic(rows("v41", 1000) + rows("v42", 5000, 25) + rows("v42", 5100, time="2025-03-15"))
    team.run(*ASK, "--labels", 200, day="2025-03-20")
    overdue = team.text(*ASK, "--labels", "200", "--date", "2025-04-01")
    assert overdue.rstrip().endswith("Have the rest of the batch labelled.")
    result = labelled(team, lambda n: n % 10 == 0 or (n > 5100 and fails(n)), day="2025-04-02").result
    rates = [result["measures"][f"pass_rate:Release={name}"] for name in ("v41", "v42")]
    assert (result["decision"], [one["n"] for one in rates]) == ("worse", [100, 124])
    assert rates[1]["low"] < 0.61 < rates[1]["high"]


def test_no_extra_column_gives_the_side_away_and_the_limit_is_told(team, slack):
    team.configure(review={"items_per_month": 60, "url": "https://labels.example.com"})
    sides = (("v41", 1000, "first-prompt"), ("v42", 5000, "second-prompt"))
    logged = [row for name, first, prompt in sides for row in rows(name, first, 200, prompt=prompt)]
    team.traffic(
        [row | {"meta": {"build": row["release"], "user": row["id"]}, "area": "billing"} for row in logged],
        show=["meta", "prompt", "area"],
    )
    ran = team.run("release", "v41", "v42", "--by", "meta.build", day=DAY)
    page = (team.root / FOLDER / "reviewer.html").read_text()
    assert [word in page for word in ("v41", "first-prompt", "billing")] == [False, False, True]
    assert "the month is 40 over review.items_per_month" in ran.log
    assert "judgewatch release v41 v42 --by meta.build --judge support lists" in slack.texts[-1]


def test_the_same_items_may_be_on_both_sides_and_nobody_need_fail(team):
    same = rows("v41", 1000, 30, verdict="PASS")
    team.traffic([row | {"version": name} for name in ("v41", "v42") for row in same])
    team.judge(provider="none", model=None, base_url=None, api_key_env=None, golden_set=None)
    assert "has no more" in team.run("release", "v41", "v42", "--by", "version", day=DAY).log
    result = labelled(team, lambda _: False).result
    assert (result["n"], result["decision"], result["more_labels"]) == (60, "undecided", None)
    assert result["measures"]["pass_rate_change"]["value"] == 0


def test_each_criterion_gets_its_answer(team, judge):
    def row(number):
        return item(number, verdict=judge.verdicts(number), release=f"v4{1 + number % 2}")

    team.traffic([row(number) for number in range(1000, 2000)])
    team.run(*ASK, day=DAY)
    ran = team.run("labels", "import", judge.labels("release-v41-v42"), day=DAY)
    results = {one["criterion"]: one for one in ran.document["results"]}
    decisions = {name: one["decision"] for name, one in results.items()}
    assert decisions == {"faithful": "worse"} | dict.fromkeys(("tone", "safe", "cited"), "undecided")
    assert [name for name, one in results.items() if "mean_score_change" in one["measures"]] == ["tone"]
    assert ran.status == 3


def test_a_batch_that_nobody_labels_says_so_and_raises_no_alert(team, slack):
    team.traffic(rows("v41", 1000) + rows("v42", 5000))
    team.run(*ASK, day=DAY)
    late = team.run(*ASK, day="2025-03-21")
    assert (late.status, late.rules) == (4, [])
    assert "v41 has 0 labels that count" in slack.texts[-1]
    assert labelled(team, day="2025-03-22").result["decision"] == "worse"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("v41", "v43", "--by", "release"), 'release is "v41", "v42"'),
        (("v41", "v42", "--by", "build"), "no row has a value for build"),
        (("v41", "V41", "--by", "release"), "two different releases"),
        (("v41", "v42", "--by", "release", "--judge", "pairs"), "pairs of outputs"),
    ],
)
def test_what_cant_be_compared_is_refused(team, arguments, said):
    team.traffic(rows("v41", 1000) + rows("v42", 5000))
    team.judge("pairs", scale=PAIRWISE)
    ran = team.run("release", *arguments, day=DAY)
    assert (ran.status, said in ran.errors) == (2, True), ran.errors
    assert team.sql("select (select count(*) from batches), (select count(*) from alerts)") == [(0, 0)]


def test_the_labels_that_it_asks_for_mostly_settle_it():
    rng, scale = random.Random(0), Scale.parse("P,F")

    def side(passing, labels):
        given = [("P", ("PF"[rng.random() > passing],), 1.0) for _ in range(labels)]
        return Tally.stratified(scale, given, {"P": 5000})

    def exactly(passing):
        return Tally.stratified(scale, [("P", ("PF"[n >= passing],), 1.0) for n in range(50)], {"P": 5000})

    each = (100 + release_changes.between(scale, exactly(45), exactly(40)).more_labels) // 2
    settled = sum(
        release_changes.between(scale, side(0.9, each), side(0.8, each)).is_settled for _ in range(100)
    )
    assert 70 <= settled <= 95


def test_the_same_batch_answers_the_question_either_way_round(team, slack):
    team.traffic(rows("v41", 1000) + rows("v42", 5000))
    team.run(*ASK, day=DAY)
    backwards = ("release", "V42", "v41", "--by", "release")
    assert team.run(*backwards, day=DAY).status == 4
    fall, told = labelled(team).result["measures"]["pass_rate_change"], len(slack.posts)

    ran = team.run(*backwards, day=DAY)
    rise = ran.result["measures"]["pass_rate_change"]
    assert (ran.status, ran.result["decision_reason"].startswith("v41 is better")) == (0, True)
    assert (rise["low"], rise["high"]) == pytest.approx((-fall["high"], -fall["low"]), abs=0.01)
    assert (team.sql("select count(*) from batch_items"), len(slack.posts)) == ([(100,)], told)
    assert "v42 is worse" in team.text("status", "--date", DAY)
    assert f"drawn on {DAY}" in team.text(*ASK)


def test_other_labels_in_the_inbox_play_no_part_in_the_answer(team):
    def others_arrive(first):
        labels = [{"id": row["id"], "label": row["verdict"]} for row in rows("v41", first, 60)]
        write_csv(team.root / "inbox" / f"outside-{first}.csv", labels)

    team.traffic(rows("v41", 1000) + rows("v42", 5000))
    others_arrive(1000)
    awaited = team.run(*ASK, day=DAY)
    assert (awaited.status, [one["kind"] for one in awaited.document["results"]]) == (4, ["outside"])
    labelled(team)
    others_arrive(1100)
    assert team.run(*ASK, day=DAY).status == 3


def test_while_a_batch_grows_the_next_step_is_to_label_it(team):
    team.traffic(rows("v41", 1000) + rows("v42", 5000))
    team.run(*ASK, "--labels", 40, day=DAY)
    labelled(team, lambda number: number % 10 == 0)
    step = "Have the rest of the batch labelled."
    assert step not in team.text("status", "--date", DAY)
    team.run(*ASK, "--labels", 200, day=DAY)
    assert step in team.text("status", "--date", DAY)
    assert step in (team.root / "report.html").read_text()


def test_a_top_up_on_much_more_traffic_loses_no_label(team):
    first = rows("v41", 1000) + rows("v42", 5000, 300)
    team.traffic(first)
    team.run(*ASK, day=DAY)
    before = labelled(team).result
    team.traffic(first + rows("v42", 5300, 4500, time="2025-03-15"))
    team.run(*ASK, "--labels", 200, day="2025-03-20")
    overdue = team.run(*ASK, day="2025-04-10").result
    assert (overdue["decision"], overdue["n"]) == (before["decision"], before["n"]) == ("worse", 100)

    result = labelled(team, lambda number: 5000 <= number < 5300, day="2025-04-11").result
    assert result["measures"]["pass_rate:Release=v42"]["value"] == pytest.approx(4500 / 4800, abs=0.03)


def test_labelled_items_that_were_erased_still_count_after_a_top_up(team):
    team.traffic(rows("v41", 1000) + rows("v42", 5000, 60))
    team.run(*ASK, day=DAY)
    labelled(team)
    shown = on_page(team.root / FOLDER / "reviewer.html").values()
    erased = [n for n in shown if n >= 5000 and fails(n)][:12]
    assert team.run("forget", *(f"t{n}" for n in erased)).status == 0
    team.run(*ASK, "--labels", 200, day=DAY)
    page = team.root / FOLDER / "reviewer.html"
    assert not any(f"Question {n}" in page.read_text() for n in erased)
    rate = labelled(team).result["measures"]["pass_rate:Release=v42"]
    assert (rate["n"], rate["value"]) == (60, pytest.approx(0.6, abs=0.01))
