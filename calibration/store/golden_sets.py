"""The versions of each judge's golden set."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from calibration.data.items import Item
from calibration.store import items as texts
from calibration.store.database import Db


@dataclass(frozen=True)
class GoldenUse:
    version: str
    since: date
    items: int


def uses(db: Db, judge: str) -> list[GoldenUse]:
    """Oldest first."""
    rows = db.rows("select version, since, items from golden_sets where judge = ? order by id", judge)
    return [GoldenUse(*row) for row in rows]


def add(db: Db, judge: str, use: GoldenUse, items: Sequence[Item]) -> None:
    if not db.value("select count(*) from golden_sets where version = ?", use.version):
        add_items(db, use.version, items)
    db.add("golden_sets", id=db.next_id("golden_sets"), judge=judge, **vars(use))


def add_items(db: Db, version: str, items: Sequence[Item]) -> None:
    texts.keep(db, (item.fields for item in items))
    rows = (
        {
            "version": version,
            "position": at,
            "id": item.id,
            "label": item.label,
            "votes": json.dumps(item.votes),
        }
        | texts.pointer(item.fields)
        for at, item in enumerate(items)
    )
    db.insert("golden_items", rows)


def items(db: Db, version: str) -> list[Item]:
    return [
        Item(name, texts.joined(text, marks), label, json.loads(votes))
        for name, text, marks, label, votes in db.query("golden_items", version=version)
    ]


def labels_written(db: Db, judge: str) -> dict[str, str]:
    """By content, the label that `golden add` last gave an item."""
    return dict(db.rows("select content, label from golden_additions where judge = ?", judge))


def note_written(db: Db, judge: str, labels: Mapping[str, str]) -> None:
    rows = ({"judge": judge, "content": content, "label": label} for content, label in labels.items())
    db.insert("golden_additions", rows, "or replace")
