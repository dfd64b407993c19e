"""Whose verdicts the traffic holds, and whether all of it came."""

import os
from datetime import date, timedelta

import pytest
from several import alerts
from team import item, traffic, truth, write_lines


def on_days(month, days, each=20, first=1000, **more):
    times = [str(month + timedelta(days=day - 1)) for day in days for _ in range(each)]
    return [item(n, verdict=truth(n), time=time, **more) for n, time in enumerate(times, first)]


def version_drawn(team, week):
    (batch,) = team.week(week, "spot-check").document["batches"]
    return batch["version"]


DECEMBER, JANUARY = date(2024, 12, 1), date(2025, 1, 1)


@pytest.mark.parametrize(
    ("old", "new", "latest"),
    [
        (range(1, 26), range(26, 32), "new"),
        (range(1, 32), range(22, 31), "new"),
        ([*range(1, 15), *range(22, 32)], range(15, 22), "old"),
        (range(1, 31), [31], "old"),
    ],
    ids=["replaced", "side by side", "rolled back", "too few yet"],
)
def test_with_the_teams_own_names_the_batch_is_of_the_latest_version(team, old, new, latest):
    team.traffic(
        on_days(DECEMBER, old, 40, version="old") + on_days(DECEMBER, new, first=5000, version="new")
    )
    assert version_drawn(team, 0) == latest


def test_with_no_times_the_names_decide(team):
    team.traffic(traffic(900, version="v9") + traffic(200, first=5000, version="v10"))
    assert version_drawn(team, 0) == "v10"


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize(("name", "level"), [("v1", None), ("v2", "ok")])
def test_after_an_edit_only_a_new_name_vouches_for_todays_version(team, timed, name, level):
    def month(start, version, first):
        rows = on_days(start, range(1, 32), first=first, version=version)
        team.traffic([row if timed else row | {"time": None} for row in rows])

    month(DECEMBER, "v1", 1000)
    team.week(0, "spot-check")
    assert team.week(0, "labels", "import", team.labels("2025-01")).result["level"] == "ok"
    team.judge(provider="none", model="simulated-other")
    assert team.week(1, "follow-up").document["judges"][0]["level"] is None
    month(JANUARY, name, 5000)
    team.week(4, "spot-check")
    assert team.week(4, "labels", "import", team.labels("2025-02")).result["level"] == level


@pytest.mark.parametrize("since", ["untouched", "never drawn", "copied", "added to"])
def test_an_old_file_with_no_times_is_not_credited_to_a_new_model(team, since):
    team.traffic(traffic())
    old = team.week(0, "canary" if since == "never drawn" else "spot-check").document["judges"][0]["version"]
    team.judge(model="simulated-other")
    if since in ("copied", "added to"):
        write_lines(team.root / "traffic.jsonl", traffic(400 if since == "copied" else 600))
    (batch,) = team.week(4, "spot-check").document["batches"]
    assert batch["version"] == old
    assert "will not measure today's version" in batch["notes"][0]


@pytest.mark.parametrize(
    "rows", [traffic(first=5000), [row | {"verdict": truth(at // 2)} for at, row in enumerate(traffic())]]
)
def test_new_rows_and_rows_graded_again_are_the_new_models(team, rows):
    team.traffic(traffic())
    old = version_drawn(team, 0)
    team.judge(model="simulated-other")
    write_lines(team.root / "traffic.jsonl", rows)
    assert version_drawn(team, 4) != old


def test_a_new_file_beside_an_old_one_is_the_new_models_alone(team):
    write_lines(team.root / "logs/old.jsonl", traffic())
    team.judge(traffic="logs/*.jsonl")
    old = version_drawn(team, 0)
    team.judge(model="simulated-other")
    write_lines(team.root / "logs/new.jsonl", traffic(200, first=5000))
    os.utime(team.root / "logs/old.jsonl")
    (batch,) = team.week(4, "spot-check").document["batches"]
    assert (batch["version"] != old, batch["traffic"]) == (True, {"PASS": 100, "FAIL": 100})


@pytest.mark.parametrize(
    ("days", "each", "rules"),
    [
        (range(1, 3), 200, ["no_traffic"]),
        (range(1, 19), 200, ["no_traffic"]),
        (range(1, 32), 40, ["no_traffic"]),
        (range(1, 32), 110, []),
        ([15], 5600, []),
    ],
    ids=["died on the 2nd", "died on the 18th", "a fifth as much", "a quiet month", "graded in one day"],
)
def test_an_export_that_died_raises_an_alert(team, slack, days, each, rules):
    team.traffic(on_days(DECEMBER, range(4, 32), 200))
    team.week(0, "spot-check")
    team.traffic(on_days(JANUARY, days, each, first=10_000))
    assert team.week(4, "spot-check").rules == rules
    assert ("5,600 are usual" in slack.texts[-1]) == bool(rules)
    team.traffic(on_days(date(2025, 2, 1), range(1, 29), 200, first=20_000))
    assert team.week(8, "spot-check").rules == []


@pytest.mark.parametrize(("days", "rules"), [(range(1, 3), ["no_traffic"]), (range(1, 32), [])])
def test_a_first_batch_from_several_months_counts_as_their_mean(team, days, rules):
    team.judge(golden_set=None)
    team.traffic(on_days(date(2024, 7, 1), range(1, 150)))
    team.week(0, "spot-check")
    team.traffic(on_days(JANUARY, days, first=10_000))
    assert team.week(4, "spot-check").rules == rules


def test_a_dead_export_is_seen_by_the_first_batch_and_never_becomes_usual(team):
    team.traffic(on_days(date(2024, 11, 1), range(1, 33)))
    assert team.week(0, "spot-check").rules == ["no_traffic"]
    for month in range(1, 5):
        team.traffic(on_days(date(2025, month, 1), range(1, 3), first=5000 * month))
        assert team.run("spot-check", day=date(2025, month + 1, 3)).rules == ["no_traffic"]


def test_a_criterion_with_no_verdict_on_most_rows_raises_an_alert(team, judge, slack):
    rows = judge.traffic(1000)
    for row in rows[:700]:
        del row["verdict"]["safe"]
    team.traffic(rows)
    assert alerts(team.week(0, "spot-check")) == {("safe", "bad_data")}
    assert "700 of the 1,000 rows for 2025-01 have no verdict on it" in slack.texts[-1]
