"""Rewrites a reply's tables and XML tags as lines of a name and a value, which is how the rest is read."""

import re
from collections.abc import Collection
from itertools import groupby

from calibration.judges.parsing.reader import is_quoted, line_before
from calibration.text import column_key

NAMING_KEYS = ("criterion", "name", "metric", "dimension", "id", "key")

_ASIDE_COLUMN = re.compile(r"(confiden|certain|weight|expected|example)|(^|_)(max|min)(imum)?(_|$)")
_VERDICT_COLUMN = re.compile(r"(\w+_)?(verdict|score|rating|grade|label|result)(_[\d_to]+)?")
_TAG = re.compile(
    r"""<(?P<end>/?)(?P<tag>[^\W\d][\w-]{0,60})(?: +(?:name|id)=["'](?P<name>[^"'<>]{1,60})["'])? *>"""
)


def with_verdict_columns(prose: str) -> str:
    """Each table with only the criteria's names and their verdicts, where its header says which those are."""
    parts = []
    for is_table, lines in groupby(prose.split("\n"), lambda line: line.count("|") > 1):
        rows = list(lines)
        parts += _narrowed(rows) if is_table else rows
    return "\n".join(parts)


def _narrowed(lines: list[str]) -> list[str]:
    rows = [line.strip().removeprefix("|").removesuffix("|").split("|") for line in lines]
    header = [column_key(re.split(r"[(/]", cell)[0]) for cell in rows[0]]
    if len(lines) < 2 or not (set(lines[1]) <= set("|-: ") or set(header) & set(NAMING_KEYS)):
        return lines
    kept = [0, *(at for at, title in enumerate(header) if at and not _ASIDE_COLUMN.search(title))]
    verdicts = [at for at in kept[1:] if _VERDICT_COLUMN.fullmatch(header[at])]
    if len(verdicts) == 1:
        kept = [next((at for at in kept if header[at] in NAMING_KEYS[:4]), 0), *verdicts]
    return ["| " + " | ".join(row[at].strip() for at in kept if at < len(row)) + " |" for row in rows]


def without_tags(prose: str, criteria: Collection[str]) -> str:
    """Only tags that are closed, and stand in no quotation. A criterion's closing tag ends its section."""
    closed = {found["tag"] for found in _TAG.finditer(prose) if found["end"]}
    sections = set(map(column_key, criteria))

    def rewritten(found: re.Match[str]) -> str:
        if found["tag"] not in closed or is_quoted(line_before(prose, found.start())):
            return found[0]
        if found["end"]:
            return "\n#\n" if column_key(found["tag"]) in {*sections, *NAMING_KEYS[:1]} else "\n"
        return f"\n{found['name'] or found['tag'].replace('_', ' ')}: "

    return _TAG.sub(rewritten, prose)
