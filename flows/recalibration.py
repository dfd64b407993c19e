"""The quarterly recalibration: the whole golden set, the bias audit, and a decision.

Its steps are in `calibration.cycles.recalibration.run`.
"""

import datetime

from prefect import State, flow

from calibration.cycles import all_judges
from calibration.cycles.startup import guarded
from calibration.periods import Kind

from .artifacts import publish
from .engine import GRAPH, report_crash


@flow(name="recalibration", on_crashed=[report_crash])
def recalibration(
    project: str,
    judges: list[str] | None = None,
    if_due: bool = False,
    date: datetime.date | None = None,
    try_fixes: bool = False,
) -> State[None]:
    with guarded("recalibration", project, date) as space:
        outcome = all_judges.cycle(space, Kind.RECALIBRATION, judges, if_due, try_fixes, GRAPH)
        return publish(space, outcome, "recalibration")
