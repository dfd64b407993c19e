"""Records as JSON text. What is stored so must open in every later release: add fields, and rename none."""

import json
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(lambda kind: TypeAdapter(kind))


def dump(record: object, kind: Any = None) -> str:
    return _adapter(kind or type(record)).dump_json(record).decode()


def load(kind: type[T], text: str) -> T:
    record: T = _adapter(kind).validate_json(text)
    return record


def build(kind: type[T], fields: Mapping[str, Any]) -> T:
    record: T = _adapter(kind).validate_python(fields)
    return record


def plain(record: object) -> dict[str, Any]:
    """Its fields, as JSON's own types."""
    return dict(json.loads(dump(record)))
