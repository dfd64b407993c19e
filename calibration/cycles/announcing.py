"""Turns what a decision changed into one message. Pure."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce

from calibration.alerts import notify_policy
from calibration.alerts.message import Message, Outgoing
from calibration.alerts.notify_policy import News
from calibration.config import SLACK
from calibration.cycles.ledger import Ledger, Untold
from calibration.levels import Level
from calibration.notify import channels, compose


def announce(ledger: Ledger) -> None:
    """Post one message, if the story has changed or there is other news."""
    today, untold = ledger.today, ledger.untold
    ledger.resolve(lambda alert: notify_policy.has_passed(alert, today), "The schedule has caught up.")
    told, number = notify_policy.news(ledger.alerts, today), None
    if told or untold.news or untold.awaited:
        status = ledger.status
        parts = [compose.about_story(status, told, untold.results)] if told else []
        if untold.awaited:
            parts.append(compose.about_results(status, untold.awaited, untold.are_revised, alone=not told))
        readers = _readers(ledger, told)
        still_told = _readers(ledger, News(opened=ledger.open)) if ledger.open else []
        message = replace(
            reduce(Message.followed_by, parts + untold.news),
            level=status.level,
            is_story=bool(told),
            ends=tuple(name for name in readers if name not in still_told),
        )
        follows_up = told and not (told.opened or untold.news or untold.awaited)
        number = _post(ledger, message, readers, told.alerts[0].thread if follows_up else None)
    for alert in notify_policy.after(told, ledger.alerts, today, number):
        ledger.save(alert)
    ledger.untold = Untold()


def retell(ledger: Ledger, names: Collection[str], not_yet_in_slack: Collection[int]) -> None:
    """Tell channels that are new of the story so far. If it has changed, all will hear of it anyway."""
    today = ledger.today
    heard = [alert for alert in ledger.open if alert.notified and not notify_policy.silenced(alert, today)]
    will_reach_slack = all(alert.thread in not_yet_in_slack for alert in heard)
    readers = _readers(ledger, News(opened=heard))
    missed = [name for name in readers if name in names and not (name == SLACK and will_reach_slack)]
    number = None
    if heard and missed and not notify_policy.news(ledger.alerts, today):
        status = ledger.status
        message = compose.about_story(status, News(opened=heard), ())
        number = _post(ledger, replace(message, level=status.level), missed)
    for alert in ledger.open if SLACK in missed else ():
        ledger.save(replace(alert, thread=number))


def _post(ledger: Ledger, message: Message, readers: Sequence[str], thread: int | None = None) -> int:
    ledger.messages.append(outgoing := Outgoing(ledger.new_id("message"), message, tuple(readers), thread))
    return outgoing.id


def _readers(ledger: Ledger, told: News) -> list[str]:
    """Whoever heard of an alert hears of its end. A failure that stops work ranks as `investigate`."""
    stops = any(alert.blocks for alert in told.alerts)
    levels = [alert.level or (Level.INVESTIGATE if alert.blocks else Level.WATCH) for alert in told.alerts]
    level = max(levels, key=lambda one: one.rank, default=Level.OK)
    # With no channel to take it, a message is printed.
    return channels.wanting(ledger.channels, level, stops) or [SLACK]
