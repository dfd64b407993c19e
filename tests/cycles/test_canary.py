import json
from datetime import date, timedelta

import pytest
from aiohttp import web
from servers import MODEL, refusal
from team import golden, item, monday

from judgewatch.demo.loopback import completion


def diagnosis(ran):
    return ran.document["judges"][0]["diagnosis"]["cause"]


def test_a_healthy_judge_is_asked_afresh_each_week_and_sends_nothing(team, provider, slack):
    provider.wrong = {0, 1, 2, 3}
    runs = [team.week(week) for week in range(3)]
    assert [ran.status for ran in runs] == [0, 0, 0]
    assert (len(provider.requests), slack.posts) == (3 * 40 + 2 * 40, [])
    assert team.sql("select period, n, kappa, level from kappa_trend") == [
        (f"2025-W0{week}", 40, 0.8, "ok") for week in (2, 3, 4)
    ]
    assert {name: measure["value"] for name, measure in runs[-1].result["measures"].items()} == pytest.approx(
        {"leniency_gap": 0, "fail_recall": 0.9, "rerun_agreement": 1, "reply_length": 0}
    )


def test_a_second_run_in_a_week_is_an_extra_run(team, provider):
    team.week(0)
    provider.wrong = {0, 1}
    assert team.week(0).result["cycle"] is False
    assert team.sql("select kappa from kappa_trend") == [(1,)]


def test_an_alert_says_all_that_its_reader_needs_in_one_message(team, provider, slack):
    version = team.week(0).result["version"]
    provider.wrong = set(range(16))
    ran = team.week(1)
    (text,) = slack.texts
    assert (ran.status, ran.rules) == (3, ["below_recalibrate", "unusual_run"])
    interval = "0.20 ({kappa_low:.2f} to {kappa_high:.2f})".format(**ran.result)
    for part in ("support", version, interval, "up from 0", "used to get right", "t0: people PASS"):
        assert part in text
    assert "judgewatch recalibrate support" in text


def test_an_alert_opens_once_reminds_monthly_and_resolves_once(team, provider, slack):
    provider.wrong = set(range(10))
    for week in range(6):
        team.week(week)
    provider.wrong = set()
    team.judge(model="simulated-better")
    assert [team.week(week).status for week in (5, 6, 7)] == [0, 0, 0]
    assert slack.titles == [
        "support: a heads-up",
        "support: its scores are in doubt",
        "support: its scores are in doubt (a reminder)",
        "support: all is well",
    ]


def test_a_silent_swap_is_drift_until_a_person_accepts_it(team, provider, slack):
    provider.wrong = {0, 1, 2, 3}
    team.week(0)
    provider.wrong = {4, 5, 6, 7}
    assert team.week(1).rules == ["unusual_run"]
    ran = team.week(2)
    assert (ran.status, ran.rules, ran.result["kappa"], diagnosis(ran)) == (
        3,
        ["drift"],
        0.8,
        "judge_changed",
    )
    team.run("baseline", "accept")
    assert [team.week(week).rules for week in (3, 4)] == [[], []]
    assert "A person accepted a new baseline" in slack.texts[-1]


def test_another_served_model_is_noticed_and_resolves_when_the_old_is_back(team, provider):
    team.week(0)
    provider.served = "simulated-2026-09-09"
    assert team.week(1).rules == ["model_changed"]
    provider.served = None
    assert team.week(2).rules == []


def test_corrected_labels_and_added_items_are_never_drift(team, provider):
    provider.wrong = {40, 41}
    team.week(0)
    flipped = [item(n, label=["FAIL", "PASS"][n % 2]) for n in range(6)]
    team.golden(flipped + golden(50)[6:])
    asked = len(provider.requests)
    ran = team.week(1)
    assert (ran.rules, team.week(2).rules) == ([], [])
    assert "10 added, 6 relabelled" in ran.result["changes"][0]
    assert len(provider.requests) - asked == 50 + 3 * 10 + 50


def test_a_fall_that_comes_with_a_new_version_is_laid_at_the_teams_door(team, provider):
    team.week(0)
    team.judge(params={"temperature": 2})
    provider.wrong = set(range(16))
    ran = team.week(1)
    assert (ran.rules, diagnosis(ran)) == (["below_recalibrate"], "team_changed")


