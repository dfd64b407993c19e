"""The quarterly recalibration: the whole golden set, the bias audit, and a decision.

Its steps are in `calibration.cycles.recalibration.run`.
"""

import datetime

from prefect import State, flow

from calibration.cycles import all_judges
from calibration.cycles.startup import guarded
from calibration.periods import Kind

from .engine import TASKS, publish, report_crash


@flow(name="recalibration", on_crashed=[report_crash])
def recalibration(
    project: str,
    judges: list[str] | None = None,
    if_due: bool = False,
    date: datetime.date | None = None,
    try_fixes: bool = False,
) -> State[None]:
    with guarded("recalibration", project, date) as space:
        return publish(
            "recalibration", all_judges.cycle(space, Kind.RECALIBRATION, judges, if_due, try_fixes, TASKS)
        )
