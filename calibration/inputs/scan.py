"""Any number of rows, from files, a query or a DataFrame, as a DuckDB view with the columns' keys."""

import json
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from calibration.errors import DataError
from calibration.inputs import formats
from calibration.inputs.paths import matches_nothing, parse, path_key
from calibration.inputs.relations import FILE, ROW, Relation, name, typed_cells
from calibration.inputs.table_files import MEMORY_MEGABYTES, LeftOut, TableFiles, room_needed
from calibration.inputs.tables import EXAMPLE_ROWS, Columns, none_is_kept
from calibration.secrets import quoted
from calibration.text import count, file_name, literal

TRACE = "trace"
"""The column with a tool's own key, which `columns` can't change."""
LABELLED_AT = "labelled_in_tool_at"

Examples = Iterable[Mapping[str, Any]]


class Unscannable(DataError):
    """DuckDB gave up on the source."""


@dataclass
class Scan:
    """Holds the view `source`: each wanted column as text, null where there is none, and each row's file."""

    connection: duckdb.DuckDBPyConnection
    scratch: Path
    columns: Columns
    wanted: tuple[str, ...]
    forgiving: bool
    """Whether what can't be read is left out and noted, rather than refused."""
    wary: bool = False
    """Whether each Parquet file is read through first, to find a damaged one."""
    found: set[str] = field(default_factory=set)
    """The wanted columns that the source is known to have."""
    left_out: LeftOut = field(default_factory=LeftOut)
    notes: list[str] = field(default_factory=list)
    texts: Callable[[Sequence[str]], dict[str, dict[str, Any]]] | None = None
    """Where the view has no long texts: fetches them, by the rows' `trace`."""

    def rows(self, sql: str, parameters: Any = None) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, parameters).fetchall()

    def of_query(self, title: str, query: str) -> None:
        statements = self.connection.extract_statements(query)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise DataError(f"{title} must be one SELECT statement")
        self._of_typed(title, f"({query.strip().rstrip(';')}\n)")

    def of_frame(self, frame: Any) -> None:
        self.connection.register("frame", frame)
        self._of_typed("the DataFrame", "frame")

    def of_files(self, paths: Sequence[Path], whole: bool = False) -> dict[str, str]:
        """`whole` wants every column, as JSON. Returns the files' own name for each of our columns."""
        left_out = self.left_out if self.forgiving else None
        wanted = None if whole else self.wanted
        files = TableFiles(self.connection, self.scratch, self.columns, wanted, left_out, self.wary)
        relations = files.relations(paths)
        if files.rowless:
            self.notes.append(
                f"{count(files.rowless, 'record')} with no rows: left out ({files.first_rowless})"
            )
        picks = self.columns.picks(tuple(files.names))
        if whole:
            self.wanted = tuple(picks) or self.wanted
        self.found.update(picks.keys() & self.wanted)
        title = file_name(paths[-1])
        self._define(title, relations, formats.examples(paths[-1], self.columns.rows), whole)
        return {key: files.names[ways[0].column] for key, ways in picks.items()}

    def no_rows(self, *more: str) -> str:
        """SQL that gives a union every column."""
        nulls = (f"null::varchar as {name(key)}" for key in (*self.wanted, FILE, *more))
        return f"select {', '.join(nulls)} where false"

    def _of_typed(self, title: str, source: str) -> None:
        described = self.rows(f"describe from {source}")
        cells = typed_cells(title, described)

        def examples() -> Iterator[dict[str, Any]]:
            first = self.rows(f"select to_json(one) from {source} as one limit {EXAMPLE_ROWS}")
            yield from (json.loads(row) for (row,) in first)

        self.columns.require(title, [row[0] for row in described], examples())
        self.found.update(self.columns.picks(tuple(cells)).keys() & self.wanted)
        self._define(title, [Relation(source, cells)], examples())

    def _define(
        self, title: str, relations: Sequence[Relation], examples: Examples, as_json: bool = False
    ) -> None:
        tests = {
            f"_where{at}": _is_one_of(f"_where{at}", own)
            for at, own in enumerate(self.columns.where.values())
        }
        parts = [one.select(self.columns, self.wanted, as_json) for one in relations]
        every = " union all by name ".join([self.no_rows(ROW, *tests), *parts])
        self.rows(f"create view source as from ({every}) where {' and '.join(tests.values()) or 'true'}")
        if tests and relations and not self.rows("select 1 from source limit 1"):
            commonest = (
                "select {0} from ({1}) where {0} <> '' group by all order by count(*) desc, 1 limit 10"
            )
            seen = ([value for (value,) in self.rows(commonest.format(one, every))] for one in tests)
            raise DataError(
                none_is_kept(title, self.columns.where, dict(zip(self.columns.where, seen, strict=True)))
            )
        self._refuse_idle_paths(title, examples)

    def _refuse_idle_paths(self, title: str, examples: Examples) -> None:
        for key, theirs in self.columns.expected.items():
            if key in self.wanted and len(parse(theirs)) > 1:
                own = ", ".join(name(one) for one in self.columns.keys_of(key) if one in self.wanted)
                is_idle = not self.rows(f"select 1 from source where coalesce({own}) is not null limit 1")
                if is_idle and (rows := list(examples)):
                    raise DataError(matches_nothing(title, theirs, rows))


