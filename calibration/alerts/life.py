"""When people hear of an alert. Pure, given the day."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from enum import StrEnum

from calibration.records.alerts import Alert, Level, Rule
from calibration.records.results import Result

REMIND_AFTER = timedelta(days=28)


class Notice(StrEnum):
    OPENED = "opened"
    REMINDER = "still open"
    RESOLVED = "resolved"


def notices(alerts: Sequence[Alert], today: date) -> list[tuple[Notice, Alert]]:
    """What to tell today of one judge's alerts. They share one reminder, after four quiet weeks."""
    nagging = [a for a in alerts if not a.resolved and a.level is not Level.WATCH and not silenced(a, today)]
    last_heard = max((alert.notified or today for alert in nagging), default=today)

    def notice(alert: Alert) -> Notice | None:
        if alert.resolved:
            # Nobody hears of the end of what they never heard about.
            return Notice.RESOLVED if alert.notified and not alert.closed else None
        if silenced(alert, today):
            return None
        if not alert.notified:
            return Notice.OPENED
        silence_ended = alert.silenced_until is not None and alert.notified <= alert.silenced_until
        overdue = alert in nagging and today - last_heard >= REMIND_AFTER
        return Notice.REMINDER if silence_ended or overdue else None

    return [(reason, alert) for alert in alerts if (reason := notice(alert))]


def has_passed(alert: Alert, today: date) -> bool:
    """A gap in the schedule is news, not a state: it ends the day after people hear of it."""
    return alert.rule is Rule.CYCLE_MISSED and alert.notified is not None and alert.opened < today


def silenced(alert: Alert, today: date) -> bool:
    return alert.silenced_until is not None and today <= alert.silenced_until


def level(alerts: Iterable[Alert], results: Iterable[Result], today: date) -> Level | None:
    """The worst open alert on the judge's quality. None (unknown) if there is none and no recent cycle."""
    if levels := [alert.level for alert in alerts if alert.level and not alert.resolved]:
        return max(levels, key=lambda one: one.rank)
    fresh = any(r.counts and r.period >= r.kind.period(r.kind.previous_start(today)) for r in results)
    return Level.OK if fresh else None
