"""Takes text out of the store's tables, and leaves every figure."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import product

from calibration.inputs.items import Fields, content_hash, key_of
from calibration.judges.definitions import may_have_read
from calibration.store import item_texts
from calibration.store.connection import Db

ERASED = "[erased]"
UNFINISHED = "unfinished erasure"
_QUOTING = {"results": "reason", "alerts": "detail", "messages": "event"}
_OUTPUTS = (("output",), ("output_a", "output_b"))


@dataclass(frozen=True)
class Erased:
    items: int
    replies: int
    ids: Mapping[str, list[str]] = field(default_factory=dict)
    """By judge, those under which it had the items."""


def known_ids(db: Db, ids: Collection[str]) -> set[str]:
    sql = "select id from golden_items union select id from batch_items"
    return {name for (name,) in db.rows(f"from ({sql}) where list_contains(?, id)", list(ids))}


def judges_holding(db: Db, ids: Collection[str]) -> list[str]:
    """Those for which the store has the text of any of these items."""
    return [judge for (judge,) in db.query("judges_holding", ids=list(ids))]


def forget(db: Db, ids: Collection[str], judge: str | None, elsewhere: Iterable[Fields] = ()) -> Erased:
    """Every item with the same input and output goes too. `elsewhere` are these ids' rows in files.

    With a judge's name, text that another judge also uses stays for that one.
    """
    named = db.query("named_items", ids=list(ids), judge=judge or "")
    known = [*item_texts.fields_of(db, [item for item, _ in named if item]).values(), *elsewhere]
    contents = {content for _, content in named if content}.union(*map(_contents, known))
    copies = [
        {"item": item, "content": content}
        for item, fields in item_texts.every(db)
        for content in contents & _contents(fields)
    ]
    db.script("mark_forgotten", copies=json.dumps(copies), judge=judge or "")
    texts = item_texts.fields_of(db, [item for (item,) in db.rows("from texts")]).values()
    definitions = [json.loads(text) for (text,) in db.rows("select distinct definition from versions")]
    every_reads = {reads for one in definitions for reads in may_have_read(one)}
    hashes = [key_of(*case) for case in product(texts, every_reads)]
    db.script("mark_replies", hashes=json.dumps(hashes))
    held_as = dict(db.rows("select judge, list(id) from ids_of_texts group by judge"))
    rows = [(name, "") for name in ids] + [("", content) for content in contents]
    db.insert("forgotten", ({"judge": judge or "", "id": n, "content": c} for n, c in rows), "or ignore")
    return replace(_erase(db, len(texts)), ids=held_as)


def _contents(fields: Fields) -> set[str]:
    """The hashes that find an item anywhere. A pair is the same pair in either order."""
    swapped = {**fields, "output_a": fields.get("output_b"), "output_b": fields.get("output_a")}
    forms = [outputs for outputs in _OUTPUTS if fields.keys() & outputs]
    return {content_hash(one, ("input", *outputs)) for outputs in forms for one in (fields, swapped)}


def expire(db: Db, before: date) -> Erased:
    db.script("mark_expired", before=before)
    return _erase(db, db.value("select count(*) from doomed_drawn"))


def unfinished(db: Db) -> list[int] | None:
    """The batches whose files are still to be cleared. None if no erasure is unfinished."""
    found: list[int] | None = json.loads(db.setting(UNFINISHED) or "null")
    return found


def leave_unfinished(db: Db, batches: Iterable[int]) -> None:
    db.keep_settings({UNFINISHED: json.dumps(sorted({*batches, *(unfinished(db) or ())}))})


def finish(db: Db) -> None:
    db.keep_settings({UNFINISHED: "null"})


def _erase(db: Db, texts: int) -> Erased:
    erased = Erased(texts, db.value("select count(*) from doomed_replies"))
    if erased.items or erased.replies:
        _unquote(db, [quote for (quote,) in db.query("erased_quotes")])
        db.script("erase")
        db.script("drop_unused_items")
        leave_unfinished(db, [batch for (batch,) in db.rows("select distinct batch from doomed_drawn")])
    return erased


def _unquote(db: Db, quotes: Collection[str]) -> None:
    """Why a run failed may quote a reply, and stand in its result, its alert and its message."""
    in_json = [
        json.dumps(quote, ensure_ascii=ascii_only)[1:-1] for quote in quotes for ascii_only in (True, False)
    ]
    for table, column in _QUOTING.items() if quotes else ():
        for number, text in db.rows(f"select id, {column} from {table} where contains({column}, '\"')"):
            cleared = text
            for quote in in_json if table == "messages" else quotes:
                cleared = cleared.replace(quote, ERASED)
            if cleared != text:
                db.update(table, number, **{column: cleared})
