"""Reads a table from a file as people really save it, and accounts for every row."""

import csv
import io
import json
import math
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from calibration.errors import DataError
from calibration.secrets import quoted
from calibration.text import fold, read_text

MAX_FILE_BYTES = 256 * 2**20
MAX_WORKBOOK_BYTES = 128 * 2**20
MAX_ITEM_CHARACTERS = 2_000_000
MAX_NESTING = 50
HEADER_SEARCH_ROWS = 30
SEPARATORS = ",;\t|"
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
DELIMITED_SUFFIXES = (".csv", ".tsv", ".txt")


@dataclass(frozen=True)
class Row:
    number: int
    """As an editor or a spreadsheet shows it."""
    cells: dict[str, Any]
    """By column key, without the null ones."""


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    rows: list[Row]


@dataclass(frozen=True)
class Columns:
    """The columns that a table must have, and the file's own names for any that it calls otherwise."""

    required: tuple[str, ...]
    renamed: Mapping[str, str] = field(default_factory=dict)

    def lacking(self, header: Iterable[object]) -> list[str]:
        present = {column_key(cell_text(name)) for name in header}
        wanted = {name: name for name in self.required} | dict(self.renamed)
        return [name for name in wanted.values() if column_key(name) not in present]

    def places(self, file: str, header: Sequence[object]) -> dict[str, int]:
        """Where in the header each column is, by the key under which it is read."""
        if lacking := self.lacking(header):
            found = ", ".join(quoted(name, 40) for name in header[:30] if name) or "none"
            raise DataError(
                f'{file} has no column "{lacking[0]}" (its columns: {found}). Rename one, or map it.'
            )
        keys = [column_key(cell_text(name)) for name in header]
        if twice := next((key for key in keys if key and keys.count(key) > 1), None):
            raise DataError(f'{file} has two columns named "{twice}". Rename or remove one.')
        mapped = {column_key(ours): keys.index(column_key(theirs)) for ours, theirs in self.renamed.items()}
        return {key: at for at, key in enumerate(keys) if key and at not in mapped.values()} | mapped


def column_key(name: str) -> str:
    """`Output A` and `output_a` are one column."""
    return re.sub(r"\W+", "_", fold(name)).strip("_")


