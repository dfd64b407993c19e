"""Secrets come from the environment, and are cut out of any text that is stored or shown."""

import os
import re

from calibration.errors import ConfigError
from calibration.text import shorten

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|WEBHOOK_URL)$")
# Shorter values are placeholders for local servers ("x", "none"), and would match ordinary words.
_MIN_LENGTH = 8
_read: set[str] = set()


def secret(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise ConfigError(f"{variable} is not set. Export it, or put it in the project's .env file.")
    _read.add(value)
    return value


def secret_address(variable: str) -> str:
    value = secret(variable)
    if not re.fullmatch(r"https?://[!-~]+", value):
        raise ConfigError(f"{variable} must hold one address that starts with https://, and nothing else.")
    return value


def known_secrets() -> set[str]:
    """What `secret` has handed out, and whatever else in the environment is named like a secret."""
    named = {value for name, value in os.environ.items() if _SECRET_NAME.search(name)}
    return {part for value in _read | named for part in _parts(value) if len(part) >= _MIN_LENGTH}


def _parts(value: str) -> set[str]:
    """An error may quote a part alone: one word of several, or an address without its host."""
    words = set(value.split())
    return {value, *words, *(re.sub(r"^\W*https?://[^/]*|>$", "", word) for word in words)}


def quoted(foreign: object, limit: int = 200) -> str:
    """Text from outside, for an error. It stands in quotes, by which `item_text: false` finds it."""
    return f'"{shorten(scrub(str(foreign)[:10_000]), limit)}"'


def scrub(text: str, secrets: set[str] | None = None) -> str:
    for value in sorted(known_secrets() if secrets is None else secrets, key=len, reverse=True):
        text = text.replace(value, "[secret]")
    return text.encode(errors="replace").decode()
