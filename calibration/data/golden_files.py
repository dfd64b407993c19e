"""Adds items to a golden set's file, leaving every row that it has as it is."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from calibration.data import tables
from calibration.data.golden import GoldenSet, version_of
from calibration.data.items import Item
from calibration.data.tables import Columns, cell_text, column_key
from calibration.files import write_whole
from calibration.text import read_text


def add_items(
    path: Path, renamed: Mapping[str, str], golden: GoldenSet, new: Sequence[Item]
) -> tuple[Path, str | None]:
    """The file written. If it is a new one with the whole set, also why the old one could not be added to."""
    rows, suffix = list(map(_row, new)), path.suffix.lower()
    misfit = _misfit(rows, golden) if suffix in tables.DELIMITED_SUFFIXES else "its format can't be added to"
    theirs = {column_key(ours): name for ours, name in renamed.items()}
    if suffix in (".jsonl", ".ndjson") and read_text(path).lstrip().startswith("{"):
        added = _json_lines([{theirs.get(key, key): cell for key, cell in row.items()} for row in rows])
    elif not misfit:
        added = _delimited(path, Columns(("id", "input"), renamed), rows)
    else:
        whole = [*golden.items, *new]
        path = path.with_name(f"{path.stem}-{version_of(whole)}.jsonl")
        write_whole(path, _json_lines(list(map(_row, whole))).encode())
        return path, misfit
    before = path.read_bytes()
    write_whole(path, before + (b"" if before.endswith(b"\n") else b"\n") + added.encode())
    return path, None


def _row(item: Item) -> dict[str, Any]:
    labels = {"label": item.label} if item.label else {}
    return {
        "id": item.id,
        **item.fields,
        **labels,
        **{f"label_{rater}": vote for rater, vote in item.votes.items()},
    }


def _misfit(rows: Sequence[Mapping[str, Any]], golden: GoldenSet) -> str | None:
    """Why the rows can't go into a CSV or TSV file, if that is so."""
    if lacking := {key for row in rows for key in row} & {"label", "split"} - set(golden.columns):
        return f"it has no column {min(lacking)}"
    texts = (cell_text(cell) for row in rows for key, cell in row.items() if key != "label")
    if any(text.startswith(("=", "+", "-", "@")) for text in texts):
        return "a new text starts with =, +, - or @, which a spreadsheet would take for a formula"
    return None


def _json_lines(rows: Sequence[Mapping[str, Any]]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _delimited(path: Path, columns: Columns, rows: Sequence[Mapping[str, Any]]) -> str:
    text = read_text(path)
    separator = tables.find_separator(text[: 2**16], columns)
    _, header = tables.find_header(tables.delimited(text, separator), columns)
    key_at = {at: key for key, at in columns.places(path.name, header).items()}
    lines = io.StringIO()
    writer = csv.writer(lines, delimiter=separator, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerows([cell_text(row.get(key_at.get(at, ""))) for at in range(len(header))] for row in rows)
    return lines.getvalue()