def cell_text(value: object) -> str:
    """A cell as text, the same whichever format it came in."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def read_table(path: Path, columns: Columns, max_rows: int | None = None) -> Table:
    suffix = path.suffix.lower()
    if file_size(path) > MAX_FILE_BYTES:
        raise DataError(f"{path.name} is over the limit of {MAX_FILE_BYTES >> 20} MB")
    stop = None if max_rows is None else max_rows + 1
    if suffix in JSON_SUFFIXES:
        table = from_records(path.name, islice(json_records(path.name, read_text(path)), stop), columns)
    elif suffix == ".parquet":
        table = from_records(path.name, islice(_parquet_records(path), stop), columns)
    elif suffix in DELIMITED_SUFFIXES:
        table = _from_grid(path.name, _delimited_grid(path, columns), columns, stop)
    elif suffix in (".xlsx", ".xlsm"):
        table = _from_grid(path.name, _workbook_grid(path, columns), columns, stop)
    else:
        raise DataError(f"{path.name}: save it as JSON Lines, JSON, CSV, TSV, Parquet or xlsx")
    if len(table.rows) == stop:
        raise DataError(f"{path.name} is over the limit of {max_rows:,} rows")
    return table


def file_size(path: Path) -> int:
    if not path.is_file():
        raise DataError(f"there is no file {path}")
    return path.stat().st_size


def from_records(name: str, records: Iterable[tuple[int, dict[str, Any]]], columns: Columns) -> Table:
    numbered = list(records)
    if not numbered:
        return Table(name, columns.required, [])
    spellings = {own: column_key(own) for own in dict.fromkeys(chain.from_iterable(r for _, r in numbered))}
    header = list(dict.fromkeys(spellings.values()))
    places = columns.places(name, header)
    rows = []
    for number, record in numbered:
        keyed = {spellings[own]: value for own, value in record.items()}
        if len(keyed) < len(record):
            raise DataError(f"{name} row {number}: two keys differ only in case or punctuation")
        rows.append(_row(name, number, {key: keyed.get(header[at]) for key, at in places.items()}))
    return Table(name, tuple(places), [row for row in rows if any(map(cell_text, row.cells.values()))])


def json_records(name: str, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """The objects in JSON Lines, in an array, or in an object that holds nothing but an array."""
    decoder, token = json.JSONDecoder(), re.compile(r"\S")
    end, counted, line = 0, 0, 1
    while start := token.search(text, end):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        try:
            value, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise DataError(f"{name} line {error.lineno}: not valid JSON ({error.msg})") from None
        except (RecursionError, ValueError):
            raise DataError(f"{name} line {line}: nested over {MAX_NESTING} deep, or a huge number") from None
        if isinstance(value, dict) and [type(inner) for inner in value.values()] == [list]:
            (value,) = value.values()
        for number, record in enumerate(value, 1) if isinstance(value, list) else [(line, value)]:
            if not isinstance(record, dict):
                raise DataError(f"{name} row {number}: expected an object with the item's fields")
            yield number, record


def find_header(grid: Iterable[Sequence[object]], columns: Columns) -> tuple[int, Sequence[object]]:
    """The index and cells of the first row that lacks the fewest columns; titles may stand above it."""
    rows = enumerate(islice(grid, HEADER_SEARCH_ROWS))
    return min(rows, key=lambda row: (len(columns.lacking(row[1])), len(row[1]) < 2), default=(0, ()))


def find_separator(head: str, columns: Columns) -> str:
    def fit(separator: str) -> tuple[int, int]:
        _, header = find_header(delimited(head, separator), columns)
        return len(columns.lacking(header)), -len(header)

    return min(SEPARATORS, key=fit)


def delimited(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(MAX_FILE_BYTES)
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _delimited_grid(path: Path, columns: Columns) -> Iterator[Sequence[object]]:
    text = read_text(path)
    separator = find_separator(text[: 2**16], columns)
    # Spaces after a line's closing quote are harmless, but strict reading would refuse them.
    text = re.sub(rf'(?m)(?<!")((?:"")*"|(?<={re.escape(separator)})"") +$', r"\1", text)
    read = 0
    try:
        for cells in delimited(text, separator, strict=True):
            read += 1
            yield [cell.rstrip() for cell in cells]
    except csv.Error:
        raise DataError(
            f"{path.name} row {read + 1}: a quote is not closed, or text follows it. "
            'Put the whole cell in quotes, and write each " inside it as "".'
        ) from None


def _workbook_grid(path: Path, columns: Columns) -> Iterator[Sequence[object]]:
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise DataError(f"{path.name} unpacks to over the limit of {MAX_WORKBOOK_BYTES >> 20} MB")
        sheets = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()
        lacks = [len(columns.lacking(find_header(sheet.values, columns)[1])) for sheet in sheets]
        if lacks.count(0) > 1:
            titles = " and ".join(s.title for s, lack in zip(sheets, lacks, strict=True) if not lack)
            raise DataError(f"{path.name}: the sheets {titles} each hold a table. Keep one.")
        for cells in sheets[lacks.index(min(lacks))].values:
            yield [
                unescape(cell) if isinstance(cell, str) else "" if cell is None else cell for cell in cells
            ]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise DataError(f"{path.name} is not a workbook that can be read ({error})") from None


def _parquet_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    import duckdb

    try:
        with duckdb.connect() as connection:
            cursor = connection.execute("select to_json(t) from read_parquet(?) t", [literal_path(path)])
            for number, (record,) in enumerate(iter(cursor.fetchone, None), 1):
                yield number, json.loads(record)
    except duckdb.Error as error:
        raise DataError(f"{path.name} is not a Parquet file that can be read ({error})") from None


def literal_path(path: Path) -> str:
    """A path that DuckDB won't take for a glob."""
    return re.sub(r"[\[*?]", r"[\g<0>]", str(path))


def _from_grid(name: str, grid: Iterator[Sequence[object]], columns: Columns, stop: int | None) -> Table:
    head = list(islice(grid, HEADER_SEARCH_ROWS))
    if not any(map(any, head)):
        return Table(name, columns.required, [])
    at, header = find_header(head, columns)
    places = columns.places(name, header)
    width = max(index for index, cell in enumerate(header) if cell_text(cell)) + 1

    def rows() -> Iterator[Row]:
        for number, cells in enumerate(chain(head[at + 1 :], grid), at + 2):
            if not any(map(cell_text, cells)) or cells == header:
                continue
            if any(map(cell_text, cells[width:])):
                raise DataError(
                    f"{name} row {number} has more cells than the header has names. "
                    "Put text that holds the separator in quotes, or name the column."
                )
            padded = [*cells[:width], *[""] * (width - len(cells))]
            yield _row(name, number, {key: padded[index] for key, index in places.items()})

    return Table(name, tuple(places), list(islice(rows(), stop)))


def _row(name: str, number: int, cells: dict[str, Any]) -> Row:
    size = 0

    def plain(value: Any, depth: int) -> Any:
        nonlocal size
        if depth > MAX_NESTING:
            raise DataError(f"{name} row {number} is nested over the limit of {MAX_NESTING} levels")
        if isinstance(value, dict):
            return {key: plain(inner, depth + 1) for key, inner in value.items()}
        if isinstance(value, list):
            return [plain(inner, depth + 1) for inner in value]
        if isinstance(value, int | float | None):
            return None if isinstance(value, float) and math.isnan(value) else value
        size += len(str(value))
        if size > MAX_ITEM_CHARACTERS:
            raise DataError(f"{name} row {number} is over the limit of {MAX_ITEM_CHARACTERS:,} characters")
        return str(value).encode(errors="replace").decode()

    return Row(number, {key: value for key, value in plain(cells, 0).items() if value is not None})
