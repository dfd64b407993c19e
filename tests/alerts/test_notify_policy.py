from dataclasses import replace
from datetime import date, timedelta

import pytest

from calibration.alerts.alert import Alert, Rule, Scope
from calibration.alerts.notify_policy import after, news
from calibration.alerts.rules import level_of
from calibration.periods import Kind

DAY = date(2025, 1, 1)
FAILURE = Alert("judge", Rule.JUDGE_FAILED, Scope.of(Kind.CANARY), "detail", DAY)


def new(rule, **more):
    return Alert("judge", rule, Scope.of(Kind.CANARY), "detail", DAY, level_of(rule, Kind.CANARY), **more)


def told(rule, **more):
    return new(rule, notified=DAY, **more)


def weeks_with_a_message(alerts, weeks=52):
    found = []
    for week in range(weeks):
        today = DAY + timedelta(weeks=week)
        found += [week] * bool(said := news(alerts, today))
        alerts = after(said, alerts, today, week)
    return found


def test_reminders_thin_out_and_a_heads_up_has_none():
    assert weeks_with_a_message([new(Rule.DRIFT)]) == [0, 4, 12, 25, 38, 51]
    assert weeks_with_a_message([new(Rule.DIP)]) == [0]


def test_a_lesser_alert_neither_brings_a_reminder_forward_nor_puts_it_off():
    assert weeks_with_a_message([told(Rule.BELOW_REBUILD, reminders=1), new(Rule.DRIFT)], 22) == [8, 21]


def test_reminders_begin_again_when_the_story_changes():
    assert weeks_with_a_message([told(Rule.DRIFT, reminders=5), new(Rule.BELOW_REBUILD)], 13) == [0, 4, 12]


@pytest.mark.parametrize(
    ("alerts", "is_news"),
    [
        ([told(Rule.BELOW_REBUILD), new(Rule.DRIFT)], False),
        ([told(Rule.BELOW_REBUILD), new(Rule.MODEL_CHANGED)], False),
        ([told(Rule.DRIFT), new(Rule.DECLINE)], False),
        ([told(Rule.BELOW_REBUILD), told(Rule.DRIFT, resolved=DAY)], False),
        ([new(Rule.DRIFT, resolved=DAY)], False),
        ([told(Rule.DRIFT), new(Rule.BELOW_RECALIBRATE)], True),
        ([told(Rule.BELOW_REBUILD, resolved=DAY), told(Rule.DRIFT)], True),
        ([told(Rule.BELOW_REBUILD, criterion="tone"), new(Rule.DRIFT, criterion="safe")], True),
        ([told(Rule.DIP), new(Rule.BIAS)], True),
        ([told(Rule.DRIFT), new(Rule.MODEL_CHANGED)], True),
        ([told(Rule.BELOW_REBUILD), FAILURE], True),
        ([told(Rule.BELOW_REBUILD, silenced_until=DAY), new(Rule.MODEL_CHANGED)], True),
    ],
)
def test_only_a_change_of_the_story_is_news(alerts, is_news):
    assert bool(news(alerts, DAY)) is is_news


def test_a_silence_expires():
    silenced = replace(told(Rule.DRIFT), silenced_until=DAY + timedelta(days=40))
    assert weeks_with_a_message([silenced], 8) == [6]
