"""CSV and TSV, as people and programs really write them.

DuckDB's own reader can't account for every row: after a quote that is never closed, it drops the rest.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from calibration.files import opened
from calibration.inputs.tables import (
    HEADER_SEARCH_ROWS,
    MAX_FILE_BYTES,
    Columns,
    Unread,
    find_header,
)
from calibration.text import NOT_UTF8, file_name

if TYPE_CHECKING:
    from _csv import Reader

SUFFIXES = (".csv", ".tsv", ".txt")
SEPARATORS = ",;\t|"
HEAD_CHARACTERS = 2**16

_UNDECODED = re.compile("[\udc80-\udcff]")
_WELL_QUOTED = re.compile(r' *"(?:[^"]|"")*+"\s*')


@dataclass(frozen=True)
class Dialect:
    separator: str
    header_row: int
    header: tuple[str, ...]
    quoting: bool = True
    """False where a quote is a character like any other, as in plain TSV."""

    def reader(self, lines: Iterable[str], strict: bool = False) -> "Reader":
        csv.field_size_limit(MAX_FILE_BYTES)
        quote = '"' if self.quoting else None
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=True, strict=strict, quotechar=quote
        )


def dialect_of(path: Path, columns: Columns) -> Dialect:
    with _opened(path) as file:
        head = file.read(HEAD_CHARACTERS).split("\n")

    def tried(separator: str) -> tuple[tuple[int, int], Dialect]:
        """With how badly it fits: by the columns that it lacks, and then by the splits that line up."""
        reader = Dialect(separator, 0, ()).reader(f"{line}\n" for line in head)
        rows = list(islice(reader, HEADER_SEARCH_ROWS))
        at, header = find_header(rows, columns)
        lined_up = sum(len(row) - 1 for row in rows if row and len(row) == len(header))
        return (len(columns.lacking(header)), -lined_up), Dialect(separator, at, tuple(map(str, header)))

    _, best = min(map(tried, SEPARATORS), key=itemgetter(0))
    if best.separator == "\t" and _quotes_are_text(path, best):
        return Dialect("\t", best.header_row, best.header, quoting=False)
    return best


def grid(path: Path, columns: Columns) -> Iterator[list[str] | Unread]:
    name, dialect = file_name(path), dialect_of(path, columns)
    # Spaces after a line's closing quote are harmless, but strict reading would refuse them.
    padding = re.compile(rf'(?<!")((?:"")*"|(?<={re.escape(dialect.separator)})"") +$')
    taken, again = list[str](), deque[str]()

    def lines(file: TextIO) -> Iterator[str]:
        while line := again.popleft() if again else file.readline():
            taken.append(line)
            yield padding.sub(r"\1", line) if line.endswith((" ", " \n")) else line

    with _opened(path) as file:
        reader = dialect.reader(lines(file), strict=True)
        for row in count(1):
            taken.clear()
            try:
                cells = [cell.rstrip() for cell in next(reader)]
            except StopIteration:
                return
            except csv.Error:
                yield Unread(
                    f"{name} row {row}: a quote is not closed, or text follows it. "
                    'Put the whole cell in quotes, and write each " inside it as "".'
                )
                # The lines that the quote ran over may be rows.
                again.extendleft(reversed(taken[1:]))
                reader = dialect.reader(lines(file), strict=True)
            else:
                text = "".join(taken)
                undecoded = not text.isascii() and _UNDECODED.search(text)
                yield Unread(f"{name} row {row} {NOT_UTF8}") if undecoded else cells


def _opened(path: Path) -> TextIO:
    return io.TextIOWrapper(opened(path), encoding="utf-8-sig", errors="surrogateescape")


def _quotes_are_text(path: Path, dialect: Dialect) -> bool:
    """Whether each line is a whole row, and some cell starts with a quote that doesn't enclose it."""
    bare = False
    with _opened(path) as file:
        for number, line in enumerate(file):
            if number > dialect.header_row and line.strip():
                # The very last line may have been cut off.
                if line.count("\t") != len(dialect.header) - 1 and (line.endswith("\n") or not bare):
                    return False
                cells = line.split("\t") if '"' in line else ()
                bare = bare or any(
                    c.lstrip().startswith('"') and not _WELL_QUOTED.fullmatch(c) for c in cells
                )
    return bare
