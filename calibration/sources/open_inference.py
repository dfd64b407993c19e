"""The OpenInference attributes of a span, which Phoenix and many OpenTelemetry exporters write."""

from collections.abc import Iterator
from typing import Any

from calibration.inputs.labels import SOMEONE
from calibration.inputs.paths import opened
from calibration.inputs.transcript_parts import dicts
from calibration.sources.records import Doubt, Record, Score

_SCORES = {"evaluations": "evaluation", "annotations": "annotation"}


def texts(attributes: Record) -> dict[str, Any]:
    """A model's span may have its messages and no `input.value`."""
    tree = _nested(attributes)
    calls = _under(tree, "llm")
    return {
        side: _under(tree, side).get("value") or _messages(calls.get(f"{side}_messages")) or None
        for side in ("input", "output")
    }


def scores(attributes: Record, key: str, span: str, time: Any) -> Iterator[Score]:
    tree = _nested(attributes)
    for one in (own for plural, singular in _SCORES.items() for own in _entries(tree.get(plural), singular)):
        kind = one.get("annotator_kind")
        rater = str(one.get("identifier") or SOMEONE) if kind == "HUMAN" else None
        values = (one.get("label"), one.get("score"))
        yield Score(
            key, one.get("name", ""), values, time, rater, one.get("explanation"), doubt_of(kind), span
        )


def doubt_of(annotator_kind: object) -> Doubt:
    return Doubt.ANYONES if annotator_kind == "CODE" else Doubt.NONE


def _messages(listed: Any) -> list[Record]:
    def plain(message: Record) -> Record:
        calls = _entries(message.get("tool_calls"), "tool_call")
        content = message.get("content") or _entries(message.get("contents"), "message_content")
        whole = {**message, "content": content, "tool_calls": calls, "contents": None}
        return {key: cell for key, cell in whole.items() if cell}

    return list(map(plain, _entries(listed, "message")))


def _entries(listed: Any, wrapper: str) -> list[Record]:
    """Of a list, which dotted keys spell as an object with numbers for keys."""
    listed = opened(listed)
    if isinstance(listed, dict):
        listed = [listed[at] for at in sorted(filter(str.isdecimal, listed), key=int)]
    return list(filter(None, (_under(_nested(entry), wrapper) for entry in dicts(listed))))


def _under(tree: Record, key: str) -> Record:
    return inner if isinstance(inner := tree.get(key), dict) else {}


def _nested(attributes: Record) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for dotted, value in attributes.items():
        *parents, last = dotted.split(".")
        node = tree
        for parent in parents:
            node[parent] = dict(_under(node, parent))
            node = node[parent]
        if value not in (None, ""):
            node[last] = value
    return tree
