"""The monthly spot-check's first half: plan, draw, hand out. `review.labels` is its second."""

from calibration.alerts.alert import Scope
from calibration.cycles.job import Job
from calibration.cycles.ledger import ledger
from calibration.cycles.steps import Engine, cleared_to_run
from calibration.cycles.workspace import Workspace
from calibration.errors import UsageError
from calibration.notify import outbox
from calibration.periods import Kind
from calibration.review import sampling
from calibration.scoring.batch import Batch, Sample
from calibration.store import batches

KIND = Kind.SPOT_CHECK


def run(job: Job, engine: Engine, if_due: bool = False) -> None:
    space, name = job.space, job.name
    job.lock(KIND)
    if engine.step(plan, name)(space, name, if_due):
        sample = engine.step(draw, name)(space, name)
        job.batches.append(engine.step(hand_out, name)(space, sample))


def draw_first(job: Job, engine: Engine) -> None:
    """A judge with no golden set needs a batch before its first canary."""
    space, name = job.space, job.name
    if space.project.config.judges[name].golden_set:
        return
    with space.store.reading() as db:
        drawn = batches.batches(db, name)
    if not drawn:
        run(job, engine)


def plan(space: Workspace, name: str, if_due: bool = False) -> bool:
    """Whether there is anything to do."""
    has_nothing_to_draw = if_due and not space.project.config.judges[name].traffic
    if has_nothing_to_draw or not (status := cleared_to_run(space, name, KIND, if_due)):
        return False
    last = status.last_batch(KIND)
    if last and last.period > KIND.period(space.today):
        raise UsageError(f"the date {space.today} is before {name}'s last batch, of {last.period}")
    return True


def draw(space: Workspace, name: str) -> Sample:
    """If the month has its batch, any of its files that are missing are made again."""
    with space.store.reading() as db:
        months = (
            b for b in batches.batches(db, name) if (b.kind, b.period) == (KIND, KIND.period(space.today))
        )
        stored = next((batches.sample(db, batch) for batch in months), None)
    outbox.send_early(space)
    sample = stored or sampling.draw(space, space.judge(name), KIND)
    sampling.write_batch(space, sample)
    return sample


def hand_out(space: Workspace, sample: Sample) -> Batch:
    with ledger(space, sample.batch.judge) as book:
        book.succeeded(Scope.of(KIND))
        return sample.batch if sample.batch.id else sampling.hand_out(book, sample)
