"""The versions of each judge's golden set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from calibration.codec import dump, load
from calibration.inputs.items import Item, Labels
from calibration.store import item_texts
from calibration.store.database import Db

_LABELLED = dict[str, Labels]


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
    item_texts.keep(db, (item.fields for item in items))
    rows = (
        {"version": version, "position": at, "id": item.id, "labelled": dump(item.labelled, _LABELLED)}
        | item_texts.pointer(item.fields)
        for at, item in enumerate(items)
    )
    db.insert("golden_items", rows)


def items(db: Db, version: str) -> list[Item]:
    return [
        Item(name, item_texts.joined(text, marks), load(_LABELLED, labelled))
        for name, text, marks, labelled in db.query("golden_items", version=version)
    ]


def labels_written(db: Db, judge: str) -> dict[tuple[str, str], str]:
    """By content and criterion, the label that `golden add` last gave an item."""
    rows = db.rows("select content, criterion, label from golden_additions where judge = ?", judge)
    return {(content, criterion): label for content, criterion, label in rows}


def note_written(db: Db, judge: str, labels: Mapping[tuple[str, str], str]) -> None:
    rows = (
        {"judge": judge, "content": content, "criterion": criterion, "label": label}
        for (content, criterion), label in labels.items()
    )
    db.insert("golden_additions", rows, "or replace")
