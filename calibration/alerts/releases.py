"""What follows from a comparison of two releases, wherever it is shown. Pure."""

import shlex
from collections.abc import Sequence

from calibration.alerts.advice import NOTHING
from calibration.alerts.message import Rate, Rates
from calibration.alerts.rules.base import Step
from calibration.alerts.wording import on
from calibration.scales import about
from calibration.scoring.batch import Sides
from calibration.scoring.result import Result
from calibration.stats.release_changes import MAX_LABELS

_EXIT_STATUS = {"worse": 3, "undecided": 4, "better": 0}
"""The decision that matters most comes first."""


def overall(results: Sequence[Result]) -> str:
    """Of the results of one comparison, or of several."""
    return min((one.decision.action for one in results if one.decision), key=list(_EXIT_STATUS).index)


def exit_status(results: Sequence[Result]) -> int:
    return _EXIT_STATUS[overall(results)]


def sides_of(result: Result) -> Sides:
    assert result.release
    return result.release.sides


def headline(results: Sequence[Result]) -> str:
    sides, action = sides_of(results[0]), overall(results)
    if action == "undecided":
        return f"{sides.new} against {sides.old} is undecided"
    criteria = (one.criterion for one in results if overall([one]) == action)
    return f"{sides.new} is {action} than {sides.old}{on(*criteria)}"


def answers(results: Sequence[Result]) -> list[str]:
    return [about(one.criterion, one.decision.why) for one in results if one.decision]


def command(judge: str, sides: Sides, labels: int | None = None) -> str:
    more = ["--labels", str(labels)] if labels else []
    return shlex.join(["release", sides.old, sides.new, "--by", sides.column, "--judge", judge, *more])


def next_step(results: Sequence[Result]) -> Step:
    sides, action = sides_of(results[0]), overall(results)
    if action == "worse":
        return Step(f"Hold {sides.new} back, or find out what people fail in it.")
    if action == "better":
        return NOTHING
    if any(one.release and one.release.awaits_labels for one in results):
        return Step("Have the rest of the batch labelled.")
    if any(one.release and one.release.short_side for one in results):
        larger = command(results[0].judge, sides, min(2 * sides.labels, MAX_LABELS))
        return Step.run("When there is more traffic, add to the batch.", larger)
    if any(one.measures["pass_rate_change"].value is None for one in results):
        return Step("Have reviewers decide the items on which they could not tell.")
    if more := min(filter(None, (one.release.more_labels for one in results if one.release)), default=None):
        larger = command(results[0].judge, sides, min(sides.labels + more, MAX_LABELS))
        return Step.run("If a change in that range matters, have more items labelled.", larger)
    return Step("If no change in that range matters, treat the two as alike.")


def picture(results: Sequence[Result]) -> Rates | None:
    sides = sides_of(results[0])
    rows = tuple(
        Rate(about(one.criterion, name), rate.value, rate.low, rate.high, rate.parts["judge"])
        for one in results
        for name, part in zip((sides.old, sides.new), sides.slices, strict=True)
        if (rate := one.measures[f"pass_rate:{part}"]).value is not None
        and rate.low is not None
        and rate.high is not None
    )
    return Rates(f"Pass rates of {sides.old} and {sides.new}", rows) if rows else None
