"""The last step of every cycle: deliver what came of the work."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from calibration.alerts.standing import Standing
from calibration.errors import StoreError
from calibration.jobs import alarm, outbox, standings
from calibration.jobs.job import Job, Problem
from calibration.jobs.ledger import ledger
from calibration.jobs.workspace import Workspace
from calibration.records.alerts import PROJECT
from calibration.records.batches import Batch
from calibration.records.results import Result
from calibration.report import page
from calibration.report.stopped import REPORT_FILE
from calibration.store import alerts


@dataclass(frozen=True)
class Outcome:
    results: Sequence[Result] = ()
    batches: Sequence[Batch] = ()
    problems: Sequence[Problem] = ()
    standings: Sequence[Standing] = ()
    needs_level: bool = True
    """Whether an unknown level is a shortfall; it isn't for work that only asks people for labels."""

    @property
    def failures(self) -> list[str]:
        """What went wrong with the pipeline, as against with a judge's quality or a late reviewer."""
        failed = [f"{one.judge}: {one.score.reason}" for one in self.results if one.asked and not one.sound]
        return [str(problem) for problem in self.problems if not problem.locked_out] + list(
            dict.fromkeys(failed)
        )

    @property
    def exit_status(self) -> int:
        statuses = {problem.exit_status for problem in self.problems}
        levels = [standing.level for standing in self.standings]
        if any(level and level.urgent for level in levels):
            statuses.add(3)
        if (self.needs_level and None in levels) or any(result.kappa is None for result in self.results):
            statuses.add(4)
        return min(statuses, default=0)


def deliver(space: Workspace, jobs: Sequence[Job], needs_level: bool = True) -> Outcome:
    """Send the outbox and refresh the report."""
    problems = [problem for job in jobs for problem in job.problems]
    found: list[Standing] = []
    try:
        _announce_the_rest(space)
        problems += [Problem(PROJECT, failure, 4) for failure in outbox.send(space)]
        everyone = write_report(space, space.root / REPORT_FILE)
        found = [standing for standing in everyone if any(job.name == standing.judge for job in jobs)]
    except (StoreError, OSError) as error:
        if not any(problem.in_store for problem in problems):
            problems.append(Problem(PROJECT, str(error), getattr(error, "exit_status", 2), in_store=True))
    if trouble := next((problem.message for problem in problems if problem.in_store), None):
        alarm.sound(space.root, alarm.STORE, trouble)
    else:
        alarm.stand_down(space.root, alarm.STORE)
    results = [result for job in jobs for result in job.results]
    return Outcome(results, [batch for job in jobs for batch in job.batches], problems, found, needs_level)


def write_report(space: Workspace, path: Path) -> list[Standing]:
    """Returns the standings that it shows."""
    with space.store.reading() as db:
        found, every_alert = standings.as_of_today(space, db, space.project.judges())
        report = page.gather(db, found, every_alert, space.now, space.project.config.timezone)
    page.write(report, path)
    return found


def _announce_the_rest(space: Workspace) -> None:
    """A change of config may have opened or ended an alert of a judge that had no other work today."""
    with space.store.reading() as db:
        untold = {alert.judge for alert in alerts.alerts(db) if alert.resolved or not alert.notified}
    for name in sorted(untold):
        with ledger(space, name):
            pass
