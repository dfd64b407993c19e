"""How DuckDB can stream a large file. Files of one shape are read together, so cost follows the bytes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calibration.inputs import delimited, json_text, paths
from calibration.inputs.formats import literal_path
from calibration.inputs.paths import Steps
from calibration.inputs.tables import EXAMPLE_ROWS, MAX_ITEM_CHARACTERS, Columns
from calibration.text import column_key, file_name, literal, storable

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

    def relation(self, files: Sequence[Path], more_options: str = "") -> str:
        listed = ", ".join(literal(literal_path(path)) for path in files)
        # A folder named time=2026-02-28 would otherwise override that column.
        options = f"filename = '{FILE}', hive_partitioning = false{self.options}{more_options}"
        picks = "".join(f"{sql} as {name(key)}, " for key, sql in self.picks)
        return f"select {picks}{FILE} from {self.function}([{listed}], {options}) where {self.condition}"


def name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def typed_picks(
    title: str, described: Sequence[tuple[str, ...]], columns: Columns, wanted: Sequence[str]
) -> dict[str, str]:
    """For a relation whose columns have names and types."""
    picks = {}
    for key, (at, steps) in columns.places(title, [row[0] for row in described]).items():
        column, kind = described[at][:2]
        nested = kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "JSON"))
        if key in wanted:
            text = f"(to_json({name(column)}) ->> '$')" if nested else f"cast({name(column)} as varchar)"
            picks[key] = paths.in_sql(text, steps)
    return picks


def text_lines(path: Path, keys: Sequence[str]) -> str:
    """SQL for JSON Lines that judgewatch wrote, with each key as text."""
    types = ", ".join(f"{name(key)}: 'varchar'" for key in keys)
    options = f"format = 'newline_delimited', columns = {{{types}}}, hive_partitioning = false"
    return f"read_json({literal(literal_path(path))}, {options})"


def of_parquet(picks: Mapping[str, str]) -> Shape:
    return Shape("read_parquet", ", union_by_name = true", tuple(picks.items()), frozenset(picks))


def of_json_keys(spellings: Mapping[str, tuple[str, Steps]], found: frozenset[str], forgiving: bool) -> Shape:
    """A line that can't be read becomes a row of nulls, if `forgiving`."""
    types = ", ".join(
        f"{name(own)}: 'varchar'" for own in dict.fromkeys(own for own, _ in spellings.values())
    )
    options = f", format = 'newline_delimited', columns = {{{types}}}, ignore_errors = {forgiving}"
    picks = tuple((key, paths.in_sql(name(own), steps)) for key, (own, steps) in spellings.items())
    return Shape("read_json", options, picks, found)


def of_json_lines(path: Path, columns: Columns, wanted: Sequence[str], forgiving: bool) -> Shape | None:
    """None if it is not plain JSON Lines. Every wanted key is read, even one that no sampled row has."""
    if json_text.is_document(path):
        return None
    keys: dict[str, None] = {}
    examples: list[dict[str, Any]] = []
    for line in _sampled_lines(path):
        if line is None:
            return None
        if isinstance(row := paths.opened(line.decode(errors="replace")), dict):
            keys |= dict.fromkeys(map(storable, row))
            if len(examples) < EXAMPLE_ROWS:
                examples.append(row)
    header = list(keys)
    if len(header) < 2 or len(set(map(column_key, header))) < len(header):
        return None
    places = columns.places(file_name(path), header, examples)
    found = {key: (header[at], steps) for key, (at, steps) in places.items() if key in wanted}
    named = {key: paths.parse(columns.theirs(key)) for key in wanted}
    unseen = {key: (str(steps[0]), steps[1:]) for key, steps in named.items()}
    unseen = {key: pick for key, pick in unseen.items() if column_key(pick[0]) not in map(column_key, header)}
    return of_json_keys(
        {key: (unseen | found)[key] for key in sorted(unseen | found)}, frozenset(found), forgiving
    )


def of_delimited(path: Path, columns: Columns, wanted: Sequence[str]) -> Shape | None:
    """None if it has no header that fits."""
    dialect = delimited.dialect_of(path, columns)
    if columns.lacking(dialect.header):
        return None
    places = {
        key: own for key, own in columns.places(file_name(path), dialect.header).items() if key in wanted
    }
    # Nothing is sniffed: DuckDB's guesses turn 007 into 7 and can drop rows without a word.
    types = ", ".join(f"c{at}: 'varchar'" for at in range(len(dialect.header)))
    quote = literal('"' if dialect.quoting else "")
    options = (
        f", auto_detect = false, columns = {{{types}}}, header = true, skip = {dialect.header_row}, "
        f"delim = {literal(dialect.separator)}, quote = {quote}, escape = {quote}, "
        f"max_line_size = {2 * MAX_ITEM_CHARACTERS}"
    )
    # A row that is empty, or is the header again, has no cell that differs from the header's.
    has_data = " or ".join(f"c{at} <> {literal(dialect.header[at])}" for at, _ in places.values())
    picks = tuple((key, paths.in_sql(f"c{at}", steps)) for key, (at, steps) in places.items())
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
