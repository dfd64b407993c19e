"""The experts' batch, which goes out with a recalibration, or as soon after it as there is traffic."""

from calibration.alerts.owed import owed
from calibration.alerts.standing import Standing
from calibration.errors import DataError, NoTraffic
from calibration.jobs import outbox, standings
from calibration.jobs.identity import current_judge
from calibration.jobs.job import Job
from calibration.jobs.ledger import ledger
from calibration.jobs.workspace import Workspace, log
from calibration.periods import Kind
from calibration.records.batches import Batch, Sample
from calibration.review import sampling

KIND = Kind.EXPERT_REVIEW


def this_quarters(standing: Standing) -> Batch | None:
    last = standing.last_batch(KIND)
    return last if last and last.period == KIND.period(standing.today) else None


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
    standing = standings.one(space, name)
    if not (owed(standing, KIND) or (even_if_early and not this_quarters(standing))):
        return
    sample = draw(space, name)
    if isinstance(sample, str):
        log.info("%s: the experts' batch must wait: %s", name, sample)
    # A second batch in a quarter is there to test today's version, and no other.
    elif sample.batch.version == standing.version or not this_quarters(standing):
        sampling.write_batch(space, sample)
        with ledger(space, name) as book:
            job.batches.append(sampling.hand_out(book, sample))
