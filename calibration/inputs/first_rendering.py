"""How items were put into text in store format 1. Stores hold hashes of it, so it never changes."""

import json

from calibration.text import cell_text


def is_transcript(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(m, dict) and "role" in m for m in value)


def render(value: object) -> str:
    if isinstance(value, list) and is_transcript(value):
        return "\n\n".join(f"{message['role']}: {_text(message)}" for message in value)
    if isinstance(value, list | dict):
        return _json(value)
    return value if isinstance(value, str) else cell_text(value)


def has_blank_turn(value: object) -> bool:
    return isinstance(value, list) and is_transcript(value) and not all(map(_text, value))


def _text(message: dict[str, object]) -> str:
    return "\n".join(_parts([message.get("content"), message.get("tool_calls")]))


def _parts(content: object) -> list[str]:
    match content:
        case None | "":
            return []
        case list():
            return [text for part in content for text in _parts(part)]
        case {"text": str(text)}:
            return [text]
        case {"function": {"name": name, "arguments": given}} | {
            "type": "tool_use",
            "name": name,
            "input": given,
        }:
            return [f"[calls {name} with {given if isinstance(given, str) else _json(given)}]"]
        case {"type": "tool_result", "content": result}:
            return [f"[tool result: {' '.join(_parts(result))}]"]
        case {"type": "image" | "image_url" | "input_audio" | "file" | "document" as kind}:
            return [f"[{kind} not shown]"]
    return [render(content)]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
