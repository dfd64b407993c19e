import json
import math
import os
from datetime import UTC, datetime

import pytest
from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families
from servers import hang, refusal
from team import golden, monday, traffic, write_csv

from judgewatch.demo.loopback import loopback

BAD = set(range(16))


class Receiver:
    """Takes JSON at any path. A fault answers in its place."""

    def __init__(self):
        self.got, self.faults = {"hook": [], "pager": []}, {}

    async def handle(self, raw):
        name, body = raw.path[1:].partition("-")[0], await raw.json()
        if fault := self.faults.get(name):
            return await fault() if fault is hanging else fault()
        self.got[name].append(body)
        return web.Response(status=200)


async def hanging():
    await hang(None)


@pytest.fixture
def ops(team, monkeypatch):
    receiver = Receiver()
    with loopback(receiver.handle) as url:
        monkeypatch.setenv("OPS_HOOK", f"{url}/hook-s3cr3t")
        monkeypatch.setenv("PAGER_URL", f"{url.replace('http', 'json')}/pager-s3cr3t")
        team.configure(
            notify=[{"webhook_url_env": "OPS_HOOK"}, {"url_env": "PAGER_URL", "min_level": "recalibrate"}]
        )
        yield receiver


def test_each_channel_hears_from_its_level_on_and_hears_of_the_end(team, provider, slack, ops):
    for week, errors in enumerate([9, 16]):
        provider.wrong = set(range(errors))
        ran = team.week(week)
    provider.wrong = set()
    team.judge(model="simulated-better")
    team.week(2)
    events, (judge,) = ops.got["hook"], ran.document["judges"]
    assert [event["level"] for event in events] == ["watch", "recalibrate", "ok"]
    assert [page["title"] for page in ops.got["pager"]] == slack.titles[1:]
    assert ops.got["pager"][0]["message"].startswith(judge["summary"])
    assert [events[1][key] for key in ("judge", "criterion", "summary")] == [
        "support",
        None,
        judge["summary"],
    ]
    assert events[1]["alerts"] == ran.result["alerts"]
    assert events[1]["results"] == [ran.result | {"disagreements": []}]


@pytest.mark.parametrize("down", ["hook", "pager"])
@pytest.mark.parametrize(
    "fault", [lambda: refusal(500), lambda: refusal(404), hanging], ids=["500", "404", "no answer"]
)
def test_one_channels_outage_holds_back_no_other(team, provider, slack, ops, monkeypatch, down, fault):
    monkeypatch.setattr("calibration.notify.sending.TIMEOUT_SECONDS", 2)
    monkeypatch.setattr("calibration.notify.sending.FIRST_WAIT_SECONDS", 0.01)
    provider.wrong, ops.faults[down] = BAD, fault
    ran = team.week(0)
    assert (len(slack.posts), sorted(map(len, ops.got.values()))) == (1, [0, 1])
    assert "was not sent to notify" in ran.errors
    assert "s3cr3t" not in str([ran, (team.root / "judgewatch.duckdb").read_bytes()])
    ops.faults.clear()
    assert team.week(0).errors == ""
    assert (len(slack.posts), list(map(len, ops.got.values()))) == (1, [1, 1])


def test_a_later_message_never_overtakes_one_that_may_yet_go(team, provider, ops, monkeypatch):
    monkeypatch.setattr("calibration.notify.sending.ATTEMPTS", 1)
    ops.faults["hook"] = lambda: refusal(503)
    provider.wrong = set(range(9))
    team.week(0)
    ops.faults["hook"] = lambda: ops.faults.clear() or refusal(503)
    provider.wrong = BAD
    team.week(1)
    team.week(1)
    assert [event["level"] for event in ops.got["hook"]] == ["watch", "recalibrate"]


def test_slacks_outage_holds_back_no_other(team, provider, slack, ops):
    provider.wrong, slack.fault = BAD, lambda _: refusal(404)
    team.week(0)
    assert list(map(len, ops.got.values())) == [1, 1]


def test_a_redirect_is_no_delivery(team, provider, slack, ops):
    provider.wrong = BAD
    ops.faults["hook"] = lambda: web.Response(status=302, headers={"Location": f"{slack.url}/heartbeat"})
    assert ("OPS_HOOK answered 302" in team.week(0).errors, slack.pings) == (True, 0)


