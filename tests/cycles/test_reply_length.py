"""A simulated model is swapped behind the same name, and gives the same verdicts."""

import random

from team import monday, truth


def talking(provider, words):
    rng = random.Random(words)
    provider.answer = lambda request: (
        "Well. " * round(words * rng.uniform(0.8, 1.2)) + f"\nVerdict: {truth(request.number)}"
    )


def test_two_canaries_with_longer_replies_are_a_changed_model_until_it_is_accepted(team, provider, slack):
    team.configure(keep_text_days=1)
    talking(provider, 30)
    assert [team.week(week).rules for week in range(3)] == [[]] * 3
    team.run("follow-up", day=monday(2).replace(day=25))
    assert team.sql(
        "select count(*) from replies where text <> '' and run in (select id from runs where "
        "purpose = 'baseline')"
    ) == [(0,)]
    talking(provider, 45)
    once, told = team.week(3), len(slack.posts)
    assert (once.rules, once.result["measures"]["reply_length"]["flagged"]) == ([], True)
    (judge,) = team.week(4).document["judges"]
    assert ([one["rule"] for one in judge["alerts"]], judge["diagnosis"]["cause"]) == (
        ["model_changed"],
        "judge_changed",
    )
    assert ("% longer on the same items" in judge["summary"], "Its replies name" in slack.texts[-1]) == (
        True,
        False,
    )
    assert [team.week(week).rules for week in range(5, 11)] == [["model_changed"]] * 6
    assert len(slack.posts) == told + 2
    team.run("baseline", "accept")
    assert [team.week(week).rules for week in (11, 12, 13)] == [[]] * 3


def test_one_odd_week_is_no_alert_and_the_old_length_ends_one(team, provider):
    seen = []
    for week, words in enumerate([30, 30, 60, 30, 15, 60, 60, 30]):
        talking(provider, words)
        seen.append(bool(team.week(week).rules))
    assert seen == [False] * 6 + [True, False]


def test_bare_verdicts_have_no_length_to_watch(team, provider):
    provider.answer = lambda request: truth(request.number)
    team.week(0)
    assert team.week(1).result["measures"]["reply_length"]["value"] is None
