"""The last step of every cycle: deliver what came of the work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from calibration.alerts import releases
from calibration.alerts.alert import PROJECT
from calibration.alerts.status import Status
from calibration.cycles import last_resort, statuses
from calibration.cycles.announcing import announce
from calibration.cycles.job import Job, Problem
from calibration.cycles.workspace import Workspace
from calibration.errors import StoreError, gravest
from calibration.notify.report import html
from calibration.notify.report.stopped import REPORT_FILE
from calibration.scoring.batch import Batch
from calibration.scoring.result import Result


@dataclass(frozen=True)
class Outcome:
    results: Sequence[Result] = ()
    batches: Sequence[Batch] = ()
    problems: Sequence[Problem] = ()
    statuses: Sequence[Status] = ()
    needs_level: bool = True
    """Whether an unknown level is a shortfall; it isn't for work that only asks people for labels."""

    @classmethod
    def of(cls, jobs: Sequence[Job]) -> "Outcome":
        return cls(
            [result for job in jobs for result in job.results],
            list({batch.id: batch for job in jobs for batch in job.batches}.values()),
            [problem for job in jobs for problem in job.problems],
        )

    @property
    def failures(self) -> list[str]:
        """What went wrong with the pipeline, as against with a judge's quality or a late reviewer."""
        failed = [f"{one.judge}: {one.score.reason}" for one in self.results if one.asked and not one.sound]
        return [str(problem) for problem in self.problems if not problem.locked_out] + list(
            dict.fromkeys(failed)
        )

    @property
    def exit_status(self) -> int:
        exits = {problem.exit_status for problem in self.problems}
        levels = [status.level for status in self.statuses]
        if any(level and level.urgent for level in levels):
            exits.add(3)
        of_judges = [result for result in self.results if not result.release]
        if (self.needs_level and None in levels) or any(result.kappa is None for result in of_judges):
            exits.add(4)
        # An unattended run speaks of the judges alone.
        if not self.needs_level and (compared := [result for result in self.results if result.release]):
            exits.add(releases.exit_status(compared))
        return gravest(exits)


def deliver(space: Workspace, jobs: Sequence[Job], needs_level: bool = True) -> Outcome:
    """Send the outbox and refresh the report."""
    done = Outcome.of(jobs)
    problems = list(done.problems)
    found: list[Status] = []
    try:
        problems += send_messages(space)
        space.outbox.save_state()
        everyone = write_report(space, space.root / REPORT_FILE)
        found = [status for status in everyone if any(job.name == status.judge for job in jobs)]
    except (StoreError, OSError) as error:
        if not any(problem.in_store for problem in problems):
            problems.append(Problem(PROJECT, str(error), getattr(error, "exit_status", 2), in_store=True))
    if trouble := next((problem.message for problem in problems if problem.in_store), None):
        last_resort.sound(space.root, last_resort.STORE, trouble)
    else:
        last_resort.stand_down(space.root, last_resort.STORE)
    return replace(done, problems=problems, statuses=found, needs_level=needs_level)


def write_report(space: Workspace, path: Path) -> list[Status]:
    """Returns the statuses that it shows."""
    with space.store.reading() as db:
        found, every_alert = statuses.as_of_today(space, db, space.project.judges())
        found = [statuses.with_patterns(db, status) for status in found]
        report = html.gather(db, found, every_alert, space.now, space.project.config.timezone)
    html.write(report, path)
    return found


def send_messages(space: Workspace) -> list[Problem]:
    """A change of config may have opened or ended an alert of a judge that had no other work today."""
    for history in list(space.known.histories.values()):
        if any(alert.resolved or not alert.notified for alert in history.alerts):
            space.decide_quietly(history.judge, announce)
    return [Problem(PROJECT, failure, 4) for failure in space.outbox.send()]
