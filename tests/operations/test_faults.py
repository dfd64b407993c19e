"""Real processes that are killed, starved of disk, or started together.

KILL_POINTS=50 runs the full set of seeded kills for each kind of work.
"""

import asyncio
import os
import random
import resource
import shutil
import signal
import threading
import time

import pytest
from servers import refusal
from snapshot import FORMATS, LAST_WEEK
from team import finish, monday, traffic, truth

KILL_POINTS = int(os.environ.get("KILL_POINTS", 2))
RESULTS = "select judge, kind, period, n, kappa, kappa_low, kappa_high, level from kappa_trend"
ALERTS = "select id, rule from alerts order by id"
BAD = set(range(16))


def canary(team, provider, slack):
    team.week(0)
    team.judge(params={"seed": 1})
    provider.wrong = BAD
    return ["run-due", "--date", monday(1)]


def label_import(team, provider, slack):
    team.traffic(traffic())
    team.week(0, "spot-check")
    labels = team.labels("2025-01", label=lambda n: truth(n + (n % 5 < 2)))
    return ["labels", "import", labels, "--date", monday(1)]


def delivery(team, provider, slack):
    for name in "ab":
        team.judge(name)
    provider.wrong, slack.fault = BAD, lambda _: refusal(404)
    team.week(0, "run-due")
    slack.fault = lambda _: asyncio.sleep(0.05)
    return ["follow-up", "--date", monday(0)]


def migration(team, provider, slack):
    shutil.unpack_archive(FORMATS / "1.tar.xz", team.root)
    (team.root / ".judgewatch").mkdir()
    (team.root / ".judgewatch/slack.json").touch()
    return ["labels", "import", team.root / "outstanding.csv", "--date", monday(LAST_WEEK)]


def at_work(team, command):
    """A started process, once it is past its imports and has come to the store."""
    (first_touch := team.root / ".judgewatch/slack.json").unlink()
    process = team.start(*command)
    while not first_touch.exists() and process.poll() is None:
        time.sleep(0.002)
    return process


def killed_mid_run(team, command, delay, restore):
    """Kills the command after a delay, or after half of it if the run was over by then, and so on."""
    while True:
        restore()
        process = at_work(team, command)
        time.sleep(delay)
        process.kill()
        output, _ = process.communicate()
        if process.returncode == -signal.SIGKILL and not output:
            return
        assert delay > 0.001, "the run ends before any kill can land"
        delay /= 2


@pytest.mark.parametrize("work", [canary, label_import, delivery, migration])
def test_after_a_kill_a_rerun_ends_as_an_undisturbed_run_would(team, provider, slack, tmp_path, work):
    command = work(team, provider, slack)
    shutil.copytree(team.root, tmp_path / "before")

    def restore():
        shutil.rmtree(team.root)
        shutil.copytree(tmp_path / "before", team.root)
        slack.posts.clear()
        provider.requests.clear()

    restore()
    process, started = at_work(team, command), time.monotonic()
    finish(process)
    duration, calls = time.monotonic() - started, len(provider.requests)
    expected = team.sql(RESULTS), team.sql(ALERTS), set(slack.texts)
    assert all(expected)

    for point in range(KILL_POINTS):
        killed_mid_run(
            team, command, duration * (point + random.Random(point).random()) / KILL_POINTS, restore
        )
        assert team.run(*command).errors == ""
        assert (team.sql(RESULTS), team.sql(ALERTS), set(slack.texts)) == expected, point
        # Only what was in flight is repeated: calls up to the concurrency, and one message.
        assert len(provider.requests) <= calls + 2 * 8
        assert len(slack.texts) <= len(expected[2]) + 1


def test_a_provider_that_dies_mid_run_is_asked_only_for_what_is_lacking(team, provider, quick_retries):
    team.week(0)
    answered = []

    def dying(request):
        if len(answered) == 25:
            return refusal(502)
        answered.append(request.number)
        return provider.honest(request)

    provider.answer = dying
    assert team.week(1).result["missing"] == 15
    provider.answer, provider.requests = provider.honest, []
    assert team.week(1).result["cycle"]
    assert sorted(answered + [request.number for request in provider.requests]) == list(range(40))


def test_two_runs_of_one_judge_do_not_overlap_but_another_judge_goes_on(team, provider):
    team.judge("other", model="other")
    team.week(0)
    asked, go_on = threading.Event(), threading.Event()

    async def held(request):
        while request.body["model"] != "other" and not go_on.is_set():
            asked.set()
            await asyncio.sleep(0.02)
        return provider.honest(request)

    provider.answer, provider.requests = held, []
    first = team.start("canary", "support")
    assert asked.wait(60)
    second = finish(team.start("canary"))
    go_on.set()
    assert (second.status, second.result["judge"]) == (4, "other")
    assert "under way" in second.errors
    assert (finish(first).result["cycle"], len(provider.requests)) == (True, 80)


@pytest.mark.parametrize("room", [0, 3000, 200_000])
def test_a_full_disk_is_reported_and_spoils_nothing(team, provider, slack, room):
    team.week(0)
    provider.wrong = BAD

    def full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert finish(team.start("canary", "--date", monday(1), preexec_fn=full)).errors
    assert "judgewatch: needs attention (the store)" in slack.titles
    team.week(1)
    assert team.sql("select kappa from kappa_trend") == [(1,), (0.2,)]
    assert slack.titles.count("support: its scores are in doubt") == 1
