"""What each kind of fix is given, and what it gives back.

A kind of fix is a module with a function `candidates(case)`, which the finder lists.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from calibration.inputs.items import Item
from calibration.judges.calls import Answer, Run
from calibration.judges.judge import Judge
from calibration.project import Project
from calibration.repair.config_changes import Settings, applied
from calibration.scoring.judged import Judged
from calibration.scoring.passes import Pass
from calibration.scoring.result import Mistake, Result
from calibration.text import digest


class NotTried(Exception):
    """A trial went unanswered, which says nothing of the fix."""


class Trials(Protocol):
    """What a search needs of the world outside."""

    def run(self, asked: Pass) -> Run:
        """Criteria that try the same fix share its calls."""

    def count_tokens(self, version: str, key: str, answer: Answer) -> None:
        """Of a call to a model that is no judge."""

    def mistakes_in_traffic(self, criterion: str) -> list[Mistake]:
        """The last batches', with the reviewers' notes."""


@dataclass(frozen=True)
class Trial:
    settings: Settings
    judged: Mapping[str, Judged]
    """By criterion, what the fixed judge says of items that played no part in making the fix."""
    worsens: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """What it was found to harm, beyond what those answers show. That rules it out."""
    least_gain: float = 0.0
    mends: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The flagged measures that it brings down to where they don't matter."""


@dataclass(frozen=True)
class Candidate:
    name: str
    requests: int
    """The most that its trial can make."""
    trial: Callable[[], Trial | str]
    """Gives the reason instead, if no fix came of it."""


@dataclass
class Case:
    """One criterion of a judge that has just been recalibrated."""

    project: Project
    trials: Trials
    judge: Judge
    every: Mapping[str, Judged]
    """The judge as it is, by criterion."""
    result: Result
    calls_left: int

    @property
    def today(self) -> Judged:
        return self.every[self.result.criterion]

    @property
    def items(self) -> list[Item]:
        """The labelled ones, by label and otherwise at random, so that any regular pick is balanced."""
        return by_label(self.today)

    @property
    def is_unexplained(self) -> bool:
        """Whether no bias is flagged that has a remedy of its own."""
        return all(name.startswith("slice:") for name in self.result.flagged)

    @property
    def is_healthy(self) -> bool:
        line = self.judge.criteria[self.result.criterion].thresholds.recalibrate
        return self.is_unexplained and self.result.value >= line

    def judge_with(self, settings: Settings) -> Judge:
        return applied(self.project, self.judge, settings)

    def to_ask(self, settings: Settings) -> Pass:
        judge = self.judge_with(settings)
        return Pass(
            "trial", judge, [item for item, _ in self.today.answered if item.id not in judge.example_ids]
        )

    def asking(self, name: str, settings: Settings) -> Candidate:
        """The usual trial: the changed judge grades every item."""
        asked = self.to_ask(settings)
        return Candidate(name, asked.requests(), lambda: Trial(settings, self.answers(asked)))

    def answers(self, asked: Pass) -> dict[str, Judged]:
        judged = Judged.by(asked, self.trials.run(asked))
        if (own := judged[self.result.criterion]).incomplete:
            raise NotTried(f"got {own.failure}")
        return judged


Kind = Callable[[Case], Sequence[Candidate]]


def by_label(judged: Judged) -> list[Item]:
    return sorted(
        (item for item, _ in judged.pairs), key=lambda item: (judged.labels(item), digest(item.key))
    )
