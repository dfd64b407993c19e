"""Months of unattended runs in which things fail, heal, come and go. No alert is lost, and none sticks."""

from datetime import datetime

import pytest
from servers import refusal
from team import item, monday, traffic

from calibration.project import Project

BAD = set(range(16))


def test_a_daily_job_earlier_than_a_sunday_schedule_still_runs_the_canary(team, monkeypatch):
    team.configure(schedules={"canary": "0 22 * * 0"})
    for day in (11, 12, 13, 18, 19):
        monkeypatch.setattr(Project, "now", lambda *_, day=day: datetime(2025, 1, day, 10))
        assert team.run("run-due").rules == []
    assert team.sql("select dayname(date) from kappa_trend where kind = 'canary'") == [("Sunday",)] * 2


def test_each_gap_is_told(team, slack):
    for week in (0, 3, 9):
        team.week(week, "run-due")
    assert slack.titles == ["support: a scheduled check was missed"] * 2
    assert "2025-W06 to 2025-W10" in slack.texts[1]


def test_a_broken_config_is_told_under_require_store_and_with_only_a_judges_own_slack(team, slack):
    team.judge(slack=team.config["slack"])
    team.configure(slack=None)
    team.week(0, "run-due")
    team.write("judgewatch.yaml", "judges: [")
    team.week(1, "run-due", "--require-store")
    assert slack.titles == ["judgewatch: the config can't be read"]


@pytest.mark.parametrize("command", ["canary", "recalibrate"])
def test_a_failed_extra_run_is_tried_again_and_the_heartbeat_goes_on(
    team, provider, slack, heartbeat, command
):
    team.week(0, "run-due")
    provider.answer = lambda _: refusal(401)
    team.week(0, command)
    provider.answer = provider.honest
    assert (team.week(0, "follow-up").rules, slack.pings) == ([], 2)


def test_a_judge_that_answers_garbage_is_tried_three_times_a_day_at_most(team, provider):
    provider.answer = lambda _: "Lorem ipsum"
    for _ in range(5):
        team.week(0, "run-due")
    assert len(provider.requests) == 3 * 40


def test_traffic_can_come_and_go(team):
    for week in range(9):
        team.week(week, "run-due")
    team.traffic(traffic(output=""))
    assert team.week(9, "run-due").rules == ["bad_data"]
    team.judge(traffic=None)
    assert team.week(10, "run-due").rules == []
    assert "cycle_missed" not in team.text("alerts", "list", "--all")


def test_a_removed_judges_alerts_close_with_a_word(team, provider, slack):
    provider.wrong = BAD
    team.week(0)
    team.configure(judges={"other": team.config["judges"]["support"] | {"model": "another"}})
    provider.wrong = set()
    team.week(1, "follow-up")
    assert team.run("alerts", "list").document["alerts"] == []
    assert "no longer in the config" in slack.texts[-1]


@pytest.mark.over_http
def test_a_retirement_ends_with_the_move_to_another_model(team, provider):
    provider.retires = str(monday(4))
    assert team.week(0).rules == ["model_retiring"]
    team.judge(provider="python", function="absent:grade", model="own")
    assert "model_retiring" not in team.week(1).rules


def test_going_back_from_a_bad_version_clears_its_alerts(team, provider):
    team.week(0, "run-due")
    team.judge(params={"seed": 1})
    provider.wrong = BAD
    assert team.week(1, "run-due").status == 3
    team.judge(params={})
    provider.wrong = set()
    assert team.week(2, "run-due").rules == []
    assert team.run("run-due", day="2025-01-21").document["results"] == []


def test_a_red_flag_never_resumes_a_recalibration_from_before_it(team, provider):
    team.week(0, "run-due")
    provider.answer = lambda request: refusal(400) if request.number < 3 else provider.honest(request)
    team.run("recalibrate", day="2025-01-12")
    provider.answer, provider.wrong = provider.honest, BAD
    assert [result["kappa"] for result in team.week(1, "run-due").document["results"]] == [0.2, 0.2]


def test_an_outage_in_the_probes_is_no_clean_bill_of_health(team, provider):
    spent = {"code": "insufficient_quota"}
    provider.answer = lambda r: provider.honest(r) if len(provider.requests) <= 40 else refusal(429, **spent)
    ran = team.week(0, "recalibrate")
    assert (ran.rules, ran.result["decision"]) == (["judge_failed"], None)
    provider.answer, provider.requests = provider.honest, []
    assert team.week(0, "recalibrate").result["decision"] == "keep"
    assert len(provider.requests) == 2 * (28 + 20 + 28 + 20) + 20


def test_an_outage_in_the_fix_finder_is_not_taken_for_no_fix(team, provider):
    provider.wrong = set(range(11))
    provider.answer = lambda r: refusal(402) if "An example" in r.prompt else provider.honest(r)
    ran = team.week(0, "recalibrate", "--try-fixes")
    assert ran.result["decision"] == "fix"
    assert "fixes could not be tried" in ran.errors


def test_correcting_an_old_batch_leaves_a_newer_one_overdue(team):
    team.judge(auto_recalibrate=False)
    team.traffic(traffic())
    team.week(0, "spot-check")
    team.week(1, "labels", "import", team.labels("2025-01"))
    team.week(4, "spot-check")
    assert "review_overdue" in team.week(6, "follow-up").rules
    corrected = team.labels("2025-01", label=lambda _: "PASS", first=6)
    assert "review_overdue" in team.week(6, "labels", "import", corrected).rules


def test_a_batch_in_which_all_passed_is_inconclusive_but_the_pipeline_is_whole(team, slack, heartbeat):
    team.traffic([item(number, verdict="PASS") for number in range(1000, 1400)])
    team.week(0, "spot-check")
    team.labels("2025-01", label=lambda _: "PASS", name="inbox/labels.csv")
    assert (team.week(0, "run-due").rules, slack.pings) == ([], 1)
    assert "every item the label PASS" in slack.texts[-1]
    assert "it misses a failure in at most 3 in 100" in slack.texts[-1]
