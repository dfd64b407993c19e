"""The weekly canary: each judge grades its golden set, and is tested against its baseline."""

import datetime

from prefect import State, flow

from calibration.cycles import canary as steps
from calibration.cycles.delivery import deliver
from calibration.jobs.job import Job, watch
from calibration.jobs.opening import guarded
from calibration.jobs.workspace import Workspace
from calibration.periods import Kind

from .common import CLUSTER, for_each, publish, report_crash, step


@flow(name="canary", on_crashed=[report_crash])
def canary(
    project: str, judges: list[str] | None = None, if_due: bool = False, date: datetime.date | None = None
) -> State[None]:
    with guarded("canary", project, date) as space:
        jobs = for_each(space.project.judges(judges), lambda name: _one_judge(space, name, if_due))
        return publish("canary", step(deliver)(space, jobs))


def _one_judge(space: Workspace, name: str, if_due: bool) -> Job:
    with watch(space, name, Kind.CANARY, CLUSTER) as job:
        if plan := step(steps.plan, name)(job, if_due):
            asked = step(steps.ask, name)(plan)
            step(steps.assess, name)(asked)
    return job
