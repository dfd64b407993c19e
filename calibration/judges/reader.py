"""Reads the verdict out of a judge's reply. Where it is unsure it says invalid: it never guesses."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from calibration.config import VerdictConfig
from calibration.data.tables import cell_text
from calibration.scales import INVALID, Scale
from calibration.text import fold, visible

_VERDICT_WORDS = ("verdict", "final answer", "winner")
_GRADE_WORDS = ("score", "rating", "grade", "label")
_THINKING = re.compile(r"(?is)\A.*</think(?:ing)?>|<think(?:ing)?>.*\Z")
_MARKUP = " \t\r\n*_`#\"'“”‘’<>[]"  # noqa: RUF001
_MAX_JSON_STARTS = 200


def _marker(words: Iterable[str]) -> str:
    return rf"(?<![a-z0-9])(?:{'|'.join(words)})[*_ ]{{0,5}}[:=][*_\s]{{0,20}}([^\n]{{0,300}})"


# Looked ahead for, so that every marker on a line is found and not only the first.
_VERDICT = re.compile(rf"(?i)(?={_marker(_VERDICT_WORDS)}|\[\[([^\[\]\n]{{1,60}})\]\])")
_GRADE = re.compile(rf"(?i)(?={_marker(_GRADE_WORDS)})")


def read_verdict(reply: str, scale: Scale, config: VerdictConfig, judged: Iterable[str] = ()) -> str:
    """The label in a reply, or INVALID. `judged` is the item's own text, which the reply may repeat."""
    markers = [re.compile(config.pattern)] if config.pattern else [_VERDICT, _GRADE]
    for text in map(str.strip, judged):
        if text in reply and any(found.start() for marker in markers for found in marker.finditer(text)):
            reply = reply.replace(text, " ")
    reply = _THINKING.sub("", reply)
    if config.pattern:
        matches = [found[1] for found in markers[0].finditer(reply)]
        return _label(matches[-1] or "", scale) if matches else INVALID
    if config.json_field:
        values = [v for _, _, found in _objects(reply) if (v := _at(found, config.json_field)) is not None]
        return _label(cell_text(values[-1]), scale) if values else INVALID
    return _unprompted(visible(reply), scale)


def _unprompted(reply: str, scale: Scale) -> str:
    objects = list(_objects(reply))
    for words, marker in ((_VERDICT_WORDS, _VERDICT), (_GRADE_WORDS, _GRADE)):
        said = {
            found.start(): found[found.lastindex or 1]
            for found in marker.finditer(reply)
            if not _quoted(reply, found.start()) and not any(a <= found.start() < b for a, b, _ in objects)
        }
        for start, _, found_object in objects:
            keys = {fold(key).replace("_", " "): value for key, value in found_object.items()}
            if word := next((word for word in words if word in keys), None):
                said[start] = cell_text(keys[word])
        if said:
            return _stated(said[max(said)], scale)

    lines = [_label(line, scale) for line in reply.splitlines() if line.strip(_MARKUP)]
    alone = set(lines) - {INVALID}
    return alone.pop() if len(alone) == 1 and alone & {lines[0], lines[-1]} else INVALID


def _quoted(reply: str, at: int) -> bool:
    """Whether a marker stands in a quotation, where it is the judged text speaking and not the judge."""
    before = reply[max(0, at - 2000) : at].rpartition("\n")[2]
    if not before.strip(_MARKUP):
        return ">" in before
    opened = before.count('"') % 2 or before.count("`") % 2 or before.count("“") > before.count("”")
    return bool(opened) or before.lstrip().startswith(">") or before.endswith(" '")


def _stated(statement: str, scale: Scale) -> str:
    """The label that follows a marker. A remark may come after it, but not a second label."""
    if (whole := _label(statement, scale)) != INVALID:
        return whole
    head, *remark = re.split(r"(?<=[\w*\]])(?:[.,;!]\s+|\s+[-–—]\s+|\s*\()", statement, maxsplit=1)  # noqa: RUF001
    rest = fold("".join(remark)).rstrip(")")
    if out_of := re.fullmatch(r"out of (\d+)\W*", rest):
        return _label(f"{head}/{out_of[1]}", scale)
    hedge = _label(re.sub(r"^((or|maybe|perhaps|possibly) )+", "", rest), scale)
    return _label(head, scale) if hedge == INVALID else INVALID


def _label(text: str, scale: Scale) -> str:
    if exact := scale.read(text):
        return exact
    word = fold(text).strip(_MARKUP).rstrip(_MARKUP + ".!")
    if scale.pairwise:
        word = re.sub(r"^(output|response|answer|assistant)[ _]", "", word).strip("()")
    elif (out_of := re.fullmatch(r"(\S+) ?(?:/|out of) ?(\d+)", word)) and out_of[2] == scale.labels[-1]:
        word = out_of[1]
    return scale.read(word) or INVALID


def _objects(reply: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """The outermost JSON objects in a text, each with where it starts and ends."""
    decoder, end = json.JSONDecoder(strict=False), 0
    for opening in list(re.finditer(r'\{\s*"', reply))[-_MAX_JSON_STARTS:]:
        if opening.start() >= end:
            with suppress(ValueError, RecursionError):
                found, end = decoder.raw_decode(reply, opening.start())
                yield opening.start(), end, found


def _at(value: Any, path: str) -> Any:
    for step in path.split("."):
        if isinstance(value, list) and step.isdigit() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value
