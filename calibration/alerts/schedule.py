"""What a judge is owed today, what was missed, and when a run would next count. Pure.

The schedules, `follow-up`, `run-due` and the advice all ask here, so they can't disagree.
"""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import Enum, auto

from calibration.alerts.alert import Rule, Scope
from calibration.alerts.status import Status
from calibration.periods import Kind, first_firing, next_firing
from calibration.scoring.series import Series

MAX_TRIES_A_DAY = 3


class Due(Enum):
    CYCLE = auto()
    """The period's own run, or another try at one that failed."""
    EXTRA = auto()
    """A recalibration for a red flag or a new version."""


def due(status: Status, kind: Kind, catching_up: bool = True) -> Due | None:
    """Unless `catching_up`, a cycle is owed even if its time came before the judge was first seen."""
    if not status.setup.runs(kind):
        return None
    if kind is Kind.OUTSIDE:
        return Due.CYCLE  # People may label on any day.
    if kind is Kind.EXPERT_REVIEW:
        return Due.CYCLE if _experts_are_owed(status) else None
    calendar = Calendar(status, kind)
    if kind is Kind.RECALIBRATION:
        if Calendar(status, Kind.CANARY).failing:
            return None  # It would fail in the same way, at a greater cost.
        if status.awaits_labels:
            return None
        if status.setup.auto_recalibrate and _needs_recalibration(status):
            return Due.EXTRA
    return Due.CYCLE if calendar.due(catching_up) and not calendar.done else None


def next_chance(status: Status, kind: Kind) -> date:
    """The first day, from today on, on which a run of this kind would count for today's version."""
    today, calendar = status.today, Calendar(status, kind)
    if kind in (Kind.RECALIBRATION, Kind.OUTSIDE):
        return today
    if kind is Kind.CANARY:
        return kind.next_start(today) if calendar.has_cycle else today
    # A batch is drawn from the month before, which must hold this version's verdicts.
    has_traffic = today if _is_first_version(status) else Kind.SPOT_CHECK.next_start(_in_use_since(status))
    drawn_already = kind is Kind.SPOT_CHECK and calendar.has_cycle
    return max(has_traffic, (status.next_turn or kind.next_start(today)) if drawn_already else today)


def next_cycle(status: Status) -> str:
    """Such as "canary on 2026-03-02"."""
    kinds = filter(status.setup.watches, (Kind.CANARY, Kind.SPOT_CHECK, Kind.RECALIBRATION))

    def firing(kind: Kind) -> datetime:
        cron, turn = getattr(status.setup.schedules, kind), status.next_turn
        return first_firing(cron, turn) if turn and kind is Kind.SPOT_CHECK else next_firing(cron, status.now)

    when, kind = min((firing(kind), kind) for kind in kinds)
    return f"{kind.one} on {when:%Y-%m-%d}"


def awaits_proof(status: Status, kind: Kind) -> bool:
    """Whether an alert about an earlier version or earlier code is open, and today's has had no say on it."""
    if kind is Kind.RECALIBRATION and _was_edited(status):
        return any(alert.level and alert.kind is kind for alert in status.alerts)
    series = status.series(kind)
    inherited = [a for a in status.alerts if a.level and a.kind is kind and a.version != status.version]
    last_words = [last.period for alert in inherited if (last := series.of(alert.version).newest)]
    own = series.of(status.version).newest
    return bool(inherited) and (own is None or own.period < max(last_words, default=""))


