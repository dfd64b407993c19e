"""The daily follow-up: labels, reminders, missed cycles, recalibrations, unsent messages, the heartbeat."""

import datetime

from prefect import State, flow

from calibration.cycles import follow_up as chores
from calibration.cycles.startup import guarded

from .artifacts import publish
from .engine import GRAPH, report_crash


@flow(name="follow-up", on_crashed=[report_crash])
def follow_up(
    project: str, judges: list[str] | None = None, date: datetime.date | None = None
) -> State[None]:
    with guarded("follow-up", project, date) as space:
        outcome = chores.run(space, GRAPH, judges)
        return publish(space, outcome, "follow-up")
