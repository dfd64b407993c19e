"""The types that programs are given. Their fields are also the keys of the commands' JSON."""

from dataclasses import dataclass, field

from calibration.alerts.published import Alert, Measure, Result
from calibration.cycles import outcome as cycles
from calibration.scoring.result import Result as OwnResult

__all__ = ["Alert", "Measure", "Outcome", "Result", "Verdict", "public_outcome"]


@dataclass(frozen=True)
class Outcome:
    """What came of a cycle. `exit_status` is the one that the command would have."""

    results: tuple[Result, ...]
    errors: tuple[str, ...]
    exit_status: int


@dataclass(frozen=True)
class Verdict:
    """`verdict` is a label of the scale, "tie" for a pair whose orders differ, or None if invalid.

    A judge with criteria has none. It has one for each criterion in `verdicts`.
    """

    verdict: str | None
    reason: str
    version: str
    model: str | None
    tokens: int
    verdicts: dict[str, str | None] = field(default_factory=dict, hash=False)


def public_outcome(outcome: cycles.Outcome) -> Outcome:
    statuses = {status.judge: status for status in outcome.statuses}

    def result(one: OwnResult) -> Result:
        status = statuses[one.judge].on(one.criterion) if one.judge in statuses else None
        return Result.of(one, status.level if status else one.level, status.alerts if status else ())

    return Outcome(
        tuple(map(result, outcome.results)), tuple(map(str, outcome.problems)), outcome.exit_status
    )
