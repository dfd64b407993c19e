"""Small things done to text everywhere: folding, hashing, shortening, reading."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from calibration.errors import DataError

NOT_UTF8 = 'is not UTF-8 text. Save it again as UTF-8 ("CSV UTF-8").'
MAX_SHOWN = 20_000
"""The characters of a field or a reason."""
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\u00ad"))


def visible(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_INVISIBLE)


def fold(text: str) -> str:
    """The form in which two spellings of one word compare equal."""
    return " ".join(visible(text).casefold().split())


@lru_cache(4096)
def column_key(name: str) -> str:
    """`Output A` and `output_a` are one column."""
    return re.sub(r"\W+", "_", fold(name)).strip("_")


def cell_text(value: object) -> str:
    """A cell as text, the same whichever format it came in."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def literal(text: str) -> str:
    """As a string in SQL."""
    return "'" + text.replace("'", "''") + "'"


def digest(value: object, length: int = 16) -> str:
    """SHA-256 of canonical JSON. Stores hold these, so the recipe must never change."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(canonical.encode()).hexdigest()[:length]


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def bounded(text: str) -> str:
    """Whole, or else its start and its end."""
    text, half = text.strip(), MAX_SHOWN // 2
    if len(text) <= MAX_SHOWN + 100:
        return text
    return f"{text[:half]}\n[{len(text) - MAX_SHOWN:,} characters are left out here]\n{text[-half:]}"


def either(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} or {words[-1]}" if len(words) > 1 else words[0]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def storable(text: str) -> str:
    """Without the halves of characters that a file name or a cut-off JSON escape can leave."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def file_name(path: Path) -> str:
    return storable(path.name)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f"{file_name(path)} {NOT_UTF8}") from None
    except OSError as error:
        raise DataError(f"{path} can't be read: {error.strerror}") from None


def sentence(text: str) -> str:
    """With a capital and a full stop."""
    stop = "" if text.endswith((".", "?")) else "."
    return text[:1].upper() + text[1:] + stop
