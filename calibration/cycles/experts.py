"""The experts' batch, which goes out with a recalibration, or as soon after it as there is traffic."""

from calibration.alerts.schedule import due
from calibration.alerts.status import Status
from calibration.cycles import statuses
from calibration.cycles.job import Job
from calibration.cycles.ledger import ledger
from calibration.cycles.renames import current_judge
from calibration.cycles.workspace import Workspace, log
from calibration.errors import DataError, NoTraffic
from calibration.notify import outbox
from calibration.periods import Kind
from calibration.review import sampling
from calibration.scoring.batch import Batch, Sample

KIND = Kind.EXPERT_REVIEW


def this_quarters(status: Status) -> Batch | None:
    last = status.last_batch(KIND)
    return last if last and last.period == KIND.period(status.today) else None


def draw(space: Workspace, name: str) -> Sample | str:
    """The sample, or why there is none. It is the spot-check that raises an alert about the traffic."""
    outbox.send_early(space)
    try:
        return sampling.draw(space, space.judge(name), KIND)
    except (NoTraffic, DataError) as error:
        return str(error).rstrip(".")


def catch_up(job: Job, even_if_early: bool = False) -> None:
    """`even_if_early` draws the quarter's batch of a judge that has no recalibration to wait for."""
    space, name = job.space, job.name
    job.lock_calls()
    current_judge(space, name)
    status = statuses.one(space, name)
    if not (due(status, KIND) or (even_if_early and not this_quarters(status))):
        return
    sample = draw(space, name)
    if isinstance(sample, str):
        log.info("%s: the experts' batch must wait: %s", name, sample)
    # A second batch in a quarter is there to test today's version, and no other.
    elif sample.batch.version == status.version or not this_quarters(status):
        sampling.write_batch(space, sample)
        with ledger(space, name) as book:
            job.batches.append(sampling.hand_out(book, sample))