@dataclass(frozen=True)
class Calendar:
    """One judge's cycles of one kind, set against its schedule."""

    status: Status
    kind: Kind

    @property
    def period(self) -> str:
        return self.kind.period(self.status.today)

    @property
    def series(self) -> Series:
        """Only the canary owes each new version a cycle."""
        whole = self.status.series(self.kind)
        return whole.of(self.status.version) if self.kind is Kind.CANARY else whole

    @property
    def has_cycle(self) -> bool:
        return self.series.has_cycle(self.period) or self.period in self._drawn

    @property
    def failing(self) -> bool:
        """Whether its last try failed on every criterion, in a way that another might mend."""
        own = (a for a in self.status.alerts if a.scope == Scope.of(self.kind) and not a.criterion)
        return any(alert.blocks or alert.rule is Rule.NO_TRAFFIC for alert in own)

    @property
    def done(self) -> bool:
        """Whether this period has its cycle and nothing has failed since, or it is no use trying today."""
        return (self.has_cycle and not self.failing) or _gave_up(self.series, self.status.today)

    @property
    def has_come(self) -> bool:
        """Whether the schedule has fired in this period, since the judge was first seen."""
        firing = self._firing(self.status.today)
        return firing <= self.status.now and self._first_seen <= firing.date()

    def due(self, catching_up: bool) -> bool:
        """Whether the period's time has come. A judge added since then has nothing to catch up."""
        now = self.status.now
        today = self.status.today
        firing = self._firing(self.status.today)
        if self.failing or self.missed or self.period in self.status.series(self.kind).periods_tried:
            return True
        if catching_up:
            return self.has_come
        # A daily job that runs earlier than the schedule would not come again within the period.
        last_day = self.kind.next_start(today) == today + timedelta(days=1)
        return firing <= now or (last_day and firing.date() == today)

    @property
    def missed(self) -> list[str]:
        """The periods just before this one in which the schedule should have run, and nothing did."""
        tried = self.status.series(self.kind).periods_tried | self._drawn
        # Traffic may be configured long after its judge, and a first batch be labelled late.
        may_start_late = self.kind is Kind.SPOT_CHECK or not self.status.setup.has_golden_set
        if self.period in tried or (may_start_late and not tried):
            return []
        gap: list[str] = []
        since, end = self._first_seen, self.kind.start(self.status.today)
        while end > since and self.kind.period(start := self.kind.previous_start(end)) not in tried:
            if since <= self._firing(start).date() < end:
                gap.insert(0, self.kind.period(start))
            end = start
        return gap

    @property
    def _drawn(self) -> set[str]:
        """With those in which it waited for its turn."""
        waited = {turn.period for turn in self.status.turns if self.kind is Kind.SPOT_CHECK}
        return waited | {batch.period for batch in self.status.batches if batch.kind is self.kind}

    @property
    def _first_seen(self) -> date:
        return min((use.since for use in self.status.uses), default=self.status.today)

    def _firing(self, day: date) -> datetime:
        """In the period that holds a day."""
        return first_firing(getattr(self.status.setup.schedules, self.kind), self.kind.start(day))


def _gave_up(series: Series, today: date) -> bool:
    return series.failures_on(today) >= MAX_TRIES_A_DAY


def _needs_recalibration(status: Status) -> bool:
    """For a red flag, a new version or new code, or a return from a version that was found wanting."""
    own = status.series(Kind.RECALIBRATION).of(status.version)
    untested = not _is_first_version(status) and own.newest is None
    flagged = any(alert.is_red_flag for alert in status.alerts)
    called_for = untested or flagged or _was_edited(status) or awaits_proof(status, Kind.RECALIBRATION)
    return called_for and not _gave_up(own, status.today)


def _was_edited(status: Status) -> bool:
    """Whether a canary has run other code than the last recalibration did."""
    tested = status.series(Kind.RECALIBRATION).of(status.version).newest
    canaries = status.series(Kind.CANARY).of(status.version).sound
    later = [one for one in canaries if not tested or one.id > tested.id]
    if tested and tested.asked and tested.asked.code:
        return any(one.files_edited_since(tested) for one in later[-1:])
    return any(one.canary.edited for one in later)


def _experts_are_owed(status: Status) -> bool:
    """A batch for each quarter that has its recalibration, and one for a version that must prove itself."""
    kind = Kind.EXPERT_REVIEW
    last = status.last_batch(Kind.EXPERT_REVIEW)
    if not Calendar(status, kind).has_cycle:
        quarterly = Calendar(status, Kind.RECALIBRATION)
        return quarterly.has_cycle if status.setup.can_be_called else quarterly.has_come
    has_its_own = last is not None and last.version == status.version
    return awaits_proof(status, kind) and not has_its_own and next_chance(status, kind) <= status.today


def _is_first_version(status: Status) -> bool:
    return all(use.version == status.version for use in status.uses)


def _in_use_since(status: Status) -> date:
    last = status.uses[-1]
    return last.since if last.version == status.version else status.today
