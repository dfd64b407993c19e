"""The daily follow-up: labels, reminders, missed cycles, recalibrations, unsent messages, the heartbeat."""

import datetime

from prefect import State, flow

from calibration.cycles import follow_up as steps
from calibration.jobs.opening import guarded
from calibration.review.labels import read_inbox

from .common import CLUSTER, for_each, publish, report_crash, step


@flow(name="follow-up", on_crashed=[report_crash])
def follow_up(
    project: str, judges: list[str] | None = None, date: datetime.date | None = None
) -> State[None]:
    with guarded("follow-up", project, date) as space:
        names = space.project.judges(judges)
        inbox = step(read_inbox)(space)
        attended = for_each(names, lambda name: step(steps.attend, name)(space, name, cluster=CLUSTER))
        return publish(
            "follow-up", step(steps.finish)(space, [*inbox, *(job for jobs in attended for job in jobs)])
        )
