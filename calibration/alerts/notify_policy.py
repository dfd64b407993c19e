"""When people hear of a judge: when its story changes, and now and then while it doesn't. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from calibration.alerts.alert import Alert, Rule
from calibration.levels import Level

REMINDERS = (timedelta(weeks=4), timedelta(weeks=8), timedelta(weeks=13))
"""The waits before the first reminder, the second, and each later one."""


@dataclass(frozen=True)
class News:
    """The alerts that are worth a message. It is false if there are none."""

    opened: Sequence[Alert] = ()
    ended: Sequence[Alert] = ()
    due: Sequence[Alert] = ()
    """For a reminder."""

    def __bool__(self) -> bool:
        return bool(self.alerts)

    @property
    def alerts(self) -> list[Alert]:
        return [*self.opened, *self.ended, *self.due]

    @property
    def is_reminder(self) -> bool:
        return not (self.opened or self.ended)


def news(alerts: Sequence[Alert], today: date) -> News:
    """Of one judge's alerts that are not closed. Nobody hears of the end of what they never heard about."""
    heard = [a for a in alerts if a.notified]
    still_open = [a for a in alerts if not a.resolved]
    audible = [alert for alert in still_open if not silenced(alert, today)]
    # Whoever silences an alert has not silenced word of another model.
    loud = [alert for alert in heard if not silenced(alert, today)]
    untold = [alert for alert in audible if not alert.notified]
    return News(
        opened=[a for a in untold if not _is_implied(a, loud if a.rule is Rule.MODEL_CHANGED else heard)],
        ended=[alert for alert in heard if alert.resolved and not _is_implied(alert, still_open)],
        due=_due([alert for alert in audible if alert.notified], today),
    )


def after(told: News, alerts: Sequence[Alert], today: date, message: int | None) -> list[Alert]:
    """The alerts once the news is told. If there was none, a lesser alert joins the story in silence."""
    last = max((a for a in alerts if a.notified), key=lambda a: a.notified or today, default=None)

    def moved_on(alert: Alert) -> Alert:
        if alert.resolved:
            return replace(alert, closed=True)
        if silenced(alert, today):
            return alert
        if told:
            reminders = alert.reminders + 1 if told.is_reminder else 0
            return replace(alert, notified=today, thread=alert.thread or message, reminders=reminders)
        if last and not alert.notified:
            return replace(alert, notified=last.notified, thread=last.thread, reminders=last.reminders)
        return alert

    return list(map(moved_on, alerts))


def has_passed(alert: Alert, today: date) -> bool:
    """A gap in the schedule is news, not a state: it ends the day after people hear of it."""
    return alert.rule is Rule.CYCLE_MISSED and alert.notified is not None and alert.opened < today


def silenced(alert: Alert, today: date) -> bool:
    return alert.silenced_until is not None and today <= alert.silenced_until


def _is_implied(alert: Alert, others: Sequence[Alert]) -> bool:
    """Whether another alert says as much of the same criterion, or worse. A failure is always news."""
    if not alert.level:
        return False
    rivals = [other for other in others if other.level and other.bears_on(alert.criterion)]
    if alert.rule is Rule.MODEL_CHANGED:
        is_second = not alert.resolved and any(other.rule is alert.rule for other in rivals)
        return not is_second and any(other.rank > alert.rank for other in rivals)
    alike = [other for other in rivals if (other.rule is Rule.BIAS) == (alert.rule is Rule.BIAS)]
    return any(other.rank > alert.rank for other in rivals) or any(o.rank == alert.rank for o in alike)


def _due(heard: Sequence[Alert], today: date) -> list[Alert]:
    """Those whose silence has ended, and all but heads-ups once the wait is over. They share one wait."""
    woken = [a for a in heard if a.silenced_until and a.notified and a.notified <= a.silenced_until]
    nagging = [alert for alert in heard if alert.level is not Level.WATCH]
    last_heard = max((alert.notified or today for alert in nagging), default=today)
    sent = min([len(REMINDERS) - 1, *(alert.reminders for alert in nagging)])
    return nagging if today - last_heard >= REMINDERS[sent] else woken
