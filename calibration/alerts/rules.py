"""The rules on a judge's quality, played over one series of results. Pure.

The state is replayed from the whole history, so a late or corrected label opens and resolves
exactly what it would have, had it come on time.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from statistics import fmean

from calibration.config import Thresholds
from calibration.periods import Kind
from calibration.records.alerts import Level, Rule
from calibration.records.results import Result
from calibration.stats.agreement import Tally, kappa_draws

THRESHOLD_RULES = (Rule.BELOW_RECALIBRATE, Rule.BELOW_REBUILD)
BASELINE_RULES = (Rule.DRIFT, Rule.DECLINE, Rule.MODEL_CHANGED, Rule.UNUSUAL_RUN)

CLEAR_MARGIN = 0.05
ORDINARY_CYCLES = 4
CANARY_MEMORY = 8
SURE_SPOT_CHECK = 0.80
SURE_QUARTERLY = 0.90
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


def chance_under(threshold: float, result: Result, tally: Tally | None = None) -> float:
    return float((kappa_draws(result.score.scale, tally or result.score.tally) < threshold).mean())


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
        self._set(Rule.BELOW_REBUILD, sunk, _recovered(result, series, floor))

        if any(map(self._is_open, THRESHOLD_RULES)):
            self.open.pop(self._key(Rule.DIP), None)
        else:
            self._set(Rule.DIP, under, kind is not Kind.CANARY or _held(series, CANARY_MEMORY, line))

    def _confirmed(self, result: Result, series: list[Result]) -> bool:
        """Whether a kappa under the line is more than bad luck."""
        line = self.thresholds.recalibrate
        if result.value < self.thresholds.rebuild or (result.kappa and result.kappa.high < line):
            return True
        if result.kind.quarterly:
            return chance_under(line, result) >= sure(SURE_QUARTERLY, result)
        if not result.cycle:
            return False
        if result.kind is Kind.SPOT_CHECK:
            pooled = reduce(add, (cycle.score.tally for cycle in series[-3:]))
            return chance_under(line, result, pooled) >= sure(SURE_SPOT_CHECK, result)
        mean = round(fmean(cycle.value for cycle in series[-CANARY_MEMORY:]), 9)
        return any(c.value < line for c in series[-3:-1]) and (self._is_open(Rule.DRIFT) or mean < line)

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
    first, last = (
        kappa_draws(one.score.scale, one.score.tally, seed) for seed, one in enumerate(cycles[::2])
    )
    return bool((last < first).mean() >= sure(SURE_DECLINE, cycles[-1]))