def test_going_back_to_a_version_resumes_its_baseline(team, provider):
    team.week(0)
    team.judge(params={"seed": 1})
    team.week(1)
    team.judge(params={})
    provider.requests.clear()
    provider.wrong = set(range(6))
    assert (team.week(2).rules, len(provider.requests)) == (["unusual_run"], 40)


def test_invalid_verdicts_count_against_the_judge(team, provider):
    provider.answer = lambda request: "Unsure." if request.number < 4 else provider.honest(request)
    result = team.week(0).result
    assert (result["n"], result["invalid"], result["agreement"]) == (40, 4, 0.9)
    assert result["kappa"] == pytest.approx((0.9 - 0.45) / (1 - 0.45))


@pytest.mark.over_http
def test_a_gateways_cache_is_exposed_rather_than_called_healthy(team, provider):
    def cached(request):
        body = json.loads(completion(provider.honest(request), MODEL).body)
        return web.json_response(body | {"id": f"cached-{request.number}"})

    provider.answer = cached
    assert "answering from its cache" in team.week(0).result["reason"]
    assert "a gateway's cache" in str(team.run("check").document)


def test_one_judges_failure_stops_no_other_and_is_told_once(team, provider, slack):
    team.judge(model="retired")
    team.judge("other")
    provider.answer = lambda r: refusal(404) if r.body["model"] == "retired" else provider.honest(r)
    ran = [team.week(week) for week in (0, 1)][-1]
    assert [result["kappa"] for result in ran.document["results"]] == [None, 1]
    provider.answer = provider.honest
    assert team.week(1).status == 0
    assert slack.titles == ["support: a run failed", "support: all is well"]


def test_a_run_over_max_calls_is_refused_before_it_spends(team, provider):
    team.judge(max_calls=119)
    assert "needs 120 calls" in team.week(0).errors
    assert provider.requests == []


def test_a_date_must_be_neither_future_nor_before_the_last_cycle(team):
    team.week(2)
    assert "before support's last canary" in team.week(1).errors
    assert "before the last cycles" in team.week(1, "status").errors
    assert "in the future" in team.run("canary", day=date.today() + timedelta(days=2)).errors


def test_a_judge_with_no_recent_cycle_is_unknown_not_ok(team):
    team.week(0)
    fresh, stale = (team.week(week, "status") for week in (1, 2))
    assert (fresh.status, fresh.result["level"]) == (0, "ok")
    assert (stale.status, stale.result["level"]) == (4, None)


def test_a_silence_stops_reminders_until_it_expires_and_changes_no_level(team, provider, slack):
    provider.wrong = set(range(13))
    (alert,) = team.week(0).result["alerts"]
    team.run("alerts", "silence", alert["id"], "--reason", "fixing it", "--days", "1")
    assert (team.week(5).status, len(slack.posts)) == (3, 1)
    assert "fixing it" in team.text("alerts", "list")
    assert team.run("alerts", "silence", "99", "--reason", "none such").status == 2


@pytest.mark.over_http
def test_a_model_near_retirement_is_told_once(team, provider, slack):
    provider.retires = str(monday(10))
    assert [team.week(week).rules for week in range(4)] == [[], [], ["model_retiring"], ["model_retiring"]]
    assert slack.titles == ["support: its model is about to be retired"]


def test_an_edit_of_every_item_does_not_pass_for_the_end_of_a_drift(team, provider):
    team.week(0)
    provider.wrong = set(range(6))
    assert [team.week(week).rules for week in (1, 2)][-1] == ["drift"]
    team.golden([row | {"output": row["output"] + " Thanks."} for row in golden()])
    assert "6 items whose verdicts had changed were edited" in team.week(3).result["notes"][0]
    assert [team.week(week).rules for week in range(4, 8)] == [["drift"]] * 4


def test_every_token_is_counted_once_also_when_the_baseline_is_filled_up(team):
    tokens = team.week(0).result["tokens"]
    team.golden(golden(50))
    tokens += team.week(1).result["tokens"] + team.week(2).result["tokens"]
    assert team.sql("select sum(input_tokens + output_tokens) from replies") == [(tokens,)]
