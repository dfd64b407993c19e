"""Looks at every line of JSON Lines files, to find their keys, and the lines that DuckDB can read in place.

A plain line is one object, which has no NaN and spells each key that is read once, in the usual way.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb

from calibration.inputs import json_text
from calibration.inputs.relations import FILE, Relation, json_lines, listed, name
from calibration.text import column_key, literal, storable

MAX_KEY_LISTS = 100_000

_HAS_A_VALUE = literal(r':\s*("[^"\s]|[^"n\s])')
_IS_BLANK = (
    f"""if(contains(json, 'null') or contains(json, '""'), not regexp_matches(json, {_HAS_A_VALUE}), false)"""
)
_IS_ODD = f"json is null or contains(json, 'NaN') or {_IS_BLANK}"
_KEYS = f"if({_IS_ODD}, [], json_keys(json))"
_TAKEN_NAMES = (FILE, "ordinality")

Read = Callable[[tuple[str, ...]], Mapping[str, str]]
"""From a record's names for its columns: those that are read, each with its key."""


@dataclass(frozen=True)
class _Alike:
    """A file's lines that have the same keys."""

    names: tuple[str, ...]
    hash: int
    lines: int


def may_be_plain(path: Path) -> bool:
    with suppress(OSError):
        is_named_plainly = path.suffix.lower() in json_text.SUFFIXES and storable(str(path)) == str(path)
        return is_named_plainly and not json_text.is_document(path)
    return False


class PlainLines:
    def __init__(self, connection: duckdb.DuckDBPyConnection, files: Sequence[Path], read: Read) -> None:
        self._connection, self._read = connection, read
        self._found = self._survey(files) if files else {}
        spellings = Counter[tuple[str, str]]()
        for alike in (one for own in self._found.values() for one in own):
            spellings.update(dict.fromkeys(read(alike.names).items(), alike.lines))
        commonest_last = sorted(spellings, key=lambda one: (spellings[one], one))
        self._usual = {key: own for own, key in commonest_last if _can_name_a_column(own)}
        self._files: dict[bool, list[Path]] = {True: [], False: []}
        """Those to read, by whether their lines are counted."""
        self._counted_lines = 0

    def names(self, path: Path) -> list[str]:
        """The keys in a file's plain lines. None if it has no such line."""
        return list(dict.fromkeys(own for alike in self._plain(path) for own in alike.names))

    def other_lines(self, path: Path) -> Iterator[tuple[int, bytes]]:
        """Those that are not plain, with their numbers."""
        if not self._odd(path):
            return
        places = self._connection.execute(f"{self._odd_places(path)} order by all").fetchnumpy()["place"]
        ahead = map(int, places)
        wanted = next(ahead)
        for place, line in enumerate(json_text.lines(path), 1):
            if place == wanted:
                yield line
                if not (wanted := next(ahead, 0)):
                    return

    def include(self, path: Path, numbered: bool) -> None:
        """In `relations`. Counting lines takes one thread, so it is done only where it is needed."""
        is_counted = numbered or bool(self._odd(path))
        if is_counted and not self._files[True]:
            self._connection.execute("create table odd_lines (place bigint)")
        if self._odd(path):
            after = f"select place + {self._counted_lines} from ({self._odd_places(path)})"
            self._connection.execute(f"insert into odd_lines {after}")
        self._files[is_counted].append(path)
        self._counted_lines += is_counted * sum(alike.lines for alike in self._found[path])

    def relations(self, kind: str) -> Iterator[Relation]:
        """A row's number is its place among the lines that are not blank."""
        cells = {key: name(own) for key, own in self._usual.items()}
        for is_counted, files in self._files.items():
            lines = json_lines(
                files, [*self._usual.values()], kind, f", filename = '{FILE}', ignore_errors = true"
            )
            if files and is_counted:
                plain = f"{lines} with ordinality where ordinality not in (from odd_lines)"
                yield Relation(plain, cells, FILE, "ordinality")
            elif files:
                yield Relation(lines, cells, FILE)

    def _survey(self, files: Sequence[Path]) -> dict[Path, list[_Alike]]:
        """Without the files that DuckDB gives up on, as it does at a very long line."""
        keys = f"select file_index, {_KEYS} as keys from {_objects(files)}"
        alike = f"select file_index, any_value(keys), hash(keys), count(*) from ({keys}) group by 1, 3"
        with suppress(duckdb.InvalidInputException, duckdb.IOException):
            rows = self._connection.execute(f"{alike} order by 1, 4 desc, 2 limit {MAX_KEY_LISTS}").fetchall()
            found = defaultdict[Path, list[_Alike]](list)
            for at, names, own_hash, lines in rows:
                found[files[at]].append(_Alike(tuple(names), own_hash, lines))
            if len(rows) < MAX_KEY_LISTS:
                return dict(found)
        half = len(files) // 2
        return self._survey(files[:half]) | self._survey(files[half:]) if half else {}

    def _is_plain(self, alike: _Alike) -> bool:
        read = self._read(alike.names)
        is_usual = all(self._usual.get(key) == own for own, key in read.items())
        is_once = sum(own in read for own in alike.names) == len(read)
        # One key may hold a list of rows.
        return len(alike.names) > 1 and bool(self._usual) and is_usual and is_once

    def _plain(self, path: Path) -> list[_Alike]:
        return list(filter(self._is_plain, self._found.get(path, ())))

    def _odd(self, path: Path) -> list[_Alike]:
        return [alike for alike in self._found[path] if not self._is_plain(alike)]

    def _odd_places(self, path: Path) -> str:
        hashes = ", ".join(f"({alike.hash}::ubigint)" for alike in self._odd(path))
        lines = f"{_objects([path])} with ordinality"
        return f"select ordinality as place from {lines} where hash({_KEYS}) in (values {hashes})"


def _objects(files: Sequence[Path]) -> str:
    return f"read_ndjson_objects({listed(files)}, ignore_errors = true)"


def _can_name_a_column(own: str) -> bool:
    return own.isprintable() and bool(column_key(own)) and own.lower() not in _TAKEN_NAMES
