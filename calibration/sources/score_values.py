"""What another tool's values mean here: its scores on a scale, and its payloads as an item's text."""

import math
from collections.abc import Iterable
from typing import Any

from calibration.inputs.items import render
from calibration.inputs.paths import follow, opened, parse
from calibration.scales import Scale, as_number
from calibration.text import cell_text, fold

YES = ("pass", "passed", "true", "yes", "correct", "c", "good", "1")
NO = ("fail", "failed", "false", "no", "incorrect", "i", "bad", "0")
_REPLY = "choices[0].message.content"


def on_scale(values: Iterable[Any], scale: Scale) -> str | None:
    """The first value that fits the scale, or else the first that there is."""
    texts = [cell_text(one) for one in values if not (isinstance(one, float) and math.isnan(one))]
    # Cuts are there for the number, even where the tool also gives its own category.
    given = sorted(filter(None, texts), key=lambda text: bool(scale.cuts) and as_number(text) is None)
    fitting = (text if scale.read(text) else _synonym(text, scale) for text in given)
    return next(filter(None, [*fitting, *given]), None)


def item_text(payload: Any) -> Any:
    """Unwrapped, where that loses nothing: a request's messages, a reply's text, or a lone argument."""
    inner = opened(payload)
    if not isinstance(inner, dict):
        return payload
    if len(inner) == 1 and (only := next(iter(inner.values()))) and "choices" not in inner:
        return only
    if (messages := inner.get("messages")) and render(messages) == render(inner):
        return messages
    reply = follow(inner, parse(_REPLY))
    return reply if isinstance(reply, str) and render(inner).partition(": ")[2] == reply else payload


def _synonym(text: str, scale: Scale) -> str | None:
    """Tools say true, yes, 1 or C for PASS. That is safe only where the scale's own labels are such words."""
    word = fold(text).removesuffix(".0")
    sides = [[label for label in scale.labels if fold(label) in side] for side in (YES, NO)]
    if len(scale.labels) != 2 or not all(sides):
        return None
    return sides[0][0] if word in YES else sides[1][0] if word in NO else None
