"""Items' text. It stands once, and golden sets, batches, mistakes and messages point to it."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from calibration.inputs.items import Fields, hidden, render, seen, text_hash
from calibration.store.connection import Db
from calibration.store.database import Store

PART_CHARACTERS = 2**23


def keep(db: Db, items: Iterable[Fields]) -> None:
    rows = (
        {"hash": text_hash(one), "fields": json.dumps(seen(one, None), ensure_ascii=False)} for one in items
    )
    db.insert("items", rows, "or ignore")


def keep_ahead(store: Store, items: Iterable[Fields]) -> None:
    """Store the bulk of many items in parts, since a transaction needs several times its size in memory."""
    part, size = list[Fields](), 0
    for fields in items:
        part.append(fields)
        size += sum(len(render(value)) for value in fields.values())
        if size > PART_CHARACTERS:
            with store.writing() as db:
                keep(db, part)
            part, size = [], 0


def pointer(fields: Fields) -> dict[str, str]:
    """The columns that stand for an item's fields in another table."""
    marks = {name: value for name, value in fields.items() if hidden(name)}
    return {"item": text_hash(fields), "marks": json.dumps(marks)}


def joined(text: str | None, marks: str = "{}") -> dict[str, Any]:
    return {**json.loads(text or "{}"), **json.loads(marks)}


def every(db: Db) -> Iterator[tuple[str, Fields]]:
    """With its hash. Make no other query meanwhile."""
    cursor = db.connection.execute("select hash, fields from items")
    return ((name, joined(text)) for name, text in iter(cursor.fetchone, None))


def fields_of(db: Db, hashes: Sequence[str]) -> Mapping[str, Fields]:
    """Of those that are not erased."""
    sql = "select hash, fields from items where hash in (select unnest(?::json::varchar[]))"
    return {name: joined(text) for name, text in db.rows(sql, json.dumps(hashes))} if hashes else {}
