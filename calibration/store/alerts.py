"""Alerts, and the outbox of messages about them."""

from dataclasses import dataclass, replace

from calibration.records.alerts import Alert
from calibration.records.codec import dump, load
from calibration.store.database import Db


@dataclass(frozen=True)
class Letter:
    """A row of the outbox. `ts` is set once Slack has the message, even if its files are still owed."""

    id: int
    judge: str
    thread: int | None
    message: str
    sent: bool
    channel: str | None
    ts: str | None
    error: str | None


def alerts(db: Db, judge: str | None = None, closed_too: bool = False) -> list[Alert]:
    sql = "select detail from alerts where judge = coalesce(?, judge) and (? or not closed) order by id"
    return [load(Alert, detail) for (detail,) in db.rows(sql, judge, closed_too)]


def open_alerts(db: Db, judge: str | None = None) -> list[Alert]:
    return [alert for alert in alerts(db, judge) if not alert.resolved]


def save(db: Db, alert: Alert) -> Alert:
    if alert.id:
        db.rows("update alerts set closed = ?, detail = ? where id = ?", alert.closed, dump(alert), alert.id)
        return alert
    alert = replace(alert, id=db.next_id("alerts"))
    db.add("alerts", id=alert.id, judge=alert.judge, closed=alert.closed, detail=dump(alert))
    return alert


def post(db: Db, judge: str, message: str, thread: int | None) -> int:
    letter = db.next_id("outbox")
    db.add("outbox", id=letter, judge=judge, thread=thread, detail=message, sent=False)
    return letter


def unsent(db: Db) -> list[Letter]:
    return _letters(db, "not sent")


def letter(db: Db, number: int) -> Letter:
    return _letters(db, "id = ?", number)[0]


def update_letter(db: Db, letter: Letter) -> None:
    sql = "update outbox set sent = ?, channel = ?, ts = ?, error = ? where id = ?"
    db.rows(sql, letter.sent, letter.channel, letter.ts, letter.error, letter.id)


def unthread(db: Db, judge: str) -> None:
    """Have what is still to be sent start a thread of its own."""
    db.rows("update outbox set thread = null where judge = ? and not sent", judge)


def _letters(db: Db, condition: str, *parameters: object) -> list[Letter]:
    columns = "id, judge, thread, detail, sent, channel, ts, error"
    sql = f"select {columns} from outbox where {condition} order by id"
    return [Letter(*row) for row in db.rows(sql, *parameters)]
