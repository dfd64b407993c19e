import json

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from servers import hang, refusal
from team import golden

from calibration.alerts.messages import Message, Section
from calibration.alerts.slack import payload

BAD = set(range(16))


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
    resolved = next(post for post in slack.posts if "resolved" in post["blocks"][0]["text"]["text"])
    assert resolved["thread_ts"] == "1.0"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: web.Response(status=429, text="rate_limited", headers={"Retry-After": "3600"}), "429"),
        (lambda: web.Response(status=500, text="rollup_error"), "500"),
        (lambda: web.Response(status=404, text="no_service"), "no_service"),
        (lambda: hang(None), "timed out"),
    ],
)
def test_a_message_that_fails_is_kept_and_holds_up_no_other(team, provider, slack, monkeypatch, fault, cause):
    monkeypatch.setattr("calibration.alerts.slack.TIMEOUT_SECONDS", 1)
    team.judge("other")
    provider.wrong = BAD
    slack.fault = lambda post: fault() if post["text"].startswith("support") else None
    ran = team.week(0)
    assert len(team.sql("from kappa_trend")) == 2
    assert slack.titles == ["other: recalibrate (below_recalibrate)"]
    assert cause in ran.errors
    assert cause in team.week(0, "status").errors
    assert "s3cr3t" not in ran.log

    slack.fault = lambda post: None
    team.week(0)
    assert slack.titles[1:] == ["support: recalibrate (below_recalibrate)"]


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
    assert "support: recalibrate (below_recalibrate)" in team.week(0).log
    assert [alert["rule"] for alert in team.run("alerts", "list").document["alerts"]] == ["below_recalibrate"]
