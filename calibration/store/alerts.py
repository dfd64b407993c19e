"""Alerts."""

from dataclasses import replace

from calibration.alerts.alert import Alert
from calibration.codec import build, plain
from calibration.store.database import Db


def alerts(db: Db, judge: str | None = None, closed_too: bool = False) -> list[Alert]:
    rows = db.records("alerts", judge=judge, closed_too=closed_too)
    return [build(Alert, row | {"scope": row}) for row in rows]


def open_alerts(db: Db, judge: str | None = None) -> list[Alert]:
    return [alert for alert in alerts(db, judge) if not alert.resolved]


def next_id(db: Db) -> int:
    return db.next_id("alerts")


def save(db: Db, alert: Alert) -> Alert:
    saved = alert if alert.id else replace(alert, id=next_id(db))
    row = plain(saved)
    row |= row.pop("scope")
    if alert.id:
        db.update("alerts", row.pop("id"), **row)
    else:
        db.add("alerts", **row)
    return saved
