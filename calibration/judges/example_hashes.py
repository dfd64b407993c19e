"""How a few-shot example's fields are spelled in a version's hash.

It is not how they are shown, which may improve. A judge that is unchanged must keep its version.
"""

import json

from calibration.inputs.items import is_message_list, render
from calibration.text import cell_text


def hashed(value: object) -> str:
    """A turn that spells nothing would hide an edit, so such a transcript counts as it is shown."""
    has_blank_turn = isinstance(value, list) and is_message_list(value) and not all(map(_text, value))
    return render(value) if has_blank_turn else spelled(value)


def spelled(value: object) -> str:
    if isinstance(value, list) and is_message_list(value):
        return "\n\n".join(f"{message['role']}: {_text(message)}" for message in value)
    if isinstance(value, list | dict):
        return _json(value)
    return value if isinstance(value, str) else cell_text(value)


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
    return [spelled(content)]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
