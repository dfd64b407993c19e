"""An edit of a Python judge's code, which no version_files name."""

import sys

import pytest

from judgewatch import run_cycle

GRADER = """
def grade(item):
    from prompts import WRONG
    number = int(item["id"][1:])
    with open(__file__.replace("grading.py", "model.txt")) as behind_the_scenes:
        wrong = max(WRONG, int(behind_the_scenes.read()))
    return ["PASS", "FAIL"][number % 2 ^ (number < wrong)]
"""


@pytest.fixture
def coded(team):
    team.write("grading.py", GRADER)
    team.write("prompts.py", "WRONG = 0")
    team.write("model.txt", "0")
    team.judge(provider="python", function="grading:grade", base_url=None, api_key_env=None)
    return team.week(0, "run-due").document["judges"][0]["version"]


def kinds(ran):
    return [result["kind"] for result in ran.document["results"]]


def test_it_is_the_teams_change_and_brings_one_recalibration(team, slack, coded):
    team.write("prompts.py", "WRONG = 16")
    ran = team.week(1)
    (judge,) = ran.document["judges"]
    assert (judge["version"], ran.result["changes"]) == (coded, ["an edit of prompts.py"])
    assert "The team changed something" in slack.texts[-1]
    assert ("prompts.py" in slack.texts[-1], "provider" in slack.texts[-1]) == (True, False)
    assert [kinds(team.week(1, "follow-up")) for _ in range(2)] == [["recalibration"], []]
    assert team.week(2).document["judges"][0]["diagnosis"]["cause"] == "team_changed"


def test_a_harmless_edit_is_tested_and_is_not_blamed_for_a_later_change(team, slack, coded):
    team.write("prompts.py", "WRONG = 0  # none")
    assert kinds(team.week(1, "run-due")) == ["canary", "recalibration"]
    assert "What changed: an edit of prompts.py" in slack.texts[-1]
    team.write("model.txt", "16")
    assert team.week(2).document["judges"][0]["diagnosis"]["cause"] == "judge_changed"


def test_a_recalibration_of_code_that_was_since_mended_is_not_the_story(team, coded):
    team.write("prompts.py", "WRONG = 20")
    team.week(0, "recalibrate", "--try-fixes")
    team.write("prompts.py", "WRONG = 0  # again")
    said = team.text("canary", "--date", "2025-01-06")
    assert "Today's version passes the golden set, but is not yet confirmed by a recalibration." in said
    assert said.rstrip().endswith("Run: judgewatch recalibrate support")
    assert team.week(0, "recalibrate").rules == []


def test_other_files_and_other_ways_of_running_are_no_edit(team, coded, monkeypatch):
    team.write("unrelated.py", "")
    monkeypatch.syspath_prepend(team.root)
    try:
        __import__("grading"), __import__("unrelated")
        assert run_cycle(team.root, "canary").results[0].changes == ()
    finally:
        for name in ("grading", "prompts", "unrelated"):
            del sys.modules[name]
