"""The monthly spot-check: a batch of traffic goes to people. The daily follow-up takes their labels back.

Its steps are in `calibration.cycles.spot_check.run`.
"""

import datetime

from prefect import State, flow

from calibration.cycles import all_judges
from calibration.cycles.startup import guarded
from calibration.periods import Kind

from .artifacts import publish
from .engine import GRAPH, report_crash


@flow(name="spot-check", on_crashed=[report_crash])
def spot_check(
    project: str, judges: list[str] | None = None, if_due: bool = False, date: datetime.date | None = None
) -> State[None]:
    with guarded("spot-check", project, date) as space:
        outcome = all_judges.cycle(space, Kind.SPOT_CHECK, judges, if_due, engine=GRAPH)
        return publish(space, outcome, "spot-check")
