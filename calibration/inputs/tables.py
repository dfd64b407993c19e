"""Tables, whatever file they came from: their columns' keys, and every row accounted for."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import Any

from calibration.errors import DataError
from calibration.inputs import paths
from calibration.inputs.items import columns_for
from calibration.inputs.paths import Steps, path_key
from calibration.scales import dotted
from calibration.secrets import quoted
from calibration.text import cell_text, column_key, storable

MAX_FILE_BYTES = 256 * 2**20
MAX_ITEM_CHARACTERS = 2_000_000
MAX_NESTING = 50
HEADER_SEARCH_ROWS = 30
EXAMPLE_ROWS = 20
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
class Pick:
    """A file's column by its key, and the path from there to the value."""

    column: str
    steps: Steps = ()


@dataclass(frozen=True)
class Columns:
    """The columns that a table must have, and the file's own names or paths for any that differ."""

    required: tuple[str, ...]
    renamed: Mapping[str, str] = field(default_factory=dict)
    criteria: tuple[str, ...] = ()
    """Labels and verdicts may have a column for each of these, such as `label.tone`."""
    sparse: tuple[str, ...] = ()
    """Renamed ones that a file need not have."""
    can_be_mapped: bool = True

    def lacking(self, header: Iterable[object]) -> list[str]:
        present = self.picks(tuple(column_key(cell_text(name)) for name in header))
        wanted = {name: name for name in self.required} | self.expected
        return [theirs for ours, theirs in wanted.items() if present.keys().isdisjoint(self.keys_of(ours))]

    @property
    def expected(self) -> dict[str, str]:
        """The renamed ones that a file must have, by key."""
        return {ours: theirs for ours, theirs in self._named.items() if ours not in self.sparse}

    def keys_of(self, name: str) -> list[str]:
        """The column's own key, and then its other names, or those of its criteria."""
        key = path_key(name)
        by_criterion = key in ("verdict", "reason") or is_label(key)
        return [
            *columns_for(key),
            *(column_key(dotted(key, one)) for one in self.criteria if one and by_criterion),
        ]

    def places(
        self, file: str, header: Sequence[object], examples: Iterable[Mapping[str, Any]] = ()
    ) -> dict[str, tuple[int, Steps]]:
        """By the key under which each column is read: where it is in the header, and the path from there."""
        if lacking := self.lacking(header):
            if len(paths.parse(lacking[0])) > 1 and (rows := list(examples)):
                raise DataError(paths.matches_nothing(file, lacking[0], rows))
            found = ", ".join(quoted(name, 40) for name in header[:30] if name) or "none"
            remedy = "Rename one, or map it." if self.can_be_mapped else "Rename one."
            raise DataError(f'{file} has no column "{lacking[0]}" (its columns: {found}). {remedy}')
        keys = tuple(column_key(cell_text(name)) for name in header)
        if twice := next((key for key in keys if key and keys.count(key) > 1), None):
            raise DataError(f'{file} has two columns named "{twice}". Rename or remove one.')
        return {ours: (keys.index(pick.column), pick.steps) for ours, pick in self.picks(keys).items()}

    def ours(self, theirs: Mapping[str, Any]) -> dict[str, Any]:
        """A row's values, under the keys by which they are read."""
        return {
            ours: paths.follow(theirs[one.column], one.steps)
            for ours, one in self.picks(tuple(theirs)).items()
        }

    def theirs(self, name: str) -> str:
        """The file's own name for a column."""
        column, _, criterion = name.partition(".")
        return self._named.get(path_key(name)) or dotted(self._named.get(column, column), criterion)

    @cached_property
    def picks(self) -> Callable[[tuple[str, ...]], dict[str, Pick]]:
        """From the keys that a file or a row has. Most rows have the same."""
        return lru_cache(256)(self._picks)

    def _picks(self, keys: tuple[str, ...]) -> dict[str, Pick]:
        # `verdict: grade` also makes `grade.tone` the column `verdict.tone`.
        implied = {
            key: Pick(path_key(theirs) + key.removeprefix(ours))
            for ours, theirs in self._named.items()
            for key in self.keys_of(ours)
        }
        mapped = {
            ours: pick for ours, pick in implied.items() if pick.column in keys and ours not in self._named
        }
        for ours, theirs in self._named.items():
            ways = [
                implied[ours],
                *(Pick(column_key(key), rest) for key, rest in paths.splits(paths.parse(theirs))),
            ]
            if pick := next((way for way in ways if way.column in keys), None):
                mapped[ours] = pick
        taken = {pick.column for pick in mapped.values() if not (pick.steps and pick.column in self.required)}
        return {key: Pick(key) for key in keys if key and key not in {*taken, *self._named}} | mapped

    @cached_property
    def _named(self) -> dict[str, str]:
        return {path_key(ours): theirs for ours, theirs in self.renamed.items()}


def is_label(key: str) -> bool:
    return key == "label" or key.startswith("label_")


def from_records(name: str, records: Iterable[Row | Unread], columns: Columns) -> Stream:
    """From rows whose cells are under the file's own keys, which may differ from row to row."""
    header: dict[str, str] = {}
    found: dict[str, str] = {}
    examples: list[dict[str, Any]] = []

    def rows() -> Iterator[Row | Unread]:
        for record in records:
            if isinstance(record, Unread):
                yield record
                continue
            keyed = {column_key(own): value for own, value in record.cells.items()}
            if len(examples) < EXAMPLE_ROWS:
                examples.append(record.cells)
            if not keyed.keys() <= header.keys():
                header.update({column_key(own): storable(own) for own in record.cells})
            if len(keyed) < len(record.cells):
                yield Unread(f"{name} row {record.number}: two keys differ only in case or punctuation")
                continue
            row = checked_row(name, record.number, columns.ours(keyed))
            if isinstance(row, Unread) or any(map(cell_text, row.cells.values())):
                yield row
        if titles := list(header.values()):
            found.update({key: titles[at] for key, (at, _) in columns.places(name, titles, examples).items()})
        else:
            found.update({key: key for key in columns.required})

    return Stream(name, found, rows())


def find_header(grid: Iterable[Sequence[object]], columns: Columns) -> tuple[int, Sequence[object]]:
    """The index and cells of the first row that lacks the fewest columns; titles may stand above it."""
    rows = list(islice(grid, HEADER_SEARCH_ROWS))
    filled = [sum(bool(cell_text(cell)) for cell in row) for row in rows]
    fullest = max(filled, default=0)

    def unlikeliness(at: int) -> tuple[int, bool]:
        may_be_a_title = filled[at] <= fullest / 2
        return len(columns.lacking(rows[at])), may_be_a_title

    at = min(range(len(rows)), key=unlikeliness, default=0)
    return at, rows[at] if rows else ()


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
                yield checked_row(
                    name,
                    number,
                    {key: paths.follow(padded[at], steps) for key, (at, steps) in places.items()},
                )

    return Stream(name, {key: cell_text(header[at]) for key, (at, _) in places.items()}, rows())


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
