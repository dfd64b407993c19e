from dataclasses import replace
from datetime import date, timedelta

from calibration.alerts.life import Notice, notices
from calibration.periods import Kind
from calibration.records.alerts import Alert, Level, Rule, Scope

DAY = date(2025, 1, 1)
NEW = Alert("judge", Rule.DRIFT, Scope.of(Kind.CANARY), "detail", DAY, Level.INVESTIGATE)
TOLD = replace(NEW, notified=DAY)


def told(alert, days):
    return [notice for notice, _ in notices([alert], DAY + timedelta(days=days))]


def test_a_serious_alert_is_repeated_after_four_weeks_and_a_heads_up_never():
    assert (told(NEW, 0), told(TOLD, 27), told(TOLD, 28)) == ([Notice.OPENED], [], [Notice.REMINDER])
    assert told(replace(TOLD, level=Level.WATCH), 300) == []


def test_a_silence_expires():
    silenced = replace(TOLD, silenced_until=DAY + timedelta(days=40))
    assert (told(silenced, 40), told(silenced, 41)) == ([], [Notice.REMINDER])


def test_nobody_hears_of_the_end_of_what_they_never_heard_about():
    assert told(replace(NEW, resolved=DAY), 0) == []
    assert told(replace(TOLD, resolved=DAY), 0) == [Notice.RESOLVED]
