"""The hashes by which store format 1 named what a judge saw of an item."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from calibration.inputs.items import hidden
from calibration.judges.example_hashes import spelled
from calibration.text import digest


def key(fields: Mapping[str, Any], reads: Sequence[str]) -> str:
    """`reads` is empty for a judge that is given every field."""
    shown = [name for name in fields if (name in reads if reads else not hidden(name))]
    texts = {name: spelled(fields[name]).strip().replace("\r\n", "\n") for name in shown}
    return digest({name: unicodedata.normalize("NFC", text) for name, text in texts.items() if text})


def keys(items: Iterable[Mapping[str, Any]], reads: Sequence[str]) -> Iterator[str]:
    """Repeats have a number."""
    times = Counter[str]()
    for own in (key(fields, reads) for fields in items):
        times[own] += 1
        yield own if times[own] == 1 else f"{own}-{times[own]}"


def may_hold_a_transcript(fields: Mapping[str, Any]) -> bool:
    """Plain text has always read the same, unless it holds media."""
    texts = (cell for cell in fields.values() if isinstance(cell, str))
    is_structured = any(isinstance(cell, list | dict) for cell in fields.values())
    return is_structured or any(text.lstrip().startswith(("[", "{")) or ";base64," in text for text in texts)
