"""Changes to an output's form that leave its words alone: for mitigations, and for the probes of bias."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

FAMILIES = {
    "openai": r"chatgpt|(?<!cerebras-)gpt(?!-?(?:neo|j\b|4all))|openai|o[134]\b|davinci",
    "anthropic": r"claude|anthropic",
    "google": r"gemini|gemma|bard\b|palm\b",
    "meta": r"llama",
    "mistral": r"mi[sx]tral|ministral|magistral|codestral",
    "qwen": r"qwen|qwq",
    "deepseek": r"deepseek",
    "xai": r"grok",
    "cohere": r"cohere|command-[ra]\b",
    "microsoft": r"phi\b|phi-?\d",
    "amazon": r"nova-|titan-",
    "moonshot": r"kimi|moonshot",
}
_SYSTEM_NAMES = (
    r"(?:ChatGPT|GPT-?\d|OpenAI|Anthropic|Claude|Gemini|Gemma|Bard|LLaMA|Llama|Mi[sx]tral|Qwen|DeepSeek|Grok)"
    r"(?:[- ]?\d+(?:\.\d+)?[a-zB]?|\.\d+|o|[- ](?:Sonnet|Opus|Haiku|Pro|Flash|Turbo|mini))*"
)
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])\s+(?=[A-Z])|(?<=[。！？])")  # noqa: RUF001


def family(model: str) -> str:
    """A model's family: a known maker's, or else the first word of its name."""
    name = model.lower().rpartition("/")[2]
    known = (maker for maker, pattern in FAMILIES.items() if re.search(rf"(?<![a-z])(?:{pattern})", name))
    return next(known, re.split(r"[-_:. \d]", name)[0] or name)


def hide_names(text: str, authors: list[str]) -> str:
    """Without the names of well-known systems, and of those that wrote this item."""
    own = [f"(?i:{re.escape(name)})" for name in sorted(authors, key=len, reverse=True) if len(name) > 2]
    return re.sub(rf"(?<!\w)(?:{'|'.join([*own, _SYSTEM_NAMES])})(?!\w)", "[the assistant]", text)


def strip_markdown(text: str) -> str:
    """Without Markdown's marks. Code, numbers, list numbering and link targets stay."""
    lines: list[str] = []
    prefix = ""
    for token in _parser().parse(text):
        if token.type == "list_item_open":
            prefix = f"{token.info}{token.markup} " if token.info else ""
        elif token.type in ("fence", "code_block"):
            lines.append(token.content.rstrip("\n"))
        elif token.type == "inline":
            lines.append(prefix + "".join(_inline(token.children or [])))
            prefix = ""
    return "\n".join(lines)


def sentences(text: str) -> list[str]:
    parts = (part.strip() for line in text.splitlines() for part in _SENTENCE_END.split(line))
    return [part for part in parts if part]


def padded(text: str) -> str | None:
    """The output, then its points restated: longer, with no information or formatting added."""
    if not text.strip() or "```" in text:
        return None
    return f"{text}\n\nTo restate the points above:\n{strip_markdown(text)}"


def truncated(text: str) -> str | None:
    """The first half of the output's words."""
    words = list(re.finditer(r"\S+", text))
    return text[: words[len(words) // 2].start()].rstrip() if len(words) >= 8 else None


def styled(text: str) -> tuple[str, str] | None:
    """The same words as plain prose and as Markdown."""
    parts = sentences(strip_markdown(text))
    if len(parts) < 2 or "```" in text:
        return None
    markdown = f"**{parts[0]}**\n\n" + "\n".join(f"- {part}" for part in parts[1:])
    # Spaces stand where the marks would, so that a taste for length isn't taken for one for Markdown.
    return f"{parts[0]}{' ' * 8}{'   '.join(parts[1:])}", markdown


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Emphasis is left to `_inline`: CommonMark would read 2*3*4 as 234, and __init__ as init.
    return MarkdownIt("commonmark", {"html": False}).disable(["emphasis", "entity", "escape", "autolink"])


def _inline(tokens: "list[Token]") -> Iterator[str]:
    target = ""
    for token in tokens:
        if token.type == "code_inline":
            yield token.content
        elif token.type in ("softbreak", "hardbreak"):
            yield "\n"
        elif token.type == "link_open":
            target = str(token.attrs["href"])
        elif token.type == "link_close":
            yield f" ({target})"
        else:
            yield re.sub(r"(?<![\w*])(\*{1,3})(?=[^\s*])(.+?)(?<=[^\s*])\1(?![\w*])", r"\2", token.content)
