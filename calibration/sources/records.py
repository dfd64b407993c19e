"""The plain records that every source gives, and what a tool's file must provide."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from calibration.sources.api import Api

Record = Mapping[str, Any]

ANY_SCORE = "*"
"""The name of a person's rating that says nothing of which criterion it is about."""


@dataclass(frozen=True)
class Trace:
    """One thing that was graded."""

    key: str
    time: Any
    record: Record
    """With `input` and `output` if the tool gave them. `columns` may point into the rest."""
    rank: int = 0
    """Of several with one key, the lowest stands."""


@dataclass(frozen=True)
class Score:
    """What the judge, or else a `rater`, said of a trace. Of several by one of them, the newest stands."""

    key: str
    name: str
    values: tuple[Any, ...]
    """Such as a category and a number. The first that fits the scale is taken."""
    time: Any = None
    rater: str | None = None
    reason: Any = None
    last_resort: bool = False
    """It counts only if no surer score has its name."""


Found = Iterator[Trace | Score]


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
    texts: Callable[[Api, Query, Sequence[str]], Iterator[Record]] | None = None
    """Where `pages` leaves the long texts out: the whole records, for some keys."""
    variables: tuple[str | None, str | None] = (None, None)
    """In which the tool's own client looks for a user and a key."""
    files: Mapping[str, Callable[[Path], Iterator[Record]]] | None = None
    """Readers for formats of its own, by suffix."""


def plain_keys(record: Record) -> dict[str, Any]:
    """With `traceId` and `trace_id` both as `traceid`, and without empty cells."""
    return {_plain(key): value for key, value in record.items() if value is not None and value != ""}


@lru_cache(4096)
def _plain(key: str) -> str:
    return "".join(filter(str.isalnum, key)).lower()
