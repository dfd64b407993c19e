"""Reads a verdict for each criterion out of one reply. One that can't be read is invalid by itself."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any

from calibration.config import Criterion
from calibration.inputs.tables import MAX_NESTING
from calibration.judges.parsing.json_spans import Span, json_spans
from calibration.judges.parsing.layouts import NAMING_KEYS, with_verdict_columns, without_tags
from calibration.judges.parsing.reader import JSON_KEYS, MAX_STATEMENTS, is_quoted, line_before, read_verdict
from calibration.judges.parsing.spelling import stated
from calibration.judges.parsing.thinking import answer_in
from calibration.scales import INVALID, UNNAMED, Scale
from calibration.text import bounded, cell_text, column_key, visible

MAX_SUBHEADINGS = 10

_VERDICT_KEYS = (*map(column_key, JSON_KEYS), "value", "answer", "result")
_ASIDE = re.compile(r"confiden|certain|weight|max|min|expected|example")
"""In the key of a value that is about a criterion, but is not its verdict."""
_REASONS = "reasons?|reasoning|explanation|rationale|justification|analysis|evidence|comments?"
_OF_THIS_SUBJECT = rf"(?:{_REASONS}|verdict|winner|score|rating|grade|label)"
_LEAD = r"^[^\w\n]*(?:\d+[.)]\W*)?"
_ANOTHER_SUBJECT = re.compile(
    rf"(?im)^[ \t]*#|{_LEAD}(?!{_OF_THIS_SUBJECT}\W*:)[^\W\d][\w ]{{0,40}}[*_]*:"
    rf"|{_LEAD}(?:overall|total)(?: \w+){{0,2}}[*_ ]*$"
)
_SUBHEADING = re.compile(
    rf"(?im)^[ \t]*(?:\d+[.)] *)?(?:\*\*|__)[^\W\d][\w &/-]{{0,40}}(?:\*\*|__)[ \t]*$"
    rf"|{_LEAD}(?:summary|conclusion|final)(?: \w+){{0,2}}[*_ ]*$"
)


def read_verdicts(
    reply: str, criteria: Mapping[str, Criterion], judged: Sequence[str] = ()
) -> dict[str, str]:
    """`judged` is the item's own text, which the reply may repeat."""
    answer = None if UNNAMED in criteria else _Answer(reply, tuple(criteria), judged)
    return {
        name: answer.verdict(one)
        if answer and not one.verdict.pattern
        else read_verdict(reply, one.scale, one.verdict, judged)
        for name, one in criteria.items()
    }


def reason_in(reply: str, criterion: str, criteria: Iterable[str]) -> str:
    """What a reply says about one of its criteria if that can be told, and otherwise all of it."""
    own = criterion and (
        _reason_in_json(reply, criterion) or _own_sections(reply, criterion, tuple(criteria))
    )
    return bounded(own or reply)


def _reason_in_json(reply: str, criterion: str) -> str:
    """In the criterion's object, under a key such as `tone_reason`, or among reasons by criterion."""
    values = [span.value for span in json_spans(reply)]
    parts = [part for value in values for part in _under(value, criterion)]
    objects = (part for part in parts if isinstance(part, dict))
    reasons = [
        text for part in objects for key, text in part.items() if re.fullmatch(_REASONS, column_key(key))
    ]
    flat = (pair for value in values if isinstance(value, dict) for pair in value.items())
    reasons += [
        text for key, text in flat if re.fullmatch(f"{column_key(criterion)}_(?:{_REASONS})", column_key(key))
    ]
    if not reasons and len(parts) > 1:
        reasons = [max(map(cell_text, parts), key=len)]
    return "\n\n".join(dict.fromkeys(map(cell_text, reasons)))


def _own_sections(reply: str, criterion: str, criteria: tuple[str, ...]) -> str:
    """With whatever comes before the first section, since that is about them all."""
    prose = without_tags(answer_in(reply), criteria)
    mentions = (
        []
        if prose.lstrip("`json \n").startswith(("{", "["))
        else list(_mention(criteria or (criterion,)).finditer(prose))
    )
    ends = [*(found.start() for found in mentions[1:]), len(prose)]
    own = [
        prose[found.start() : end]
        for found, end in zip(mentions, ends, strict=False)
        if column_key(found["name"]) == column_key(criterion)
    ]
    return "".join([prose[: mentions[0].start()], *own]) if own else ""


