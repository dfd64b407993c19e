"""The monthly spot-check's first half: a batch goes to people. `batch_results` is its second."""

from calibration.alerts.alert import Scope
from calibration.cycles import drawing
from calibration.cycles.bare_workspace import Draft, announced
from calibration.cycles.drawing import Prepared
from calibration.cycles.job import Job
from calibration.cycles.ledger import Ledger
from calibration.cycles.steps import Engine, cleared_to_run
from calibration.cycles.workspace import Workspace
from calibration.errors import UsageError
from calibration.periods import Kind
from calibration.review.sampling import Sampler
from calibration.scoring.batch import Batch
from calibration.store import batches

KIND = Kind.SPOT_CHECK


def run(job: Job, engine: Engine, if_due: bool = False) -> None:
    space, name = job.space, job.name
    job.lock(KIND)
    if sampler := engine.step(load, KIND)(space, name, if_due):
        prepared = engine.step(draw, KIND)(space, sampler)
        draft = engine.step(decide, KIND)(space, prepared)
        job.batches.append(engine.step(space.commit, KIND)(draft))


def draw_first(job: Job, engine: Engine) -> None:
    """A judge with no golden set needs a batch before its first canary."""
    space, name = job.space, job.name
    if not (space.project.config.judges[name].golden_set or space.history(name).batches):
        run(job, engine)


def load(space: Workspace, name: str, if_due: bool = False) -> Sampler | None:
    """None if there is nothing to do."""
    has_nothing_to_draw = if_due and not space.project.config.judges[name].traffic
    if has_nothing_to_draw or not (status := cleared_to_run(space, name, KIND, if_due)):
        return None
    last = status.last_batch(KIND)
    if last and last.period > KIND.period(space.today):
        raise UsageError(f"the date {space.today} is before {name}'s last batch, of {last.period}")
    return drawing.sampler(space, name)


def draw(space: Workspace, sampler: Sampler) -> Prepared:
    """If the month has its batch, any of its files that are missing are made again."""
    months = [batch for batch in sampler.history.batches_of(KIND) if batch.period == KIND.period(space.today)]
    if not months:
        space.outbox.send_early()
        return drawing.write_files(space, sampler.draw(KIND))
    with space.store.reading() as db:
        stored, *_ = batches.samples(db, months, with_text=True)
    return drawing.write_files(space, stored)


def decide(space: Workspace, prepared: Prepared) -> Draft[Batch]:
    def hand_out(ledger: Ledger) -> Batch:
        ledger.succeeded(Scope.of(KIND))
        return drawing.hand_out(prepared, ledger)

    return space.draft(prepared.sample.batch.judge, announced(hand_out))
