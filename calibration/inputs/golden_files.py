"""Adds items to a golden set's file and corrects some, leaving every other row as it is."""

import csv
import io
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from calibration.files import write_whole
from calibration.inputs import delimited, json_text
from calibration.inputs.golden import GoldenSet, version_of
from calibration.inputs.items import OPTIONAL_FIELDS, WEIGHT, Item
from calibration.inputs.paths import parse, path_key
from calibration.inputs.tables import Columns, is_label, keys_of_header
from calibration.scales import dotted
from calibration.text import cell_text, column_key

BOM = "\ufeff"

Cells = Mapping[str, Any]


@dataclass(frozen=True)
class Written:
    path: Path
    version: str
    reason: str | None = None
    """Why the whole set is in a new file; None if the old one was changed."""


def write(
    path: Path, columns: Columns, golden: GoldenSet, new: Sequence[Item], corrected: Sequence[Item]
) -> Written:
    """`corrected` are items of the set, by id, with another label or weight. One with no label is removed."""
    by_id = {item.id: item for item in corrected}
    whole = merged(golden, new, corrected)
    edits = {
        row: _edit(item, by_id[item.id], golden.columns)
        for item, row in zip(golden.items, golden.rows, strict=True)
        if item.id in by_id
    }
    rows = [_row(item, golden.columns) for item in new]
    suffix = path.suffix.lower()
    misfit: str | None = "its format can't be added to"
    if any(
        len(parse(theirs)) > 1 and path_key(theirs) not in map(column_key, golden.columns.values())
        for theirs in columns.renamed.values()
    ):
        misfit = "its columns are paths into nested values"
    elif columns.rows or columns.where:
        misfit = "its items are picked with rows or where"
    elif suffix in delimited.SUFFIXES:
        misfit = _misfit([*rows, *edits.values()], golden, delimited.dialect_of(path, columns))
    elif suffix in json_text.LINES_SUFFIXES and _has_a_row_a_line(path):
        misfit = None
    if misfit:
        return write_new(path, whole, misfit)
    text = path.read_bytes().decode()
    line_end = "" if suffix in delimited.SUFFIXES else "\n"
    lines = io.StringIO(text.removeprefix(BOM), newline=line_end).readlines()
    lines[-1] += "" if lines[-1].endswith(("\n", "\r")) else "\n"
    if suffix in delimited.SUFFIXES:
        parts = _as_delimited(lines, delimited.dialect_of(path, columns), columns, edits, rows)
    else:
        parts = _as_json_lines(lines, columns, edits, rows)
    write_whole(path, (BOM * text.startswith(BOM) + "".join(parts)).encode())
    return Written(path, version_of(whole))


def merged(golden: GoldenSet, new: Sequence[Item], corrected: Sequence[Item]) -> list[Item]:
    by_id = {item.id: item for item in corrected}
    every = [*(by_id.get(item.id, item) for item in golden.items), *new]
    return [item for item in every if item.labelled]


def write_new(wished: Path, items: Sequence[Item], reason: str) -> Written:
    """As JSON Lines. If that name is taken, the set's version is added to it."""
    version = version_of(items)
    path = wished.with_name(f"{wished.stem}-{version}.jsonl") if wished.exists() else wished
    write_whole(path, "".join(_json_line(_row(item)) for item in items).encode())
    return Written(path, version, reason)


def _edit(old: Item, new: Item, columns: Collection[str]) -> Cells:
    """The cells to change, where None empties one. There are none for a row that is to go."""
    if not new.labelled:
        return {}
    emptied = dict.fromkeys(_finals(old, columns))
    return emptied | _finals(new, columns) | {WEIGHT: new.fields.get(WEIGHT)}


def _row(item: Item, columns: Collection[str] = ()) -> dict[str, Any]:
    row = {"id": item.id, **item.fields, **_finals(item, columns)}
    for rater in sorted({rater for own in item.labelled.values() for rater in own.votes}):
        votes = {name: own.votes[rater] for name, own in item.labelled.items() if rater in own.votes}
        row |= _label_cells(f"label_{rater}", votes, columns)
    return row


