"""The weekly canary: each judge grades its golden set, and is tested against its baseline.

Its steps are in `calibration.cycles.canary.run`.
"""

import datetime

from prefect import State, flow

from calibration.cycles import all_judges
from calibration.cycles.startup import guarded
from calibration.periods import Kind

from .artifacts import publish
from .engine import GRAPH, report_crash


@flow(name="canary", on_crashed=[report_crash])
def canary(
    project: str, judges: list[str] | None = None, if_due: bool = False, date: datetime.date | None = None
) -> State[None]:
    with guarded("canary", project, date) as space:
        outcome = all_judges.cycle(space, Kind.CANARY, judges, if_due, engine=GRAPH)
        return publish(space, outcome, "canary")
