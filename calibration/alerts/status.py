"""Where a judge stands: what today's config says of it, its open alerts and its recent history."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from itertools import takewhile

from calibration.alerts.alert import Alert, Rule, worst_level
from calibration.alerts.history import History
from calibration.alerts.measure_words import Flaw, flaws
from calibration.alerts.rules import QUALITY
from calibration.alerts.rules.base import Trouble
from calibration.alerts.setup import Setup
from calibration.alerts.trend import Trend
from calibration.config import Thresholds
from calibration.levels import Level
from calibration.periods import SERIES, Kind, Turn, Use, has_fired_twice
from calibration.scoring.batch import Batch
from calibration.scoring.patterns import Pattern
from calibration.scoring.result import Decision, Result
from calibration.scoring.series import Series

_SEEN_MOST_OFTEN = (Kind.CANARY, Kind.SPOT_CHECK, Kind.EXPERT_REVIEW, Kind.RECALIBRATION, Kind.OUTSIDE)
_MOST_TELLING = (Rule.MODEL_CHANGED, Rule.DRIFT, Rule.DIP, Rule.DECLINE, Rule.UNUSUAL_RUN, Rule.BIAS)


@dataclass(frozen=True)
class Status:
    """Of a whole judge, or of one of its `parts`. With one criterion, the two are the same."""

    judge: str
    setup: Setup
    now: datetime
    alerts: tuple[Alert, ...]
    """The open ones."""
    results: tuple[Result, ...]
    """In period order. While it has no alert about its quality, the last few are enough."""
    uses: tuple[Use, ...]
    batches: tuple[Batch, ...]
    batches_to_add: frozenset[int]
    """Those that `golden add` has yet to take."""
    to_adjudicate: Mapping[int, int] = field(default_factory=dict)
    """By batch, the items on which the experts differ, and that are not yet settled."""
    turns: tuple[Turn, ...] = ()
    releases: tuple[Result, ...] = ()
    """The last few comparisons of two releases of the product."""
    patterns: tuple[Pattern, ...] = ()
    """In the mistakes that its story is about. They quote items, so only what is shown at once has them."""

    @classmethod
    def of(cls, history: History, setup: Setup, now: datetime) -> "Status":
        return cls(
            history.judge,
            setup,
            now,
            tuple(history.open_alerts),
            tuple(result for result in history.results if result.kind in SERIES),
            history.uses,
            history.checks if setup.has_traffic else (),
            history.batches_to_add,
            {number: n for number, sample in history.samples.items() if (n := sample.to_adjudicate)},
            history.turns,
            _comparisons(history),
        )

    @property
    def version(self) -> str | None:
        return self.setup.version

    @cached_property
    def parts(self) -> list["Status"]:
        """One for each criterion."""
        return list(map(self.on, self.setup.thresholds))

    def on(self, criterion: str) -> "Status":
        """With that criterion's results and alerts, and the alerts about the whole judge."""
        return replace(
            self,
            setup=replace(self.setup, thresholds={criterion: self.setup.thresholds_of(criterion)}),
            alerts=tuple(alert for alert in self.alerts if alert.bears_on(criterion)),
            results=tuple(result for result in self.results if result.criterion == criterion),
            patterns=tuple(one for one in self.patterns if one.criterion == criterion),
        )

    @property
    def worst_first(self) -> list["Status"]:
        """Its parts, by how much they need attention."""
        return sorted(
            self.parts, key=lambda part: (-(part.level or Level.OK).rank, -len(part.alerts), bool(part.level))
        )

    @property
    def criterion(self) -> str:
        """Of a part."""
        return next(iter(self.setup.thresholds))

    @property
    def thresholds(self) -> Thresholds:
        """Of a part."""
        return self.setup.thresholds[self.criterion]

    @property
    def today(self) -> date:
        return self.now.date()

    @cached_property
    def level(self) -> Level | None:
        """Its worst criterion's. One that is unknown is worse than `ok`."""
        return max((part._level() for part in self.parts), key=lambda level: level.rank if level else 0.5)

    def _level(self) -> Level | None:
        """Nothing better than `investigate` is claimed without a recent result of today's version."""
        alerted = worst_level(self.alerts)
        recent = filter(self.is_recent, reversed(self.own_results))
        if alerted and (alerted.urgent or any(recent)):
            return alerted
        # Labels that were made with the verdicts in sight may only echo them.
        return Level.OK if any(one.kappa and one.kind is not Kind.OUTSIDE for one in recent) else None

    @cached_property
    def own_results(self) -> list[Result]:
        """The sound ones that speak of today's judge and today's golden set."""
        return [
            one for one in self.results if one.sound and self.is_todays(one) and not self.is_outdated(one)
        ]

    @property
    def blind_results(self) -> list[Result]:
        """Those of them with a kappa, from labels that were made without the verdicts in sight."""
        return [one for one in self.own_results if one.kappa and one.kind is not Kind.OUTSIDE]

    def is_todays(self, result: Result) -> bool:
        if result.version == self.version or not self.earlier_versions:
            return True
        batch = next((batch for batch in self.batches if batch.id == result.batch), None)
        return result.version not in self.earlier_versions and (batch is None or self._may_be_todays(batch))

    def _may_be_todays(self, batch: Batch) -> bool:
        """Traffic may call today's version by a name of its own, but not in rows from before its time."""
        if self.setup.config and batch.version == self.setup.config.model:
            return True
        last = self.uses[-1]
        if last.version != self.version or (batch.last_row and batch.last_row < last.since):
            return False
        is_new_name = min(one.date for one in self.batches if one.version == batch.version) >= last.since
        month_began = Kind.SPOT_CHECK.previous_start(batch.date)
        return is_new_name or (batch.last_row is not None and month_began >= last.since)

    def is_outdated(self, result: Result) -> bool:
        """Whether the golden set's file has changed since."""
        then, now = result.asked and result.asked.golden_file, self.setup.golden_file
        return bool(then and now and then != now)

    @property
    def golden_is_unmeasured(self) -> bool:
        """Whether today's version has results on earlier states of the golden set alone."""
        asked = [one for one in self.results if one.kappa and one.asked and one.version == self.version]
        return bool(asked) and all(map(self.is_outdated, asked))

    @cached_property
    def earlier_versions(self) -> set[str]:
        return {use.version for use in self.uses if use.version != self.version}

    def is_recent(self, result: Result) -> bool:
        """Of this week or last; people's labels, of this month or last. A slower schedule allows more.

        So do the months in which it waited for its turn.
        """
        weekly = not result.kind.on_traffic and any(one.kind is Kind.CANARY for one in self.results)
        pace = Kind.CANARY if weekly else Kind.SPOT_CHECK
        waited = {turn.period for turn in self.turns if turn.waited and result.kind.on_traffic}
        since = pace.previous_start(self.today)
        while pace.period(since) in waited:
            since = pace.previous_start(since)
        cron = getattr(self.setup.schedules, pace)
        return result.date >= since or not has_fired_twice(cron, result.date, self.now)

    @property
    def next_turn(self) -> date | None:
        """The month of its next spot-check, if it can't have one every month."""
        last = self.turns[-1] if self.turns else None
        if not last or last.plan != self.setup.turn_plan or last.next <= self.today:
            return None
        return last.next if last.waited or last.next > Kind.SPOT_CHECK.next_start(self.today) else None

    @property
    def is_well(self) -> bool:
        return self.level is Level.OK and not self.alerts

    @property
    def stalled(self) -> bool:
        """Whether its level may be out of date, because a cycle can't run."""
        return any(alert.blocks for alert in self.alerts)

    @property
    def awaits_labels(self) -> bool:
        """Whether its golden set is its first batch, and that has yet to give a kappa."""
        first_kinds = (Kind.CANARY, Kind.SPOT_CHECK)
        has_kappa = any(one.kappa and one.kind in first_kinds for one in self.results)
        return self.setup.can_be_called and not (self.setup.has_golden_set or has_kappa)

    def series(self, kind: Kind) -> Series:
        return Series(tuple(result for result in self.results if result.kind is kind))

    def shown(self, kind: Kind) -> Series:
        """Today's version's series, or if that has no figure yet, the others'."""
        own = self.series(kind).of(self.version)
        return own if own.newest else self.series(kind)

    @property
    def latest(self) -> list[Result]:
        """Each criterion's last cycle of each kind, and its newest recalibration even if that was extra."""
        shown = ((kind, part.shown(kind)) for part in self.parts for kind in SERIES)
        last = (series.newest if kind is Kind.RECALIBRATION else series.last_cycle for kind, series in shown)
        return list(filter(None, last))

    @property
    def as_good_as_people(self) -> bool:
        """Of a part: whether the result behind its worst alert falls short, and yet passes that test."""
        newest = self.shown(self.worst.kind).newest if self.worst else None
        return (
            newest is not None and newest.value < self.thresholds.recalibrate and newest.is_as_good_as_people
        )

    @property
    def flaws(self) -> list[Flaw]:
        """Of a part: what today's version's latest results flag, once each."""
        own = (result for result in reversed(self.latest) if result.version not in self.earlier_versions)
        return list({flaw.in_the_prompt: flaw for result in own for flaw in flaws(result)}.values())

    def trouble(self, alert: Alert) -> Trouble:
        """Of a part."""
        newest_first = reversed(self.shown(alert.kind).cycles)
        under = list(takewhile(lambda one: one.value < self.thresholds.recalibrate, newest_first))
        canaries = self.series(Kind.CANARY).of(self.version).sound
        founded = [one.date for one in canaries if one.canary.run == one.canary.baseline]
        is_carried_over = alert.version != self.version or any(day > alert.opened for day in founded)
        trend = Trend.of(self.series(alert.kind), self.version)
        return Trouble(alert, self.thresholds, self.today, trend, len(under), self.flaws, is_carried_over)

    def last_batch(self, kind: Kind) -> Batch | None:
        return next((batch for batch in reversed(self.batches) if batch.kind is kind), None)

    @property
    def worst(self) -> Alert | None:
        """Of a part. Among equals, the one whose series is still bad, and says the most."""

        def weight(alert: Alert) -> tuple[int, ...]:
            newest = self.shown(alert.kind).newest
            still_bad = bool(newest and newest.value < QUALITY[alert.rule].line(self.thresholds))
            telling = _MOST_TELLING.index(alert.rule) if alert.rule in _MOST_TELLING else 0
            is_todays = alert.version == self.version
            return alert.rank, still_bad, is_todays, -telling, -_SEEN_MOST_OFTEN.index(alert.kind), alert.id

        return max((alert for alert in self.alerts if alert.level), key=weight, default=None)

    @property
    def decision(self) -> Decision | None:
        """The latest for the current version and golden set."""
        decided = [one for one in self.own_results if one.decision and one.version == self.version]
        return max(decided, key=lambda result: result.id).decision if decided else None


def _comparisons(history: History) -> tuple[Result, ...]:
    """A batch that has been added to since it was scored awaits labels again."""
    grown = {batch.id for batch in history.batches if batch.scored_through is None}
    scored = history.series(Kind.RELEASE).results
    return tuple(one.with_detail(awaits_labels=True) if one.batch in grown else one for one in scored)
