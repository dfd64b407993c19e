"""The rules on a judge's quality, played over one series of results. Pure.

The state is replayed from the whole history, so a late or corrected label opens and resolves
exactly what it would have, had it come on time.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from statistics import fmean

from calibration.alerts.alert import Level, Rule
from calibration.config import Thresholds
from calibration.periods import Kind
from calibration.scoring.result import Result
from calibration.stats.agreement import kappa_but_for_one, kappa_draws, weakest

THRESHOLD_RULES = (Rule.BELOW_RECALIBRATE, Rule.BELOW_REBUILD)
BASELINE_RULES = (Rule.DRIFT, Rule.DECLINE, Rule.MODEL_CHANGED, Rule.UNUSUAL_RUN)

CLEAR_MARGIN = 0.05
ORDINARY_CYCLES = 4
CANARY_MEMORY = 8
POOLS = (1, 2, 3, 6)
"""How many of the last batches are taken together."""
SURE_OF_BATCHES = 0.95
SURE_OF_RECALIBRATION = 0.90
COARSE_STEP = 0.10
UNEVEN_WEIGHTS = 2
SURE_DECLINE = 0.95


def level_of(rule: Rule, kind: Kind) -> Level:
    if rule in THRESHOLD_RULES:
        return Level.REBUILD if rule is Rule.BELOW_REBUILD else Level.RECALIBRATE
    serious = rule in (Rule.DRIFT, Rule.MODEL_CHANGED) or (rule is Rule.DECLINE and kind is Kind.CANARY)
    return Level.INVESTIGATE if serious else Level.WATCH


def drifts(cycles: Sequence[Result]) -> bool:
    return cycles[-1].canary.pooled is not None or unusual_again(cycles)


def unusual_again(cycles: Sequence[Result]) -> bool:
    """Whether the last cycle is unusual, and so is one of the two before it."""
    return cycles[-1].canary.unusual and any(cycle.canary.unusual for cycle in cycles[-3:-1])


def line_of(rule: Rule, thresholds: Thresholds) -> float:
    return thresholds.rebuild if rule is Rule.BELOW_REBUILD else thresholds.recalibrate


def may_resolve(result: Result) -> bool:
    return result.cycle or result.kind is Kind.RECALIBRATION


def sure(alone: float, result: Result) -> float:
    """How sure a rule must be. Criteria share the doubt that one alone may leave."""
    return 1 - (1 - alone) / result.criteria


def is_surely_under(thresholds: Thresholds, result: Result, earlier: Sequence[Result] = ()) -> bool:
    """Whether a kappa is under the threshold beyond bad luck. Only on traffic do `earlier` ones count."""
    line, scale = thresholds.recalibrate, result.score.scale
    if result.value >= line:
        return False
    if result.kind.on_traffic or _is_a_batch(result):
        alike = [one for one in earlier if one.kind.on_traffic and one.score.scale.options == scale.options]
        batches = [*alike, result]
        sizes = sorted({min(size, len(batches)) for size in POOLS})
        return any(_are_under(line, batches[-size:], sure(SURE_OF_BATCHES, result)) for size in sizes)
    if result.estimate.high < line or (result.value < thresholds.rebuild and _is_telling(result)):
        return True
    return result.kind.quarterly and _are_under(line, [result], sure(SURE_OF_RECALIBRATION, result))


def _are_under(line: float, results: Sequence[Result], how_sure: float) -> bool:
    """Of their items, taken together. No one label settles it."""
    pooled = weakest(results[-1].score.scale, reduce(add, (result.score.tally for result in results)))
    return bool((kappa_draws(*pooled) < line).mean() >= how_sure) and kappa_but_for_one(*pooled) < line


def _is_a_batch(result: Result) -> bool:
    """Whether a golden set is a weighted sample of traffic."""
    weights = [cell.weight for cell in result.score.tally.cells]
    return max(weights) >= UNEVEN_WEIGHTS * min(weights)


def _is_telling(result: Result) -> bool:
    """Whether a golden set's kappa says much as it stands. With few failures, one mistake moves it far."""
    score = result.score.weakest
    return (
        not _is_a_batch(result) and kappa_but_for_one(score.scale, score.tally) - result.value <= COARSE_STEP
    )


