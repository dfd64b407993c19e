"""A decision in the making: one judge's history, changed in memory. It sees no store, path or clock."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Any

from calibration.alerts import findings
from calibration.alerts.alert import Alert, Rule, Scope, worst_level
from calibration.alerts.history import History
from calibration.alerts.message import Message, Outgoing
from calibration.alerts.setup import Setup
from calibration.alerts.status import Status
from calibration.config import DIRECT, Channel
from calibration.levels import Level
from calibration.periods import SERIES, Kind
from calibration.scales import UNNAMED
from calibration.scoring.batch import Assignment, Batch, Sample
from calibration.scoring.changes import GoldenEdit, with_changes, with_edited_files
from calibration.scoring.result import Result, failures
from calibration.store.commit import Changes
from calibration.store.snapshot import Ids

RECONCILED = "reconciled "
"""Before a judge's name, the setting with the stamp of the config that its alerts last followed."""

_FAIL_TOGETHER: dict[Kind | None, tuple[Kind, ...]] = {
    Kind.RECALIBRATION: (Kind.CANARY,),
    Kind.OUTSIDE: (Kind.SPOT_CHECK, Kind.CANARY),
}


@dataclass
class Untold:
    """What the next message is to tell, beside any change in the alerts."""

    results: list[Result] = field(default_factory=list)
    """Those of one run or batch, for each criterion."""
    awaited: Sequence[Result] = ()
    """Those that people are waiting for, whatever they show."""
    are_revised: bool = False
    news: list[Message] = field(default_factory=list)


