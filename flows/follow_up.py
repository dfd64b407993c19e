"""The daily follow-up: labels, reminders, missed cycles, recalibrations, unsent messages, the heartbeat."""

import datetime

from prefect import State, flow

from calibration.cycles import follow_up as chores
from calibration.cycles.startup import guarded

from .engine import TASKS, publish, report_crash


@flow(name="follow-up", on_crashed=[report_crash])
def follow_up(
    project: str, judges: list[str] | None = None, date: datetime.date | None = None
) -> State[None]:
    with guarded("follow-up", project, date) as space:
        return publish("follow-up", chores.run(space, TASKS, judges))
