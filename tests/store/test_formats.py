"""A project stored by each released format opens whole, and carries on where it stopped."""

import json
import re
import shutil

import pytest
import yaml
from snapshot import COMPARISON, FORMATS, LAST_WEEK, WRONG, seen

from calibration.store import database


@pytest.fixture(params=sorted(FORMATS.glob("*.tar.xz")), ids=lambda path: path.name)
def stored(request, team, provider):
    shutil.unpack_archive(request.param, team.root)
    team.config = yaml.safe_load((team.root / "judgewatch.yaml").read_text())
    for name in team.config["judges"]:
        team.judge(name, base_url=provider.url)
    return json.loads((team.root / "seen.json").read_text())


def as_far_as(then, now):
    """`now`, less the keys that a later release added, and in the words of the release that stored it."""
    if isinstance(now, str) and isinstance(then, str) and now != then:
        now = now.replace("0.60 on the golden set:", "0.60 beyond noise:")
        return now.partition(" The latest kappa is")[0] if "The latest kappa is" not in then else now
    if isinstance(then, dict) and isinstance(now, dict):
        # The status of the first two formats had none.
        now = now if then.get("disagreements") else now | {"disagreements": []}
        return {key: as_far_as(then[key], now[key]) for key in then.keys() & now.keys()}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


def test_every_earlier_format_has_a_stored_project():
    earlier = range(1, database.store_format())
    assert {path.name for path in FORMATS.iterdir()} >= {f"{number}.tar.xz" for number in earlier}


def test_all_that_was_stored_is_still_there(team, stored):
    assert as_far_as(stored, seen(team)) == stored
    assert team.run("report").status == 0
    assert "Checked item 0" in (team.root / "report.html").read_text(encoding="utf-8")


def test_versions_baselines_and_the_outbox_carry_on(team, stored, provider, slack):
    provider.wrong = WRONG
    ran = team.week(LAST_WEEK + 1)
    judges = ran.document["judges"]
    assert [judge["version"] for judge in judges] == [version for version, _ in stored["levels"].values()]
    # Three of them had two cycles under 0.40 in the store, and this is their third.
    assert [judge["level"] for judge in judges] == ["recalibrate", "rebuild", "rebuild", "ok", "rebuild"]
    assert not any(result["changes"] for result in ran.document["results"])
    # One pass each for support, pairs and own, and two of the panel's three members: no new baseline.
    assert len(provider.requests) == 40 + 20 + 38 + 2 * 38
    assert re.match(r"(?s)support: .*opened, (drift|below_recalibrate)", slack.texts[0])


def test_labels_for_a_batch_that_was_out_complete_it(team, stored):
    result = team.week(LAST_WEEK, "labels", "import", team.root / "outstanding.csv").result
    assert (result["period"], result["n"], result["kappa"]) == ("2025-03", 50, 1)


@pytest.mark.parametrize("stored", sorted(FORMATS.glob("[!12].tar.xz")), indirect=True)
def test_a_comparison_of_releases_keeps_its_answer(team, stored):
    result = team.week(LAST_WEEK, *COMPARISON).result
    assert (result["decision"], result["n"]) == ("undecided", 40)
    assert "people pass 50% of it, against 50% of v1" in result["decision_reason"]


def test_after_the_move_every_table_has_a_key_and_an_items_text_stands_once(team, stored, slack):
    team.configure(slack=team.config["slack"] | {"item_text": True})
    team.week(LAST_WEEK, "labels", "import", team.root / "outstanding.csv")
    keyed = team.sql("select table_name from duckdb_constraints() where constraint_type = 'PRIMARY KEY'")
    tables = team.sql("select table_name from duckdb_tables()")
    assert sorted(keyed) == sorted(tables)
    assert [table for (table,) in tables if "Answer 0 comes" in str(team.sql(f"from {table}"))] == ["items"]
    # The message that was waiting still shows its items.
    assert "t0: people PASS, judge FAIL | Question 0 → Answer 0 comes first" in slack.texts[0]


def test_a_judge_that_is_renamed_and_edited_with_the_upgrade_keeps_its_history(team, stored):
    judges = team.config["judges"]
    team.configure(judges=judges | {"couples": judges["pairs"] | {"params": {"seed": 2}}, "pairs": None})
    assert team.week(LAST_WEEK, "status", "couples").rules == ["below_recalibrate"]
