"""The quarterly recalibration: the whole golden set, the bias audit, and a decision."""

import datetime

from prefect import State, flow

from calibration.cycles import recalibration as steps
from calibration.cycles.delivery import deliver
from calibration.jobs.job import Job, watch
from calibration.jobs.opening import guarded
from calibration.jobs.workspace import Workspace
from calibration.periods import Kind

from .common import CLUSTER, for_each, publish, report_crash, step


@flow(name="recalibration", on_crashed=[report_crash])
def recalibration(
    project: str,
    judges: list[str] | None = None,
    if_due: bool = False,
    date: datetime.date | None = None,
    try_fixes: bool = False,
) -> State[None]:
    with guarded("recalibration", project, date) as space:
        jobs = for_each(space.project.judges(judges), lambda name: _one_judge(space, name, if_due, try_fixes))
        return publish("recalibration", step(deliver)(space, jobs))


def _one_judge(space: Workspace, name: str, if_due: bool, try_fixes: bool) -> Job:
    with watch(space, name, Kind.RECALIBRATION, CLUSTER) as job:
        if plan := step(steps.plan, name)(job, if_due):
            asked = step(steps.ask, name)(plan)
            result = step(steps.measure, name)(asked)
            search = step(steps.find_fix, name)(asked, result) if try_fixes else None
            step(steps.decide, name)(asked, result, search)
    return job
