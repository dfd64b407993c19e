"""The versions of each judge's golden set."""

from collections.abc import Mapping, Sequence

from calibration.codec import dump, load
from calibration.inputs.golden import GoldenUse
from calibration.inputs.items import Item
from calibration.inputs.labels import Labels
from calibration.store import item_texts
from calibration.store.connection import Db

_LABELLED = dict[str, Labels]


def add(db: Db, judge: str, use: GoldenUse, items: Sequence[Item]) -> None:
    """Unless it is the judge's last already."""
    if db.value("select arg_max(version, id) from golden_sets where judge = ?", judge) == use.version:
        return
    if not db.value("select count(*) from golden_sets where version = ?", use.version):
        _add_items(db, use.version, items)
    db.add("golden_sets", id=db.next_id("golden_sets"), judge=judge, **vars(use))


def _add_items(db: Db, version: str, items: Sequence[Item]) -> None:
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


def note_written(db: Db, judge: str, labels: Mapping[tuple[str, str], str]) -> None:
    rows = (
        {"judge": judge, "content": content, "criterion": criterion, "label": label}
        for (content, criterion), label in labels.items()
    )
    db.insert("golden_additions", rows, "or replace")
