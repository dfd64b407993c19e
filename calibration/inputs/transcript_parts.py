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
OF_A_CALL = (
    "id|object|created(at)?|model(id|name|version)?|provider|usage|(usage)?metadata|temperature|topp|maxtokens"
    "|stream|seed|systemfingerprint|(stop|finish)reason|metrics|done"
    "|.*(judge|verdict).*|labels?|scores?|grade|rating|feedback|evals?"
)
"""The keys of a request or a response that are bookkeeping, or would tell a reviewer its author or grade."""
_OF_A_MESSAGE = OF_A_CALL + (
    "|role|from|type|name|status|state|index|weight|example|iserror|uuid|(message|toolcall|call)id"
    "|time(stamp)?|updatedat|(response|provider)metadata|provideroptions|tokens|cost|latency|logprobs"
    "|cachecontrol|(thought)?signature|stopsequence"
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
    answered: set[int] = field(default_factory=set)

    def of(self, content: Any) -> Iterator[Part]:
        if isinstance(content, Part):
            yield content
        elif isinstance(content, list):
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
        elif "denied" in str(call.get("state")):
            yield self.result({**call, "is_error": True}, "The call was denied.")

    def result(self, about: Mapping[str, Any], outcome: Any) -> Part:
        own, name = first(about, *_CALL_IDS), first(about, "name", "toolName")
        # Without ids, results come in the order of their calls.
        waiting = (
            at for at, called in enumerate(self.calls, 1) if called == name and at not in self.answered
        )
        if number := self.numbers.get(str(own)) if own else next(waiting, None):
            self.answered.add(number)
        whose = f"call {number}, {self.calls[number - 1]}" if number else name or own or "a tool"
        is_blocks = outcome and outcome == [
            one for one in dicts(outcome) if "type" in one or one.keys() == {"text"}
        ]
        parts = (
            self.of(outcome) if is_blocks else [Part("text", "" if outcome is None else _outline(outcome))]
        )
        text = "\n".join(
            _outline(part.text) if is_blocks and part.kind == "text" else str(part) for part in parts
        )
        if _has_failed(about, outcome):
            return Part("error", text, f"ERROR from {whose}")
        return Part("result", text, f"result of {whose}")

    def _block(self, block: dict[str, Any]) -> Iterator[Part]:
        kind = str(block.get("type", ""))
        inside = {_plain(key): cell for key, cell in block.items() if isinstance(cell, dict)}
        source = inside.get("source", {}) if kind == "document" else {}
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
            yield from as_data(unknown(block, {"text", "content"}))
        elif source.get("type") == "text":
            yield Part("data", str(source.get("data")), f"document {block.get('title', '')}".strip())
        elif media := next(filter(_MEDIA.fullmatch, [kind] if kind or len(block) > 1 else inside), None):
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


def unknown(cells: Mapping[str, Any], known: set[str], bookkeeping: str = _OF_A_MESSAGE) -> dict[str, Any]:
    """The other keys that hold anything, but for bookkeeping and for grades."""

    def matters(key: str) -> bool:
        return key not in known and not re.fullmatch(bookkeeping, _plain(key))

    return {key: cell for key, cell in cells.items() if cell not in (None, "", [], {}) and matters(key)}


def as_data(cells: Mapping[str, Any]) -> list[Part]:
    return [Part("data", indented(cells))] if cells else []


def _plain(key: object) -> str:
    return str(key).replace("_", "").lower()


def first(cells: Mapping[str, Any], *keys: str) -> Any:
    return next((cells[key] for key in keys if cells.get(key) is not None), None)


def dicts(some: Any) -> Iterator[dict[str, Any]]:
    return (one for one in (some if isinstance(some, list) else ()) if isinstance(one, dict))


def _has_failed(about: Mapping[str, Any], outcome: Any) -> bool:
    said = next(dicts([parsed(outcome)]), {})
    flags = [about.get("is_error"), about.get("isError"), about.get("errorText"), said.get("error")]
    return any(flags) or about.get("status") == "error" or "error" in str(said.get("type"))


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
