"""The part of the move to format 2 that needs items' hashes. The migration's script does the rest."""

import json
import re
from collections.abc import Iterator
from typing import Any

from calibration.inputs.items import Item, Labels, content_hash, is_shown_anew, keyed, text_hash
from calibration.scales import UNNAMED
from calibration.store import golden_sets, item_texts, versions
from calibration.store.database import Db

BATCHES_AT_ONCE = 50
_QUOTING = ("Items that broke", "Disagreements")
_QUOTED_LINE = re.compile(r"(?m)^((.*?): people .*?, judge .*?) \| .*$")


def finish(db: Db) -> None:
    db.insert("versions", _versions(db))
    columns = ", ".join(f"{name} varchar" for name in ("version", "golden_version", "id", "item", "seen_as"))
    db.rows(f"create temporary table seen_as ({columns})")
    definitions = versions.definitions(db)
    for (golden_version,) in db.rows("select distinct version from old_golden_items"):
        rows = db.rows(
            "select detail from old_golden_items where version = ? order by position", golden_version
        )
        items = [_golden_item(json.loads(detail)) for (detail,) in rows]
        golden_sets.add_items(db, golden_version, items)
        for (version,) in db.rows(
            "select distinct version from results where golden_version = ?", golden_version
        ):
            reads = tuple(definitions.get(version, {}).get("fields", ())) or None
            of = {"version": version, "golden_version": golden_version}
            db.insert(
                "seen_as",
                (
                    of | {"id": i.id, "item": text_hash(i.fields), "seen_as": i.key}
                    for i in keyed(items, reads, edition=1)
                ),
            )
    _batch_items(db)
    db.script("carry_mistakes")
    db.insert("messages", _messages(db))
    for (table,) in db.rows(
        "select name from (show tables) where starts_with(name, 'old_') or name = 'seen_as'"
    ):
        db.rows(f"drop table {table}")


def _golden_item(old: dict[str, Any]) -> Item:
    return Item(old["id"], old["fields"], {UNNAMED: Labels(old["label"], old["votes"])})


def _versions(db: Db) -> Iterator[dict[str, object]]:
    for row in db.dicts("from old_versions"):
        yield row | {"definition": json.dumps(versions.without_text(json.loads(row["definition"])))}


def _batch_items(db: Db) -> None:
    for first in range(0, db.next_id("batches"), BATCHES_AT_ONCE):
        rows = db.dicts(
            "from old_batch_items where batch between ? and ?", [first, first + BATCHES_AT_ONCE - 1]
        )
        fields = [json.loads(row.pop("fields")) for row in rows]
        for row, own in zip(rows, fields, strict=True):
            if is_shown_anew(own):
                outputs = ("output_a", "output_b") if own.keys() & {"output_a", "output_b"} else ("output",)
                row["content"] = content_hash(own, ("input", *outputs))
            row["verdicts"] = json.dumps({UNNAMED: row.pop("verdict")})
        item_texts.keep(db, fields)
        db.insert(
            "batch_items", (row | item_texts.pointer(own) for row, own in zip(rows, fields, strict=True))
        )


def _messages(db: Db) -> Iterator[dict[str, object]]:
    """With a pointer in place of each excerpt."""
    named = (
        "select judge, mistakes.id, arg_max(item, result) from mistakes join results on results.id = result"
    )
    items = {(judge, name): item for judge, name, item in db.rows(f"{named} group by all")}
    for row in db.dicts("select id, judge, thread, detail, recorded_at from old_outbox"):
        event = json.loads(row.pop("detail"))
        for section in (section for section in event["sections"] if section["heading"] in _QUOTING):
            lines = _QUOTED_LINE.findall(section["text"])
            section["items"] = [items.get((row["judge"], name), "") for _, name in lines]
            section["text"] = _QUOTED_LINE.sub(r"\1", section["text"])
        yield row | {"event": json.dumps(event)}
