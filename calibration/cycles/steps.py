"""How a cycle's steps are run, and the first question of each: whether to run at all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ParamSpec, Protocol, TypeVar, runtime_checkable

from calibration.alerts.alert import Rule, Scope
from calibration.alerts.schedule import Calendar
from calibration.alerts.status import Status
from calibration.cycles.job import Job
from calibration.cycles.versions import current_judge
from calibration.cycles.workspace import Workspace
from calibration.errors import UsageError
from calibration.judges.cluster import Cluster
from calibration.judges.judge import runs_elsewhere
from calibration.logs import log
from calibration.periods import Kind

P = ParamSpec("P")
T = TypeVar("T")


@runtime_checkable
class MayFail(Protocol):
    """What a step gives if it can fail, and still leave something for the next one to store."""

    @property
    def failure(self) -> str | None: ...


@dataclass(frozen=True)
class Engine:
    """Runs steps as plain calls, one judge after another. The flows' engine makes graphs of them."""

    cluster: Cluster = field(default_factory=Cluster)

    def step(self, function: Callable[P, T], of: str = "") -> Callable[P, T]:
        """`of` is the work that it is a step of."""
        return function

    def for_each(self, judges: Sequence[str], work: Callable[[str], list[Job]]) -> list[Job]:
        return [job for name in judges for job in work(name)]


DIRECT = Engine()


def may_be_called(job: Job, by_hand: bool) -> bool:
    """A person is told why a judge that runs elsewhere is passed over."""
    judge = job.space.project.config.judges[job.name]
    if by_hand and not judge.can_be_called:
        log.warning("%s", runs_elsewhere(job.name))
    return judge.can_be_called


def cleared_to_run(space: Workspace, name: str, kind: Kind, if_due: bool) -> Status | None:
    """The judge's status, or None if a scheduled run has nothing to do. Raises `cycle_missed` for a gap.

    It is asked under the judge's lock, so it looks for what another run has just stored.
    """
    space.load(name)
    current_judge(space, name)
    status = space.status(name)
    calendar = Calendar(status, kind)
    last = (calendar.series if if_due or kind.on_traffic else calendar.series.of(status.version)).last_cycle
    if last and space.today < last.date:
        raise UsageError(f"the date {space.today} is before {name}'s last {kind.words}, on {last.date}")
    if if_due and calendar.done:
        return None
    # A failure that people have heard of already explains a gap.
    if if_due and not calendar.failing and (gap := calendar.missed):
        span = gap[0] if len(gap) == 1 else f"{len(gap)} periods, {gap[0]} to {gap[-1]}"
        detail = f"No {kind.words} ran in {span}. Was the scheduler down?"
        space.decide_quietly(
            name, lambda ledger: ledger.raise_anew(Rule.CYCLE_MISSED, Scope.of(kind), detail)
        )
    return status
