"""Reads a table from a file in any of the formats."""

import io
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from calibration.data import delimited, json_text, tables
from calibration.data.tables import MAX_FILE_BYTES, Columns, Row, Stream, Table, Unread, find_header
from calibration.errors import DataError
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
    return Table(table.name, table.columns, rows)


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
