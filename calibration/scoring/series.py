"""One judge's results of one kind, and the questions that are asked of them."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from calibration.scales import Scale
from calibration.scoring.result import Result


@dataclass(frozen=True)
class Series:
    results: tuple[Result, ...] = ()
    """In period order. Of every version and criterion, unless `of` and `on` have chosen one."""

    def on(self, criterion: str) -> "Series":
        return Series(tuple(result for result in self.results if result.criterion == criterion))

    def of(self, version: str | None) -> "Series":
        """None chooses all versions."""
        return Series(tuple(result for result in self.results if version in (None, result.version)))

    @property
    def conclusive(self) -> list[Result]:
        return [result for result in self.results if result.kappa]

    @property
    def sound(self) -> list[Result]:
        return [result for result in self.results if result.sound]

    @property
    def cycles(self) -> list[Result]:
        return [result for result in self.results if result.counts]

    @property
    def last_cycle(self) -> Result | None:
        return next(reversed(self.cycles), None)

    @property
    def newest(self) -> Result | None:
        """The last conclusive result, whether a cycle or an extra run."""
        return next(reversed(self.conclusive), None)

    @property
    def periods_tried(self) -> set[str]:
        return {result.period for result in self.results}

    def runs_on(self, scale: Scale) -> list[int]:
        """Those behind its conclusive results that have a scale's labels."""
        return [
            one.asked.run for one in self.conclusive if one.asked and one.score.scale.options == scale.options
        ]

    def has_cycle(self, period: str) -> bool:
        return any(one.cycle and one.period == period for one in self.results)

    def failures_on(self, day: date) -> int:
        failed = Counter(
            one.criterion for one in self.results if one.date == day and one.asked and not one.sound
        )
        return max(failed.values(), default=0)

    def of_batch(self, batch: int) -> Result | None:
        return next((result for result in self.results if result.batch == batch), None)

    def before(self, result: Result) -> "Series":
        return Series(self.results[: self.results.index(result)])

    def with_result(self, result: Result) -> "Series":
        others = self.superseded_by(result).results
        return Series(tuple(sorted([*others, result], key=lambda one: (one.period, one.batch or 0))))

    def superseded_by(self, new: Result) -> "Series":
        """What is left, since a batch's or a month's new result takes the place of its earlier one."""
        return Series(tuple(one for one in self.results if not new.place or one.place != new.place))

    def on_baseline(self, baseline: int | None) -> list[Result]:
        """The canary's cycles that were tested against one baseline."""
        return [one for one in self.results if one.cycle and one.canary.baseline == baseline]
