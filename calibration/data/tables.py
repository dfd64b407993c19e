"""Tables, whatever file they came from: their columns' keys, and every row accounted for."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from typing import Any

from calibration.errors import DataError
from calibration.scales import dotted
from calibration.secrets import quoted
from calibration.text import column_key, storable

MAX_FILE_BYTES = 256 * 2**20
MAX_ITEM_CHARACTERS = 2_000_000
MAX_NESTING = 50
HEADER_SEARCH_ROWS = 30
UNDECODED = re.compile("[\udc80-\udcff]")
"""What bytes that are not UTF-8 become in text read with surrogateescape."""


@dataclass(frozen=True)
class Row:
    number: int
    """As an editor or a spreadsheet shows it."""
    cells: dict[str, Any]
    """By column key, without the null ones."""


@dataclass(frozen=True)
class Unread:
    """A part of a file that can't be read. The rows after it still can."""

    cause: str
    """It names the file and the place."""
    lines: int = 1


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, str]
    """Each key, with the name that the file gives it."""
    rows: list[Row]


@dataclass(frozen=True)
class Stream:
    """A table, a row at a time. `columns` is whole only once the rows have been read."""

    name: str
    columns: dict[str, str]
    rows: Iterator[Row | Unread]


@dataclass(frozen=True)
class Columns:
    """The columns that a table must have, and the file's own names for any that it calls otherwise."""

    required: tuple[str, ...]
    renamed: Mapping[str, str] = field(default_factory=dict)
    criteria: tuple[str, ...] = ()
    """Labels and verdicts may have a column for each of these, such as `label.tone`."""

    def lacking(self, header: Iterable[object]) -> list[str]:
        present = self.ours({column_key(cell_text(name)): True for name in header})
        wanted = {name: name for name in self.required} | dict(self.renamed)
        return [theirs for ours, theirs in wanted.items() if present.keys().isdisjoint(self.keys_of(ours))]

    def keys_of(self, name: str) -> list[str]:
        """The column's own key, and then those of its criteria."""
        key = column_key(name)
        by_criterion = key == "verdict" or is_label(key)
        return [key, *(column_key(dotted(key, one)) for one in self.criteria if one and by_criterion)]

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
        return self.ours({key: at for at, key in enumerate(keys)})

    def ours(self, theirs: Mapping[str, Any]) -> dict[str, Any]:
        """The same values, under the keys by which they are read."""
        taken = {*self._mapped, *self._mapped.values()}
        kept = {key: value for key, value in theirs.items() if key and key not in taken}
        return kept | {ours: theirs[own] for ours, own in self._mapped.items() if own in theirs}

    def theirs(self, name: str) -> str:
        """The file's own name for a column."""
        named = {column_key(ours): own for ours, own in self.renamed.items()}
        column, _, criterion = name.partition(".")
        return named.get(column_key(name)) or dotted(named.get(column, column), criterion)

    @cached_property
    def _mapped(self) -> dict[str, str]:
        """`verdict: grade` also makes `grade.tone` the column `verdict.tone`."""
        named = {column_key(ours): column_key(own) for ours, own in self.renamed.items()}
        implied = {
            key: own + key.removeprefix(ours) for ours, own in named.items() for key in self.keys_of(ours)
        }
        return implied | named


def is_label(key: str) -> bool:
    return key == "label" or key.startswith("label_")


def cell_text(value: object) -> str:
    """A cell as text, the same whichever format it came in."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def from_records(name: str, records: Iterable[Row | Unread], columns: Columns) -> Stream:
    """From rows whose cells are under the file's own keys, which may differ from row to row."""
    header: dict[str, str] = {}
    found: dict[str, str] = {}

    def rows() -> Iterator[Row | Unread]:
        for record in records:
            if isinstance(record, Unread):
                yield record
                continue
            keyed = {column_key(own): value for own, value in record.cells.items()}
            if not keyed.keys() <= header.keys():
                header.update({column_key(own): storable(own) for own in record.cells})
            if len(keyed) < len(record.cells):
                yield Unread(f"{name} row {record.number}: two keys differ only in case or punctuation")
                continue
            row = checked_row(name, record.number, columns.ours(keyed))
            if isinstance(row, Unread) or any(map(cell_text, row.cells.values())):
                yield row
        if titles := list(header.values()):
            found.update({key: titles[at] for key, at in columns.places(name, titles).items()})
        else:
            found.update({key: key for key in columns.required})

    return Stream(name, found, rows())


def find_header(grid: Iterable[Sequence[object]], columns: Columns) -> tuple[int, Sequence[object]]:
    """The index and cells of the first row that lacks the fewest columns; titles may stand above it."""
    rows = enumerate(islice(grid, HEADER_SEARCH_ROWS))
    return min(rows, key=lambda row: (len(columns.lacking(row[1])), len(row[1]) < 2), default=(0, ()))


def from_grid(name: str, grid: Iterator[Sequence[object] | Unread], columns: Columns) -> Stream:
    head = list(islice(grid, HEADER_SEARCH_ROWS))
    readable = [() if isinstance(cells, Unread) else cells for cells in head]
    at, header = find_header(readable, columns)
    unread = [cells for cells in head if isinstance(cells, Unread)]
    if unread and columns.lacking(header):
        raise DataError(unread[0].cause)
    if not any(map(any, readable)):
        return Stream(name, {key: key for key in columns.required}, iter(()))
    places = columns.places(name, header)
    width = max(index for index, cell in enumerate(header) if cell_text(cell)) + 1

    def rows() -> Iterator[Row | Unread]:
        for number, cells in enumerate(chain(head[at + 1 :], grid), at + 2):
            if isinstance(cells, Unread):
                yield cells
            elif any(map(cell_text, cells[width:])):
                yield Unread(
                    f"{name} row {number} has more cells than the header has names. "
                    "Put text that holds the separator in quotes, or name the column."
                )
            elif any(map(cell_text, cells)) and cells != header:
                padded = [*cells[:width], *[""] * (width - len(cells))]
                yield checked_row(name, number, {key: padded[index] for key, index in places.items()})

    return Stream(name, {key: cell_text(header[index]) for key, index in places.items()}, rows())


def checked_row(name: str, number: int, cells: dict[str, Any]) -> Row | Unread:
    """Within the limits on an item, and with nothing but JSON's own types."""
    size = 0

    def plain(value: Any, depth: int) -> Any:
        nonlocal size
        if depth > MAX_NESTING:
            raise DataError(f"{name} row {number} is nested over the limit of {MAX_NESTING} levels")
        if isinstance(value, dict):
            return {storable(key): plain(inner, depth + 1) for key, inner in value.items()}
        if isinstance(value, list):
            return [plain(inner, depth + 1) for inner in value]
        if isinstance(value, int | float | None):
            return None if isinstance(value, float) and math.isnan(value) else value
        size += len(str(value))
        if size > MAX_ITEM_CHARACTERS:
            raise DataError(f"{name} row {number} is over the limit of {MAX_ITEM_CHARACTERS:,} characters")
        return storable(str(value))

    try:
        return Row(number, {key: value for key, value in plain(cells, 0).items() if value is not None})
    except DataError as error:
        return Unread(str(error))
