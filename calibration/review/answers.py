"""What has come through a reviewer's link, kept as one file of labels in which each cell has its time."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from filelock import FileLock

from calibration.errors import DataError
from calibration.files import write_whole
from calibration.inputs import label_files, suites
from calibration.inputs.label_cells import LabelCells
from calibration.inputs.label_files import LABEL_TIME, NOTE_TIME, Choices, Entry, LabelFile, instant
from calibration.inputs.labels import Untimed, is_before
from calibration.review.links import Link
from calibration.scales import dotted
from calibration.text import cell_text

SUFFIX = ".answers.jsonl"
_TICK = timedelta(milliseconds=1)

Row = dict[str, str]


def path_of(root: Path, folder: str, reviewer: str) -> Path:
    return root / folder / f"{reviewer}{SUFFIX}"


def read(path: Path) -> list[Row]:
    with suppress(FileNotFoundError):
        return [json.loads(line) for line in path.read_bytes().splitlines()]
    return []


def has_any(rows: Collection[Row]) -> bool:
    return any(LABEL_TIME in column for row in rows for column in row)


def add(root: Path, link: Link, file: LabelFile) -> list[Row]:
    """All of it or none. Returns every row so far, once they are safe on disk."""
    labels, _ = label_files.latest(_checked(link, file))
    path, takes_notes = path_of(root, link.folder, link.reviewer), link.asked.keys() - link.erased
    with _editing(path) as rows:

        def row_of(review_id: str) -> Row:
            blank = {dotted("label", question): "" for question in link.asked[review_id]}
            return rows.setdefault(review_id, {"review_id": review_id} | blank)

        for one in (one for one in labels if one.criterion in link.asked[one.item]):
            columns = dotted("label", one.criterion), dotted(LABEL_TIME, one.criterion)
            _put(row_of(one.item), *columns, one.cell, one.time, file.is_workbook)
        for row in file.table.rows:
            review_id, note, time = (
                file.item_of(row),
                row.cells.get("note"),
                instant(row.cells.get(NOTE_TIME)),
            )
            if (cell_text(note) or time) and review_id in takes_notes:
                _put(row_of(review_id), "note", NOTE_TIME, cell_text(note), time, file.is_workbook)
    return list(rows.values())


def clear_notes(path: Path, review_ids: Collection[str]) -> None:
    if path.exists():
        with _editing(path) as rows:
            for review_id in rows.keys() & review_ids:
                rows[review_id] = {key: cell for key, cell in rows[review_id].items() if not _is_a_notes(key)}


def _is_a_notes(column: str) -> bool:
    return column.removeprefix("untimed ") in ("note", NOTE_TIME)


@contextmanager
def _editing(path: Path) -> Iterator[dict[str, Row]]:
    with FileLock(path.with_name(f".{path.name}.lock")):
        rows = {row["review_id"]: row for row in read(path)}
        yield rows
        write_whole(path, "".join(f"{json.dumps(row)}\n" for row in rows.values()).encode(), durably=True)


def _put(
    row: Row, column: str, time_column: str, cell: str, time: datetime | None, is_workbook: bool
) -> None:
    """The later stands. A cell with no time is new now, unless the last such file had it too."""
    known, before = instant(row.get(time_column)), Untimed(*json.loads(row.get(f"untimed {column}", "[]")))
    if time is None and (after := before.after(cell, is_workbook)) != before:
        row[f"untimed {column}"] = json.dumps(after)
        time = max(datetime.now(UTC).replace(tzinfo=None), (known or datetime.min) + _TICK)
    if time and not is_before(time, known):
        row |= {column: cell, time_column: label_files.time_cell(time)}


def _checked(link: Link, file: LabelFile) -> list[Entry]:
    """The suite is too slow for each tap, so here it only words a refusal. The import runs it on all."""
    if not file.is_by_review_id:
        raise DataError(f'{file.table.name} has no column "review_id"')
    choices = Choices(link.scales, LabelCells(file.table, link.scales))
    given, unreadable = label_files.entries(file, lambda own: choices if own in link.asked else None)

    def is_in_order(one: Entry) -> bool:
        return bool(
            one.scale and one.place.column == "label" and one.label.label in (None, *one.scale.options)
        )

    if unreadable or not all(map(is_in_order, given)) or not all(label_files.latest(given)[1]):
        suites.labels_suite(file, given, unreadable, link.reviewer).enforce()
    return given
