"""The outbox: messages, each with a delivery for every channel that it is for."""

from collections.abc import Sequence
from dataclasses import dataclass

from calibration.alerts.message import Message, Outgoing
from calibration.codec import dump, load
from calibration.store.connection import Db, real_time


@dataclass(frozen=True)
class Delivery:
    """A message on its way to one channel.

    In Slack `place` and `stamp` name it once it is posted, even if its files are owed. Elsewhere `place`
    lists the recipients who have it, and `stamp` is the key of the incident that it left open.
    """

    id: int
    channel: str
    judge: str
    thread: int | None
    message: Message
    sent: bool
    place: str | None
    stamp: str | None
    error: str | None


def post(db: Db, judge: str, outgoing: Sequence[Outgoing]) -> None:
    stamp = {"judge": judge, "recorded_at": real_time()}
    rows = ({"id": one.id, "thread": one.thread, "event": dump(one.message)} | stamp for one in outgoing)
    db.insert("messages", rows)
    waiting = (
        {"message": one.id, "channel": name, "sent": False} for one in outgoing for name in one.channels
    )
    db.insert("deliveries", waiting)


def unsent(db: Db) -> list[Delivery]:
    return _deliveries(db, None)


def parent(db: Db, delivery: Delivery) -> Delivery | None:
    """The one that it follows up, if that went to the same channel."""
    every = _deliveries(db, delivery.thread) if delivery.thread else []
    return next((one for one in every if one.channel == delivery.channel), None)


def open_incident(db: Db, delivery: Delivery) -> str | None:
    """The key of the one that the judge's last message to the same channel left open."""
    found = db.query("open_incident", judge=delivery.judge, channel=delivery.channel, before=delivery.id)
    return found[0][0] or None


def save(db: Db, delivery: Delivery) -> None:
    sql = "update deliveries set sent = ?, place = ?, stamp = ?, error = ? where message = ? and channel = ?"
    db.rows(sql, delivery.sent, delivery.place, delivery.stamp, delivery.error, delivery.id, delivery.channel)


def unthread(db: Db, judge: str) -> None:
    """Have what is still to be sent start a thread of its own."""
    waiting = "select message from deliveries where not sent"
    db.rows(f"update messages set thread = null where judge = ? and id in ({waiting})", judge)


def _deliveries(db: Db, number: int | None) -> list[Delivery]:
    return [
        Delivery(message=load(Message, row.pop("event")), **row)
        for row in db.records("deliveries", id=number)
    ]
