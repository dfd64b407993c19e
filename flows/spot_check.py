"""The monthly spot-check: a batch of traffic goes to people. The daily follow-up takes their labels back."""

import datetime

from prefect import State, flow

from calibration.cycles import spot_check as steps
from calibration.cycles.delivery import deliver
from calibration.jobs.job import Job, watch
from calibration.jobs.opening import guarded
from calibration.jobs.workspace import Workspace
from calibration.periods import Kind

from .common import for_each, publish, report_crash, step


@flow(name="spot-check", on_crashed=[report_crash])
def spot_check(
    project: str, judges: list[str] | None = None, if_due: bool = False, date: datetime.date | None = None
) -> State[None]:
    with guarded("spot-check", project, date) as space:
        jobs = for_each(steps.judges(space, judges), lambda name: _one_judge(space, name, if_due))
        return publish("spot-check", step(deliver)(space, jobs, needs_level=False))


def _one_judge(space: Workspace, name: str, if_due: bool) -> Job:
    with watch(space, name, Kind.SPOT_CHECK) as job:
        if plan := step(steps.plan, name)(job, if_due):
            sample = step(steps.draw, name)(plan)
            step(steps.hand_out, name)(plan, sample)
    return job
