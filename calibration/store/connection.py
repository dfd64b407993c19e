"""An open store, and the SQL that is kept in files."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Any

import duckdb

_CHUNK_CHARACTERS = 2**20


@dataclass(frozen=True)
class Db:
    """An open store."""

    connection: duckdb.DuckDBPyConnection

    def rows(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, parameters).fetchall()

    def query(self, name: str, **parameters: object) -> list[tuple[Any, ...]]:
        """Run one of sql/queries."""
        return self.connection.execute(scripts("queries")[f"{name}.sql"], parameters).fetchall()

    def records(self, name: str, **parameters: object) -> list[dict[str, Any]]:
        """The same, with each row by column name."""
        return self.dicts(scripts("queries")[f"{name}.sql"], parameters)

    def dicts(self, sql: str, parameters: Any = None) -> list[dict[str, Any]]:
        cursor = self.connection.execute(sql, parameters)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def script(self, name: str, **variables: object) -> None:
        """Run one of sql/queries that has several statements. It reads its values with getvariable."""
        for variable, value in variables.items():
            self.rows(f'set variable "{variable}" = ?', value)
        self.query(name)

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def setting(self, key: str) -> str | None:
        """A small fact that is kept between runs."""
        found: str | None = self.value("select value from settings where key = ?", key)
        return found

    def keep_settings(self, values: Mapping[str, str]) -> None:
        self.insert("settings", [{"key": key, "value": value} for key, value in values.items()], "or replace")

    def next_id(self, table: str) -> int:
        return int(self.value(f"select coalesce(max(id), 0) + 1 from {table}"))

    def insert(self, table: str, rows: Iterable[Mapping[str, object]], on_conflict: str = "") -> None:
        sql = f"insert {on_conflict} into {table} by name select unnest(from_json(?, ?), recursive := true)"
        for chunk in _chunks(rows):
            self.rows(sql, *as_json(chunk))

    def add(self, table: str, **row: object) -> None:
        """Insert one row, with the real time."""
        self.insert(table, [row | {"recorded_at": real_time()}])

    def update(self, table: str, number: int, **values: object) -> None:
        changes = ", ".join(f"{column} = ?" for column in values)
        self.rows(f"update {table} set {changes} where id = ?", *values.values(), number)


@cache
def scripts(folder: str) -> dict[str, str]:
    found = sorted((files("calibration.sql") / folder).iterdir(), key=lambda script: script.name)
    return {script.name: script.read_text(encoding="utf-8") for script in found}


def real_time() -> datetime:
    """In UTC."""
    return datetime.now(UTC).replace(tzinfo=None)


def as_json(rows: Sequence[Mapping[str, object]]) -> tuple[str, str]:
    """Rows and their shape, for `from_json`: far quicker than binding each value."""
    return json.dumps(rows, default=str), json.dumps([dict.fromkeys(rows[0], "varchar")])


def _chunks(rows: Iterable[Mapping[str, object]]) -> Iterator[list[Mapping[str, object]]]:
    """DuckDB needs many times a parameter's size to parse it."""
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += sum(len(value) for value in row.values() if isinstance(value, str))
        if size > _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
