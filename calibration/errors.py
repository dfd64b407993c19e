"""Failures that a user can act on. Each message names the cause and, where there is one, the fix."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

MAX_PROBLEMS_SHOWN = 25


class JudgewatchError(Exception):
    """Base of every failure that is not a bug in judgewatch."""

    exit_status = 2


class ConfigError(JudgewatchError):
    """The config, or a file or variable that it names, is wrong."""


class UsageError(JudgewatchError):
    """A command was called wrongly. Whoever typed it sees this, so it raises no alert."""


class DataError(JudgewatchError):
    """A golden set, traffic or a labels file can't be used as it is."""

    @classmethod
    def listing(cls, heading: str, problems: Sequence[str]) -> "DataError":
        lines = list(problems[:MAX_PROBLEMS_SHOWN])
        if len(problems) > len(lines):
            lines.append(f"and {len(problems) - len(lines)} more")
        return cls("\n  ".join([heading, *lines]))


class NoTraffic(JudgewatchError):
    """There is nothing recent to draw a batch from."""

    exit_status = 4


class StoreError(JudgewatchError):
    """The store can't be read or written."""


class StoreBusy(StoreError):
    """Another program holds the store."""

    exit_status = 4


class AlreadyRunning(JudgewatchError):
    """Another run of the same judge holds its lock."""

    exit_status = 4


class Stuck(JudgewatchError):
    """Another run of the same judge has held its lock for longer than any should take."""

    exit_status = 4


def suggest(word: str, known: Sequence[str]) -> str:
    """The end of an error message: the nearest known word, or else all of them."""
    nearest = get_close_matches(word.casefold(), known, n=1)
    return f'did you mean "{nearest[0]}"?' if nearest else f"expected one of: {', '.join(known)}"


def gravest(exit_statuses: Iterable[int]) -> int:
    """An error comes before a bad judge, and that before a doubt. It is 0 only if all are."""
    return min(filter(None, exit_statuses), default=0)
