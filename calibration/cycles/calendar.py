"""What is due, and what was missed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from calibration.cycles.job import Job
from calibration.cycles.workspace import Workspace
from calibration.errors import UsageError
from calibration.periods import Kind, first_firing
from calibration.store import batches, results, versions
from calibration.store.records import Result, Rule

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

    @classmethod
    def of(cls, space: Workspace, name: str, kind: Kind) -> "Calendar":
        with space.store.reading() as db:
            since = min((use.since for use in versions.uses(db, name)), default=None)
            sent = batches.batches(db, name) if kind is Kind.SPOT_CHECK else []
            history = results.history(db, name, kind)
        cron = getattr(space.project.config.schedules, kind)
        return cls(kind, cron, space.now, since, history, frozenset(b.period for b in sent if b.kind is kind))

    @property
    def period(self) -> str:
        return self.kind.period(self.now.date())

    @property
    def firing(self) -> datetime:
        return first_firing(self.cron, self.kind.start(self.now.date()))

    def done(self, version: str | None) -> bool:
        """Whether this period has its cycle, or has failed often enough for one day."""
        if self.kind is Kind.SPOT_CHECK:
            return self.period in self.drawn
        own = [r for r in self.history if r.period == self.period and version in (None, r.version)]
        failures = sum(result.date == self.now.date() for result in own)
        return any(result.counts for result in own) or failures >= MAX_TRIES_A_DAY

    def due(self, catching_up: bool) -> bool:
        """Whether the period's time has come. A judge added since then has nothing to catch up."""
        tried = any(result.period == self.period for result in self.history)
        watched = self.since is not None and self.since <= self.firing.date()
        return tried or (self.firing <= self.now and (watched or not catching_up))

    def missed(self) -> list[str]:
        """The periods just before this one in which the schedule should have run, and nothing did."""
        tried = {result.period for result in self.history} | self.drawn
        if self.since is None or self.period in tried:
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
    if if_due and (gap := calendar.missed()):
        span = gap[0] if len(gap) == 1 else f"{len(gap)} periods, {gap[0]} to {gap[-1]}"
        with job.ledger(announce=False) as book:
            # A failure that people have heard of already explains the gap.
            if not any(
                a.scope == kind and not a.level and a.rule is not Rule.CYCLE_MISSED for a in book.open
            ):
                book.raise_(
                    Rule.CYCLE_MISSED, kind, f"No {kind.words} ran in {span}. Was the scheduler down?"
                )
    return calendar
