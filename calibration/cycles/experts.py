"""The experts' batch, which goes out with a recalibration, or as soon after it as there is traffic."""

from dataclasses import dataclass
from functools import partial

from calibration.alerts.schedule import due
from calibration.alerts.status import Status
from calibration.cycles import drawing
from calibration.cycles.drawing import Prepared
from calibration.cycles.job import Job
from calibration.cycles.steps import Engine
from calibration.cycles.versions import current_judge
from calibration.cycles.workspace import Workspace
from calibration.errors import DataError, NoTraffic
from calibration.logs import log
from calibration.periods import Kind
from calibration.scoring.batch import Batch, Sample

KIND = Kind.EXPERT_REVIEW


@dataclass(frozen=True)
class Turn:
    """What the experts have to go with a recalibration."""

    batch: Batch | None = None
    new: Prepared | None = None
    why_none: str = ""


def ask_experts(space: Workspace, name: str) -> Turn:
    """Experts get one batch a quarter, and another after a red flag unless one is still out."""
    status = space.status(name)
    batch = _this_quarters(status)
    red_flag = any(alert.is_red_flag for alert in status.alerts)
    if not status.setup.has_traffic or (batch and not (red_flag and batch.scored_through is not None)):
        return Turn(batch, why_none="the judge has no traffic configured")
    drawn = _draw(space, name)
    if isinstance(drawn, str):
        return Turn(batch, why_none=drawn)
    return Turn(drawn.batch, drawing.write_files(space, drawn))


def catch_up(job: Job, engine: Engine, even_if_early: bool = False) -> None:
    """`even_if_early` draws the quarter's batch of a judge that has no recalibration to wait for."""
    space, name = job.space, job.name
    job.lock_calls()
    if prepared := engine.step(draw, KIND)(space, name, even_if_early):
        job.batches.append(engine.step(space.decide, KIND)(name, partial(drawing.hand_out, prepared)))


def draw(space: Workspace, name: str, even_if_early: bool) -> Prepared | None:
    space.load(name)
    current_judge(space, name)
    status = space.status(name)
    if not (due(status, KIND) or (even_if_early and not _this_quarters(status))):
        return None
    sample = _draw(space, name)
    if isinstance(sample, str):
        log.info("%s: the experts' batch must wait: %s", name, sample)
        return None
    # A second batch in a quarter is there to test today's version, and no other.
    is_of_use = sample.batch.version == status.version or not _this_quarters(status)
    return drawing.write_files(space, sample) if is_of_use else None


def _this_quarters(status: Status) -> Batch | None:
    last = status.last_batch(KIND)
    return last if last and last.period == KIND.period(status.today) else None


def _draw(space: Workspace, name: str) -> Sample | str:
    """The sample, or why there is none. It is the spot-check that raises an alert about the traffic."""
    space.outbox.send_early()
    try:
        return drawing.sampler(space, name).draw(KIND)
    except (NoTraffic, DataError) as error:
        return str(error).rstrip(".")
