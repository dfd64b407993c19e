"""Decodes JSON as programs really write it: with NaN, a repeated key, or several objects on a line."""

import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path

from calibration.errors import DataError
from calibration.files import opened, suffix_of
from calibration.inputs.tables import MAX_FILE_BYTES, MAX_ITEM_CHARACTERS, MAX_NESTING, Row, Unread
from calibration.text import NOT_UTF8, file_name

LINES_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (".json", *LINES_SUFFIXES)
MAX_LINE_BYTES = 12 * MAX_ITEM_CHARACTERS
"""Room for the largest item, with every character escaped."""

_TOKEN = re.compile(r"\S")
_decoder = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else float(name))
decode = _decoder.decode


def records(path: Path, unwrap: bool = True) -> Iterator[Row | Unread]:
    """The objects in JSON Lines, in an array, or if `unwrap`, in an object that holds only an array."""
    name = file_name(path)
    if not is_document(path):
        for number, line in lines(path):
            yield from of_line(name, number, line, unwrap)
        return
    with opened(path) as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise DataError(f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MB. Save it as JSON Lines.")
    for row in _decoded(name, 1, content, unwrap):
        if isinstance(row, Unread):
            raise DataError(row.cause)
        yield row


def is_document(path: Path) -> bool:
    """Whether its values may run over several lines."""
    _, first = next(lines(path), (0, b""))
    start = first.decode("utf-8-sig", "replace").strip()
    if suffix_of(path) in LINES_SUFFIXES:
        # Its first line may have been cut off anywhere.
        return start in ("[", "{") or (start.startswith("[") and start.endswith((",", "{")))
    return start.startswith("[") or start.endswith(("{", "[", ",")) or len(first) >= MAX_LINE_BYTES


def lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Those that are not blank, with their numbers. Of one that is too long to hold, only the start."""
    with opened(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
            rest = line
            while len(rest) == MAX_LINE_BYTES and not rest.endswith(b"\n"):
                rest = file.readline(MAX_LINE_BYTES)
            if (line.removeprefix(codecs.BOM_UTF8) if number == 1 else line).strip():
                yield number, line


def of_line(name: str, number: int, line: bytes, unwrap: bool = True) -> Iterator[Row | Unread]:
    if len(line) >= MAX_LINE_BYTES:
        return iter([Unread(f"{name} row {number} is over the limit of {MAX_ITEM_CHARACTERS:,} characters")])
    return _decoded(name, number, line.rstrip(), unwrap)


def _decoded(name: str, line: int, content: bytes, unwrap: bool) -> Iterator[Row | Unread]:
    """`line` is the number of its first."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        breaks = content.count(b"\n", 0, error.start)
        yield Unread(f"{name} line {line + breaks} {NOT_UTF8}")
        return
    end, counted, first_line = 0, 0, line
    while start := _TOKEN.search(text, end):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        try:
            value, end = _decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            yield Unread(f"{name} line {first_line + error.lineno - 1}: not valid JSON ({error.msg})")
            return
        except (RecursionError, ValueError):
            yield Unread(f"{name} line {line}: nested over {MAX_NESTING} deep, or a huge number")
            return
        if unwrap and isinstance(value, dict) and [type(inner) for inner in value.values()] == [list]:
            (value,) = value.values()
        for number, record in enumerate(value, 1) if isinstance(value, list) else [(line, value)]:
            if isinstance(record, dict):
                yield Row(number, record)
            else:
                yield Unread(f"{name} row {number}: expected an object with the item's fields")
