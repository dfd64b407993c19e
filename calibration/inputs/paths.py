"""Paths into nested values and into JSON held in a string, such as `scores[name=helpful].value`.

A path is followed in SQL for a table's rows, and in Python for the records of another tool.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from calibration.text import cell_text, column_key, literal, shorten

MAX_STEPS = 12
MAX_DOTS_IN_A_KEY = 3
PATHS_SHOWN = 25

_STEP = re.compile(
    r"\[(?P<index>-?\d{1,9})\]|\[(?P<field>[^\[\]=]+)=(?P<value>[^\[\]]*)\]|(?:^|\.)(?P<key>[^.\[\]]+)"
)
_NAMING_KEYS = ("name", "key", "metric", "criterion")


@dataclass(frozen=True)
class Match:
    """The last entry of a list whose field has a value."""

    field: str
    value: str


Steps = tuple[str | int | Match, ...]


@lru_cache(1024)
def parse(text: str) -> Steps:
    """A text that is no path is one key."""
    found = list(_STEP.finditer(text))
    if (
        not found
        or "".join(step[0] for step in found) != text
        or not found[0]["key"]
        or len(found) > MAX_STEPS
    ):
        return (text,)
    return tuple(map(_step, found))


def path_key(text: str) -> str:
    """Its key as a column, which tells `a[-1]` from `a[1]`."""
    return column_key(text.replace("[-", "[last "))


def splits(steps: Steps) -> Iterator[tuple[str, Steps]]:
    """Each key that the steps could start with, and the steps after it. A key that has dots comes first."""
    keys = []
    for step in steps[: MAX_DOTS_IN_A_KEY + 1]:
        if not isinstance(step, str):
            break
        keys.append(step)
    return ((".".join(keys[:size]), steps[size:]) for size in range(len(keys), 0, -1))


def follow(value: Any, steps: Steps) -> Any:
    """None if there is nothing there."""
    if not steps:
        return value
    value, step = opened(value), steps[0]
    if isinstance(value, dict):
        found = (follow(value[key], rest) for key, rest in splits(steps) if key in value)
        return next((one for one in found if one is not None), None)
    if isinstance(value, list) and isinstance(step, Match):
        value = [one for one in value if cell_text(follow(one, parse(step.field))) == step.value]
        step = -1
    in_range = isinstance(value, list) and isinstance(step, int) and -len(value) <= step < len(value)
    return follow(value[step], steps[1:]) if in_range else None


def rows_at(record: Mapping[str, Any], path: str) -> Iterator[Any]:
    """For a path such as `batches[*].calls[*]`, with None where it ends early.

    A row also has the plain values of what holds it.
    """
    first, _, rest = path.partition("[*]")
    found: Any = record
    if first:
        key, *steps = parse(first.removeprefix("."))
        own = next(
            (name for name in record if key not in record and column_key(name) == column_key(str(key))), key
        )
        found = opened(follow(record, (own, *steps)))
    around = {key: cell for key, cell in record.items() if not isinstance(opened(cell), list | dict)}
    for entry in map(opened, found if isinstance(found, list) else [found]):
        row = around | entry if isinstance(entry, dict) else None
        yield from rows_at(row, rest) if rest and row else [row]


def opened(value: Any) -> Any:
    """The object or list that a text holds as JSON, or else the value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def in_sql(text: str, steps: Steps, as_json: bool = False) -> str:
    """SQL for what `follow` gives, as text or as JSON. `text` is SQL for a value as text."""
    plain = next((at for at, step in enumerate(steps) if isinstance(step, Match)), len(steps))
    if plain < 2 or as_json:
        return _step_by_step(text, steps, as_json)
    # Most values hold no JSON in a string and no key with a dot, and one look finds their part.
    return in_sql(
        f"coalesce({_extract(text, steps[:plain])}, {_step_by_step(text, steps[:plain])})", steps[plain:]
    )


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The paths that exist in a value, each with what it leads to. A chat transcript is one of them."""
    value = opened(value) if path.count(".") + path.count("[") < MAX_STEPS - 1 else cell_text(value)
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and value and not (isinstance(value[0], dict) and "role" in value[0]):
        naming = next(
            (key for key in _NAMING_KEYS if all(isinstance(one, dict) and key in one for one in value)), None
        )
        for entry in value if naming else value[:1]:
            yield from leaves(entry, f"{path}[{naming}={entry[naming]}]" if naming else f"{path}[0]")
    elif value not in (None, []):
        yield path, value


def matches_nothing(title: str, path: str, examples: Iterable[Mapping[str, Any]]) -> str:
    known = list(dict.fromkeys(own for row in examples for own, _ in leaves(dict(row))))
    nearest_first = dict.fromkeys([*get_close_matches(path, known, cutoff=0.5), *known])
    shown = [shorten(one, 80) for one in list(nearest_first)[:PATHS_SHOWN]]
    if len(known) > PATHS_SHOWN:
        shown.append("…")
    return f'{title}: the path "{path}" matches nothing. These paths exist: {", ".join(shown)}'


def _step(found: re.Match[str]) -> str | int | Match:
    if found["field"]:
        return Match(found["field"].strip(), found["value"].strip().strip("\"'"))
    return found["key"] or int(found["index"])


def _step_by_step(text: str, steps: Steps, as_json: bool = False) -> str:
    if not steps:
        return text
    step, rest = steps[0], steps[1:]
    if isinstance(step, Match):
        fits = f"trim({_step_by_step('entry', parse(step.field))}) = {literal(step.value)}"
        entry = f"list_filter(try(json_extract_string({text}, '$[*]')), lambda entry: {fits})[-1]"
        return in_sql(entry, rest, as_json)
    first_steps: Iterable[tuple[str | int, Steps]] = (
        [(step, rest)] if isinstance(step, int) else splits(steps)
    )
    ways = [
        _step_by_step(_extract(text, [own], as_json and not after), after, as_json)
        for own, after in first_steps
    ]
    return f"coalesce({', '.join(ways)})"


def _extract(text: str, steps: Sequence[object], as_json: bool = False) -> str:
    parts = (
        f"[{step}]" if isinstance(step, int) else "." + json.dumps(step, ensure_ascii=False) for step in steps
    )
    path = literal("$" + "".join(parts))
    if as_json:
        return f"nullif(try(json_extract({text}, {path}))::varchar, 'null')"
    return f"try(json_extract_string({text}, {path}))"
