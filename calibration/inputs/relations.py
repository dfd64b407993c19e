"""SQL for rows under a file's own column keys, and for our columns among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from calibration.inputs import paths
from calibration.inputs.formats import literal_path
from calibration.inputs.tables import Columns, Pick, keys_of_header, ways_to
from calibration.text import literal, storable

FILE, ROW = "_file", "_row"
"""The columns with each row's path and number. No column's key starts with an underscore."""

# JSON that a string holds may end a text in half an emoji, which DuckDB refuses.
_HALF_AN_EMOJI = literal(r'(?i)\\+ud[89ab][0-9a-f]{2}(\\*"|[^\\])')


@dataclass(frozen=True)
class Relation:
    source: str
    """What follows `from`."""
    cells: Mapping[str, str]
    """By the file's own column key, SQL for it."""
    file: str = "null"
    row: str = "null"

    def select(self, columns: Columns, wanted: Sequence[str], as_json: bool = False) -> str:
        """Our columns, and under `_where0` and so on, those that say which rows to keep."""
        picks = columns.picks(keys := tuple(self.cells))
        ours = {key: _value(picks[key], as_json) for key in wanted if key in picks}
        for at, path in enumerate(columns.where):
            value = _value(ways_to(path, keys), as_json)
            ours[f"_where{at}"] = f"({value})::json ->> '$'" if as_json else value
        own = [f"{sql} as {name(key)}" for key, sql in self.cells.items()]
        own += [f"{self.file} as {FILE}", f"{self.row} as {ROW}"]
        texts = "".join(f", {_as_text(key, as_json)} as {name(f'_in {key}')}" for key in keys)
        picked = "".join(f"{sql} as {name(key)}, " for key, sql in ours.items())
        theirs = f"select {', '.join(own)} from {self.source}"
        return f"select {picked}{FILE}, {ROW} from (select *{texts} from ({theirs}))"


def name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def listed(files: Sequence[Path]) -> str:
    """With an option that every reader needs: a folder named time=2026-02-28 would override that column."""
    return (
        f"[{', '.join(literal(storable(literal_path(path))) for path in files)}], hive_partitioning = false"
    )


def typed_cells(title: str, described: Sequence[tuple[str, ...]]) -> dict[str, str]:
    """For columns that have names and types."""

    def as_text(column: str, kind: str) -> str:
        if kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "JSON")):
            return f"(to_json({column}) ->> '$')"
        text = f"cast({column} as varchar)"
        return f"if(isnan({column}), null, {text})" if kind in ("FLOAT", "DOUBLE") else text

    keys = keys_of_header(title, [row[0] for row in described])
    return {key: as_text(name(row[0]), row[1]) for key, row in zip(keys, described, strict=True) if key}


def json_lines(files: Sequence[Path], keys: Sequence[str], kind: str = "varchar", more: str = "") -> str:
    """Nothing is sniffed: DuckDB would take the keys from a sample."""
    types = ", ".join(f"{name(key)}: '{kind}'" for key in keys)
    return f"read_json({listed(files)}, format = 'newline_delimited', columns = {{{types}}}{more})"


def _as_text(key: str, is_json: bool) -> str:
    """For a path to start from."""
    text = f"({name(key)} ->> '$')" if is_json else name(key)
    mended = rf"regexp_replace({text}, {_HALF_AN_EMOJI}, '?\1', 'g')"
    return rf"if(contains({text}, '\ud') and not json_valid({text}), {mended}, {text})"


def _value(ways: Sequence[Pick], as_json: bool) -> str:
    def of(way: Pick) -> str:
        if not way.steps:
            return f"{name(way.column)}::varchar"
        return paths.in_sql(name(f"_in {way.column}"), way.steps, as_json)

    return f"coalesce({', '.join(map(of, ways)) or 'null::varchar'})"
