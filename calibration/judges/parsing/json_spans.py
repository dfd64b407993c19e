"""Finds the JSON in a reply. A part of a larger or broken value is never taken for the whole."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_OPENING = re.compile(r"""(?:\[\s*)?\{\s*(?:["']|\w+\s*:)""")
_PIECE = re.compile(r'"(?:[^"\\]|\\.)*+"?|(?P<opens>[{\[])|(?P<closes>[}\]])', re.DOTALL)
_GOES_ON = re.compile(r'\s*(?:,\s*["{]|[\]}])')


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    value: Any
    """None if it is broken."""

    @property
    def fields(self) -> dict[str, Any] | None:
        """None unless it is one object."""
        match self.value:
            case dict(fields) | [dict(fields)]:
                return fields
        return None

    def at(self, path: str) -> Any:
        """The value at a dotted path, or None."""
        value: Any = self.fields
        for step in path.split("."):
            if isinstance(value, list) and step.isdigit() and int(step) < len(value):
                value = value[int(step)]
            else:
                value = value.get(step) if isinstance(value, dict) else None
        return value


def json_spans(text: str) -> Iterator[Span]:
    end = 0
    while opening := _OPENING.search(text, end):
        start, end = opening.start(), _end_of(text, opening.start())
        yield Span(start, end, None if _GOES_ON.match(text, end) else _parsed(text[start:end]))


def _end_of(text: str, start: int) -> int:
    depth = 0
    for piece in _PIECE.finditer(text, start):
        depth += bool(piece["opens"]) - bool(piece["closes"])
        if not depth:
            return piece.end()
    return len(text)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
