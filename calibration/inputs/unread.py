"""Finds the columns of long text that nothing reads. They may hold what a verdict depends on."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from statistics import median

from calibration.inputs.items import Fields, hidden, render
from calibration.secrets import quoted
from calibration.text import column_key

LONG_TEXT = 100
_ABOUT_THE_GRADE = re.compile("reason|rationale|explanation|critique|comment|note|verdict|score")


def unread_columns(rows: Iterable[Fields], read: Collection[str]) -> list[str]:
    """`read` has the keys of the columns that are in use."""
    lengths = defaultdict[str, list[int]](list)
    for row in rows:
        for name, cell in row.items():
            key = column_key(name)
            if cell and key not in read and not (hidden(key) or _ABOUT_THE_GRADE.search(key)):
                lengths[name].append(len(render(cell)))
    return sorted(name for name, own in lengths.items() if median(own) >= LONG_TEXT)


def unread_note(column: str, whom: str, remedy: str) -> str:
    name = column if column.isidentifier() else quoted(column, 40)
    return (
        f"the column {name} holds long text that is not shown to {whom}; if a grade depends on it, {remedy}"
    )
