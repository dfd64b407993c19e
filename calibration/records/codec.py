"""Records as JSON text. What is stored so must open in every later release: add fields, and rename none."""

from collections.abc import Callable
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
