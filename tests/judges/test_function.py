"""Whatever a team's own function does, the run ends, says why, and spoils no output."""

import sys

import pytest
from team import finish, golden, item

from judgewatch import load_judge, run_cycle

pytestmark = pytest.mark.usefixtures("quick_retries")

JUDGE = """import asyncio, os, signal, sys, time
{at_import}
{kind} grade(item):
    number = int(item["id"][1:])
    if {when}:
        {fault}
    return ["PASS", "FAIL"][number % 2]
"""
FAULTS = {
    "exits": ("async def", "sys.exit(0)", "raised SystemExit"),
    "exits hard": ("def", "os._exit(7)", "ended with status 7"),
    "is killed": ("def", "os.kill(os.getpid(), signal.SIGKILL)", "ended by signal 9"),
    "is cancelled": ("async def", "raise asyncio.CancelledError", "raised CancelledError"),
    "is interrupted": ("def", "raise KeyboardInterrupt", "raised KeyboardInterrupt"),
    "blocks": ("async def", "time.sleep(3600)", "timed out"),
    "holds the interpreter": ("def", "sum(range(10**12))", "timed out"),
}


def own_judge(team, kind="def", fault="pass", when="True", at_import="", **settings):
    team.write("faulty.py", JUDGE.format(kind=kind, fault=fault, when=when, at_import=at_import))
    team.judge(provider="python", function="faulty:grade", baseline_runs=1, **settings)


@pytest.mark.parametrize("name", FAULTS)
def test_a_function_that_always_fails_is_told(team, slack, name):
    kind, fault, cause = FAULTS[name]
    own_judge(team, kind, fault, timeout_seconds=0.5 if cause == "timed out" else 30)
    ran = team.week(0)
    assert (ran.status, ran.rules) == (4, ["judge_failed"])
    assert cause in slack.texts[0]


@pytest.mark.parametrize("name", ["exits", "is killed", "blocks"])
def test_a_function_that_fails_on_one_item_loses_that_item_alone(team, name):
    kind, fault, _ = FAULTS[name]
    own_judge(team, kind, fault, "number == 5", timeout_seconds=1.5)
    result = team.week(0).result
    assert (result["kappa"], result["missing"]) == (1, 1)


@pytest.mark.parametrize(
    ("at_import", "cause"),
    [
        ("time.sleep(3600)", "was not loaded within"),
        ("sys.exit()", "SystemExit"),
        ("os._exit(3)", "status 3"),
    ],
)
def test_a_function_that_does_not_load_is_told(team, slack, monkeypatch, at_import, cause):
    monkeypatch.setattr("calibration.judges.providers.function.MIN_LOAD_SECONDS", 1.5)
    own_judge(team, at_import=at_import, timeout_seconds=0.1)
    assert team.week(0).rules == ["judge_failed"]
    assert cause in slack.texts[0]


def test_what_a_function_prints_stays_out_of_the_json_and_loses_its_secrets(team):
    own_judge(
        team, fault="os.system('echo key $TEST_API_KEY')", when="number == 0", at_import="print('hello')"
    )
    ran = finish(team.start("canary"))
    assert ran.result["kappa"] == 1
    assert "hello\nkey [secret]" in ran.log


def test_a_program_that_has_set_the_function_up_gets_that_very_function(team, monkeypatch):
    own_judge(team, fault="return 'FAIL'", when="HARSH", at_import="HARSH = False")
    assert load_judge("support", team.root)(item(0)).verdict == "PASS"
    sys.modules["faulty"].HARSH = True
    assert run_cycle(team.root).results[0].kappa == 0
    del sys.modules["faulty"]


GUIDED = """
def grade(item):
    number = int(item["input"].split()[1])
    errs = number % 5 < 2 and "refunds" not in item.get("guidance", "")
    return {"verdict": ["PASS", "FAIL"][(number + errs) % 2], %s}
"""


def test_a_function_is_handed_the_guidance_that_is_written_for_it(team, provider):
    team.golden(golden(120))
    team.write("guided.py", GUIDED.replace("%s", ""))
    team.judge(provider="python", function="guided:grade", base_url=None, api_key_env=None)
    unseen = [one["text"] for one in team.run("check").document["checks"] if "Have it return" in one["text"]]
    assert (len(unseen), '"model": response.model' in unseen[0]) == (2, True)
    assert "set repair.writer" in " ".join(team.week(0, "recalibrate", "--try-fixes").result["notes"])

    provider.answer = lambda _: "Mind the rules on refunds."
    writer = {"model": "writer-1", "base_url": provider.url}
    team.judge(repair={"writer": writer, "models": [writer]})
    result = team.week(1, "recalibrate", "--try-fixes").result
    assert (result["fix"]["name"], "other models can't be tried" in " ".join(result["notes"])) == (
        "guidance",
        True,
    )
    team.judge(**result["fix"]["settings"])
    team.write("guided.py", GUIDED.replace("%s", '"model": "served-1", "cost": 0.5'))
    mended = team.week(2, "recalibrate").result
    assert (mended["kappa"], mended["version"] != result["version"], mended["cost"] >= 60) == (1, True, True)
    assert "is unseen" not in team.text("check")