def _finals(item: Item, columns: Collection[str]) -> dict[str, Any]:
    return _label_cells(
        "label", {name: own.final for name, own in item.labelled.items() if own.final}, columns
    )


def _label_cells(column: str, labels: Mapping[str, str], columns: Collection[str]) -> dict[str, Any]:
    """In the dotted columns that the file has, and otherwise in one object."""
    flat = [name for name in labels if not name or column_key(dotted(column, name)) in columns]
    nested = {name: label for name, label in labels.items() if name not in flat}
    return {dotted(column, name): labels[name] for name in flat} | ({column: nested} if nested else {})


def _has_a_row_a_line(path: Path) -> bool:
    def is_a_row(line: bytes) -> bool:
        with suppress(ValueError):
            return isinstance(row := json.loads(line), dict) and len(row) > 1
        return False

    return all(is_a_row(line) for _, line in json_text.lines(path))


def _misfit(rows: Sequence[Cells], golden: GoldenSet, dialect: delimited.Dialect) -> str | None:
    """Why the rows can't go into a CSV or TSV file, if that is so."""
    filled = {key for row in rows for key, cell in row.items() if cell}
    if lacking := filled & {"label", "split", *OPTIONAL_FIELDS} - set(golden.columns):
        nested = next((row["label"] for row in rows if isinstance(row.get("label"), dict)), [""])
        return f"it has no column {dotted('label', min(nested)) if 'label' in lacking else min(lacking)}"
    texts = (cell_text(cell) for row in rows for key, cell in row.items() if not is_label(column_key(key)))
    if any(text.startswith(("=", "+", "-", "@")) for text in texts):
        return "a new text starts with =, +, - or @, which a spreadsheet would take for a formula"
    return None if dialect.quoting else "its cells are not quoted, so they can't hold every text"


def _json_line(row: Cells) -> str:
    return json.dumps(row, ensure_ascii=False) + "\n"


def _as_json_lines(
    lines: Sequence[str], columns: Columns, edits: Mapping[int, Cells], rows: Sequence[Cells]
) -> Iterator[str]:
    def changed_row(record: Cells, cells: Cells) -> str:
        spelled = {column_key(own): own for own in record}
        named = {columns.theirs(key): cell for key, cell in cells.items()}
        changed = {**record, **{spelled.get(column_key(key), key): cell for key, cell in named.items()}}
        return _json_line({key: cell for key, cell in changed.items() if cell is not None})

    for number, line in enumerate(lines, 1):
        if number not in edits:
            yield line
        elif edits[number]:
            yield changed_row(json.loads(line), edits[number])
    yield from (changed_row({}, row) for row in rows)


def _as_delimited(
    lines: Sequence[str],
    dialect: delimited.Dialect,
    columns: Columns,
    edits: Mapping[int, Cells],
    rows: Sequence[Cells],
) -> Iterator[str]:
    keys = keys_of_header("the golden set", dialect.header)
    places = {key: keys.index(ways[0].column) for key, ways in columns.picks(keys).items()}
    widens = WEIGHT not in places and any(cells.get(WEIGHT) for cells in [*edits.values(), *rows])
    if widens:
        places[WEIGHT] = len(dialect.header)
        dialect = replace(dialect, header=(*dialect.header, WEIGHT))

    def changed_row(old: Sequence[str], cells: Cells) -> str:
        row = [*old, *[""] * (len(dialect.header) - len(old))]
        line = io.StringIO()
        for name, cell in cells.items():
            if column_key(name) in places:
                row[places[column_key(name)]] = cell_text(cell)
        csv.writer(line, delimiter=dialect.separator, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(
            row
        )
        return line.getvalue()

    reader, start = dialect.reader(lines), 0
    for number, old in enumerate(reader, 1):
        text, start = "".join(lines[start : reader.line_num]), reader.line_num
        if number in edits:
            text = changed_row(old, edits[number]) if edits[number] else ""
        elif widens and number > dialect.header_row and len(old) == places[WEIGHT]:
            is_header = (*old, WEIGHT) == dialect.header
            body = text.rstrip("\r\n")
            text = body + dialect.separator + WEIGHT * is_header + text[len(body) :]
        yield text
    yield from (changed_row((), row) for row in rows)
