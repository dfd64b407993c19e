"""What is asked of a judge, and what comes back."""

import json
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from calibration.inputs.items import Fields
from calibration.scales import Answers

MAX_REPLY_CHARACTERS = 1_000_000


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
    length: int = 0
    """Of the text, which may not be loaded, or be erased."""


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


@dataclass(frozen=True)
class Run:
    id: int
    replies: dict[tuple[str, str], Answer] = field(default_factory=dict)
    """By item key and order."""

    def answer(self, item: str, order: str) -> Answer:
        return self.replies.get((item, order)) or Answer(problem="never asked")

    def answers(self, item: str, orders: Iterable[str], criterion: str) -> Answers | None:
        """None unless every order was answered."""
        said = [self.answer(item, order).verdicts.get(criterion) for order in orders]
        return None if None in said else tuple(filter(None, said))

    @property
    def models(self) -> tuple[str, ...]:
        return tuple(sorted({answer.model for answer in self.replies.values() if answer.model}))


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
