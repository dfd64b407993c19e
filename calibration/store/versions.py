"""The versions that each judge has had, and the history that hangs on its name."""

import json
from collections import defaultdict
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from calibration.judges.definitions import CALLED, Definition, criteria_of, renamed
from calibration.periods import Use
from calibration.store.database import Db
from calibration.text import digest


def all_uses(db: Db) -> dict[str, list[Use]]:
    """By judge, oldest first."""
    found = defaultdict(list)
    for judge, version, since in db.rows("select judge, version, since from versions order by id"):
        found[judge].append(Use(version, since))
    return dict(found)


def uses(db: Db, judge: str) -> list[Use]:
    return all_uses(db).get(judge, [])


def in_use_until(db: Db, judge: str, todays: str) -> list[tuple[str, datetime]]:
    """The versions before today's, oldest first, each with the real time at which it was last seen in use."""
    return db.query("in_use_until", judge=judge, version=todays)


def add_use(db: Db, judge: str, version: str, definition: dict[str, Any], since: date) -> None:
    text = json.dumps(without_text(definition))
    db.add("versions", id=db.next_id("versions"), judge=judge, version=version, since=since, definition=text)


def without_text(definition: dict[str, Any]) -> dict[str, Any]:
    """Examples are golden items, whose text stands elsewhere."""
    return (
        definition | {"examples": digest(definition["examples"])} if "examples" in definition else definition
    )


def definitions(db: Db, judge: str | None = None) -> dict[str, dict[str, Any]]:
    """By version."""
    rows = db.rows("select version, definition from versions where judge = coalesce(?, judge)", judge)
    return {version: json.loads(text) for version, text in rows}


def criteria_with_history(db: Db) -> dict[str, set[str]]:
    """By judge, those that have been measured, asked about in a batch, or labelled."""
    return {judge: set(criteria) for judge, criteria in db.query("criteria_with_history")}


def definition(db: Db, judge: str, version: str) -> dict[str, Any]:
    return definitions(db, judge).get(version, {})


def judges_that_were_only(db: Db, fits: Callable[[str | None, str | None], bool]) -> list[str]:
    """Those whose every version had a function and a model that fit."""
    rows = db.rows("select distinct judge, definition ->> 'function', definition ->> 'model' from versions")
    return sorted({judge for judge, _, _ in rows} - {judge for judge, *called in rows if not fits(*called)})


def rename_judge(db: Db, old: str, new: str) -> None:
    db.script("rename_judge", old=old, new=new)


def rename_criterion(db: Db, judge: str, old: str, new: str, todays: Definition) -> None:
    """`todays` is the definition of today's version."""
    db.script("rename_criterion", judge=judge, old=old, new=new)
    for number, text in db.rows("select id, definition from versions where judge = ?", judge):
        db.update("versions", number, definition=json.dumps(renamed(json.loads(text), old, new, todays)))


def former_names(db: Db, judge: str) -> dict[str, str]:
    """Today's name for each name that a criterion has lost, and no other has taken."""
    every = definitions(db, judge).values()
    in_use = {name for one in every for name in criteria_of(one)}
    return {then: now for one in every for now, then in one.get(CALLED, {}).items() if then not in in_use}


def drop_judge(db: Db, judge: str) -> None:
    db.script("drop_judge", judge=judge)
    db.script("drop_unused_items")
