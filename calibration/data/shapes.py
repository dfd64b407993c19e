"""How DuckDB can stream a large file. Files of one shape are read together, so cost follows the bytes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from calibration.data import delimited, json_text
from calibration.data.formats import literal_path
from calibration.data.tables import MAX_ITEM_CHARACTERS, Columns
from calibration.text import column_key, file_name, storable

FILE = "_file"
"""The column that holds each row's path. No column's key starts with an underscore."""
WINDOW_BYTES = 2**12
MAX_STRIDE_BYTES = 2**22


@dataclass(frozen=True)
class Shape:
    function: str
    options: str
    picks: tuple[tuple[str, str], ...]
    """Each column's key, and SQL for it as text."""
    found: frozenset[str]
    """The keys that the files are known to have."""
    condition: str = "true"

    def relation(self, paths: Sequence[Path], more_options: str = "") -> str:
        files = ", ".join(literal(literal_path(path)) for path in paths)
        # A folder named time=2026-02-28 would otherwise override that column.
        options = f"filename = '{FILE}', hive_partitioning = false{self.options}{more_options}"
        picks = "".join(f"{sql} as {name(key)}, " for key, sql in self.picks)
        return f"select {picks}{FILE} from {self.function}([{files}], {options}) where {self.condition}"


def name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def typed_picks(
    title: str, described: Sequence[tuple[str, ...]], columns: Columns, wanted: Sequence[str]
) -> dict[str, str]:
    """For a relation whose columns have names and types."""
    picks = {}
    for key, at in columns.places(title, [row[0] for row in described]).items():
        column, kind = described[at][:2]
        nested = kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "JSON"))
        if key in wanted:
            picks[key] = f"to_json({name(column)}) ->> '$'" if nested else f"cast({name(column)} as varchar)"
    return picks


def of_parquet(picks: Mapping[str, str]) -> Shape:
    return Shape("read_parquet", ", union_by_name = true", tuple(picks.items()), frozenset(picks))


def of_json_keys(spellings: Mapping[str, str], found: frozenset[str], forgiving: bool) -> Shape:
    """A line that can't be read becomes a row of nulls, if `forgiving`."""
    types = ", ".join(f"{name(own)}: 'varchar'" for own in dict.fromkeys(spellings.values()))
    options = f", format = 'newline_delimited', columns = {{{types}}}, ignore_errors = {forgiving}"
    return Shape("read_json", options, tuple((key, name(own)) for key, own in spellings.items()), found)


def of_json_lines(path: Path, columns: Columns, wanted: Sequence[str], forgiving: bool) -> Shape | None:
    """None if it is not plain JSON Lines. Every wanted key is read, even one that no sampled row has."""
    lines = list(_sampled_lines(path))
    if json_text.is_document(path) or None in lines:
        return None
    keys: dict[str, None] = {}
    for line in filter(None, lines):
        with suppress(ValueError, RecursionError, AttributeError):
            keys |= dict.fromkeys(json.loads(line).keys())
    header = list(map(storable, keys))
    if len(header) < 2 or len(set(map(column_key, header))) < len(header):
        return None
    found = {key: header[at] for key, at in columns.places(file_name(path), header).items() if key in wanted}
    unseen = {key: key for key in wanted if key not in map(column_key, header)}
    return of_json_keys(dict(sorted((unseen | found).items())), frozenset(found), forgiving)


def of_delimited(path: Path, columns: Columns, wanted: Sequence[str]) -> Shape | None:
    """None if it has no header that fits."""
    dialect = delimited.dialect_of(path, columns)
    if columns.lacking(dialect.header):
        return None
    places = {key: at for key, at in columns.places(file_name(path), dialect.header).items() if key in wanted}
    # Nothing is sniffed: DuckDB's guesses turn 007 into 7 and can drop rows without a word.
    types = ", ".join(f"c{at}: 'varchar'" for at in range(len(dialect.header)))
    quote = literal('"' if dialect.quoting else "")
    options = (
        f", auto_detect = false, columns = {{{types}}}, header = true, skip = {dialect.header_row}, "
        f"delim = {literal(dialect.separator)}, quote = {quote}, escape = {quote}, "
        f"max_line_size = {2 * MAX_ITEM_CHARACTERS}"
    )
    # A row that is empty, or is the header again, has no cell that differs from the header's.
    has_data = " or ".join(f"c{at} <> {literal(dialect.header[at])}" for at in places.values())
    picks = tuple((key, f"c{at}") for key, at in places.items())
    return Shape("read_csv", options, picks, frozenset(places), has_data)


def _sampled_lines(path: Path) -> Iterator[bytes | None]:
    """Lines from the start, the end and all through a file. None for one too long to stream."""
    size = path.stat().st_size
    stride = min(max(size // 8, WINDOW_BYTES), MAX_STRIDE_BYTES)
    with path.open("rb") as file:
        for start in [*range(0, size, stride), max(0, size - WINDOW_BYTES)]:
            file.seek(start)
            lines_read = 0
            # The first line of a window is a part of one, and gives no keys.
            while file.tell() < start + WINDOW_BYTES or lines_read < 2:
                if not (line := file.readline(MAX_STRIDE_BYTES)):
                    break
                lines_read += 1
                yield None if len(line) == MAX_STRIDE_BYTES else line
