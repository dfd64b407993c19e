"""Tables, whatever file they came from: their columns' keys, and every row accounted for."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from calibration.config import Origin
from calibration.errors import DataError
from calibration.inputs import paths
from calibration.inputs.items import columns_for
from calibration.inputs.paths import Steps, path_key
from calibration.scales import dotted
from calibration.secrets import quoted
from calibration.text import cell_text, column_key, either, storable

MAX_FILE_BYTES = 256 * 2**20
MAX_ITEM_CHARACTERS = 2_000_000
MAX_NESTING = 50
HEADER_SEARCH_ROWS = 30
EXAMPLE_ROWS = 20


@dataclass(frozen=True)
class Row:
    number: int
    """As an editor or a spreadsheet shows it."""
    cells: dict[str, Any]
    """In a `Table` by column key, and without the null ones. Straight from a file, by its own names."""


@dataclass(frozen=True)
class Rows:
    """Some that have the same columns, under the file's own names. None is empty."""

    names: tuple[str, ...]
    numbers: list[int]
    cells: list[Sequence[Any]]


@dataclass(frozen=True)
class Unread:
    """A part of a file that can't be read. The rows after it still can."""

    cause: str
    """It names the file and the place."""
    is_fault: bool = True
    """Otherwise it is sound, but holds no row. A log may have such lines."""


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, str]
    """Each key, with the name that the file gives it."""
    rows: list[Row]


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
    rows: str | None = None
    """The path to the rows, where one record holds many."""
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By path, the values of the rows to keep."""

    def within(self, origin: Origin) -> "Columns":
        """With its `rows` and `where`."""
        return replace(self, rows=origin.rows, where=origin.kept)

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

    def require(
        self, file: str, header: Sequence[object], examples: Iterable[Mapping[str, Any]] = ()
    ) -> None:
        if lacking := self.lacking(header):
            if len(paths.parse(lacking[0])) > 1 and (rows := list(examples)):
                raise DataError(paths.matches_nothing(file, lacking[0], rows))
            found = ", ".join(quoted(name, 40) for name in header[:30] if name) or "none"
            remedy = "Rename one, or map it." if self.can_be_mapped else "Rename one."
            raise DataError(f'{file} has no column "{lacking[0]}" (its columns: {found}). {remedy}')

    def ours(self, theirs: Mapping[str, Any]) -> dict[str, Any]:
        """The values of a record that is in no file, from its column keys to ours."""
        return {ours: value_at(ways, theirs) for ours, ways in self.picks(tuple(theirs)).items()}

    def theirs(self, name: str) -> str:
        """The file's own name for a column."""
        column, _, criterion = name.partition(".")
        return self._named.get(path_key(name)) or dotted(self._named.get(column, column), criterion)

    @cached_property
    def picks(self) -> Callable[[tuple[str, ...]], dict[str, list[Pick]]]:
        """From the keys that a file or a row has: the ways to each of ours, best first."""
        return lru_cache(256)(self._picks)

    def _picks(self, keys: tuple[str, ...]) -> dict[str, list[Pick]]:
        # `verdict: grade` also makes `grade.tone` the column `verdict.tone`.
        implied = {
            key: [Pick(own)]
            for ours, theirs in self._named.items()
            for key in self.keys_of(ours)
            if (own := path_key(theirs) + key.removeprefix(ours)) in keys
        }
        named = {ours: ways for ours, theirs in self._named.items() if (ways := ways_to(theirs, keys))}
        mapped = implied | named
        used = (pick for ways in mapped.values() for pick in ways)
        taken = {pick.column for pick in used if not (pick.steps and pick.column in self.required)}
        return {key: [Pick(key)] for key in keys if key and key not in {*taken, *self._named}} | mapped

    @cached_property
    def _named(self) -> dict[str, str]:
        return {path_key(ours): theirs for ours, theirs in self.renamed.items()}


def is_label(key: str) -> bool:
    return key == "label" or key.startswith("label_")


def ways_to(path: str, keys: Sequence[str]) -> list[Pick]:
    """A column with the path's whole name comes first."""
    inside = (Pick(column_key(key), rest) for key, rest in paths.splits(paths.parse(path)))
    return [way for way in dict.fromkeys([Pick(path_key(path)), *inside]) if way.column in keys]


def value_at(ways: Iterable[Pick], cells: Mapping[str, Any]) -> Any:
    found = (paths.follow(cells[way.column], way.steps) for way in ways)
    return next((value for value in found if value is not None), None)


def none_is_kept(title: str, where: Mapping[str, Sequence[str]], seen: Mapping[str, Sequence[str]]) -> str:
    """`seen` has some of the values that each path does have."""
    asked = " and ".join(f"{path}={either(wanted)}" for path, wanted in where.items())
    values = {path: ", ".join(quoted(one, 40) for one in seen[path]) for path in where}
    found = (f"{path} is {own}" if own else f"no row has a value for {path}" for path, own in values.items())
    return f"no row of {title} has {asked} ({'; '.join(found)}). Check where."


def keys_of_header(file: str, header: Iterable[object]) -> tuple[str, ...]:
    keys = tuple(column_key(cell_text(name)) for name in header)
    if twice := next((key for key in keys if key and keys.count(key) > 1), None):
        raise DataError(f'{file} has two columns named "{twice}". Rename or remove one.')
    return keys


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
