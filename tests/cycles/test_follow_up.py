from datetime import timedelta

import pytest
from servers import refusal
from team import monday, traffic


def ran_kinds(ran):
    return [result["kind"] for result in ran.document["results"]]


def day(team, week, days=0, command="run-due"):
    return team.run(command, day=monday(week) + timedelta(days=days))


def test_run_due_does_what_is_due_once(team, provider):
    team.traffic(traffic(), experts=["eve"])
    first = day(team, 0)
    assert ran_kinds(first) == ["canary", "recalibration"]
    assert [batch["kind"] for batch in first.document["batches"]] == ["spot_check", "expert_review"]
    provider.requests.clear()
    assert (ran_kinds(day(team, 0, 1)), provider.requests) == ([], [])
    assert ran_kinds(day(team, 1)) == ["canary"]


def test_a_cycle_waits_for_its_day(team):
    team.configure(schedules={"canary": "0 6 * * 4"})
    assert ["canary" in ran_kinds(day(team, 0, days)) for days in (2, 3)] == [False, True]


def test_after_downtime_there_is_one_catch_up_and_word_of_the_gap(team, slack):
    day(team, 0)
    back = day(team, 5, 2, "follow-up")
    assert (ran_kinds(back), back.rules) == (["canary"], ["cycle_missed"])
    assert "4 periods, 2025-W03 to 2025-W06" in slack.texts[0]
    assert day(team, 6).rules == []


def test_a_changed_judge_is_recalibrated_once(team):
    day(team, 0)
    team.judge(params={"seed": 1})
    assert [ran_kinds(day(team, 0, days, "follow-up")) for days in (1, 2)] == [
        ["canary", "recalibration"],
        [],
    ]


@pytest.mark.parametrize(("automatic", "expected"), [(True, 2), (False, 1)])
def test_a_red_flag_starts_one_recalibration(team, provider, automatic, expected):
    team.judge(auto_recalibrate=automatic)
    kinds = ran_kinds(day(team, 0))
    provider.wrong = set(range(16))
    team.week(1)
    for days in (1, 2, 3):
        kinds += ran_kinds(day(team, 1, days, "follow-up"))
    assert kinds.count("recalibration") == expected


def test_a_dead_key_is_told_once_tried_daily_and_stops_the_heartbeat(team, provider, slack, heartbeat):
    provider.answer = lambda _: refusal(401)
    assert [day(team, 0, days).status for days in (0, 1)] == [4, 4]
    assert (slack.titles, slack.pings) == (["support: a run failed"], 0)
    provider.answer = provider.honest
    assert (day(team, 0, 2, "follow-up").status, slack.pings) == (0, 1)


def test_a_broken_config_reaches_slack_once_through_the_last_valid_settings(team, slack):
    day(team, 0)
    team.write("judgewatch.yaml", "judges: [")
    assert [day(team, 0, days).status for days in (1, 2)] == [2, 2]
    team.configure()
    day(team, 0, 3)
    assert slack.titles == ["judgewatch: the config can't be read", "judgewatch: working again"]


def test_a_crash_in_one_step_reaches_slack(team, slack, monkeypatch):
    monkeypatch.setattr("calibration.cycles.canary.results_of", lambda *_: 1 / 0)
    assert "crashed: ZeroDivisionError" in team.text("canary", "--json")
    assert slack.titles == ["support: a run failed"]


def test_the_digest_comes_once_a_week(team, slack):
    team.configure(slack=team.config["slack"] | {"digest": True})
    for week, days in ((0, 0), (0, 1), (1, 0)):
        day(team, week, days)
    assert slack.titles == [f"Weekly digest 2025-W0{week}: all is well" for week in (2, 3)]


def test_require_store_refuses_an_empty_history(team, provider):
    assert (team.week(0, "run-due", "--require-store").status, provider.requests) == (2, [])
    day(team, 0)
    assert team.week(1, "run-due", "--require-store").status == 0
