"""Runs a whole cycle in this process, with the same steps that the flows run as tasks."""

from collections.abc import Sequence
from pathlib import Path

from calibration.cycles import follow_up, recalibration, spot_check
from calibration.cycles.delivery import Outcome, deliver
from calibration.errors import DataError, UsageError
from calibration.jobs.job import Job, watch
from calibration.jobs.workspace import Workspace
from calibration.periods import Kind
from calibration.records.alerts import PROJECT
from calibration.review import labels


def cycle(
    space: Workspace, kind: Kind, names: list[str] | None, if_due: bool = False, try_fixes: bool = False
) -> Outcome:
    drawing = kind is Kind.SPOT_CHECK
    chosen = spot_check.judges(space, names) if drawing else space.project.judges(names)
    if not chosen and not if_due:
        raise UsageError("no judge has traffic in its config, so there is nothing to draw from")
    jobs = []
    for name in chosen:
        with watch(space, name, kind) as job:
            recalibration.run(job, if_due, try_fixes) if try_fixes else follow_up.CYCLES[kind](job, if_due)
        jobs.append(job)
    return deliver(space, jobs, needs_level=not drawing)


def chores(space: Workspace, names: list[str] | None = None, catching_up: bool = True) -> Outcome:
    jobs = labels.read_inbox(space)
    for name in space.project.judges(names):
        jobs += follow_up.attend(space, name, catching_up)
    return follow_up.finish(space, jobs)


def import_labels(space: Workspace, paths: Sequence[Path]) -> Outcome:
    """A bad file raises no alert: whoever imports it is there to see the error."""
    reading, judges = Job(space, PROJECT, "labels"), set[str]()
    for path in paths:
        try:
            judges |= {batch.judge for batch in labels.import_file(space, path).batches}
        except DataError as error:
            reading.fail(UsageError(str(error)))
    jobs = [reading]
    for name in space.project.judges():
        if name in judges:
            with watch(space, name, follow_up.SCOPE) as job:
                labels.settle(job)
            jobs.append(job)
    return deliver(space, jobs, needs_level=False)
