"""How a series came to where it is: what it used to be, and when it turned. Pure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from statistics import fmean

from calibration.scoring.result import Result
from calibration.scoring.series import Series

CLEAR_FALL = 0.10
ABOUT_THE_SAME = 0.05
LAST_FEW = 5
REMEMBERED = 78
"""A year and a half of canaries."""

_value = attrgetter("value")


@dataclass(frozen=True)
class Trend:
    earlier: tuple[Result, ...]
    """Up to the turn. There are none if it has never been clearly better."""
    lately: tuple[Result, ...]
    """From the turn on."""
    before: Result | None = None
    """A usual result from when it was better."""

    @classmethod
    def of(cls, series: Series, version: str | None) -> "Trend | None":
        """Up to a version's newest result, or else any version's. None if there is no kappa."""
        if not (now := series.of(version).newest or series.newest):
            return None
        results = _comparable([*series.before(now).conclusive, now][-REMEMBERED:])
        before = _usual_before_the_fall(results)
        if not before or round(before.value - now.value, 9) < CLEAR_FALL:
            return cls((), results)
        turn = 1 + max(at for at, one in enumerate(results) if one.value >= before.value - ABOUT_THE_SAME)
        return cls(results[:turn], results[turn:], before)

    @property
    def now(self) -> Result:
        return self.lately[-1]

    @property
    def is_gradual(self) -> bool:
        """Whether it fell for some time, and has not been level for as long."""
        above = [one for one in self.lately if one.value >= self.now.value + CLEAR_FALL]
        return self.before is not None and len(above) >= max(3, len(self.lately) / 3)

    @property
    def steps(self) -> list[tuple[Result, Result]]:
        """Each result from the turn on, after the one before it."""
        return list(pairwise([*self.earlier[-1:], *self.lately]))


def _usual_before_the_fall(results: Sequence[Result]) -> Result | None:
    """A middling one from before the point that best parts higher kappas from lower, and not a lucky one."""
    values = [one.value for one in results]

    def contrast(at: int) -> float:
        return (fmean(values[:at]) - fmean(values[at:])) * math.sqrt(at * (len(values) - at))

    if len(results) < 2:
        return None
    earlier = results[: max(range(1, len(results)), key=contrast)]
    # It may have been poor at first, and been mended.
    middling = (sorted(some, key=_value)[len(some) // 2] for some in (earlier, earlier[-LAST_FEW:]))
    return max(middling, key=_value)


def _comparable(results: list[Result]) -> tuple[Result, ...]:
    """Those since the golden set was last replaced. Kappas on other items say nothing of a fall."""
    replaced = [at for at, pair in enumerate(pairwise(results), 1) if not _on_same_items(*pair)]
    return tuple(results[max(replaced, default=0) :])


def _on_same_items(before: Result, after: Result) -> bool:
    if not (before.asked and after.asked):
        return True
    return before.asked.golden_version == after.asked.golden_version or after.asked.same_items
