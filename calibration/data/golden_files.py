"""Adds items to a golden set's file and corrects some, leaving every other row as it is."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from calibration.data import delimited, json_text
from calibration.data.golden import GoldenSet, version_of
from calibration.data.items import WEIGHT, Item
from calibration.data.tables import Columns, cell_text, is_label
from calibration.files import write_whole
from calibration.scales import dotted
from calibration.text import column_key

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
    """`corrected` are items of the set, by id, with another label or weight."""
    by_id = {item.id: item for item in corrected}
    whole = [*(by_id.get(item.id, item) for item in golden.items), *new]
    edits = {
        row: _finals(by_id[item.id], golden.columns) | {WEIGHT: by_id[item.id].fields.get(WEIGHT)}
        for item, row in zip(golden.items, golden.rows, strict=True)
        if item.id in by_id
    }
    rows, suffix = [_row(item, golden.columns) for item in new], path.suffix.lower()
    misfit: str | None = "its format can't be added to"
    if suffix in delimited.SUFFIXES:
        misfit = _misfit([*rows, *edits.values()], golden, delimited.dialect_of(path, columns))
    elif suffix in json_text.LINES_SUFFIXES and _has_a_row_a_line(path, golden):
        misfit = None
    if misfit:
        path = path.with_name(f"{path.stem}-{version_of(whole)}.jsonl")
        write_whole(path, "".join(_json_line(_row(item)) for item in whole).encode())
        return Written(path, version_of(whole), misfit)
    text = path.read_bytes().decode()
    lines = io.StringIO(text.removeprefix(BOM), newline="").readlines()
    lines[-1] += "" if lines[-1].endswith(("\n", "\r")) else "\n"
    if suffix in delimited.SUFFIXES:
        parts = _as_delimited(lines, delimited.dialect_of(path, columns), columns, edits, rows)
    else:
        parts = _as_json_lines(lines, columns, edits, rows)
    write_whole(path, (BOM * text.startswith(BOM) + "".join(parts)).encode())
    return Written(path, version_of(whole))


def _row(item: Item, columns: Sequence[str] = ()) -> dict[str, Any]:
    row = {"id": item.id, **item.fields, **_finals(item, columns)}
    for rater in sorted({rater for own in item.labelled.values() for rater in own.votes}):
        votes = {name: own.votes[rater] for name, own in item.labelled.items() if rater in own.votes}
        row |= _label_cells(f"label_{rater}", votes, columns)
    return row


def _finals(item: Item, columns: Sequence[str]) -> dict[str, Any]:
    return _label_cells(
        "label", {name: own.final for name, own in item.labelled.items() if own.final}, columns
    )


def _label_cells(column: str, labels: Mapping[str, str], columns: Sequence[str]) -> dict[str, Any]:
    """In the dotted columns that the file has, and otherwise in one object."""
    flat = [name for name in labels if not name or column_key(dotted(column, name)) in columns]
    nested = {name: label for name, label in labels.items() if name not in flat}
    return {dotted(column, name): labels[name] for name in flat} | ({column: nested} if nested else {})


def _has_a_row_a_line(path: Path, golden: GoldenSet) -> bool:
    with path.open("rb") as file:
        lines = sum(bool(line.strip()) for line in file)
    return not json_text.is_document(path) and lines >= len(set(golden.rows)) == len(golden.rows)


def _misfit(rows: Sequence[Cells], golden: GoldenSet, dialect: delimited.Dialect) -> str | None:
    """Why the rows can't go into a CSV or TSV file, if that is so."""
    if lacking := {key for row in rows for key in row} & {"label", "split"} - set(golden.columns):
        return f"it has no column {min(lacking)}"
    texts = (cell_text(cell) for row in rows for key, cell in row.items() if not is_label(column_key(key)))
    if any(text.startswith(("=", "+", "-", "@")) for text in texts):
        return "a new text starts with =, +, - or @, which a spreadsheet would take for a formula"
    return None if dialect.quoting else "its cells are not quoted, so they can't hold every text"


def _json_line(row: Cells) -> str:
    return json.dumps(row, ensure_ascii=False) + "\n"


def _as_json_lines(
    lines: Sequence[str], columns: Columns, edits: Mapping[int, Cells], rows: Sequence[Cells]
) -> Iterator[str]:
    def merged(record: Cells, cells: Cells) -> str:
        spelled = {column_key(own): own for own in record}
        named = {columns.theirs(key): cell for key, cell in cells.items()}
        changed = {**record, **{spelled.get(column_key(key), key): cell for key, cell in named.items()}}
        return _json_line({key: cell for key, cell in changed.items() if cell is not None})

    for number, line in enumerate(lines, 1):
        yield merged(json.loads(line), edits[number]) if number in edits else line
    yield from (merged({}, row) for row in rows)


def _as_delimited(
    lines: Sequence[str],
    dialect: delimited.Dialect,
    columns: Columns,
    edits: Mapping[int, Cells],
    rows: Sequence[Cells],
) -> Iterator[str]:
    places = columns.places("the golden set", dialect.header)
    widens = WEIGHT not in places and any(cells.get(WEIGHT) for cells in [*edits.values(), *rows])
    if widens:
        places[WEIGHT] = len(dialect.header)
        dialect = replace(dialect, header=(*dialect.header, WEIGHT))

    def merged(old: Sequence[str], cells: Cells) -> str:
        row, line = [*old, *[""] * (len(dialect.header) - len(old))], io.StringIO()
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
            text = merged(old, edits[number])
        elif widens and number > dialect.header_row and len(old) == places[WEIGHT]:
            is_header = (*old, WEIGHT) == dialect.header
            body = text.rstrip("\r\n")
            text = body + dialect.separator + WEIGHT * is_header + text[len(body) :]
        yield text
    yield from (merged((), row) for row in rows)
