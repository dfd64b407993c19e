"""Takes encoded media and encrypted content out of a transcript, since nobody can read them."""

import re
from typing import Any

NOT_SHOWN = "[encoded data not shown]"
LONG = 200

_DATA_URL = re.compile(r"data:[\w.+/-]*(?:;[\w.=-]+)*;base64,[\w+/=-]+")
_BASE64 = re.compile(r"[A-Za-z0-9+/_=-]+|(?:[A-Za-z0-9+/=]{60,}\r?\n)+[A-Za-z0-9+/=]*")
_LONG_RUN = re.compile(rf"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{{{LONG},}}=*")
_WORDS = re.compile(r"[A-Za-z0-9]{1,19}(?:[_/-][A-Za-z0-9]{1,19})*")
_ALWAYS = re.compile(r"(?i)encrypted|base64|b64|signature$")
_ABOUT_MEDIA = re.compile(
    r"(?i)image|audio|video|screenshot|blob|base64|redacted|(mime|media)_?type|inline_?data"
)
_PAYLOADS = re.compile(r"(?i)(file_?|image_?)?(data|bytes)|content|result|blob|image")
_PROSE = ("text", "content", "message", "value")


def without_blobs(value: Any, key: str = "", is_media: bool = False) -> Any:
    """`key` is the value's own, and `is_media` whether the object that holds it says that it is media."""
    if isinstance(value, list):
        return [without_blobs(one, key, is_media) for one in value]
    if isinstance(value, dict):
        signs = [key, str(value.get("type")), *(str(name) for name in value if "type" in str(name).lower())]
        is_media = any(map(_ABOUT_MEDIA.search, signs))
        return {name: without_blobs(cell, str(name), is_media) for name, cell in value.items()}
    if not isinstance(value, str):
        return value
    return NOT_SHOWN if _is_blob(value, key, is_media) else without_data_urls(value)


def without_data_urls(text: str) -> str:
    return _DATA_URL.sub(NOT_SHOWN, text) if ";base64," in text else text


def without_long_runs(text: str) -> str:
    """For a tool's text, which may hold a blob anywhere."""
    return _LONG_RUN.sub(lambda run: NOT_SHOWN if _is_blob(run[0], "", False) else run[0], text)


def _is_blob(text: str, key: str, is_media: bool) -> bool:
    """Words and codes are in base64's alphabet too, so a short text counts only where a blob belongs."""
    if not _BASE64.fullmatch(text):
        return False
    if _ALWAYS.search(key) or (is_media and _PAYLOADS.fullmatch(key)):
        return not _WORDS.fullmatch(text)
    # Digits, hexadecimal and a gene's letters have one case.
    is_mixed = text not in (text.lower(), text.upper())
    return len(text) >= LONG and key not in _PROSE and is_mixed and not _WORDS.fullmatch(text)
