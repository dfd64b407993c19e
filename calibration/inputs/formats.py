"""Decodes a file of any format into records, each under the file's own names for its columns."""

import glob
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from calibration.errors import DataError
from calibration.files import suffix_of
from calibration.inputs import delimited, json_text, paths
from calibration.inputs.tables import (
    EXAMPLE_ROWS,
    HEADER_SEARCH_ROWS,
    Columns,
    Row,
    Rows,
    Unread,
    find_header,
    keys_of_header,
)
from calibration.text import cell_text, file_name, storable

WORKBOOKS = (".xlsx", ".xlsm")
MAX_WORKBOOK_BYTES = 128 * 2**20
BYTES_AT_ONCE = 2**19


def decoded(path: Path, columns: Columns) -> Iterator[Rows | Unread]:
    """`columns` finds the header under any titles, and the rows inside each record."""
    name, suffix = file_name(path), suffix_of(path)
    with readable(path):
        if columns.rows:
            outer = json_text.records(path, unwrap=False) if suffix in json_text.SUFFIXES else records(path)
            yield from of_records(_rows_inside(name, outer, columns.rows))
        elif suffix in json_text.SUFFIXES:
            yield from of_records(json_text.records(path))
        elif suffix in delimited.SUFFIXES:
            yield from _under_header(name, delimited.grid(path, columns), columns)
        elif path.suffix.lower() in WORKBOOKS:
            yield from _under_header(name, _workbook_grid(path, columns), columns)
        elif is_parquet(path):
            yield from of_records(_parquet_records(path))
        else:
            raise DataError(f"{name}: save it as JSON Lines, JSON, CSV, TSV, Parquet or xlsx")


def of_records(found: Iterable[Row | Unread]) -> Iterator[Rows | Unread]:
    for one in found:
        if isinstance(one, Unread):
            yield one
        elif not is_blank(one.cells.values()):
            yield Rows(tuple(one.cells), [one.number], [list(one.cells.values())])


def records(path: Path, rows: str | None = None) -> Iterator[Row | Unread]:
    """One at a time. `rows` is the path to them."""
    for some in decoded(path, Columns((), rows=rows)):
        if isinstance(some, Unread):
            yield some
        else:
            for number, cells in zip(some.numbers, some.cells, strict=True):
                yield Row(number, {own: cell for own, cell in zip(some.names, cells, strict=True) if own})


def examples(path: Path, rows: str | None, most: int = EXAMPLE_ROWS) -> Iterator[dict[str, Any]]:
    first = islice(records(path, rows), most)
    return (row.cells for row in first if isinstance(row, Row))


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def is_blank(cells: Iterable[object]) -> bool:
    return not any(cell if isinstance(cell, list | dict) else cell_text(cell) for cell in cells)


@contextmanager
def readable(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{file_name(path)} can't be read: {cause}") from None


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


def _rows_inside(name: str, outer: Iterator[Row | Unread], path: str) -> Iterator[Row | Unread]:
    examples, found = list[dict[str, Any]](), 0
    for record in outer:
        if isinstance(record, Unread):
            yield record
            continue
        examples += [record.cells][: EXAMPLE_ROWS - len(examples)]
        for row in paths.rows_at(record.cells, path):
            found += isinstance(row, dict)
            lacking = Unread(f"{name} row {record.number} has no rows at {path}", is_fault=False)
            yield Row(record.number, row) if isinstance(row, dict) else lacking
    if examples and not found:
        raise DataError(paths.matches_nothing(name, path, examples))


def _under_header(
    name: str, grid: Iterator[Sequence[object] | Unread], columns: Columns
) -> Iterator[Rows | Unread]:
    head = list(islice(grid, HEADER_SEARCH_ROWS))
    at, header = find_header([() if isinstance(cells, Unread) else cells for cells in head], columns)
    if columns.lacking(header) and (unread := [cells for cells in head if isinstance(cells, Unread)]):
        raise DataError(unread[0].cause)
    if not any(header):
        return
    columns.require(name, header)
    keys_of_header(name, header)
    width = max(index for index, title in enumerate(header, 1) if cell_text(title))
    names = tuple(map(cell_text, header[:width]))
    some, size = Rows(names, [], []), 0
    for number, cells in enumerate(chain(head[at + 1 :], grid), at + 2):
        if isinstance(cells, Unread):
            yield cells
        elif len(cells) > width and not is_blank(cells[width:]):
            yield Unread(
                f"{name} row {number} has more cells than the header has names. "
                "Put text that holds the separator in quotes, or name the column."
            )
        elif cells != header and cells.count("") < len(cells):
            size += (own_size := sum(map(sys.getsizeof, cells)))
            if size > BYTES_AT_ONCE and some.numbers:
                yield some
                some, size = Rows(names, [], []), own_size
            some.numbers.append(number)
            some.cells.append(cells if len(cells) == width else [*cells, *[""] * width][:width])
    if some.numbers:
        yield some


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
            filled = (cell if cell_text(cell) else "" for cell in cells)
            yield [unescape(cell) if isinstance(cell, str) else cell for cell in filled]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise DataError(f"{name} is not a workbook that can be read ({error})") from None


def _parquet_records(path: Path) -> Iterator[Row]:
    import duckdb

    rows = "select to_json(t) from read_parquet(?, hive_partitioning = false) t"
    try:
        with duckdb.connect() as connection:
            cursor = connection.execute(rows, [storable(literal_path(path))])
            for number, (record,) in enumerate(iter(cursor.fetchone, None), 1):
                yield Row(number, json_text.decode(record))
    except duckdb.Error as error:
        raise DataError(f"{file_name(path)} is not a Parquet file that can be read ({error})") from None
