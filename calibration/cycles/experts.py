"""The experts' batch, which goes out with a recalibration, or as soon after it as there is traffic."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from calibration.alerts.schedule import due
from calibration.alerts.status import Status
from calibration.cycles import drawing
from calibration.cycles.bare_workspace import announced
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
class Asked:
    """What the experts have to go with a recalibration."""

    batch: Batch | None = None
    new: Prepared = field(default_factory=Prepared)
    why_none: str = ""


def ask_experts(space: Workspace, name: str) -> Asked:
    """Experts get one batch a quarter, and another after a red flag unless one is still out."""
    space.load(name)
    status = space.status(name)
    batch = _this_quarters(status)
    red_flag = any(alert.is_red_flag for alert in status.alerts)
    if not status.setup.runs(KIND):
        lacks = "no spot-check of this version has a result yet"
        return Asked(why_none=lacks if status.setup.has_traffic else "the judge has no traffic configured")
    if batch and not (red_flag and batch.scored_through is not None):
        return Asked(batch)
    drawn = _draw(space, name)
    if isinstance(drawn, str):
        return Asked(batch, why_none=drawn)
    return Asked(_own(drawn, name), drawing.write_files(space, drawn))


def catch_up(job: Job, engine: Engine, even_if_early: bool = False) -> None:
    """`even_if_early` draws the quarter's batch of a judge that has no recalibration to wait for."""
    space, name = job.space, job.name
    job.lock_calls()
    with drawing.one_at_a_time(space, name):
        if prepared := engine.step(draw, KIND)(space, name, even_if_early):
            job.batches += engine.step(hand_out, KIND)(space, prepared)


def draw(space: Workspace, name: str, even_if_early: bool) -> Prepared | None:
    space.load(name)
    current_judge(space, name)
    status = space.status(name)
    is_first = status.setup.runs(KIND) and not _this_quarters(status)
    if not (due(status, KIND) or (even_if_early and is_first)):
        return None
    drawn = _draw(space, name)
    if isinstance(drawn, str):
        log.info("%s: the experts' batch must wait: %s", name, drawn)
        return None
    # A second batch in a quarter is there to test today's version, and no other.
    return (
        drawing.write_files(space, drawn) if is_first or _own(drawn, name).version == status.version else None
    )


def hand_out(space: Workspace, prepared: Prepared) -> list[Batch]:
    decide = announced(partial(drawing.hand_out, prepared))
    drafts = [space.draft(sample.batch.judge, decide) for sample in prepared.samples]
    return drawing.commit(space, drafts)


def _own(drawn: Sequence[Sample], name: str) -> Batch:
    return next(sample.batch for sample in drawn if sample.batch.judge == name)


def _this_quarters(status: Status) -> Batch | None:
    last = status.last_batch(KIND)
    return last if last and last.period == KIND.period(status.today) else None


def _draw(space: Workspace, name: str) -> list[Sample] | str:
    """The samples, or why there are none. It is the spot-check that raises an alert about the traffic."""
    try:
        return drawing.draw(space, name, KIND)
    except (NoTraffic, DataError) as error:
        return str(error).rstrip(".")
