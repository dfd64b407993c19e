"""JSON Lines, a line at a time, and JSON documents."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from calibration.errors import DataError
from calibration.inputs.tables import MAX_FILE_BYTES, MAX_ITEM_CHARACTERS, MAX_NESTING, UNDECODED, Row, Unread
from calibration.text import NOT_UTF8, file_name, read_text

LINES_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (".json", *LINES_SUFFIXES)
MAX_LINE = 12 * MAX_ITEM_CHARACTERS
"""Room for the largest item, with every character escaped."""

_TOKEN = re.compile(r"\S")
_decoder = json.JSONDecoder()


def records(path: Path) -> Iterator[Row | Unread]:
    """The objects in JSON Lines, in an array, or in an object that holds nothing but an array."""
    name = file_name(path)
    if is_document(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise DataError(f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MB. Save it as JSON Lines.")
        yield from _decoded(name, read_text(path), 1)
        return
    with _opened(path) as file:
        for number, line in enumerate(_lines(file), 1):
            if line is None:
                yield Unread(f"{name} row {number} is over the limit of {MAX_ITEM_CHARACTERS:,} characters")
            elif not line.isascii() and UNDECODED.search(line):
                yield Unread(f"{name} line {number} {NOT_UTF8}")
            else:
                yield from _decoded(name, line, number)


def is_document(path: Path) -> bool:
    """Whether its values may run over several lines."""
    with _opened(path) as file:
        first = next((line for line in _lines(file) if line is None or line.strip()), "")
    if path.suffix.lower() in LINES_SUFFIXES:
        # Its first line may have been cut off anywhere.
        return first is not None and (first.lstrip().startswith("[") or first.strip() == "{")
    if first is None:
        return True
    return first.lstrip().startswith("[") or first.rstrip().endswith(("{", "[", ","))


def _opened(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="surrogateescape")


def _lines(file: TextIO) -> Iterator[str | None]:
    """None in place of a line that is too long to hold."""
    while line := file.readline(MAX_LINE):
        whole = len(line) < MAX_LINE
        yield line if whole else None
        while not whole and line and not line.endswith("\n"):
            line = file.readline(MAX_LINE)


def _decoded(name: str, text: str, first_line: int) -> Iterator[Row | Unread]:
    end, counted, line = 0, 0, first_line
    while start := _TOKEN.search(text, end):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        try:
            value, end = _decoder.raw_decode(text, start.start())
        except (RecursionError, ValueError) as error:
            rest = text.count("\n", counted, -1) + 1
            if isinstance(error, json.JSONDecodeError):
                at = min(first_line + error.lineno - 1, line + rest - 1)
                yield Unread(f"{name} line {at}: not valid JSON ({error.msg})", rest)
            else:
                yield Unread(f"{name} line {line}: nested over {MAX_NESTING} deep, or a huge number", rest)
            return
        if isinstance(value, dict) and [type(inner) for inner in value.values()] == [list]:
            (value,) = value.values()
        for number, record in enumerate(value, 1) if isinstance(value, list) else [(line, value)]:
            if isinstance(record, dict):
                yield Row(number, record)
            else:
                yield Unread(f"{name} row {number}: expected an object with the item's fields")
