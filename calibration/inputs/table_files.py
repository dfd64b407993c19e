"""The one reader of tables: files of any size and format become relations, and every row is accounted for.

DuckDB reads Parquet and plain JSON Lines where they are. All else is decoded into one file of plain lines.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import duckdb

from calibration.errors import DataError, StoreError
from calibration.inputs import formats, json_text
from calibration.inputs.plain_lines import PlainLines, Read, may_be_plain
from calibration.inputs.relations import FILE, ROW, Relation, json_lines, listed, name, typed_cells
from calibration.inputs.tables import MAX_ITEM_CHARACTERS, MAX_NESTING, Columns, Rows, Unread, ways_to
from calibration.text import column_key, file_name, storable

MEMORY_MEGABYTES = 600
ROWS_AT_ONCE = 2048
LONG_ROW_BYTES = 20_000
MAX_ROW_BYTES = 15 * 2**20
"""DuckDB takes no longer line."""
MAX_COLUMNS = 5000

_encode = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":"), default=str
).encode


@contextmanager
def room_needed() -> Iterator[None]:
    """A full disk is no fault of the file that is being read, so that must not be left out for it."""
    try:
        yield
    except TimeoutError:
        raise
    except OSError as error:
        raise StoreError(
            f"a temporary file can't be written, so the disk may be full: {error.strerror}"
        ) from None


@dataclass
class LeftOut:
    lines: Counter[str] = field(default_factory=Counter)
    """By file."""
    causes: dict[str, str] = field(default_factory=dict)
    """By file, its first fault."""
    files: list[str] = field(default_factory=list)
    """Why each was."""


@dataclass
class TableFiles:
    connection: duckdb.DuckDBPyConnection
    scratch: Path
    columns: Columns
    wanted: Sequence[str] | None
    """None for a whole table: every column, as JSON, with the rows' numbers."""
    left_out: LeftOut | None
    """None if what can't be read is to be refused."""
    wary: bool = False
    """Whether each Parquet file is read through first, to find a damaged one."""
    names: dict[str, str] = field(default_factory=dict)
    """By key, the files' own name for each column that they have."""
    rowless: int = 0
    """How often the path to the rows led nowhere."""
    first_rowless: str = ""

    def relations(self, files: Sequence[Path]) -> list[Relation]:
        is_whole, in_place = self.wanted is None, [] if self.columns.rows else files
        plain = PlainLines(self.connection, list(filter(may_be_plain, in_place)), self._read)
        parquet = defaultdict[tuple[tuple[str, str], ...], list[Path]](list)
        with (decoded := self.scratch / "rows.jsonl").open("wb") as copy:
            for path in files:
                formats.file_size(path)
                with self._or_left_out(path, copy):
                    if formats.is_parquet(path) and in_place and not is_whole:
                        parquet[tuple(self._parquet_cells(path).items())].append(path)
                    elif names := plain.names(path):
                        odd = (json_text.of_line(file_name(path), *line) for line in plain.other_lines(path))
                        self._copy(path, formats.of_records(chain.from_iterable(odd)), copy, names)
                        plain.include(path, numbered=is_whole)
                    else:
                        self._copy(path, formats.decoded(path, self.columns), copy)
        if self.left_out and len(self.left_out.files) == len(files):
            raise DataError(self.left_out.files[0])

        kind = "json" if is_whole else "varchar"
        keys = list(self._read(tuple(self.names)))
        found = list(plain.relations(kind))
        for cells, alike in parquet.items():
            source = f"read_parquet({listed(alike)}, filename = '{FILE}', union_by_name = true)"
            found.append(Relation(source, dict(cells), FILE))
        if decoded.stat().st_size:
            lists = json_lines([decoded], [*keys, FILE, ROW], f"{kind}[]")
            # The sign tells these rows from those that were read in place.
            file, row = f"{FILE}[1] ->> '$'" if is_whole else f"{FILE}[1]", f"-unnest({ROW})::bigint"
            found.append(Relation(lists, {key: f"unnest({name(key)})" for key in keys}, file, row))
        return found

    @cached_property
    def _read(self) -> Read:
        def read(names: tuple[str, ...]) -> dict[str, str]:
            keys = tuple(dict.fromkeys(map(column_key, names)))
            picks = self.columns.picks(keys)
            ways = [way for key in self.wanted or picks for way in picks.get(key, ())]
            ways += [way for path in self.columns.where for way in ways_to(path, keys)]
            used = {way.column for way in ways}
            return {own: column_key(own) for own in names if column_key(own) in used}

        return lru_cache(4096)(read)

    @contextmanager
    def _or_left_out(self, path: Path, copy: BinaryIO) -> Iterator[None]:
        start = copy.tell()
        try:
            with formats.readable(path):
                yield
        except DataError as error:
            if not self.left_out:
                raise
            self.left_out.files.append(str(error))
            copy.seek(start)
            copy.truncate()

    def _copy(
        self, path: Path, rows: Iterable[Rows | Unread], copy: BinaryIO, in_place: Sequence[str] = ()
    ) -> None:
        """`in_place` are the keys of the file's other rows."""
        title, file = file_name(path), storable(str(path))
        names, faults, first_fault = dict.fromkeys(in_place), 0, ""
        for some in rows:
            line = some if isinstance(some, Unread) else self._line(title, file, some)
            if isinstance(line, Unread) and not line.is_fault and self.wanted:
                self.rowless, self.first_rowless = self.rowless + 1, self.first_rowless or line.cause
            elif isinstance(line, Unread):
                if not self.left_out:
                    raise DataError(line.cause)
                faults += len(some.numbers) if isinstance(some, Rows) else 1
                first_fault = first_fault or line.cause
            elif isinstance(some, Rows):
                with room_needed():
                    copy.write(line)
                names.update(dict.fromkeys(some.names if len(names) <= MAX_COLUMNS else ()))
        if faults and not names:
            raise DataError(first_fault)
        if names:
            self._take_header(title, list(map(storable, names)), formats.examples(path, self.columns.rows))
        if faults and self.left_out:
            self.left_out.lines[file], self.left_out.causes[file] = faults, first_fault

    def _line(self, title: str, file: str, some: Rows) -> bytes | Unread:
        """With a list for each column that is read."""
        read, place = self._read(some.names), f"{title} row {some.numbers[-1]}"
        lists: dict[str, Sequence[Any]] = {FILE: [file], ROW: some.numbers}
        for own, cells in zip(some.names, zip(*some.cells, strict=True), strict=True):
            if own in read and not (read[own] in lists and formats.is_blank(cells)):
                if not formats.is_blank(earlier := lists.get(read[own], ())) and earlier != cells:
                    return Unread(f'{place}: two keys are both "{read[own]}", with different values')
                lists[read[own]] = cells
        try:
            line = _encode(lists).encode(errors="replace")
        except RecursionError:
            return Unread(f"{place} is nested over the limit of {MAX_NESTING} levels")
        if len(line) > MAX_ROW_BYTES:
            return Unread(f"{place} is over the limit of {MAX_ITEM_CHARACTERS:,} characters")
        return line + b"\n"

    def _take_header(self, title: str, names: Sequence[str], examples: Iterable[Mapping[str, Any]]) -> None:
        if len(names) > MAX_COLUMNS:
            raise DataError(f"{title} is over the limit of {MAX_COLUMNS:,} columns")
        self.columns.require(title, names, examples)
        for own in names:
            self.names.setdefault(column_key(own), own)

    def _parquet_cells(self, path: Path) -> dict[str, str]:
        file, ask = listed([path]), self.connection.execute
        try:
            described = ask(f"describe from read_parquet({file})").fetchall()
            longest = "max(row_group_bytes // greatest(row_group_num_rows, 1))"
            ((row_bytes,),) = ask(
                f"select {longest} from parquet_metadata(?)", [storable(formats.literal_path(path))]
            ).fetchall()
            if self.wary:
                ask(f"select max(hash(columns(*))) from read_parquet({file})").fetchall()
        except duckdb.Error:
            raise DataError(f"{file_name(path)} is empty, or not a Parquet file that can be read") from None
        if (row_bytes or 0) > LONG_ROW_BYTES:
            # DuckDB reads Parquet a fixed number of rows at a time, however long they are.
            room = MEMORY_MEGABYTES + 8 * ROWS_AT_ONCE * row_bytes // 10**6
            ask(f"set threads = 1; set memory_limit = '{room}MB'")
        cells = typed_cells(file_name(path), described)
        self._take_header(file_name(path), [row[0] for row in described], formats.examples(path, None))
        return {key: cells[key] for key in self._read(tuple(cells))}
