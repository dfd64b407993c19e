"""A team whose traffic nearly always passes."""

import pytest
from team import item, monday, write_lines


def deserved(number):
    return "FAIL" if number % 50 == 0 else "PASS"


def rarely_failing(size=5000):
    return [item(number, verdict=deserved(number)) for number in range(size)]


@pytest.fixture
def grown(team, provider):
    """Its golden set is one batch: 45 failures, and 45 passes that each stand for 49 times as much."""
    missed = set()

    def answer(request):
        is_lenient = request.body["model"] == "lenient" and request.number in missed
        return f"Verdict: {'PASS' if is_lenient else deserved(request.number)}"

    provider.answer = answer
    team.traffic(rarely_failing())
    team.judge(golden_set=None)
    team.week(0, "spot-check")
    team.week(0, "labels", "import", team.labels("2025-01", label=deserved))
    team.run("golden", "add")
    team.judge(golden_set="golden_sets/support.jsonl")
    failures = team.sql("select id from batch_items where verdicts like '%FAIL%' order by id")
    return missed, [int(name[1:]) for (name,) in failures]


@pytest.mark.parametrize(("misses", "status"), [(45, 3), (23, 3), (6, 3), (5, 0), (0, 0)])
def test_a_candidate_that_misses_rare_failures_is_worse(team, grown, misses, status):
    missed, failures = grown
    missed.update(failures[:misses])
    team.judge("candidate", model="lenient", golden_set=None)
    ran = team.run("compare", "support", "candidate")
    assert (len(failures), ran.status) == (45, status)
    if misses == 45:
        assert ran.document["comparison"]["high"] < 0
        assert "it misses 45 failures" in team.text("compare", "support", "candidate")


def test_an_edit_that_misses_half_of_them_is_not_kept(team, grown):
    missed, failures = grown
    assert team.week(1, "recalibrate").result["decision"] == "keep"
    missed.update(failures[:23])
    team.judge(model="lenient")
    for options in ([], ["--try-fixes"]):
        result = team.week(2, "recalibrate", *options).result
        assert (result["kappa"] > 0.6, result["decision"]) == (True, "fix")
    assert "it misses 23 failures" in result["decision_reason"]


def test_a_golden_set_that_was_a_batch_has_about_the_batchs_interval(team, grown):
    team.week(1)
    canary, batch = team.week(1, "status").document["results"]
    assert canary["kappa_low"] == pytest.approx(batch["kappa_low"], abs=0.05)


def test_two_unlucky_labels_are_a_heads_up_that_says_what_they_show(team, slack):
    team.traffic(rarely_failing(10_000)[::2] + [item(n, verdict="PASS") for n in range(10_001, 30_000, 2)])
    team.week(0, "spot-check")
    passes = team.sql("select id from batch_items where verdicts like '%PASS%'")
    unlucky = {int(name[1:]) for (name,) in passes[:2]}
    labels = team.labels("2025-01", label=lambda n: "FAIL" if n in unlucky else deserved(n))
    ran = team.week(0, "labels", "import", labels)
    assert (ran.result["kappa"] < 0.4, ran.rules) == (True, ["dip"])
    assert "it misses a failure in at most 12 in 100 of the items that it passes" in slack.texts[-1]


@pytest.mark.parametrize(("failed", "rules"), [(0, []), (2, []), (45, ["bad_data"])])
def test_a_batch_that_people_pass_whole_is_a_fault_only_if_the_judge_failed_many(team, failed, rules):
    team.traffic([item(n, verdict="FAIL" if n < 1000 + failed else "PASS") for n in range(1000, 1400)])
    team.week(0, "spot-check")
    ran = team.week(0, "labels", "import", team.labels("2025-01", label=lambda _: "PASS"))
    assert (ran.result["kappa"], ran.rules) == (None, rules)


def test_a_slices_rate_for_a_month_rests_on_that_months_labels(team):
    team.judge(traffic={"path": "traffic.jsonl", "slices": ["area"]})
    for month in range(3):
        numbers = range(1000 * month + 1000, 1000 * month + 2000)
        rows = [item(n, verdict=["PASS", "FAIL"][n % 2], area="abcd"[n // 2 % 4]) for n in numbers]
        write_lines(team.root / "traffic.jsonl", rows)
        day = monday(4 * month + 1)
        team.run("spot-check", day=day)
        has_fallen = month == 2
        labels = team.labels(
            f"{day:%Y-%m}",
            label=lambda n, fallen=has_fallen: "FAIL" if n % 2 or (fallen and n % 8 == 0) else "PASS",
        )
        measures = team.run("labels", "import", labels, day=day).result["measures"]
    pooled = measures["pooled_pass_rate:area=a"]
    assert (measures["pass_rate:area=a"]["value"], measures["pass_rate:area=b"]["value"]) == (0, 0.5)
    assert (pooled["value"], pooled["parts"]["months"]) == (pytest.approx(1 / 3), 3)
    assert "pass rate for area=a over the last 3 months: 33%" in team.text("status", "--date", str(day))
