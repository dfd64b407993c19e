"""What is asked of a judge, and what comes back."""

import json
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from calibration.inputs.items import Fields

MAX_REPLY_CHARACTERS = 1_000_000
EDITION = 2
"""Of the reader. Raise it when a reply may be read differently, so that stored baselines are read again."""


@dataclass(frozen=True)
class Call:
    """One item in one order, for one run."""

    run: int
    item: str
    order: str
    id: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class Answer:
    """What a judge said. `problem` says why it has no verdicts, or an invalid one."""

    verdicts: dict[str, str] = field(default_factory=dict)
    """By criterion."""
    text: str = ""
    problem: str | None = None
    model: str | None = None
    finish_reason: str | None = None
    response_id: str | None = None
    fingerprint: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In dollars, if the price is known."""
    code: str | None = None
    """JSON: the hash of each of the project's files that a Python judge had loaded."""


def code_of(answers: Iterable[Answer]) -> dict[str, str]:
    """By file. Of two hashes, the later answer's stands."""
    distinct = dict.fromkeys(answer.code for answer in answers if answer.code)
    return {name: own for text in distinct for name, own in json.loads(text).items()}


@dataclass(frozen=True)
class Reply:
    """An answer to a call, with a pair's verdicts mapped back to A and B."""

    run: int
    item: str
    order: str
    answer: Answer
    seconds: float = 0.0


Grader = Callable[[Fields], Awaitable[Answer]]
"""Judges an item's fields, with a pair's outputs in the order shown."""


class Fault(Enum):
    PASSING = auto()
    """Worth trying again soon."""
    LATER = auto()
    """Not worth another try before the end of the run. Many in a row mean that the judge is down."""
    ITEM = auto()
    """Something about this item; others may work."""
    FATAL = auto()
    """No call will work until a person acts."""


class CallFailed(Exception):
    def __init__(self, cause: str, fault: Fault, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.fault = fault
        self.retry_after = retry_after
