import tracemalloc
from collections import Counter
from datetime import date

import duckdb
import pytest
from team import golden, item, on_page, traffic, write_csv, write_lines

from calibration.commands.survey import survey
from calibration.config import Origin
from calibration.inputs.sampling_designs import allocate, portions
from calibration.inputs.scan import scan
from calibration.inputs.tables import Columns

MARCH = date(2025, 3, 3)


def draw(team, day=MARCH):
    ran = team.run("spot-check", day=day)
    assert ran.status == 0, ran.errors
    return ran.document["batches"][0]


def drawn(team, period="2025-03"):
    return set(on_page(team.root / "reviews/support" / period / "reviewer.html").values())


def test_a_short_stratum_gives_all_it_has_and_the_rest_is_shared_out():
    rows = {"A": 5000, "B": 500, "tie": 10}
    assert allocate(rows, 90, portions(rows)) == {"A": 40, "B": 40, "tie": 10}


def test_more_than_three_verdicts_share_a_batch_by_the_square_roots_of_their_shares():
    rows = {"5": 8100, "4": 900, "3": 400, "2": 100, "1": 1}
    assert allocate(rows, 91, portions(rows)) == {"5": 54, "4": 18, "3": 12, "2": 6, "1": 1}


def test_the_draw_is_even_across_verdicts_and_stores_their_shares(team):
    team.traffic([item(n, verdict="FAIL" if n % 10 == 0 else "pass") for n in range(1000, 2000)])
    assert draw(team)["traffic"] == {"PASS": 900, "FAIL": 100}
    assert Counter(number % 10 == 0 for number in drawn(team)) == {True: 45, False: 45}


@pytest.mark.parametrize("source", ["csv", "jsonl", "parquet", "query"])
def test_every_source_gives_the_same_batch(team, source):
    team.traffic(traffic())
    draw(team)
    expected = drawn(team)
    (team.root / "judgewatch.duckdb").unlink()

    rows = [{"Trace": row.pop("id"), "Grade": row.pop("verdict"), **row} for row in traffic()[::-1]]
    lines = write_lines(team.root / "logs/all.jsonl", rows)
    write_csv(team.root / "logs/1.csv", rows[:100], delimiter=";")
    write_csv(team.root / "logs/2.csv", rows[100:])
    duckdb.sql(f"copy (from '{lines}') to '{team.root}/logs/all.parquet'")
    where = (
        {"query": "select * from 'logs/all.parquet'"} if source == "query" else {"path": f"logs/*.{source}"}
    )
    team.judge(traffic=where | {"columns": {"id": "trace", "verdict": "grade"}})
    draw(team)
    assert drawn(team) == expected


def test_golden_and_reviewed_items_are_left_out(team):
    copies = [item(n, id=f"copy{n}", verdict=row["label"]) for n, row in enumerate(golden())]
    team.traffic(copies + traffic(200))
    draw(team)
    draw(team, date(2025, 4, 1))
    assert min(drawn(team)) >= 1000
    assert len(drawn(team) | drawn(team, "2025-04")) == 180


def test_the_window_is_last_month_in_the_projects_time_zone(team):
    team.configure(timezone="asia/tokyo")
    inside = traffic(60, 1000, time="2025-01-31T15:00:00Z") + traffic(60, 2000, time="2025-02-28 23:59")
    team.traffic(inside + traffic(60, 3000, time="2025-02-28T15:00:00Z"))
    assert sum(draw(team)["traffic"].values()) == 120
    assert max(drawn(team)) < 3000


@pytest.mark.parametrize(
    "time", ["14/02/2025", "2/14/2025 3:04 PM", "14 Feb 2025", "14.02.2025", 1739500000, 45702]
)
def test_times_are_read_as_people_spell_them(team, time):
    team.traffic(traffic(100, time=time))
    assert sum(draw(team)["traffic"].values()) == 100


def test_rows_with_no_usable_verdict_are_counted_and_reported(team):
    odd = [item(n, verdict="garbage") for n in range(100, 110)] + [
        item(n, verdict="") for n in range(110, 115)
    ]
    team.traffic(traffic() + odd)
    batch = draw(team)
    assert batch["traffic"] == {"PASS": 200, "FAIL": 200, "invalid": 10}
    assert "5 rows with no verdict: left out" in batch["notes"]


def test_a_batch_covers_the_latest_version_with_enough_rows(team):
    now = team.week(0).result["version"]
    team.traffic(traffic(300, version="older") + traffic(100, 2000, version=now))
    assert (draw(team)["version"], min(drawn(team)) >= 2000) == (now, True)


@pytest.mark.parametrize(
    ("rows", "status", "rule", "complaint"),
    [
        ([], 4, "no_traffic", "has no rows"),
        (traffic(time="2024-11-05"), 4, "no_traffic", "is from February 2025"),
        (traffic(10), 4, "no_traffic", "a batch needs 20"),
        (traffic(time="01/02/2025"), 2, "bad_data", "could be day/month or month/day"),
        (traffic(output=""), 2, "bad_data", "output is empty"),
        ([item(n, verdict="good") for n in range(1000, 1100)], 2, "bad_data", 'such as "good"'),
    ],
)
def test_empty_stale_or_broken_traffic_raises_an_alert(team, rows, status, rule, complaint):
    team.traffic(rows)
    ran = team.run("spot-check", day=MARCH)
    assert (ran.status, ran.rules) == (status, [rule])
    assert complaint in ran.errors


def test_a_query_can_only_select(team):
    team.judge(traffic={"query": "copy (select 1) to 'out.csv'"})
    assert "must be one SELECT" in team.run("spot-check", day=MARCH).errors


def test_a_real_change_in_the_mix_raises_traffic_shift(team, slack):
    team.traffic(traffic())
    draw(team)
    team.traffic([item(n, verdict="FAIL" if n % 10 == 0 else "PASS") for n in range(2000, 3000)])
    assert team.run("spot-check", day="2025-04-01").rules == ["traffic_shift"]
    assert "FAIL 50% → 10%" in slack.texts[-1]


def read_for_a_draw(path):
    with scan("logs", Columns(("id",)), ["verdict"]) as source:
        return source.of_files([path])


@pytest.mark.parametrize("look", [read_for_a_draw, lambda path: survey(Origin(path=str(path)), ())])
def test_a_look_at_a_large_files_columns_keeps_few_of_its_rows(tmp_path, look):
    path = write_lines(tmp_path / "logs.jsonl", traffic(1000, output="word " * 4000))
    tracemalloc.start()
    try:
        assert look(path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 5
