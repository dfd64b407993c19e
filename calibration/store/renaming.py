"""Moves a history to a judge's or a criterion's new name, or drops it."""

import json

from calibration.judges.definitions import Definition, renamed
from calibration.store.connection import Db


def criteria_with_history(db: Db) -> dict[str, set[str]]:
    """By judge, those that have been measured, asked about in a batch, or labelled."""
    return {judge: set(criteria) for judge, criteria in db.query("criteria_with_history")}


def rename_judge(db: Db, old: str, new: str) -> None:
    db.script("rename_judge", old=old, new=new)


def rename_criterion(db: Db, judge: str, old: str, new: str, todays: Definition) -> None:
    """`todays` is the definition of today's version."""
    db.script("rename_criterion", judge=judge, old=old, new=new)
    for number, text in db.rows("select id, definition from versions where judge = ?", judge):
        db.update("versions", number, definition=json.dumps(renamed(json.loads(text), old, new, todays)))


def drop_judge(db: Db, judge: str) -> None:
    db.script("drop_judge", judge=judge)
    db.script("drop_unused_items")
