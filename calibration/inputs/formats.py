"""Reads a table from a file in any of the formats."""

import glob
import io
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from calibration.errors import DataError
from calibration.inputs import delimited, json_text, paths, tables
from calibration.inputs.tables import MAX_FILE_BYTES, Columns, Row, Stream, Table, Unread, find_header
from calibration.text import file_name

MAX_WORKBOOK_BYTES = 128 * 2**20


def read_table(path: Path, columns: Columns, max_rows: int) -> Table:
    """Whole, or not at all."""
    if file_size(path) > MAX_FILE_BYTES:
        raise DataError(f"{file_name(path)} is over the limit of {MAX_FILE_BYTES >> 20} MB")
    rows: list[Row] = []
    with readable(path):
        table = stream(path, columns)
        for row in table.rows:
            if isinstance(row, Unread):
                raise DataError(row.cause)
            if len(rows) == max_rows:
                raise DataError(f"{table.name} is over the limit of {max_rows:,} rows")
            rows.append(row)
    for key, theirs in columns.expected.items():
        matched = any(not row.cells.keys().isdisjoint(columns.keys_of(key)) for row in rows)
        if rows and len(paths.parse(theirs)) > 1 and not matched:
            raise DataError(paths.matches_nothing(table.name, theirs, examples(path)))
    return Table(table.name, table.columns, rows)


def records(path: Path) -> Iterator[Row | Unread]:
    """With every column, and with JSON's keys as they are."""
    is_json = path.suffix.lower() in json_text.SUFFIXES
    return json_text.records(path) if is_json else stream(path, Columns(())).rows


def examples(path: Path, rows: int = tables.EXAMPLE_ROWS) -> Iterator[dict[str, Any]]:
    with readable(path):
        yield from (row.cells for row in islice(records(path), rows) if isinstance(row, Row))


def stream(path: Path, columns: Columns) -> Stream:
    name, suffix = file_name(path), path.suffix.lower()
    if suffix in json_text.SUFFIXES:
        return tables.from_records(name, json_text.records(path), columns)
    if suffix == ".parquet":
        return tables.from_records(name, _parquet_records(path), columns)
    if suffix in delimited.SUFFIXES:
        return tables.from_grid(name, delimited.grid(path, columns), columns)
    if suffix in (".xlsx", ".xlsm"):
        return tables.from_grid(name, _workbook_grid(path, columns), columns)
    raise DataError(f"{name}: save it as JSON Lines, JSON, CSV, TSV, Parquet or xlsx")


@contextmanager
def readable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"{file_name(path)} can't be read: {error.strerror}") from None


def files(pattern: str, folder: Path) -> list[Path]:
    pattern = str(Path(pattern).expanduser())
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (may be absolute)
    found = [folder / name for name in sorted(names) or [pattern]]
    return [path for path in found if path.is_file() and not path.name.startswith("~$")]


def file_size(path: Path) -> int:
    if not path.is_file():
        raise DataError(f"there is no file {path}")
    return path.stat().st_size


def literal_path(path: Path) -> str:
    """A path that DuckDB won't take for a glob."""
    return re.sub(r"[\[*?]", r"[\g<0>]", str(path))


def _workbook_grid(path: Path, columns: Columns) -> Iterator[Sequence[object]]:
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    name = file_name(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise DataError(f"{name} unpacks to over the limit of {MAX_WORKBOOK_BYTES >> 20} MB")
        sheets = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()
        lacks = [len(columns.lacking(find_header(sheet.values, columns)[1])) for sheet in sheets]
        if lacks.count(0) > 1:
            titles = " and ".join(s.title for s, lack in zip(sheets, lacks, strict=True) if not lack)
            raise DataError(f"{name}: the sheets {titles} each hold a table. Keep one.")
        for cells in sheets[lacks.index(min(lacks))].values:
            yield [
                unescape(cell) if isinstance(cell, str) else "" if cell is None else cell for cell in cells
            ]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise DataError(f"{name} is not a workbook that can be read ({error})") from None


def _parquet_records(path: Path) -> Iterator[Row]:
    import duckdb

    rows = "select to_json(t) from read_parquet(?, hive_partitioning = false) t"
    try:
        with duckdb.connect() as connection:
            cursor = connection.execute(rows, [literal_path(path)])
            for number, (record,) in enumerate(iter(cursor.fetchone, None), 1):
                yield Row(number, json.loads(record))
    except duckdb.Error as error:
        raise DataError(f"{file_name(path)} is not a Parquet file that can be read ({error})") from None
