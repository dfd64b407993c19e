import asyncio
import json

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from servers import hang, refusal
from team import golden, traffic

from calibration.alerts.message import Message, Section
from calibration.notify.slack import payload
from calibration.secrets import scrub

BAD = set(range(16))


async def trickle():
    while True:
        yield b" "
        await asyncio.sleep(0.1)


def assert_within_limits(post):
    sizes = [len(block["text"]["text"].encode("utf-16-le")) // 2 for block in post["blocks"]]
    assert len(sizes) <= 50
    assert 0 < min(sizes) <= sizes[0] <= 150
    assert max(sizes) <= 3000
    assert sum(sizes) <= 13_000
    assert "<" not in json.dumps(post)


@given(
    st.lists(st.tuples(st.sampled_from(["<!channel>", "&", "😀", "a"]), st.integers(1, 4000)), max_size=60)
)
def test_any_message_fits_slacks_limits_as_plain_text(parts):
    texts = [piece * times for piece, times in parts]
    assert_within_limits(payload(Message("".join(texts[:1]) or "title", tuple(Section(t, t) for t in texts))))


def test_an_item_that_shouts_at_the_channel_arrives_harmless(team, provider, slack):
    team.judge(slack={"item_text": True})
    shout = "<!channel> <@U1> <https://example.com|click> " * 230
    team.golden([row | {"id": f"<!here>{at}", "output": shout} for at, row in enumerate(golden())])
    provider.wrong = BAD
    team.week(0)
    assert len(shout) > 10_000
    assert "<!channel>" in slack.texts[0]
    assert_within_limits(slack.posts[0])


def test_people_are_mentioned_for_serious_alerts_only(team, provider, slack):
    team.judge(slack={"mention": ["U024BE7LH", "S0614TZR7"]})
    for week, errors in enumerate([9, 16]):
        provider.wrong = set(range(errors))
        team.week(week)
    assert ["<@U024BE7LH> <!subteam^S0614TZR7>" in text for text in slack.texts] == [False, True]


@pytest.mark.parametrize(
    "echo", [str, lambda text: refusal(500, message=text), lambda text: web.Response(text=text)]
)
@pytest.mark.over_http
def test_private_data_shows_ids_only(team, provider, slack, quick_retries, echo):
    team.judge(slack={"item_text": False})
    provider.wrong = BAD
    team.week(0)
    provider.answer = lambda request: echo(request.tag("output"))
    team.week(1)
    assert "t0: people PASS, judge FAIL" in slack.texts[0]
    assert "judge_failed" in slack.texts[1]
    assert "Answer" not in "".join(slack.texts)


def test_with_a_bot_token_follow_ups_are_threaded_and_alerts_carry_the_trend(team, bot, provider, slack):
    team.week(0)
    provider.wrong = BAD
    team.week(1)
    assert slack.uploads[0].startswith(b"\x89PNG")
    assert "1.0" in slack.shares[0]
    provider.wrong = set()
    for week in range(2, 5):
        team.week(week)
    resolved = next(post for post in slack.posts if "ended" in json.dumps(post["blocks"]))
    assert resolved["thread_ts"] == "1.0"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: web.Response(text="<html>Welcome to Slack</html>"), "perhaps a web page"),
        (lambda: web.Response(body=trickle()), "timed out"),
        (lambda: web.Response(status=500, text="rollup_error"), "500"),
        (lambda: web.Response(status=404, text="no_service"), "no_service"),
        (lambda: hang(None), "timed out"),
    ],
)
def test_a_message_that_fails_is_kept_and_holds_up_no_other(team, provider, slack, monkeypatch, fault, cause):
    monkeypatch.setattr("calibration.notify.sending.TIMEOUT_SECONDS", 1)
    team.judge("other")
    provider.wrong = BAD
    slack.fault = lambda post: fault() if post["text"].startswith("support") else None
    ran = team.week(0)
    assert len(team.sql("from kappa_trend")) == 2
    assert slack.titles == ["other: its scores are in doubt"]
    assert cause in ran.errors
    assert cause in team.week(0, "status").errors
    assert "s3cr3t" not in ran.log

    slack.fault = lambda post: None
    team.week(0)
    assert slack.titles[1:] == ["support: its scores are in doubt"]


