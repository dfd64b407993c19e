"""The plain records that every source gives, and what a tool's file must provide."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from typing import Any

from calibration.inputs.paths import opened
from calibration.sources.api import Api

Record = Mapping[str, Any]

ANY_SCORE = "*"
"""The name of a person's rating that says nothing of which criterion it is about."""
UNKNOWN_RATER = "?"
"""Before any key that tells one person from another on a trace, where the tool does not name them."""
OVERALL = "all_assertions"
"""The name of a verdict that sums up an item's others."""


@dataclass(frozen=True)
class Trace:
    """One thing that may have been graded: a whole trace, or one of its spans."""

    key: str
    """The trace's."""
    time: Any
    record: Record
    """With `input` and `output` if the tool gave them. `columns` and `where` may point into the rest."""
    span: str = ""
    is_root: bool = True
    id: str | None = None
    """What people know it by, if that is not its span or its trace. It need not be unique."""
    alias: str | None = None
    """Another name by which a score may point to the span."""


class Doubt(IntEnum):
    """How far a score may be from being the judge's or a person's own."""

    NONE = 0
    ANYONES = 1
    """It counts only if no surer score has its name."""
    SUMMARY = 2
    """It may mix the judge with people, so it counts only where the trace has no other of its name."""


@dataclass(frozen=True)
class Score:
    """What the judge, or else a `rater`, said. Of several by one of them on one thing, the newest stands."""

    key: str | None
    """The trace's. None if only its span is known."""
    name: str
    values: tuple[Any, ...]
    """Such as a category and a number. The first that fits the scale is taken."""
    time: Any = None
    rater: str | None = None
    reason: Any = None
    doubt: Doubt = Doubt.NONE
    span: str | None = None
    """None if it is about the whole trace."""
    alias: str | None = None
    record: Record = field(default_factory=dict)
    """What `where` may ask of the score itself."""


@dataclass(frozen=True)
class Total:
    """How many traces a page says that there are on all the pages."""

    traces: int


Found = Iterator[Trace | Score | Total]


@dataclass(frozen=True)
class Query:
    project: str | None
    names: Sequence[str]
    """Of the scores that are wanted; none for all."""
    start: datetime
    end: datetime


@dataclass(frozen=True)
class Tool:
    parse: Callable[[Record], Found]
    """Takes any of the tool's records, from an export or from its API."""
    advice: str
    """Which export holds what is needed."""
    pages: Callable[[Api, Query], Iterator[Record]] | None = None
    texts: Callable[[Api, Query, Sequence[tuple[str, str]]], Iterator[Record]] | None = None
    """Where `pages` leaves the long texts out: the whole records, for some traces and spans."""
    variables: tuple[tuple[str | None, str], ...] = ()
    """In which the tool's own client looks for a user and a key, in turn."""
    files: Mapping[str, Callable[[Path], Iterator[Record]]] | None = None
    """Readers for formats of its own, by suffix."""
    marks: tuple[tuple[str, ...], ...] = ()
    """Its exports can be told by having all the keys of one of these."""
    by_span: bool = False
    """Whether an item is always the graded span. Otherwise it is the trace, unless that has several."""
    not_production: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By path, the values that keep a trace out of the traffic, unless `where` has that path."""
    author: str | None = None
    """The key of a score's record that tells one judge from another."""


def untyped(value: Record) -> Any:
    """From OpenTelemetry's typed form, whether its keys are in snake case or camel case."""
    if not value:
        return None
    kind, inner = next(iter(value.items()))
    match _plain(kind):
        case "kvlistvalue":
            return attributes(inner.get("values"))
        case "arrayvalue":
            return list(map(untyped, inner.get("values", ())))
        case "intvalue":
            return int(inner)
    return inner


def attributes(pairs: Any) -> dict[str, Any]:
    """From OpenTelemetry's list of keys and typed values. An object stays as it is."""
    if isinstance(pairs, dict):
        return pairs
    return {pair["key"]: untyped(pair.get("value") or {}) for pair in pairs or ()}


def object_at(record: Record, key: str) -> Record:
    """A table holds an object as JSON text."""
    return inner if isinstance(inner := opened(record.get(key)), dict) else {}


def plain_keys(record: Record) -> dict[str, Any]:
    """With `traceId` and `trace_id` both as `traceid`, and without empty cells."""
    return {_plain(key): value for key, value in record.items() if value is not None and value != ""}


@lru_cache(4096)
def _plain(key: str) -> str:
    return "".join(filter(str.isalnum, key)).lower()
