"""Whatever stops the watch is told, once, and every run ends."""

import asyncio
import os
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pytest
from filelock import FileLock
from team import monday, traffic

from calibration.config import Schedules
from calibration.inputs import traffic_counts
from calibration.periods import next_firing

BAD = set(range(16))
STORE_FAILED = "judgewatch: needs attention (the store)"


def test_a_corrupt_store_is_told_once_and_so_is_its_return(team, slack, tmp_path):
    team.week(0)
    store = team.root / "judgewatch.duckdb"
    whole = store.read_bytes()
    with duckdb.connect(store) as connection:
        connection.execute("drop table alerts")
    assert [team.week(1).status, team.week(1, "run-due").status] == [2, 2]
    store.write_bytes(whole)
    assert team.week(1).status == 0
    assert slack.titles == [STORE_FAILED, "judgewatch: resolved (the store works again)"]


def test_a_broken_config_is_told_even_with_no_store(team, slack):
    team.week(0)
    (team.root / "judgewatch.duckdb").write_bytes(b"ruined" * 5000)
    team.write("judgewatch.yaml", "judges: [")
    assert [team.week(1).status, team.week(2).status] == [2, 2]
    assert slack.titles == ["judgewatch: needs attention (the config)"]


def test_a_store_that_is_gone_is_told_even_if_status_looked_first(team, slack):
    team.week(0)
    (team.root / "judgewatch.duckdb").unlink()
    assert "kept its history in judgewatch.duckdb" in team.week(1, "status").errors
    assert team.week(1).result["kappa"] == 1
    team.week(1)
    assert len(slack.texts) == 1
    assert "A new history has begun" in slack.texts[0]
    team.week(2)
    assert team.week(2, "status").status == 0


def test_an_unreadable_env_file_is_told_through_what_can_be_read_of_it(team, slack, monkeypatch):
    team.week(0)
    (team.root / ".env").write_bytes(f"# café\nTEST_WEBHOOK_URL={slack.url}/hook\n".encode("latin-1"))
    monkeypatch.delenv("TEST_WEBHOOK_URL")
    assert ".env is not UTF-8" in team.week(1).errors
    assert slack.titles == ["judgewatch: the config can't be read"]


def test_a_crash_outside_every_job_is_told_once(team, slack, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("calibration.store.chart_points.trend", lambda db: 1 / 0)
        assert all("ZeroDivisionError" in team.text("canary", "--json") for _ in range(2))
    team.run("canary")
    assert slack.titles == [
        "judgewatch: needs attention (the canary)",
        "judgewatch: resolved (the canary works again)",
    ]


def test_runs_that_keep_being_killed_are_told_by_the_next(team, provider, slack):
    team.week(0)
    for _ in range(2):
        process = team.start("canary")
        provider.answer = lambda request, process=process: process.kill() or provider.honest(request)
        process.communicate()
    provider.answer = provider.honest
    team.run("canary")
    assert "The last 2 runs were killed" in slack.texts[0]
    assert slack.titles[1:] == ["judgewatch: resolved (the canary works again)"]


def test_a_run_that_never_lets_go_of_its_judge_is_told(team, slack):
    team.week(0)
    with FileLock(team.root / ".judgewatch/locks/calls/support"):
        assert (team.week(0).status, slack.posts) == (4, [])
        assert [team.week(week).rules for week in (1, 2)] == [["judge_failed"]] * 2
    assert len(slack.texts) == 1
    assert "began on 2025-01-06 has not ended" in slack.texts[0]
    assert team.week(2).rules == []


def test_a_journal_that_a_power_cut_left_full_of_nuls_blocks_nothing(team):
    team.week(0)
    (team.root / ".judgewatch/replies/support.jsonl").write_bytes(b'{"run": 1, "it\0\0\n\0\0\0\n\xff\n')
    assert team.week(1).status == 0


@pytest.fixture
def returned(team):
    team.judge(auto_recalibrate=False)
    team.traffic(traffic())
    team.week(0, "spot-check")
    return team.labels("2025-01", name="inbox/labels.csv")


def test_an_inbox_file_with_a_latin_1_name_is_imported_or_named(team, returned, slack):
    returned.rename(returned.with_name(os.fsdecode(b"\xe9tiquettes.csv")))
    returned.with_name(os.fsdecode(b"caf\xe9.csv")).write_text("nothing,here\n1,2\n")
    ran = team.week(0, "follow-up")
    assert [result["n"] for result in ran.document["results"] if result["kind"] == "spot_check"] == [90]
    team.week(0, "follow-up")
    assert ["caf?.csv has no column" in text for text in slack.texts if "bad_data" in text] == [True]


def test_a_read_only_inbox_is_told_and_its_labels_count(team, returned, slack, monkeypatch):
    def refuse(path, target, move=Path.replace):
        if path == returned:
            raise PermissionError(13, "Permission denied")
        return move(path, target)

    monkeypatch.setattr(Path, "replace", refuse)
    assert all("Make the inbox writable" in team.week(0, "follow-up").errors for _ in range(2))
    assert team.sql("select n from kappa_trend where kind = 'spot_check'") == [(90,)]
    assert sum("opened, bad_data" in text for text in slack.texts) == 1


def test_a_stalled_query_holds_back_no_alert_and_meets_a_deadline(team, provider, slack, monkeypatch):
    monkeypatch.setattr("calibration.inputs.traffic.DEADLINE_SECONDS", 1)
    endless = "select range as id, 'q' as input, 'a' as output, 'PASS' as verdict from range(1e15::bigint)"
    team.judge(traffic={"query": endless}, auto_recalibrate=False)
    provider.wrong, heard_before = BAD, []

    def take(*arguments, real=traffic_counts.take):
        heard_before.append(slack.titles)
        return real(*arguments)

    monkeypatch.setattr(traffic_counts, "take", take)
    assert "was not read within" in team.run("run-due", day=monday(0)).errors
    assert heard_before[0] == ["support: its scores are in doubt"]


@pytest.mark.parametrize(
    "cron",
    ["0 0 6 * * 1", "0 6 LW * *", "0 6 * * 5L", "0 6 */2 * 1", "0 23/5 * * *", "0-0 6 * * *", "0 6 1 * 1#2"],
)
def test_a_schedule_that_prefect_would_read_otherwise_is_refused(cron):
    with pytest.raises(ValueError, match="would not run alike"):
        Schedules(canary=cron)


@pytest.mark.parametrize(
    "cron", ["0 6 L * *", "5/10 6 * * MON-FRI", "0 6 * * 1#2", "0 6 1,15 */3 *", "0 6 1 * 7"]
)
def test_a_schedule_that_is_accepted_fires_as_it_does_under_prefect(cron):
    from prefect.server.schemas.schedules import CronSchedule

    when = datetime(2026, 1, 1, 0, 0, 30, tzinfo=UTC)
    for theirs in asyncio.run(CronSchedule(cron=Schedules(canary=cron).canary).get_dates(20, when)):
        when = next_firing(cron, when)
        assert when == theirs
