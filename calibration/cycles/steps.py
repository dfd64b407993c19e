"""How a cycle's steps are run, and the first step of each: whether to run at all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ParamSpec, TypeVar

from calibration.alerts.alert import Rule, Scope
from calibration.alerts.schedule import Calendar
from calibration.alerts.status import Status
from calibration.cycles import statuses
from calibration.cycles.job import Job
from calibration.cycles.ledger import ledger
from calibration.cycles.renames import current_judge
from calibration.cycles.workspace import Workspace, log
from calibration.errors import UsageError
from calibration.judges.cluster import Cluster
from calibration.judges.judge import runs_elsewhere
from calibration.periods import Kind

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Engine:
    """Runs steps as plain calls, one judge after another. The flows' engine makes tasks of them."""

    cluster: Cluster = field(default_factory=Cluster)

    def step(self, function: Callable[P, T], judge: str = "") -> Callable[P, T]:
        return function

    def for_each(self, judges: Sequence[str], work: Callable[[str], T]) -> list[T]:
        return list(map(work, judges))


DIRECT = Engine()


def may_be_called(job: Job, by_hand: bool) -> bool:
    """A person is told why a judge that runs elsewhere is passed over."""
    judge = job.space.project.config.judges[job.name]
    if by_hand and not judge.can_be_called:
        log.warning("%s", runs_elsewhere(job.name))
    return judge.can_be_called


def cleared_to_run(space: Workspace, name: str, kind: Kind, if_due: bool) -> Status | None:
    """The judge's standing, or None if a scheduled run has nothing to do. Raises `cycle_missed` for a gap."""
    with space.store.held():
        current_judge(space, name)
        status = statuses.one(space, name)
    calendar = Calendar(status, kind)
    last = (calendar.series if if_due or kind.on_traffic else calendar.series.of(status.version)).last_cycle
    if last and space.today < last.date:
        raise UsageError(f"the date {space.today} is before {name}'s last {kind.words}, on {last.date}")
    if if_due and calendar.done:
        return None
    # A failure that people have heard of already explains a gap.
    if if_due and not calendar.failing and (gap := calendar.missed):
        span = gap[0] if len(gap) == 1 else f"{len(gap)} periods, {gap[0]} to {gap[-1]}"
        with ledger(space, name, announce=False) as book:
            detail = f"No {kind.words} ran in {span}. Was the scheduler down?"
            book.raise_anew(Rule.CYCLE_MISSED, Scope.of(kind), detail)
    return status
