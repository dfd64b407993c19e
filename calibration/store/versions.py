"""Versions of judges and of golden sets, and the settings kept between runs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from calibration.data.items import Item
from calibration.periods import Use
from calibration.records.codec import dump, load
from calibration.store.database import Db


@dataclass(frozen=True)
class GoldenUse:
    version: str
    since: date
    items: int


def uses(db: Db, judge: str) -> list[Use]:
    """Oldest first."""
    return [
        Use(*row) for row in db.rows("select version, since from versions where judge = ? order by id", judge)
    ]


def current(db: Db) -> dict[str, str]:
    return dict(db.rows("select judge, arg_max(version, id) from versions group by judge"))


def add_use(db: Db, judge: str, version: str, definition: dict[str, Any], since: date) -> None:
    text = json.dumps(definition)
    db.add("versions", id=db.next_id("versions"), judge=judge, version=version, since=since, definition=text)


def definition(db: Db, judge: str, version: str) -> dict[str, Any]:
    text = db.value("select definition from versions where judge = ? and version = ?", judge, version)
    return dict(json.loads(text or "{}"))


def golden_uses(db: Db, judge: str) -> list[GoldenUse]:
    """Oldest first."""
    rows = db.rows("select version, since, items from golden_sets where judge = ? order by id", judge)
    return [GoldenUse(*row) for row in rows]


def add_golden(db: Db, judge: str, use: GoldenUse, items: Sequence[Item]) -> None:
    if not db.value("select count(*) from golden_sets where version = ?", use.version):
        rows = (
            {"version": use.version, "position": position, "detail": dump(replace(item, key=""))}
            for position, item in enumerate(items)
        )
        db.insert("golden_items", rows)
    db.add("golden_sets", id=db.next_id("golden_sets"), judge=judge, **vars(use))


def golden_items(db: Db, version: str) -> list[Item]:
    rows = db.rows("select detail from golden_items where version = ? order by position", version)
    return [load(Item, detail) for (detail,) in rows]


def setting(db: Db, key: str) -> str | None:
    found: str | None = db.value("select value from settings where key = ? order by rowid desc limit 1", key)
    return found


def keep_setting(db: Db, key: str, value: str) -> None:
    db.add("settings", key=key, value=value)
