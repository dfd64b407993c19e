"""The part of the move to format 2 that needs items' hashes. The migration's script does the rest."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from calibration.inputs.items import content_hash, hidden
from calibration.store.connection import Db, scripts
from calibration.store.migrations import first_keys
from calibration.text import digest

BATCHES_AT_ONCE = 50
_QUOTING = ("Items that broke", "Disagreements")
_QUOTED_LINE = re.compile(r"(?m)^((.*?): people .*?, judge .*?) \| .*$")


def finish(db: Db) -> None:
    db.insert("versions", _versions(db))
    columns = ", ".join(f"{name} varchar" for name in ("version", "golden_version", "id", "item", "seen_as"))
    db.rows(f"create temporary table seen_as ({columns})")
    for (golden_version,) in db.rows("select distinct version from old_golden_items"):
        _golden_items(db, golden_version)
    _batch_items(db)
    db.rows(scripts("migration_steps")["002_mistakes.sql"])
    db.insert("messages", _messages(db))
    left_over = "select name from (show tables) where starts_with(name, 'old_') or name = 'seen_as'"
    for (table,) in db.rows(left_over):
        db.rows(f"drop table {table}")


def _versions(db: Db) -> Iterator[dict[str, object]]:
    """Examples are golden items, whose text is to stand in one place."""
    for row in db.dicts("from old_versions"):
        definition = json.loads(row["definition"])
        if "examples" in definition:
            definition["examples"] = digest(definition["examples"])
        yield row | {"definition": json.dumps(definition)}


def _pointers(db: Db, items: Sequence[dict[str, Any]]) -> list[dict[str, str]]:
    """Stores the items' texts, and gives the columns that point to each."""
    texts = [{name: cell for name, cell in fields.items() if not hidden(name)} for fields in items]
    rows = [{"hash": digest(text, 24), "fields": json.dumps(text, ensure_ascii=False)} for text in texts]
    db.insert("items", rows, "or ignore")
    marks = ({name: cell for name, cell in fields.items() if hidden(name)} for fields in items)
    return [{"item": row["hash"], "marks": json.dumps(own)} for row, own in zip(rows, marks, strict=True)]


def _golden_items(db: Db, golden_version: str) -> None:
    details = "select detail from old_golden_items where version = ? order by position"
    items = [json.loads(detail) for (detail,) in db.rows(details, golden_version)]
    fields = [item["fields"] for item in items]
    pointers = _pointers(db, fields)
    labels = [json.dumps({"": {"final": item["label"], "votes": item["votes"]}}) for item in items]
    db.insert(
        "golden_items",
        (
            {"version": golden_version, "position": at, "id": item["id"], "labelled": labels[at]}
            | pointers[at]
            for at, item in enumerate(items)
        ),
    )
    asked = """select version, any_value(definition ->> '$.fields[*]')
        from results left join versions using (version) where golden_version = ? group by version"""
    for version, reads in db.rows(asked, golden_version):
        of = {"version": version, "golden_version": golden_version}
        db.insert(
            "seen_as",
            (
                of | {"id": items[at]["id"], "item": pointers[at]["item"], "seen_as": key}
                for at, key in enumerate(first_keys.keys(fields, reads or ()))
            ),
        )


def _batch_items(db: Db) -> None:
    some = "from old_batch_items where batch between ? and ?"
    for first in range(0, db.next_id("batches"), BATCHES_AT_ONCE):
        rows = db.dicts(some, [first, first + BATCHES_AT_ONCE - 1])
        fields = [json.loads(row.pop("fields")) for row in rows]
        for row, own, pointer in zip(rows, fields, _pointers(db, fields), strict=True):
            row |= pointer | {"verdicts": json.dumps({"": row.pop("verdict")})}
            if first_keys.may_hold_a_transcript(own):
                outputs = ("output_a", "output_b") if own.keys() & {"output_a", "output_b"} else ("output",)
                row["content"] = content_hash(own, ("input", *outputs))
        db.insert("batch_items", rows)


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