def test_users_text_stays_text(team, provider, ops, monkeypatch):
    monkeypatch.setenv("PAGER_URL", os.environ["PAGER_URL"] + "?format=html")
    team.configure(notify=[{"url_env": "PAGER_URL", "item_text": True}])
    team.golden([row | {"output": "<b>@everyone</b> <!channel>"} for row in golden()])
    provider.wrong = BAD
    team.week(0)
    page = ops.got["pager"][0]["message"]
    assert "everyone" in page
    assert not any(live in page for live in ("<b>", "@everyone", "&lt;!channel"))


def test_by_default_no_channel_is_sent_a_customers_text(team, provider, slack, ops, quick_retries):
    private = "ann@example.com"
    team.golden([row | {"output": f"Write to {private}."} for row in golden()])
    provider.wrong = BAD
    team.week(0)
    provider.answer = lambda request: request.tag("output")
    team.week(1)
    provider.answer = lambda request: refusal(400, message=f"Can't take {request.tag('output')}")
    team.week(2, "recalibrate")
    team.traffic([row | {"verdict": private} for row in traffic()])
    team.week(2, "spot-check")
    write_csv(team.root / "inbox/labels.csv", [{"id": "t1000", "label": private}])
    team.week(2, "follow-up")
    team.traffic(traffic())
    write_csv(team.root / "inbox/shifted.csv", [{"id": private, "label": "PASS"}])
    team.week(2, "follow-up")
    assert any("in no batch of support" in text for text in slack.texts)
    assert "t0: people PASS, judge FAIL" in slack.texts[0]
    assert "example.com" not in json.dumps([slack.posts, ops.got])


def test_text_that_slack_may_have_goes_to_no_other_channel(team, provider, slack, ops):
    team.judge(slack={"item_text": True})
    provider.wrong = BAD
    team.week(0)
    assert ("Answer 0" in slack.texts[0], "Answer" in json.dumps(ops.got)) == (True, False)


def test_a_broken_config_is_quoted_since_it_holds_no_customers_text(team, slack):
    team.week(0)
    team.judge(rubrik="rubric.md")
    team.week(1)
    assert 'unknown key "rubrik"; did you mean "rubric"?' in slack.texts[0]


def test_a_channel_that_is_added_hears_the_story_and_the_others_do_not_again(team, provider, slack, ops):
    channels, provider.wrong = team.config["notify"], set(range(13))
    team.configure(notify=[])
    team.week(0)
    team.configure(notify=channels)
    for _ in range(2):
        team.week(1)
    assert (len(slack.posts), list(map(len, ops.got.values()))) == (1, [1, 1])


def test_a_stopped_watch_reaches_a_lone_pager(team, provider, ops):
    team.configure(slack=None, notify=team.config["notify"][1:])
    provider.answer = lambda _: refusal(401)
    team.week(0)
    (team.root / "judgewatch.duckdb").write_bytes(b"spoilt" * 5000)
    team.week(1)
    assert [page["title"] for page in ops.got["pager"]] == [
        "support: a run failed",
        "judgewatch: needs attention (the store)",
    ]


def test_check_tests_every_channel(team, slack, ops, monkeypatch):
    assert (team.run("check").status, ops.got["hook"]) == (0, [])
    assert team.run("check", "--slack").status == 0
    assert (len(slack.posts), list(map(len, ops.got.values()))) == (1, [1, 1])
    ops.faults["pager"] = lambda: refusal(403)
    assert "PAGER_URL answered 403" in team.text("check", "--slack")
    monkeypatch.setenv("PAGER_URL", "nosuch://s3cr3t-key")
    ran = team.run("check")
    assert (ran.status, "s3cr3t" in str(ran)) == (2, False)


def test_status_for_prometheus(team, provider):
    provider.wrong = BAD
    team.week(3)
    team.judge("new", model="simulated-other")
    text = team.text("status", "--prometheus", "--date", str(monday(4)))
    samples = {
        (one.name.removeprefix("judgewatch_"), one.labels.get("judge")): one.value
        for family in text_string_to_metric_families(text)
        for one in family.samples
    }
    assert (samples["level", "support"], math.isnan(samples["level", "new"])) == (3, True)
    assert samples["kappa", "support"] == pytest.approx(0.2)
    last_good = [samples["last_success_timestamp_seconds", name] for name in ("support", "new")]
    assert last_good == [datetime(2025, 1, 27, tzinfo=UTC).timestamp(), 0]


def test_a_column_that_is_lacking_is_named_and_those_that_are_there_are_not(team, slack):
    team.traffic([{"id": 1, "ann@example.com": "PASS", "input": "a", "output": "b"}])
    team.week(0, "spot-check")
    assert ('no column "verdict"' in slack.texts[0], "example.com" in slack.texts[0]) == (True, False)
