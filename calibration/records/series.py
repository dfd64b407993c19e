"""One judge's results of one kind, and the questions that are asked of them."""

from dataclasses import dataclass
from datetime import date

from calibration.records.results import Result
from calibration.scales import Scale


@dataclass(frozen=True)
class Series:
    results: tuple[Result, ...] = ()
    """In period order, and of every version unless `of` has chosen one."""

    def of(self, version: str | None) -> "Series":
        """None chooses all versions."""
        return Series(tuple(result for result in self.results if version in (None, result.version)))

    @property
    def conclusive(self) -> list[Result]:
        return [result for result in self.results if result.kappa]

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
            one.asked.run for one in self.conclusive if one.asked and one.score.scale.labels == scale.labels
        ]

    def has_cycle(self, period: str) -> bool:
        return any(cycle.period == period for cycle in self.cycles)

    def failures_on(self, day: date) -> int:
        return sum(result.date == day and not result.kappa and bool(result.asked) for result in self.results)

    def of_batch(self, batch: int) -> Result | None:
        return next((result for result in self.results if result.batch == batch), None)

    def before(self, result: Result) -> "Series":
        return Series(self.results[: self.results.index(result)])

    def with_result(self, result: Result) -> "Series":
        """A batch's new result takes the place of its earlier one."""
        others = self.without_batch(result.batch).results
        return Series(tuple(sorted([*others, result], key=lambda one: (one.period, one.batch or 0))))

    def without_batch(self, batch: int | None) -> "Series":
        return Series(tuple(result for result in self.results if batch is None or result.batch != batch))

    def founder(self, after_run: int) -> Result | None:
        """The last canary that founded a baseline, if that was after a run."""
        founders = (one for one in reversed(self.conclusive) if one.canary.run == one.canary.baseline)
        return next((one for one in founders if one.canary.run > after_run), None)

    def on_baseline(self, baseline: int | None) -> list[Result]:
        """The canary's cycles that were tested against one baseline."""
        return [cycle for cycle in self.cycles if cycle.canary.baseline == baseline]
