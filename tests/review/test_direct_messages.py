import pytest
from aiohttp import web
from team import traffic

PEOPLE = {"Ann": "UANN", "bob": "UBOB"}


@pytest.fixture
def drawn(team, bot):
    def draw(reviewers=("ann", "bob"), **review):
        team.configure(slack=team.config["slack"] | {"people": PEOPLE, "item_text": False}, review=review)
        team.traffic(traffic(), size=50, reviewers=list(reviewers))
        team.judge(provider="none", golden_set=None, base_url=None, api_key_env=None)
        return team.run("spot-check", day="2025-03-03")

    return draw


def test_each_is_asked_and_reminded_alone_and_answered_once(team, slack, drawn):
    drawn()
    assert (len(slack.direct("UANN")), len(slack.direct("UBOB")), len(slack.posts)) == (1, 1, 2)
    assert ("bob" in slack.direct("UANN")[0], len(slack.uploads)) == (False, 4)
    assert "direct message in Slack" in slack.uploads[0].decode()

    slack.drop("UANN", team.labels("2025-03", "ann"), thread="1.0")
    for day in ("09", "10"):
        team.run("follow-up", day=f"2025-03-{day}")
    (_, thanks), (_, reminder) = slack.direct("UANN"), slack.direct("UBOB")
    assert ("30 labels new" in thanks, "bob (30 labels)" in reminder) == (True, True)

    slack.drop("UBOB", team.labels("2025-03", "bob"))
    assert team.run("follow-up", day="2025-03-11").result["kappa"] == 1


def test_a_file_counts_only_as_its_senders_and_a_bad_one_is_explained(team, slack, drawn):
    drawn()
    slack.drop("UANN", team.labels("2025-03", "bob"))
    slack.drop("UANN", team.labels("2025-03", "ann", label=lambda _: "maybe"))
    slack.drop("UANN", team.root / "rubric.md")
    slack.drop("UANN", team.labels("2025-03", "ann"))
    slack.sent_to_bot[-1]["files"][0]["url_private_download"] = team.provider_url
    ran = team.run("follow-up", day="2025-03-04")
    _, *answers = slack.direct("UANN")
    causes = ("was not given to Ann", "is not PASS or FAIL", "rubric.md", "kept outside Slack")
    assert [cause in answer for cause, answer in zip(causes, answers, strict=True)] == [True] * 4
    assert (team.sql("from labels"), ran.errors) == ([], "")


def test_a_link_goes_to_its_reviewer_and_to_no_channel(team, slack, drawn):
    (batch,) = drawn(["ann", "cy"], url="https://labels.example.com").document["batches"]
    (direct,), (channel,) = slack.direct("UANN"), [text for text in slack.texts if "cy (" in text]
    assert (f"<{batch['links']['ann']}>" in direct, "example.com" in channel, slack.uploads) == (
        True,
        False,
        [],
    )


def test_a_conversation_that_cant_be_read_is_told_and_tried_again(team, slack, drawn):
    drawn()
    slack.drop("UANN", team.labels("2025-03", "ann"))
    slack.upload_faults["conversations.history"] = [
        web.json_response({"ok": False, "error": "missing_scope"})
    ]
    assert "missing_scope" in team.run("follow-up", day="2025-03-04").errors
    assert team.run("follow-up", day="2025-03-05").errors == ""
    assert team.sql("select count(*) from labels") == [(30,)]
