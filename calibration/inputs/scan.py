"""Any number of rows, from files, a query or a DataFrame, as a DuckDB view with the columns' keys."""

import json
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

import duckdb

from calibration.errors import DataError
from calibration.inputs import delimited, formats, json_text, shapes
from calibration.inputs.paths import matches_nothing, parse, path_key
from calibration.inputs.shapes import FILE, Shape, name
from calibration.inputs.tables import EXAMPLE_ROWS, Columns, Unread
from calibration.secrets import quoted
from calibration.text import file_name, literal, storable

TRACE = "trace"
"""The column with a tool's own key, which `columns` can't change."""
LABELLED_AT = "labelled_in_tool_at"
SMALL_BYTES = 4 * 2**20
"""Up to this size in all, text files go through the forgiving reader; past it, DuckDB streams them."""
MEMORY_MEGABYTES = 600
ROWS_AT_ONCE = 2048
LONG_ROW_BYTES = 20_000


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
    unread_lines: Counter[str] = field(default_factory=Counter)
    """By file."""
    causes: dict[str, str] = field(default_factory=dict)
    """By file, its first fault."""
    unread_files: list[str] = field(default_factory=list)
    """Why each was left out."""
    notes: list[str] = field(default_factory=list)
    texts: Callable[[Sequence[str]], dict[str, dict[str, Any]]] | None = None
    """Where the view has no long texts: fetches them, by the rows' `trace`."""

    def rows(self, sql: str, parameters: Any = None) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, parameters).fetchall()

    def of_query(self, title: str, query: str) -> None:
        statements = self.connection.extract_statements(query)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise DataError(f"{title} must be one SELECT statement")
        self._of_relation(title, f"({query.strip().rstrip(';')}\n)")

    def of_frame(self, frame: Any) -> None:
        self.connection.register("frame", frame)
        self._of_relation("the DataFrame", "frame")

    def of_files(self, paths: Sequence[Path]) -> None:
        large = sum(formats.file_size(path) for path in paths if not _is_parquet(path)) > SMALL_BYTES
        alike, odd = defaultdict[Shape, list[Path]](list), list[Path]()
        for path in paths:
            with self._or_left_out(path):
                (alike[shape] if (shape := self._shape(path, large)) else odd).append(path)
        for shape, own in alike.items():
            if shape.function == "read_csv":
                odd += (rejected := self._rejected(shape, own))
                alike[shape] = [path for path in own if path not in rejected]
        parts = [shape.relation(own) for shape, own in alike.items() if own]
        self.found.update(*(shape.found for shape in alike))
        parts += [self._copied(odd)] if odd else []
        if len(self.unread_files) == len(paths):
            raise DataError(self.unread_files[0])
        self._finish(parts)
        self._refuse_idle_paths(file_name(paths[-1]), lambda: list(formats.examples(paths[-1])))

    def _finish(self, parts: Sequence[str]) -> None:
        every_column = ", ".join(f"cast(null as varchar) as {name(key)}" for key in (*self.wanted, FILE))
        union = " union all by name ".join([f"select {every_column} where false", *parts])
        self.connection.execute(f"create view source as {union}")

    def _of_relation(self, title: str, relation: str) -> None:
        picks = self._picks(title, relation)
        self.found.update(picks)
        self._finish(
            [f"select {', '.join(f'{sql} as {name(key)}' for key, sql in picks.items())} from {relation}"]
        )
        examples = f"select to_json(one) from {relation} as one limit {EXAMPLE_ROWS}"
        self._refuse_idle_paths(title, lambda: [json.loads(row) for (row,) in self.rows(examples)])

    def _refuse_idle_paths(self, title: str, examples: Callable[[], list[dict[str, Any]]]) -> None:
        for key, theirs in self.columns.expected.items():
            if key in self.wanted and len(parse(theirs)) > 1:
                own = ", ".join(name(one) for one in self.columns.keys_of(key) if one in self.wanted)
                if not self.rows(f"select 1 from source where coalesce({own}) is not null limit 1") and (
                    rows := examples()
                ):
                    raise DataError(matches_nothing(title, theirs, rows))

    def _picks(self, title: str, relation: str) -> Mapping[str, str]:
        return shapes.typed_picks(title, self.rows(f"describe from {relation}"), self.columns, self.wanted)

    @contextmanager
    def _or_left_out(self, path: Path) -> Iterator[None]:
        try:
            with formats.readable(path):
                yield
        except DataError as error:
            if not self.forgiving:
                raise
            self.unread_files.append(str(error))

    def _shape(self, path: Path, large: bool) -> Shape | None:
        """None for a file that takes the forgiving reader."""
        suffix = path.suffix.lower()
        has_plain_name = storable(str(path)) == str(path)
        if _is_parquet(path):
            return self._parquet_shape(path)
        if large and has_plain_name and suffix in json_text.SUFFIXES:
            return shapes.of_json_lines(path, self.columns, self.wanted, self.forgiving)
        if large and has_plain_name and suffix in delimited.SUFFIXES:
            return shapes.of_delimited(path, self.columns, self.wanted)
        return None

    def _parquet_shape(self, path: Path) -> Shape:
        file = literal(storable(formats.literal_path(path)))
        try:
            picks = self._picks(file_name(path), f"read_parquet({file}, hive_partitioning = false)")
            longest = "max(row_group_bytes // greatest(row_group_num_rows, 1))"
            ((row_bytes,),) = self.rows(f"select {longest} from parquet_metadata({file})")
            if self.wary:
                self.rows(f"select max(hash(columns(*))) from read_parquet({file})")
        except duckdb.Error:
            raise DataError(f"{file_name(path)} is empty, or not a Parquet file that can be read") from None
        if (row_bytes or 0) > LONG_ROW_BYTES:
            # DuckDB reads Parquet a fixed number of rows at a time, however long they are.
            room = MEMORY_MEGABYTES + 8 * ROWS_AT_ONCE * row_bytes // 10**6
            self.connection.execute(f"set threads = 1; set memory_limit = '{room}MB'")
        return shapes.of_parquet(picks)

    def _rejected(self, shape: Shape, paths: Sequence[Path]) -> list[Path]:
        """The files with a row that DuckDB can't take as it is."""
        relation = shape.relation(paths, ", store_rejects = true")
        try:
            self.rows(f"select count(columns(*)) from ({relation})")
        except duckdb.InvalidInputException:
            return list(paths)
        faulty = self.rows(
            "select distinct file_path from reject_scans join reject_errors using (scan_id, file_id)"
        )
        return [path for path in paths if (str(path),) in faulty]

    def _copied(self, paths: Sequence[Path]) -> str:
        """The files' rows, as one file of plain JSON Lines."""
        copy = self.scratch / "rows.jsonl"
        with copy.open("w", encoding="utf-8") as file:
            for path in paths:
                whole = file.tell()
                with self._or_left_out(path):
                    self._copy(path, file)
                    whole = file.tell()
                file.seek(whole)
                file.truncate()
        return f"from {shapes.text_lines(copy, (*self.wanted, FILE))}"

    def _copy(self, path: Path, copy: TextIO) -> None:
        table, file = formats.stream(path, self.columns), storable(str(path))
        readable, faults = 0, list[Unread]()
        for row in table.rows:
            if isinstance(row, Unread):
                if not self.forgiving:
                    raise DataError(row.cause)
                faults.append(row)
            else:
                readable += 1
                cells = {key: row.cells[key] for key in self.wanted if key in row.cells}
                copy.write(json.dumps(cells | {FILE: file}, ensure_ascii=False) + "\n")
        if faults and not readable:
            raise DataError(faults[0].cause)
        if faults:
            self.unread_lines[file] = sum(fault.lines for fault in faults)
            self.causes[file] = faults[0].cause
        self.found.update(key for key in table.columns if key in self.wanted)


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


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
    wanted = tuple(dict.fromkeys(map(path_key, [*columns.required, *optional])))
    with tempfile.TemporaryDirectory(prefix="judgewatch-") as scratch:
        settings: dict[str, Any] = {
            "memory_limit": f"{MEMORY_MEGABYTES}MB",
            "temp_directory": scratch,
            "autoinstall_known_extensions": False,
            "preserve_insertion_order": False,
        }
        try:
            with duckdb.connect(config=settings) as connection, _interrupted_after(seconds, connection):
                connection.execute("set enable_progress_bar = false")
                if folder:
                    connection.execute(f"set file_search_path = {literal(str(folder))}")
                yield Scan(connection, Path(scratch), columns, wanted, forgiving)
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
