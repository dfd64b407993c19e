"""What is due, and what was missed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from calibration.alerts.advice import blocks
from calibration.errors import UsageError
from calibration.jobs.job import Job
from calibration.jobs.workspace import Workspace
from calibration.periods import Kind, first_firing
from calibration.records.alerts import Rule
from calibration.records.results import Result
from calibration.store import alerts, batches, results, versions

MAX_TRIES_A_DAY = 3


@dataclass(frozen=True)
class Calendar:
    """One judge's cycles of one kind, set against its schedule."""

    kind: Kind
    cron: str
    now: datetime
    since: date | None
    """When the judge was first seen."""
    history: Sequence[Result]
    drawn: frozenset[str]
    """The periods that have a batch."""
    failing: frozenset[str]
    """The judge's kinds of cycle whose last try failed, in a way that another might mend."""

    @classmethod
    def of(cls, space: Workspace, name: str, kind: Kind) -> "Calendar":
        with space.store.reading() as db:
            since = min((use.since for use in versions.uses(db, name)), default=None)
            sent = batches.batches(db, name) if kind is Kind.SPOT_CHECK else []
            history = results.history(db, name, kind)
            opened = alerts.open_alerts(db, name)
        drawn = frozenset(batch.period for batch in sent if batch.kind is kind)
        failing = frozenset(alert.scope for alert in opened if blocks(alert) or alert.rule is Rule.NO_TRAFFIC)
        return cls(
            kind, getattr(space.project.config.schedules, kind), space.now, since, history, drawn, failing
        )

    @property
    def period(self) -> str:
        return self.kind.period(self.now.date())

    @property
    def firing(self) -> datetime:
        return first_firing(self.cron, self.kind.start(self.now.date()))

    def gave_up(self, version: str | None) -> bool:
        """Whether it has failed often enough for one day."""
        today = [r for r in self.history if r.date == self.now.date() and version in (None, r.version)]
        return sum(bool(result.run and not result.kappa) for result in today) >= MAX_TRIES_A_DAY

    def done(self, version: str | None) -> bool:
        """Whether this period has its cycle and nothing has failed since, or it is no use trying today."""
        cycles = {r.period for r in self.history if r.counts and version in (None, r.version)}
        return (self.period in cycles | self.drawn and self.kind not in self.failing) or self.gave_up(version)

    def due(self, catching_up: bool) -> bool:
        """Whether the period's time has come. A judge added since then has nothing to catch up."""
        if self.kind in self.failing or self.missed() or any(r.period == self.period for r in self.history):
            return True
        if catching_up:
            return self.firing <= self.now and self.since is not None and self.since <= self.firing.date()
        # A daily job that runs earlier than the schedule would not come again within the period.
        last_day = self.kind.period(self.now.date() + timedelta(days=1)) != self.period
        return self.firing <= self.now or (last_day and self.firing.date() == self.now.date())

    def missed(self) -> list[str]:
        """The periods just before this one in which the schedule should have run, and nothing did."""
        tried = {result.period for result in self.history} | self.drawn
        # Traffic may be configured long after its judge.
        if self.since is None or self.period in tried or (self.kind is Kind.SPOT_CHECK and not tried):
            return []
        gap: list[str] = []
        end = self.kind.start(self.now.date())
        while end > self.since and self.kind.period(start := self.kind.previous_start(end)) not in tried:
            if self.since <= first_firing(self.cron, start).date() < end:
                gap.insert(0, self.kind.period(start))
            end = start
        return gap


def should_run(job: Job, kind: Kind, version: str | None, if_due: bool) -> Calendar | None:
    """The judge's calendar, or None if a scheduled run has nothing to do. Raises `cycle_missed` for a gap."""
    calendar = Calendar.of(job.space, job.name, kind)
    last = max((r.date for r in calendar.history if r.counts and version in (None, r.version)), default=None)
    if last and job.space.today < last:
        raise UsageError(f"the date {job.space.today} is before {job.name}'s last {kind.words}, on {last}")
    if if_due and calendar.done(version):
        return None
    # A failure that people have heard of already explains a gap.
    if if_due and kind not in calendar.failing and (gap := calendar.missed()):
        span = gap[0] if len(gap) == 1 else f"{len(gap)} periods, {gap[0]} to {gap[-1]}"
        with job.ledger(announce=False) as book:
            book.raise_anew(
                Rule.CYCLE_MISSED, kind, f"No {kind.words} ran in {span}. Was the scheduler down?"
            )
    return calendar