class _Answer:
    """A reply's JSON, and the rest of its text."""

    def __init__(self, reply: str, names: tuple[str, ...], judged: Sequence[str]) -> None:
        self._mention = _mention(names)
        for text in map(str.strip, judged):
            if (
                text in reply
                and (self._mention.search(without_tags(text, names), 1) or any(json_spans(text)))
                and text != reply.strip()
            ):
                reply = reply.replace(text, " ")
        self._answer = answer = answer_in(reply)
        self._spans = list(json_spans(answer))
        edges = [0, *(edge for span in self._spans for edge in (span.start, span.end)), len(answer)]
        prose = "\n".join(answer[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        self._prose = with_verdict_columns(without_tags(prose, names))

    def verdict(self, criterion: Criterion) -> str:
        if len(self._spans) > MAX_STATEMENTS:
            return INVALID
        for span in reversed(self._spans):
            is_broken = span.value is None and not criterion.verdict.json_field
            if values := self._in_broken_json(span, criterion) if is_broken else _values(span, criterion):
                labels = {_label(value, criterion.scale) for value in values} - {INVALID}
                return labels.pop() if len(labels) == 1 else INVALID
        return INVALID if criterion.verdict.json_field else self._in_prose(criterion)

    def _in_prose(self, criterion: Criterion) -> str:
        """From the last line or section under its name that gives one, as a second thought stands."""
        prose, verdict = visible(self._prose), INVALID
        mentions = list(self._mention.finditer(prose))
        if len(mentions) > MAX_STATEMENTS:
            return INVALID
        ends = [*(found.start() for found in mentions[1:]), len(prose)]
        sections = [
            (column_key(found["name"]), prose[found.end() : end])
            for found, end in zip(mentions, ends, strict=False)
            if not is_quoted(line_before(prose, found.start("name")))
        ]
        # Where criteria have their verdicts on their own lines, a verdict further down is about them all.
        line_each = any(
            len(_head(text).split()) == 1 and not text.partition("\n")[2].strip() for _, text in sections[:-1]
        )
        for name, section in sections:
            if name == column_key(criterion.name):
                label = _in_section(
                    section.partition("\n")[0] if line_each and _head(section) else section, criterion
                )
                verdict = verdict if label == INVALID else label
        return verdict

    def _in_broken_json(self, span: Span, criterion: Criterion) -> list[Any]:
        """A slip in one criterion's object leaves the others whole. A bare value is not trusted there."""
        key = rf'(?i)[{{,]\s*"{re.escape(criterion.name)}"\s*:\s*(?={{)'
        starts = [
            found.end()
            for found in islice(re.finditer(key, self._answer[span.start : span.end]), MAX_STATEMENTS)
        ]
        found = []
        for start in starts:
            with suppress(ValueError, RecursionError):
                found.append(json.JSONDecoder(strict=False).raw_decode(self._answer, span.start + start)[0])
        return found


def _values(span: Span, criterion: Criterion) -> list[Any]:
    """What a JSON value holds for a criterion: at its json_field, or else under its name, least deep."""
    if path := criterion.verdict.json_field:
        return [value for value in [span.at(path)] if value is not None]
    return _under(span.value, criterion.name)


def _under(value: Any, name: str) -> list[Any]:
    level, key = [value], column_key(name)
    for _ in range(MAX_NESTING):
        if found := [own for node in level for own in _named(node, key)]:
            return found
        level = [inner for node in level for inner in _inside(node)]
    return []


def _named(node: Any, key: str) -> Iterator[Any]:
    if isinstance(node, dict):
        spellings = {key, *(f"{key}_{word}" for word in _VERDICT_KEYS)}
        for own, value in node.items():
            if column_key(own) in spellings:
                yield value
            elif column_key(own) in NAMING_KEYS and column_key(cell_text(value)) == key:
                yield node


def _inside(node: Any) -> list[Any]:
    if isinstance(node, dict):
        return [value for own, value in node.items() if not _ASIDE.search(column_key(own))]
    return node if isinstance(node, list) else []


def _label(value: Any, scale: Scale) -> str:
    if isinstance(value, dict):
        by_key = {column_key(own): inner for own, inner in value.items()}
        value = next((by_key[key] for key in _VERDICT_KEYS if key in by_key), None)
    return stated(cell_text(value), scale)


def _head(section: str) -> str:
    """The rest of a table's row, or of a line with several criteria, says nothing more of this one."""
    return section.partition("\n")[0].partition("|")[0].strip("*_ \t,;")


def _in_section(section: str, criterion: Criterion) -> str:
    first_line, _, rest = section.partition("\n")
    if (label := stated(_head(section), criterion.scale)) != INVALID:
        return label
    own = f"{first_line}\n{_ANOTHER_SUBJECT.split(rest, maxsplit=1)[0]}"
    # A subheading is the criterion's own until that has a verdict, and another subject after.
    ends = [*(found.start() for found in islice(_SUBHEADING.finditer(own), MAX_SUBHEADINGS)), len(own)]
    labels = (read_verdict(own[:end], criterion.scale, criterion.verdict) for end in ends)
    return next((label for label in labels if label != INVALID), INVALID)


@cache
def _mention(names: tuple[str, ...]) -> re.Pattern[str]:
    """A criterion's name where it heads a line, a section, a table's row, or a part of a line."""
    spellings = "|".join(
        r"[\W_]".join(map(re.escape, re.split(r"[\W_]+", name))) for name in sorted(names, key=len)[::-1]
    )
    start = r"(?:^[^\w\n]{0,10}(?:\d+[.)][^\w\n]{0,5})?|(?<=[,;|.] )[*_]{0,2})"
    after = r"(?: (?:score|verdict|rating|grade))?(?: ?\([^()\n]{0,30}\))?[*_ ]{0,5}"
    return re.compile(rf"(?im){start}(?P<name>{spellings}){after}(?:[:=|\u2013\u2014]|(?<= )- |$)")
