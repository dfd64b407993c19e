"""Separates a model's answer from its thinking, and from the special tokens that a server let through."""

import re

_NAMES = "think|thinking|thoughts?|scratchpad"
_OPENS = (
    rf"<(?:\w+:)?(?:{_NAMES})>|\[(?:{_NAMES})\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|<\|channel\|>(?:analysis|commentary)|<\|channel>thought|\A\s*analysis(?-i:(?=[A-Z]))"
)
_CLOSES = (
    rf"</(?:\w+:)?(?:{_NAMES})>|\[/(?:{_NAMES})\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>"
    r"|<\|channel\|>final|<channel\|>|assistantfinal|\.\.\.done thinking\."
)
_THINKING = re.compile(rf"(?i)(?P<opens>{_OPENS})|{_CLOSES}")
_TOKEN = re.compile(r"(?i)<[|｜][^<>\n]{1,40}[|｜]>|</s>|<(?:eos|end_of_turn|turn\|)>")  # noqa: RUF001
_NEXT_TURN = re.compile(
    r"(?i)(?:<\|(?:im_start|start|start_header_id)\|>|<start_of_turn>)\s*user|<[|｜]user[|｜]>|<s>\s*\[INST]"  # noqa: RUF001
)


def answer_in(reply: str) -> str:
    """What is left without thinking, special tokens and any further turns that the model made up."""
    kept: list[str] = []
    start: int | None = 0
    for mark in _THINKING.finditer(reply):
        if mark["opens"]:
            if start is not None:
                kept.append(reply[start : mark.start()])
            start = None
        else:
            if start is not None:
                # The chat template opened this block, so all that came before was thinking.
                kept.clear()
            start = mark.end()
    if start is not None:
        kept.append(reply[start:])
    own_turn, *_ = _NEXT_TURN.split("\n".join(kept), maxsplit=1)
    return _TOKEN.sub("\n", own_turn)
