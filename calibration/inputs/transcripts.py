"""Turns any common transcript into turns, for the judge and for reviewers alike.

What it does not know it shows as indented JSON, and never as nothing.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

from calibration.inputs.blobs import without_blobs
from calibration.inputs.paths import opened
from calibration.inputs.transcript_parts import (
    BUILT_IN_CALL,
    OF_A_CALL,
    Part,
    Parts,
    as_data,
    dicts,
    first,
    indented,
    unknown,
)

_PEOPLE = {"user", "human", "system", "developer"}
_ROLES = _PEOPLE | {"assistant", "ai", "model", "chatbot", "gpt", "tool", "function"}
_BODIES = ("content", "parts", "message", "text", "value")
_THOUGHTS = ("reasoning_content", "reasoning", "thinking", "thinking_blocks", "tool_plan")
_CALLS = ("tool_calls", "function_call", "toolInvocations", "invalid_tool_calls")
_WRAPPERS = ("messages", "contents", "input", "output", "message")
_SYSTEMS = ("system", "systemInstruction", "system_instruction", "instructions")
_STEP = re.compile(rf"(?P<tool>\w+_call_output)|{BUILT_IN_CALL}|reasoning")
"""The types of the items of OpenAI's Responses that have no role."""
_OF_A_REQUEST = {"model", "generationConfig", "generation_config", *_SYSTEMS}


@dataclass(frozen=True)
class Turn:
    role: str
    parts: tuple[Part, ...]

    def __str__(self) -> str:
        said = "\n".join(map(str, self.parts))
        return f"{self.role}: {said}" if self.role else said


def turns(value: object) -> list[Turn] | None:
    """None if the value is no transcript. It may be JSON text."""
    parts = Parts()
    with suppress(RecursionError):
        return [_turn(without_blobs(message), parts) for message in _messages(opened(value))] or None
    return None


def _messages(value: Any) -> list[Any]:
    """Those of a list, of a request or response that wraps one, or a message by itself."""
    match value:
        case [[dict(), *_] as only]:
            return _messages(only)
        case [dict(), *_] if all(map(_is_block, value)):
            return [{"role": "", "content": value}]
        case [{"index": int(), "message": dict() as one}]:
            return _messages(one)
        case list() if value == list(dicts(value)):
            every = list(map(_unwrapped, value))
            return (
                every
                if any(map(_is_message, every)) or all("role" in one and _has_body(one) for one in every)
                else []
            )
        case list() if all(
            isinstance(one, list) and len(one) == 2 and str(one[0]) in _ROLES for one in value
        ):
            return [{"role": role, "content": content} for role, content in value]
        case {"choices": [{"message": dict() as one}]} | {"candidates": [{"content": dict() as one}]}:
            return _messages(one)
        case {"generations": list(generations)}:
            return _generated(generations)
        case dict():
            return [one] if _is_message(one := _unwrapped(value)) else _wrapped_messages(value)
    return []


def _wrapped_messages(call: Mapping[str, Any]) -> list[Any]:
    """Of a request or a response, with its system prompt before them and whatever else it holds after."""
    held = {key: _messages(call.get(key)) or _asked(call, key) for key in _WRAPPERS}
    if not any(held.values()):
        return []
    system = [{"role": "system", "content": call[name]} for name in _SYSTEMS if call.get(name)]
    rest = as_data(unknown(call, {*filter(held.get, held), *_SYSTEMS}, OF_A_CALL))
    return [*system, *chain(*held.values()), *({"role": "", "content": part} for part in rest)]


def _asked(call: Mapping[str, Any], key: str) -> list[Any]:
    """A request may have one text in place of its messages."""
    is_text = key in ("input", "contents") and isinstance(call.get(key), str)
    return [{"role": "user", "content": call[key]}] if is_text and call.keys() & _OF_A_REQUEST else []


def _generated(generations: list[Any]) -> list[Any]:
    """LangChain's `LLMResult` has a list of replies for each prompt."""
    replies = [one for own in generations for one in dicts(own if isinstance(own, list) else [own])]
    if not all(one.keys() & {"message", "text"} for one in replies):
        return []
    return [
        message
        for one in replies
        for message in _messages(one.get("message")) or [{"role": "assistant", "content": one.get("text")}]
    ]


