"""The parts of a turn: text, thinking, and tool calls with their results, as each provider spells them."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from calibration.inputs.blobs import NOT_SHOWN, without_blobs, without_long_runs
from calibration.inputs.paths import opened
from calibration.text import cell_text

_MEDIA = re.compile(r"(input_)?(image|audio|file)|image_url|document|video|blob|(inline|file)data")
BUILT_IN_CALL = r"(?:\w*(?:function|tool|search|shell|generation|interpreter|patch)|mcp|computer)_call"
"""The types of the calls of OpenAI's Responses. A row about a `phone_call` is none."""
_CALL = re.compile(rf"tool_use$|^{BUILT_IN_CALL}$|^tool-|^dynamic-tool$")
_RESULT = re.compile(r"tool[-_]result$|call_(output|response)$")
_OUTCOMES = ("errorText", "result", "output")
_RESULTS = ("content", "output", "result", "response")
_BESIDE_MEDIA = re.compile(r"(mime|media)?type|detail|format|modality")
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
        function = call["function"] if isinstance(call.get("function"), str) else None
        name = str(first(cells, "name", "toolName") or function or cells.get("type", "a tool"))
        name = name.removeprefix("tool-")
        own = str(first(call, *_CALL_IDS) or "")
        if not (own and own in self.numbers and self.calls[self.numbers[own] - 1] == name):
            self.calls.append(name)
            self.numbers[own] = len(self.calls)
        given = first(cells, "arguments", "input", "args", "parameters")
        shown = _outline(
            unknown(call, {"toolName", "state", "error", *_OUTCOMES}) if given is None else given
        )
        yield Part("call", shown, f"call {self.numbers[own]}: {name}")
        if (outcome := first(call, *_OUTCOMES)) is not None or _has_failed(call, None):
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
        said = (_data(one) for one in (outcome, about.get("error") or None) if one is not None)
        text = "\n".join(filter(None, said))
        if _has_failed(about, outcome):
            return Part("error", text, f"ERROR from {whose}")
        return Part("result", text, f"result of {whose}")

    def _block(self, block: dict[str, Any]) -> Iterator[Part]:
        kind = str(block.get("type", ""))
        inside = {_plain(key): cell for key, cell in block.items() if isinstance(cell, dict)}
        source = inside.get("source", {}) if kind == "document" else {}
        text = first(block, "text", "content") if kind == "text" else block.get("text")
        if call := first(inside, "functioncall", "tooluse", "toolinvocation"):
            yield from self.call(call)
        elif result := first(inside, "functionresponse", "toolresult"):
            yield self.result(result, first(result, "response", "content"))
        elif _RESULT.search(kind):
            yield self.result(block, first(block, *_RESULTS))
            yield from as_data(unknown(block, {*_RESULTS, *_CALL_IDS, "toolName", "error"}))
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
        elif media := _media(block):
            yield media
        elif block.keys() - {"role"} == {"parts"}:
            yield from self.of(block["parts"])
        elif kind != "step-start":
            yield Part("data", indented(block))


def indented(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2, sort_keys=True, default=str)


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
    said = next(dicts([opened(outcome)]), {})
    is_flagged = any(
        one.get(flag) for one in (about, said) for flag in ("is_error", "isError", "errorText", "error")
    )
    return is_flagged or about.get("status") in ("error", "failed") or "error" in str(said.get("type"))


def _media(block: Mapping[str, Any]) -> Part | None:
    filled = [_plain(key) for key, cell in block.items() if cell is not None]
    holders = [_plain(key) for key, cell in block.items() if isinstance(cell, dict)]
    kinds = [str(block.get("type", ""))] if block.get("type") or len(filled) > 1 else holders
    kind = next(filter(_MEDIA.fullmatch, kinds), None)
    return Part("media", title=f"{'file' if kind.endswith('data') else kind} not shown") if kind else None


def _data(outcome: Any) -> str:
    """All of a tool's result. Blocks that hold only a text, or only media, lose their wrapping."""

    def unwrapped(entry: Any) -> str | None:
        if not isinstance(entry, dict):
            return None
        filled = {key for key, cell in entry.items() if cell not in (None, [], {}) and key != "cache_control"}
        is_text = str(entry.get("type", "text")) in ("text", "input_text", "output_text")
        if is_text and filled - {"type"} == {"text"}:
            return _outline(entry["text"])
        return str(media) if (media := _media(entry)) and not _has_words(entry) else None

    blocks = [unwrapped(entry) for entry in outcome] if isinstance(outcome, list) and outcome else [None]
    return _outline(outcome) if None in blocks else "\n".join(map(str, blocks))


def _has_words(value: Any, key: str = "") -> bool:
    if isinstance(value, dict):
        return any(_has_words(cell, name) for name, cell in value.items())
    is_setting = _BESIDE_MEDIA.fullmatch(_plain(key)) and " " not in str(value)
    return not (value in (None, NOT_SHOWN) or is_setting)


def _outline(value: Any) -> str:
    """Arguments and results, with their text as it would be read, and not as JSON escapes it."""
    if isinstance(value, str) and isinstance(value := without_blobs(opened(value)), str):
        return without_long_runs(value)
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
