"""The parts of a turn: text, thinking, and tool calls with their results, as each provider spells them."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from calibration.text import cell_text

_MEDIA = re.compile(r"(input_)?(image|audio|file)|image_url|document|video|(inline|file)data")
_CALL = re.compile(r"tool_use$|^(function|tool|custom_tool)_call$|^tool-|^dynamic-tool$")
_RESULT = re.compile(r"tool[-_]result$|call_(output|response)$")
_CALL_IDS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "toolUseId", "id")
_BOOKKEEPING = re.compile(
    r"(?i)(^|_)ids?$|(?-i:Id$)|time|created|updated|date$|meta|model|provider|usage|token|cost|latency"
    r"|logprob|cache|signature|score|verdict|label|rating|grade|feedback|^eval|finish|stop_"
    r"|^(role|from|type|name|status|index|object|weight|example|is_error)$"
)


@dataclass(frozen=True)
class Part:
    kind: str
    """text, thinking, refusal, call, result, error, media or data."""
    text: str = ""
    title: str = ""

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.title and f"[{self.title}]", self.text]))


@dataclass
class Parts:
    """Reads one transcript's parts. It numbers the tool calls, so that each result can name its own."""

    calls: list[str] = field(default_factory=list)
    numbers: dict[str, int] = field(default_factory=dict)
    """By a call's id."""

    def of(self, content: Any) -> Iterator[Part]:
        if isinstance(content, list):
            for one in content:
                yield from self.of(one)
        elif isinstance(content, dict):
            yield from self._block(content)
        elif content not in (None, ""):
            yield Part("text", cell_text(content) if isinstance(content, bool | float) else str(content))

    def thinking(self, thought: Any) -> Iterator[Part]:
        for part in self.of(thought):
            yield Part("thinking", part.text, "thinking") if part.kind == "text" else part

    def call(self, call: Mapping[str, Any]) -> Iterator[Part]:
        """With its result, where the two are logged as one."""
        cells = {**call, **next(dicts([call.get("function"), call.get("custom")]), {})}
        name = str(first(cells, "name", "toolName") or cells.get("type", "a tool")).removeprefix("tool-")
        own = str(first(call, *_CALL_IDS) or "")
        if not (own and own in self.numbers and self.calls[self.numbers[own] - 1] == name):
            self.calls.append(name)
            self.numbers[own] = len(self.calls)
        given = first(cells, "arguments", "input", "args", "parameters")
        shown = _outline(unknown(call, {"toolName", "state"}) if given is None else given)
        yield Part("call", shown, f"call {self.numbers[own]}: {name}")
        if (outcome := first(call, "errorText", "result", "output")) is not None:
            yield self.result(call, outcome)

    def result(self, about: Mapping[str, Any], outcome: Any) -> Part:
        own = first(about, *_CALL_IDS)
        if own and (number := self.numbers.get(str(own))):
            whose = f"call {number}, {self.calls[number - 1]}"
        else:
            whose = first(about, "name", "toolName") or own or "a tool"
        is_blocks = outcome and outcome == [one for one in dicts(outcome) if one.keys() & {"type", "text"}]
        parts = self.of(outcome) if is_blocks else [Part("text", _outline(outcome))]
        text = "\n".join(
            _outline(part.text) if is_blocks and part.kind == "text" else str(part) for part in parts
        )
        if _has_failed(about, outcome):
            return Part("error", text, f"ERROR from {whose}")
        return Part("result", text, f"result of {whose}")

    def _block(self, block: dict[str, Any]) -> Iterator[Part]:
        kind = str(block.get("type", ""))
        inside = {
            str(k).replace("_", "").lower(): cell for k, cell in block.items() if isinstance(cell, dict)
        }
        text = block.get("text", block.get("content") if kind == "text" else None)
        if call := first(inside, "functioncall", "tooluse", "toolinvocation"):
            yield from self.call(call)
        elif result := first(inside, "functionresponse", "toolresult"):
            yield self.result(result, first(result, "response", "content"))
        elif _RESULT.search(kind):
            yield self.result(block, first(block, "content", "output", "result", "response"))
        elif _CALL.search(kind) or "function" in inside:
            yield from self.call(block)
        elif (
            "thinking" in kind or kind == "reasoning" or block.get("thought") or "reasoningcontent" in inside
        ):
            thought = next(dicts([inside.get("reasoningcontent", {}).get("reasoningText")]), block)
            keys = ("thinking", "text", "reasoning", "summary", "content")
            said = list(self.thinking([thought.get(key) for key in keys]))
            yield from said or [Part("thinking", title="thinking not shown")]
        elif kind == "refusal":
            yield Part("refusal", str(block.get("refusal")), "refusal")
        elif isinstance(text, str):
            yield Part("text", text)
        elif media := next(filter(_MEDIA.fullmatch, [kind] if kind else inside), None):
            yield Part("media", title=f"{'file' if media.endswith('data') else media} not shown")
        elif block.keys() - {"role"} == {"parts"}:
            yield from self.of(block["parts"])
        elif kind != "step-start":
            yield Part("data", indented(block))


def indented(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2, sort_keys=True, default=str)


def parsed(value: object) -> Any:
    if isinstance(value, str) and re.match(r"\s*[\[{]", value):
        with suppress(ValueError):
            return json.loads(value)
    return value


def unknown(cells: Mapping[str, Any], known: set[str]) -> dict[str, Any]:
    """The other keys, but for bookkeeping and for what would tell of the author or of a grade."""
    return {
        key: cell
        for key, cell in cells.items()
        if key not in known and cell not in (None, "", [], {}) and not _BOOKKEEPING.search(str(key))
    }


def first(cells: Mapping[str, Any], *keys: str) -> Any:
    return next((cells[key] for key in keys if cells.get(key) is not None), None)


def dicts(some: Any) -> Iterator[dict[str, Any]]:
    return (one for one in (some if isinstance(some, list) else ()) if isinstance(one, dict))


def _has_failed(about: Mapping[str, Any], outcome: Any) -> bool:
    said = outcome if isinstance(outcome, dict) else {}
    flags = [about.get("is_error"), about.get("isError"), about.get("errorText"), said.get("error")]
    return any(flags) or about.get("status") == "error" or str(said.get("type")).startswith("error")


def _outline(value: Any) -> str:
    """Arguments and results, with their text as it would be read, and not as JSON escapes it."""
    if isinstance(value := parsed(value), str):
        return value
    if isinstance(value, dict) and value:
        entries = [(f"{key}:", value[key]) for key in sorted(value, key=str)]
    elif isinstance(value, list) and value:
        entries = [("-", cell) for cell in value]
    else:
        return indented(value)
    lines = []
    for lead, cell in entries:
        text = _outline(cell)
        is_block = "\n" in text or (isinstance(cell, dict | list) and bool(cell))
        lines.append(f"{lead}\n{textwrap.indent(text, '  ')}" if is_block else f"{lead} {text}")
    return "\n".join(lines)