def _is_step(one: Mapping[str, Any]) -> bool:
    return bool(_STEP.fullmatch(str(one.get("type"))))


def _unwrapped(message: dict[str, Any]) -> dict[str, Any]:
    """LangChain's ways of saving a message, as a plain one."""
    match message:
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(fields)}:
            message = fields | {"type": name.lower().partition("message")[0]}
        case {"type": str(kind), "data": {"content": _} as fields}:
            message = fields | {"type": kind}
    if not isinstance(more := message.get("additional_kwargs"), dict):
        return message
    own = {key: cell for key, cell in message.items() if cell or key not in more}
    return more | own | {"additional_kwargs": None}


def _role(message: Mapping[str, Any]) -> str:
    kind = str(message.get("type"))
    step = _STEP.fullmatch(kind)
    by_type = kind if kind in _ROLES else ("tool" if step["tool"] else "assistant") if step else ""
    return str(message.get("role", message.get("from") or by_type))


def _has_body(one: Mapping[str, Any]) -> bool:
    bodies = (*_BODIES, *_CALLS, "refusal", "tool_results") if one.keys() & {"role", "from"} else ("content",)
    return _is_step(one) or not one.keys().isdisjoint(bodies)


def _is_message(one: Mapping[str, Any]) -> bool:
    is_geminis = one.keys() == {"parts"} and any("text" in part for part in dicts(one["parts"]))
    return is_geminis or (_has_body(one) and _role(one).lower() in _ROLES)


def _is_block(one: Any) -> bool:
    """Of a reply that was logged without its message."""
    bodies = {"text": "text", "thinking": "thinking", "tool_use": "input", "redacted_thinking": "data"}
    return isinstance(one, dict) and "role" not in one and bodies.get(str(one.get("type"))) in one


def _turn(message: Mapping[str, Any], parts: Parts) -> Turn:
    role = _role(message)
    name = message.get("name")
    body = first(message, *_BODIES)
    if "role" not in message and _is_step(message):
        return Turn(role, tuple(parts.of(message)))
    if not (role or "role" in message or "parts" in message):
        return Turn("", (Part("data", indented(message)),))
    rest = as_data(unknown(message, {*_BODIES, *_THOUGHTS, *_CALLS, "refusal", "tool_results"}))
    if role.lower() in ("tool", "function") and not (_holds_results(body) or message.get("tool_results")):
        beside = {key: cell for key, cell in message.items() if cell is not body and key != "error"}
        return Turn(role, (parts.result(message, body), *as_data(unknown(beside, set()))))
    said: list[Part] = []
    for group in _groups(message, parts):
        # A part that several keys repeat is shown once.
        said += [part for part in group if part not in said]
    return Turn(f"{role} ({name})" if name else role, (*said, *rest))


def _groups(message: Mapping[str, Any], parts: Parts) -> Iterator[Iterator[Part]]:
    """What each key holds, in the order in which it happened."""
    yield from (parts.thinking(message.get(key)) for key in _THOUGHTS)
    # The AI SDK joins the text of a message's parts into its content.
    is_joined = any(one.get("type") == "text" for one in dicts(message.get("parts")))
    yield from (parts.of(message.get(key)) for key in _BODIES if not (key == "content" and is_joined))
    if message.get("refusal"):
        yield parts.of({"type": "refusal", "refusal": message["refusal"]})
    for given in filter(None, map(message.get, _CALLS)):
        calls = opened(given) if isinstance(opened(given), list) else [given]
        yield (
            part for one in calls for part in (parts.call(one) if isinstance(one, dict) else parts.of(one))
        )
    results = dicts(message.get("tool_results"))
    yield (parts.result(next(dicts([one.get("call")]), one), one.get("outputs", one)) for one in results)


def _holds_results(body: Any) -> bool:
    """Whether a tool's turn is made of parts that name their own calls."""
    keys = {"functionResponse", "function_response", "toolResult"}
    kinds = ("tool_result", "tool-result", "tool_call_response")
    return any(one.keys() & keys or one.get("type") in kinds for one in dicts(body))