def test_brief_throttling_is_waited_out(team, provider, slack):
    answers = iter([web.Response(status=429, headers={"Retry-After": "0"})])
    slack.fault, provider.wrong = lambda post: next(answers, None), BAD
    assert (team.week(0).errors, len(slack.posts)) == ("", 1)


def test_a_bot_that_is_not_in_the_channel_is_reported(team, bot, provider, slack):
    slack.fault = lambda post: web.json_response({"ok": False, "error": "not_in_channel"})
    provider.answer = lambda request: "?"
    assert "not_in_channel" in team.week(0).errors


def test_without_slack_alerts_are_printed_and_stored(team, provider):
    team.configure(slack=None)
    provider.wrong = BAD
    assert "support: its scores are in doubt" in team.week(0).log
    assert [alert["rule"] for alert in team.run("alerts", "list").document["alerts"]] == ["below_recalibrate"]


def test_a_long_retry_after_holds_back_the_next_messages_too(team, provider, slack):
    team.judge("other")
    tries = []
    provider.wrong = BAD
    slack.fault = lambda post: tries.append(post) or web.Response(status=429, headers={"Retry-After": "3600"})
    assert (team.week(0).errors.count("429"), len(tries)) == (2, 1)
    slack.fault = lambda post: None
    team.week(0)
    assert [title.partition(":")[0] for title in slack.titles] == ["support", "other"]


def test_a_new_channel_hears_of_open_alerts_and_gets_their_reminders(team, bot, provider, slack):
    provider.wrong = set(range(13))
    team.judge(thresholds={"recalibrate": 0.8, "rebuild": 0.1})
    team.week(0)
    team.configure(slack=team.config["slack"] | {"channel": "#new"})
    for week in (1, 5):
        team.week(week)
    _, told, reminder = slack.posts
    assert (told["channel"], "thread_ts" in told) == ("#new", False)
    assert reminder["thread_ts"] == "2.0"


def test_a_reminder_whose_thread_is_archived_goes_to_the_channel(team, bot, provider, slack):
    provider.wrong = set(range(13))
    team.week(0)
    archived = {"ok": False, "error": "is_archived"}
    slack.fault = lambda post: web.json_response(archived) if "thread_ts" in post else None
    assert team.week(4).errors == ""
    assert slack.titles[1].endswith("(a reminder)")


def test_slack_that_is_set_up_late_hears_of_open_alerts_once(team, provider, slack):
    settings, provider.wrong = team.config["slack"], set(range(13))
    team.configure(slack=None)
    team.week(0)
    team.configure(slack=settings)
    for _ in range(2):
        team.week(1)
    assert slack.titles == ["support: its scores are in doubt"]


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        ("files.getUploadURLExternal", lambda: web.json_response({"ok": False, "error": "internal_error"})),
        ("upload", lambda: refusal(503)),
    ],
)
def test_many_files_go_a_few_at_a_time_and_a_passing_fault_is_retried(team, bot, slack, fault, step):
    team.traffic(traffic(), reviewers=list("abcdefgh"))
    slack.upload_faults[step] = [fault()]
    assert team.run("spot-check", day="2025-03-03").errors == ""
    assert [share.count("F1") for share in slack.shares] == [10, 6]
    assert (len(slack.posts), slack.upload_faults[step]) == (1, [])


def test_a_webhook_with_a_remark_after_it_is_named_and_never_shown(team, provider, slack, monkeypatch):
    monkeypatch.setenv("TEST_WEBHOOK_URL", f"{slack.url}/services/hook-s3cr3t #judges")
    provider.wrong = BAD
    outputs = [team.week(0), team.week(0, "status"), team.run("check")]
    assert all("TEST_WEBHOOK_URL must hold one address" in str(ran.document) for ran in outputs)
    assert "s3cr3t" not in str([outputs, (team.root / "judgewatch.duckdb").read_bytes()])
    assert scrub("bad path '/services/hook-s3cr3t #judges'") == "bad path '[secret] #judges'"
