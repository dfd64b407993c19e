"""Makes a message short enough for a service, and keeps what its reader needs most."""

from bisect import bisect_left
from collections.abc import Callable

from calibration.alerts.message import ADVICE, Message
from calibration.text import shorten

THE_REST = "The rest: judgewatch status"
SHORTEST_PART = 60


def fitted(message: Message, fits: Callable[[str], bool]) -> str:
    """Its body. The lead, the advice and the command come first, then the other parts as far as they fit."""
    if fits(message.body):
        return message.body
    command = f"$ {message.command}" if message.command else ""
    parts = list(filter(None, [*message.paragraphs, command, THE_REST]))
    vital = {parts[0], command, *(str(one) for one in message.sections if one.heading == ADVICE)}
    kept: dict[str, str] = {}

    def body(more: dict[str, str]) -> str:
        shown = kept | more
        return "\n".join(shown[part] for part in parts if part in shown)

    def within_room(some: list[str]) -> dict[str, str]:
        """Each cut to the greatest length at which all of them fit."""

        def cut_to(length: int) -> dict[str, str]:
            return {part: part if len(part) <= length else shorten(part, length) for part in some}

        lengths = range(1, max(map(len, some)) + 1)
        return cut_to(max(1, bisect_left(lengths, True, key=lambda length: not fits(body(cut_to(length))))))

    kept |= within_room([part for part in parts if part in vital])
    for part in (part for part in [THE_REST, *parts] if part not in kept):
        if len(text := within_room([part])[part]) >= min(len(part), SHORTEST_PART):
            kept[part] = text
    return body({})