def _is_one_of(cell: str, values: Sequence[str]) -> str:
    """In any letter case, and with 1.0 as 1."""
    texts = ", ".join(f"lower({literal(value)})" for value in values)
    return (
        rf"(lower(trim({cell})) in ({texts}) or regexp_replace({cell}, '^(-?\d+)\.0+$', '\1') in ({texts}))"
    )


@contextmanager
def scan(
    title: str,
    columns: Columns,
    optional: Sequence[str],
    folder: Path | None = None,
    forgiving: bool = False,
    seconds: float = threading.TIMEOUT_MAX,
) -> Iterator[Scan]:
    """With bounded memory and time. Its failures are DataErrors, and a query's paths start at `folder`."""
    with (
        _scanning(title) as scratch,
        _connect(temp_directory=scratch, preserve_insertion_order=False) as connection,
    ):
        if folder:
            connection.execute(f"set file_search_path = {literal(str(folder))}")
        with _interrupted_after(seconds, connection):
            yield Scan(connection, Path(scratch), columns, _keys([*columns.required, *optional]), forgiving)


@contextmanager
def small_scan(title: str, columns: Columns) -> Iterator[Scan]:
    """For a table that fits in memory. These share an engine, since its start would be most of their time."""
    with _scanning(title) as scratch, _small_engine().cursor() as connection:
        own = name(Path(scratch).name)
        connection.execute(f"set enable_progress_bar = false; attach ':memory:' as {own}; use {own}")
        try:
            yield Scan(connection, Path(scratch), columns, _keys(columns.required), forgiving=False)
        finally:
            connection.execute(f"use memory; detach {own}")


def _keys(columns: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(path_key, columns)))


@cache
def _small_engine() -> duckdb.DuckDBPyConnection:
    return _connect(threads=1, temp_directory="", enable_external_file_cache=False)


def _connect(**settings: Any) -> duckdb.DuckDBPyConnection:
    settings |= {"memory_limit": f"{MEMORY_MEGABYTES}MB", "autoinstall_known_extensions": False}
    return duckdb.connect(config=settings).execute("set enable_progress_bar = false")


@contextmanager
def _scanning(title: str) -> Iterator[str]:
    """Gives a scratch folder, and words DuckDB's failures."""
    with room_needed(), tempfile.TemporaryDirectory(prefix="judgewatch-") as scratch:
        try:
            yield scratch
        except duckdb.InterruptException:
            raise TimeoutError from None
        except duckdb.Error as error:
            raise Unscannable(f"{title} can't be read: {quoted(error, 400)}") from None


@contextmanager
def _interrupted_after(seconds: float, connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    timer = threading.Timer(seconds, connection.interrupt)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
