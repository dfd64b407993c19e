"""The outbox: messages, each with a delivery for every channel."""

from dataclasses import dataclass

from calibration.records.codec import dump, load
from calibration.records.messages import Message
from calibration.store.database import Db

SLACK = "slack"


@dataclass(frozen=True)
class Letter:
    """A message on its way to one channel. `stamp` is set once that has it, even if its files are owed."""

    id: int
    judge: str
    thread: int | None
    message: Message
    sent: bool
    place: str | None
    stamp: str | None
    error: str | None


def post(db: Db, judge: str, message: Message, thread: int | None) -> int:
    number = db.next_id("messages")
    db.add("messages", id=number, judge=judge, thread=thread, event=dump(message))
    db.insert("deliveries", [{"message": number, "channel": SLACK, "sent": False}])
    return number


def unsent(db: Db) -> list[Letter]:
    return _letters(db, None)


def letter(db: Db, number: int) -> Letter:
    return _letters(db, number)[0]


def save(db: Db, letter: Letter) -> None:
    sql = "update deliveries set sent = ?, place = ?, stamp = ?, error = ? where message = ? and channel = ?"
    db.rows(sql, letter.sent, letter.place, letter.stamp, letter.error, letter.id, SLACK)


def unthread(db: Db, judge: str) -> None:
    """Have what is still to be sent start a thread of its own."""
    waiting = "select message from deliveries where not sent"
    db.rows(f"update messages set thread = null where judge = ? and id in ({waiting})", judge)


def _letters(db: Db, number: int | None) -> list[Letter]:
    rows = db.records("letters", channel=SLACK, id=number)
    return [Letter(message=load(Message, row.pop("event")), **row) for row in rows]