@dataclass
class Ledger:
    history: History
    setup: Setup
    now: datetime
    channels: Mapping[str, Channel] = field(default_factory=dict)
    ids: Ids = field(default_factory=Ids)
    settings: Mapping[str, str] = field(default_factory=dict)
    new_settings: dict[str, str] = field(default_factory=dict)
    untold: Untold = field(default_factory=Untold)
    messages: list[Outgoing] = field(default_factory=list)
    remarks: list[tuple[int, str]] = field(default_factory=list)
    """For the log, each with its level."""

    @property
    def judge(self) -> str:
        return self.history.judge

    @property
    def today(self) -> date:
        return self.now.date()

    @property
    def alerts(self) -> list[Alert]:
        """Those that are open, or whose end has yet to be told."""
        return [alert for alert in self.history.alerts if not alert.closed]

    @property
    def open(self) -> list[Alert]:
        return self.history.open_alerts

    @property
    def status(self) -> Status:
        return Status.of(self.history, self.setup, self.now)

    @property
    def changes(self) -> Changes:
        return Changes(self.history, self.ids, self.new_settings, self.messages)

    def change(self, **parts: Any) -> None:
        self.history = replace(self.history, **parts)

    def new_id(self, of: str) -> int:
        number: int = getattr(self.ids, of)
        self.ids = replace(self.ids, **{of: number + 1})
        return number

    def tell(self, reviewer: str | None, message: Message) -> None:
        """One person alone, or with no name the channels, in the next message."""
        if reviewer is None:
            self.untold.news.append(message)
        else:
            direct = replace(message, is_story=False)
            self.messages.append(Outgoing(self.new_id("message"), direct, (DIRECT + reviewer,)))

    def keep(self, key: str, value: str) -> None:
        if self.settings.get(key) != value:
            self.new_settings[key] = value

    def save(self, alert: Alert) -> Alert:
        if alert not in self.history.alerts:
            alert = alert if alert.id else replace(alert, id=self.new_id("alert"))
            others = (other for other in self.history.alerts if other.id != alert.id)
            self.change(alerts=tuple(sorted([*others, alert], key=lambda one: one.id)))
        return alert

    def raise_(self, rule: Rule, scope: Scope, detail: str, criterion: str = UNNAMED) -> None:
        """Open an alert about a failure, or bring the open one's detail up to date."""
        # A dead key, a bad golden set or a source that is down stops two cycles, and one alert will do.
        twins = _FAIL_TOGETHER.get(scope.kind, ()) if rule is not Rule.CYCLE_MISSED else ()
        if any(self._open(rule, Scope.of(twin), criterion) for twin in twins):
            return
        new = Alert(self.judge, rule, scope, detail, self.today, criterion=criterion)
        self.save(replace(self._open(rule, scope, criterion) or new, detail=detail))

    def raise_anew(self, rule: Rule, scope: Scope, detail: str) -> None:
        """For a second event of the same sort, of which people must hear too."""
        self.resolve(
            lambda a: (a.rule, a.scope) == (rule, scope) and a.detail != detail, "A newer one follows."
        )
        self.raise_(rule, scope, detail)

    def resolve(self, which: Callable[[Alert], bool], how: str) -> None:
        for alert in filter(which, self.open):
            self.save(alert.ended(self.today, how))

    def succeeded(self, scope: Scope, but: Collection[str] = ()) -> None:
        """Resolve the alerts about a scope's failures, but for those of some criteria."""

        def is_mended(alert: Alert) -> bool:
            is_a_failure = not alert.level and alert.rule is not Rule.CYCLE_MISSED
            return is_a_failure and alert.scope == scope and alert.criterion not in but

        self.resolve(is_mended, "It works again.")

    def note_run(self, scored: Sequence[Result]) -> None:
        """Raise an alert for each criterion that a run left inconclusive, or one if it left all so."""
        kind, failed = scored[0].kind, dict(failures(scored))
        if UNNAMED not in failed:
            self.succeeded(Scope.of(kind), but=failed)
        unlabelled = {
            one.criterion for one in scored if one.criterion and one.asked and one.asked.lacks_labels
        }
        for criterion, reason in failed.items():
            rule = Rule.BAD_DATA if criterion in unlabelled else Rule.JUDGE_FAILED
            self.raise_(rule, Scope.of(kind), f"The {kind.words} is inconclusive: {reason}", criterion)

    def record(self, scored: Sequence[Result], edits: Mapping[str, GoldenEdit] = {}) -> list[Result]:
        """Add the results of one run or batch, and apply the rules."""
        before = self.history
        placed = [replace(_placed(before, one, edits), id=self.new_id("result")) for one in scored]
        self.history = before.with_results(placed)
        self.reconcile([scored[0].kind])
        status = replace(self.status, results=tuple(one for one in before.results if one.kind in SERIES))
        self.untold.results = [replace(one, level=_level(one, status)) for one in placed]
        self.history = self.history.with_results(self.untold.results)
        return self.untold.results

    def reconcile(self, kinds: Collection[Kind]) -> None:
        """Make the open alerts those that follow from the results and today's config."""
        for alert in list(findings.changed_alerts(self.history, kinds, self.setup, self.today)):
            self.save(alert)

    def reconcile_all(self) -> None:
        self.reconcile(SERIES)
        self.keep(RECONCILED + self.judge, self.setup.stamp)

    def save_sample(self, sample: Sample) -> Sample:
        """A batch that is new, or has come further."""
        if not sample.batch.id:
            sample = replace(sample, batch=replace(sample.batch, id=self.new_id("batch")))
            self.change(batches_to_add=self.history.batches_to_add | {sample.batch.id})
        batches = {batch.id: batch for batch in (*self.history.batches, sample.batch)}
        self.change(
            batches=tuple(batches.values()), samples={**self.history.samples, sample.batch.id: sample}
        )
        return sample

    def save_progress(self, batch: Batch, **progress: Any) -> Sample:
        return self.save_sample(replace(self.history.samples[batch.id], batch=replace(batch, **progress)))

    def answer(self, sample: Sample, answers: Sequence[Assignment]) -> Sample:
        """Each takes the place of any earlier answer to the same assignment."""
        if not answers:
            return sample
        numbered = [replace(one, answer_id=self.new_id("label")) for one in answers]
        return self.save_sample(sample.with_assignments(numbered))

    def _open(self, rule: Rule, scope: Scope, criterion: str) -> Alert | None:
        same = (a for a in self.open if (a.rule, a.scope, a.criterion) == (rule, scope, criterion))
        return next(same, None)


def _placed(history: History, result: Result, edits: Mapping[str, GoldenEdit]) -> Result:
    """In its series: whether it is its period's cycle, and what changed since the one before."""
    if result.kind not in SERIES:
        return result
    series = history.series(result.kind)
    others = series.superseded_by(result).on(result.criterion).of(result.version).results
    result = replace(result, cycle=result.sound and not any(_is_cycle_before(one, result) for one in others))
    earlier = series.with_result(result).before(result)
    # A new criterion's first result says what changed too.
    if before := earlier.on(result.criterion).newest or earlier.newest:
        result = with_changes(result, before, history.definitions, history.resets, edits)
    return with_edited_files(result, earlier, history.series(Kind.CANARY))


def _is_cycle_before(other: Result, result: Result) -> bool:
    """A canary's first kappa is a cycle, even if its week had one while the labels were awaited."""
    return other.cycle and other.period == result.period and bool(other.kappa or not result.kappa)


def _level(result: Result, without_it: Status) -> Level | None:
    own = [alert for alert in without_it.alerts if alert.bears_on(result.criterion)]
    return worst_level(own) or (Level.OK if result.counts else without_it.on(result.criterion).level)
