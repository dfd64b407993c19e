"""The label that a few words of a reply spell, once it is known that they state a verdict."""

import re

from calibration.scales import INVALID, Scale
from calibration.text import fold

MARKUP = " \t\r\n*_`#\"'“”‘’<>[]"  # noqa: RUF001
_DASH = r"\s[-–—]\s"  # noqa: RUF001
_REMARK = re.compile(rf"(?<=[\w*\]])(?=[.,;!]\s|\s*(?:{_DASH}|[(\n]))")
_ASIDE = re.compile(r"\(([^()]*)\)")
_CLAUSE_END = re.compile(rf"[.,;!:=]\s|{_DASH}|\([^()]*\)?|\n")
_LEADS_TO_RIVAL = re.compile(r"^((or|to|through|and|maybe|perhaps|possibly|[-–—/]) ?)+(?<![a-z])")  # noqa: RUF001


def spelled(text: str, scale: Scale) -> str:
    """The label that the whole text spells, or INVALID."""
    if exact := scale.read(text):
        return exact
    word = fold(text).strip(MARKUP).rstrip(MARKUP + ".!")
    if scale.pairwise:
        word = re.sub(r"^(output|response|answer|assistant)[ _]", "", word).strip("()")
    elif (out_of := re.fullmatch(r"(\S+) ?(?:/|out of) ?(\d+)(?:\.0+)?", word)) and out_of[
        2
    ] == scale.top_score:
        word = out_of[1]
    return scale.read(word) or INVALID


def stated(statement: str, scale: Scale) -> str:
    """The label that follows a marker. A remark may come after it, but not a hedge or a scale's legend."""
    if (whole := spelled(statement, scale)) != INVALID:
        return whole
    head, *remarks = _REMARK.split(statement.replace("]] ", "]], "), maxsplit=1)
    remark = "".join(remarks)
    if out_of := re.match(r"\W*out of (\d+)", fold(remark)):
        head = f"{head}/{out_of[1]}"
    label = spelled(head, scale)
    clauses = [*_ASIDE.findall(remark), *_CLAUSE_END.split(remark)]
    named = {spelled(_LEADS_TO_RIVAL.sub("", fold(clause)), scale) for clause in clauses}
    return INVALID if named - {label, INVALID} else label