@dataclass
class Watch:
    """Follows one criterion's results of one kind, across the judge's versions, in period order."""

    thresholds: Thresholds
    lineages: Mapping[str, str] = field(default_factory=dict)
    """The versions that carry on an earlier one's series, and so keep its alerts."""
    baseline_resets: Mapping[str, int] = field(default_factory=dict)
    open: dict[tuple[str, Rule], Result] = field(default_factory=dict)
    """By lineage and rule, the result that opened each alert."""
    cycles: list[Result] = field(default_factory=list)
    last: Result | None = None
    models_told: set[str] = field(default_factory=set)

    def replay(self, results: Iterable[Result]) -> dict[tuple[str, Rule], Result]:
        for result in results:
            self.see(result)
        return self.open

    def lineage(self, version: str) -> str:
        return self.lineages.get(version, version)

    def accepted_after(self, version: str) -> int:
        """The last run before a person accepted a new baseline."""
        resets = self.baseline_resets.items()
        return max((run for other, run in resets if self.lineage(other) == self.lineage(version)), default=0)

    def see(self, result: Result) -> None:
        if not result.sound:
            return
        if result.cycle:
            self.cycles.append(result)
        series = [
            cycle for cycle in self.cycles if self.lineage(cycle.version) == self.lineage(result.version)
        ]
        self.last = result
        if result.kind is Kind.CANARY:
            self._canary(
                result, [cycle for cycle in series if cycle.canary.baseline == result.canary.baseline]
            )
        elif result.kind is Kind.OUTSIDE:
            # People label what looks wrong, so these labels can't confirm that a judge is bad.
            self._set(Rule.DIP, result.value < self.thresholds.recalibrate)
            return
        else:
            # An extra run stands in for its period's cycle, to resolve but never to open.
            falls = _falls([*series[-3:-1], result])
            self._set(Rule.DECLINE, falls and result.cycle, not falls)
        if result.kind is Kind.RECALIBRATION:
            opener = self.open.get(self._key(Rule.BIAS), result)
            unmeasured = {name for name, measure in result.measures.items() if measure.value is None}
            self._set(Rule.BIAS, bool(result.flagged), unmeasured.isdisjoint(opener.flagged))
        if result.kappa:
            self._thresholds(result, [cycle for cycle in series if cycle.kappa])

    def _canary(self, result: Result, series: list[Result]) -> None:
        for rule in BASELINE_RULES:
            opener = self.open.get(self._key(rule))
            if opener and self._is_accepted(opener, result):
                del self.open[self._key(rule)]
        if result.cycle:
            latest = series[-ORDINARY_CYCLES:]
            ordinary = len(latest) == ORDINARY_CYCLES and not any(
                c.canary.unusual or c.canary.declining for c in latest
            )
            healed = ordinary and _effects_faded(latest) and self._in_sight(Rule.DRIFT, series)
            self._set(Rule.DRIFT, drifts(series), healed)
            self._set(
                Rule.DECLINE, result.canary.declining, ordinary and self._in_sight(Rule.DECLINE, series)
            )
        unusual = result.canary.unusual and not self._is_open(Rule.DRIFT)
        self._set(Rule.UNUSUAL_RUN, unusual, resolves=not self._is_carried_over(Rule.UNUSUAL_RUN))
        self._models(result)

    def _is_accepted(self, opener: Result, result: Result) -> bool:
        if opener.version == result.version:
            return opener.canary.baseline != result.canary.baseline
        return opener.canary.run <= self.accepted_after(result.version) < result.canary.run

    def _models(self, result: Result) -> None:
        """Each model that is served for the first time opens the alert anew."""
        served = set(result.canary.new_models)
        if self._is_carried_over(Rule.MODEL_CHANGED):
            served |= self.models_told.intersection(result.canary.models)
        if not self._is_open(Rule.MODEL_CHANGED):
            self.models_told.clear()
        if served - self.models_told:
            self.open.pop(self._key(Rule.MODEL_CHANGED), None)
        self.models_told |= served
        self._set(Rule.MODEL_CHANGED, bool(served))

    def _in_sight(self, rule: Rule, series: list[Result]) -> bool:
        """Whether the items that showed an open alert are still tested against the same baseline."""
        opener = self.open.get(self._key(rule), series[-1])
        if self._is_carried_over(rule):
            return False
        lost = sum(cycle.canary.changes_lost for cycle in series if cycle.period > opener.period)
        return opener.canary.drift is None or lost < opener.canary.drift.minimum_effect

    def _thresholds(self, result: Result, series: list[Result]) -> None:
        line, kind = self.thresholds.recalibrate, result.kind
        under = result.value < line
        self._set(
            Rule.BELOW_RECALIBRATE,
            under and self._confirmed(result, series),
            _recovered(result, series, line),
        )

        running = 2 if kind.quarterly else 3
        floor = self.thresholds.rebuild
        latest = [cycle for cycle in self.cycles if cycle.kappa][-running:]
        sunk = result.cycle and len(latest) == running and all(cycle.value < floor for cycle in latest)
        is_confirmed = self._is_open(Rule.BELOW_RECALIBRATE)
        self._set(Rule.BELOW_REBUILD, sunk and is_confirmed, _recovered(result, series, floor))

        if any(map(self._is_open, THRESHOLD_RULES)):
            self.open.pop(self._key(Rule.DIP), None)
        else:
            self._set(Rule.DIP, under, kind is not Kind.CANARY or _held(series, CANARY_MEMORY, line))

    def _confirmed(self, result: Result, series: list[Result]) -> bool:
        """Whether a kappa under the line is more than bad luck."""
        if is_surely_under(self.thresholds, result, [cycle for cycle in series if cycle is not result]):
            return True
        if result.kind is not Kind.CANARY or not result.cycle:
            return False
        line = self.thresholds.recalibrate
        mean = round(fmean(cycle.value for cycle in series[-CANARY_MEMORY:]), 9)
        is_steadily_under = mean < line and _is_telling(result)
        was_under = any(cycle.value < line for cycle in series[-3:-1])
        return was_under and (self._is_open(Rule.DRIFT) or is_steadily_under)

    def _set(self, rule: Rule, opens: bool, resolves: bool = True) -> None:
        assert self.last
        if opens:
            self.open.setdefault(self._key(rule), self.last)
        elif resolves and may_resolve(self.last):
            self.open.pop(self._key(rule), None)

    def _is_carried_over(self, rule: Rule) -> bool:
        """Whether it opened before another criterion changed, so that today's baseline can't test it."""
        opener = self.open.get(self._key(rule))
        return opener is not None and self.last is not None and opener.version != self.last.version

    def _is_open(self, rule: Rule) -> bool:
        return self._key(rule) in self.open

    def _key(self, rule: Rule) -> tuple[str, Rule]:
        assert self.last
        return self.lineage(self.last.version), rule


def _held(series: list[Result], cycles: int, line: float) -> bool:
    return len(series) >= cycles and all(cycle.value >= round(line, 9) for cycle in series[-cycles:])


def _recovered(result: Result, series: list[Result], line: float) -> bool:
    if result.kind.quarterly:
        return result.value >= line
    return _held(series, 2, line + CLEAR_MARGIN) or _held(series, 4, line)


def _effects_faded(cycles: list[Result]) -> bool:
    tests = [cycle.canary.drift for cycle in cycles if cycle.canary.drift]
    if not tests:
        return False
    worst = max(fmean(test.changed.effect for test in tests), fmean(test.worse.effect for test in tests))
    return worst < tests[-1].minimum_effect / 2


def _falls(cycles: list[Result]) -> bool:
    if len(cycles) < 3 or not cycles[0].value > cycles[1].value > cycles[2].value:
        return False
    ends = (cycle.score.weakest for cycle in cycles[::2])
    first, last = (kappa_draws(score.scale, score.tally, seed) for seed, score in enumerate(ends))
    return bool((last < first).mean() >= sure(SURE_DECLINE, cycles[-1]))
