"""Finds the prompts that a server cut to fit its context. Only its counts of tokens show that."""

import re
from collections.abc import Callable, Mapping

from calibration.judges.prompts import Prompt

SMALLEST_CONTEXT = 500
MIN_AT_THE_CEILING = 4
NEARBY_TOKENS = 10
_AT_LEAST_A_TOKEN = re.compile(r"[\u3040-\u9fff]{1,3}|\w{1,12}")


def cause(tokens: int) -> str:
    return f"the server cut the prompt short, to {tokens:,} tokens. Raise its context length"


def is_plainly_cut(prompt: Prompt, tokens: int) -> bool:
    """Whether one prompt has more words than its count of tokens can hold."""
    text = prompt.system + prompt.user
    if tokens < SMALLEST_CONTEXT or len(text) < 4.5 * tokens:
        return False
    return _fewest_tokens(text) > tokens * (1 if _is_a_context_size(tokens) else 1.25)


def at_the_ceiling(tokens: Mapping[str, int], prompt_of: Callable[[str], Prompt]) -> list[str]:
    """Of different prompts with their counts, those that were cut by less: they pile up at the top count."""
    top = max(tokens.values(), default=0)
    piled = [name for name, own in tokens.items() if own == top]
    just_under = sum(top - NEARBY_TOKENS <= own < top for own in tokens.values())
    if top < SMALLEST_CONTEXT or len(piled) < max(MIN_AT_THE_CEILING, 2 * just_under):
        return []
    texts = [prompt.system + prompt.user for prompt in map(prompt_of, piled)]
    shortest, longest = min(texts, key=len), max(texts, key=len)
    # A server that reports one made-up count for everything has cut nothing.
    could_fill_it = 3 * _fewest_tokens(shortest) >= top
    # Prompts from one template may well have one count, but then they have one length too.
    differ = len(longest) > 1.02 * len(shortest)
    return piled if could_fill_it and (differ or _is_a_context_size(top)) else []


def _fewest_tokens(text: str) -> int:
    return len(_AT_LEAST_A_TOKEN.findall(text))


def _is_a_context_size(tokens: int) -> bool:
    return tokens.bit_count() == 1 or (tokens + 1).bit_count() == 1
