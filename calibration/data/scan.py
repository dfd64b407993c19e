"""Any number of rows, from files, a query or a DataFrame, as a DuckDB view with the columns' keys."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from calibration.data import tables
from calibration.data.tables import Columns, literal_path
from calibration.errors import DataError
from calibration.secrets import quoted

SMALL_BYTES = 4 * 2**20
"""Up to this size in all, text files go through the forgiving reader; past it, DuckDB streams them."""
MEMORY_LIMIT = "600MB"
HEAD_BYTES = 2**20


def name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


@dataclass
class Scan:
    """Holds the view `source`."""

    connection: duckdb.DuckDBPyConnection
    scratch: Path
    columns: Columns
    keys: tuple[str, ...] = ()

    def rows(self, sql: str, parameters: Any = None) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, parameters).fetchall()

    def text(self, key: str) -> str:
        """SQL for a column as text; null where the source has no such column."""
        return f"cast({name(key)} as varchar)" if key in self.keys else "cast(null as varchar)"

    def of_query(self, title: str, query: str) -> None:
        statements = self.connection.extract_statements(query)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise DataError(f"{title} must be one SELECT statement")
        self._finish([self._keyed(title, f"({query.strip().rstrip(';')}\n)")])

    def of_frame(self, frame: Any) -> None:
        self.connection.register("frame", frame)
        self._finish([self._keyed("the DataFrame", "frame")])

    def of_files(self, paths: Sequence[Path]) -> None:
        parquet = [path for path in paths if path.suffix.lower() == ".parquet"]
        others = [path for path in paths if path not in parquet and tables.file_size(path)]
        large = sum(map(tables.file_size, others)) > SMALL_BYTES
        parts = [self._streamed(path) if large else self._read_whole(path) for path in others]
        if parquet:
            files = ", ".join(literal(literal_path(path)) for path in parquet if tables.file_size(path))
            parts.append(self._keyed(parquet[0].name, f"read_parquet([{files}], union_by_name = true)"))
        self._finish([part for part in parts if part])

    def _finish(self, parts: list[str]) -> None:
        nothing = ", ".join(f"cast(null as varchar) as {name(key)}" for key in self.columns.required)
        union = " union all by name ".join(parts) or f"select {nothing} where false"
        self.connection.execute(f"create view source as {union}")
        self.keys = tuple(row[0] for row in self.rows("describe source"))

    def _keyed(self, title: str, relation: str) -> str:
        described = self.rows(f"describe select * from {relation}")
        picks = []
        for key, at in self.columns.places(title, [row[0] for row in described]).items():
            column, kind = described[at][:2]
            nested = kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "JSON"))
            value = f"to_json({name(column)}) ->> '$'" if nested else f"cast({name(column)} as varchar)"
            picks.append(f"{value} as {name(key)}")
        return f"select {', '.join(picks)} from {relation}"

    def _read_whole(self, path: Path) -> str | None:
        table = tables.read_table(path, self.columns)
        if not table.rows:
            return None
        with tempfile.NamedTemporaryFile("w", dir=self.scratch, suffix=".jsonl", delete=False) as copy:
            copy.writelines(json.dumps(row.cells) + "\n" for row in table.rows)
        return f"select * from {_json_relation(Path(copy.name), table.columns, 'newline_delimited')}"

    def _streamed(self, path: Path) -> str | None:
        suffix = path.suffix.lower()
        if suffix not in (".jsonl", ".ndjson", *tables.DELIMITED_SUFFIXES):
            return self._read_whole(path)
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            head = file.read(HEAD_BYTES) + file.readline(4 * tables.MAX_ITEM_CHARACTERS)
        if suffix in tables.JSON_SUFFIXES:
            found = [key for _, record in tables.json_records(path.name, head) for key in record]
            return self._keyed(path.name, _json_relation(path, list(dict.fromkeys(found)), "auto"))
        separator = tables.find_separator(head[: 2**16], self.columns)
        at, header = tables.find_header(tables.delimited(head, separator), self.columns)
        places = self.columns.places(path.name, header)
        # Nothing is sniffed: DuckDB's guesses turn 007 into 7 and can drop rows without a word.
        types = ", ".join(f"c{index}: 'varchar'" for index in range(len(header)))
        return (
            f"select {', '.join(f'c{index} as {name(key)}' for key, index in places.items())} "
            f"from read_csv({literal(literal_path(path))}, auto_detect = false, columns = {{{types}}}, "
            f"""header = true, skip = {at}, delim = {literal(separator)}, quote = '"', escape = '"', """
            f"max_line_size = {2 * tables.MAX_ITEM_CHARACTERS}) "
            f"where coalesce({', '.join(f'c{index}' for index in places.values())}) is not null"
        )


def _json_relation(path: Path, keys: Sequence[str], layout: str) -> str:
    types = ", ".join(f"{name(key)}: 'varchar'" for key in keys)
    return f"read_json({literal(literal_path(path))}, format = '{layout}', columns = {{{types}}})"


@contextmanager
def scan(title: str, columns: Columns, folder: Path | None = None) -> Iterator[Scan]:
    """A scan with bounded memory, whose failures are DataErrors. Paths in a query start at `folder`."""
    with tempfile.TemporaryDirectory(prefix="judgewatch-") as scratch:
        settings: dict[str, Any] = {
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": scratch,
            "autoinstall_known_extensions": False,
            "preserve_insertion_order": False,
        }
        try:
            with duckdb.connect(config=settings) as connection:
                connection.execute("set enable_progress_bar = false")
                if folder:
                    connection.execute(f"set file_search_path = {literal(str(folder))}")
                yield Scan(connection, Path(scratch), columns)
        except duckdb.Error as error:
            raise DataError(f"{title} can't be read: {quoted(error, 400)}") from None
