"""The monthly spot-check's first half: a batch goes to people. `batch_results` is its second."""

from collections.abc import Sequence
from dataclasses import dataclass

from calibration.alerts.alert import Scope
from calibration.cycles import budget, drawing
from calibration.cycles.bare_workspace import Draft, announced
from calibration.cycles.drawing import Prepared
from calibration.cycles.job import Job
from calibration.cycles.ledger import Ledger
from calibration.cycles.steps import Engine, cleared_to_run
from calibration.cycles.workspace import Workspace
from calibration.errors import UsageError
from calibration.periods import Kind, Turn
from calibration.scoring.batch import Batch
from calibration.store import batches

KIND = Kind.SPOT_CHECK


@dataclass(frozen=True)
class Gathered:
    judges: Sequence[str]
    """Those of the group whose traffic is in order."""
    prepared: Prepared
    """It is empty if they must wait."""
    turn: Turn | None = None


def run(job: Job, engine: Engine, if_due: bool = False, out_of_turn: bool = False) -> None:
    """The first of a group's judges to get here draws for them all."""
    space, name = job.space, job.name
    job.lock(KIND)
    with drawing.one_at_a_time(space, name):
        if engine.step(load, KIND)(space, name, if_due):
            gathered = engine.step(draw, KIND)(space, name, out_of_turn)
            drafts = engine.step(decide, KIND)(space, gathered)
            job.batches += engine.step(drawing.commit, KIND)(space, drafts)


def draw_first(job: Job, engine: Engine) -> bool:
    """A judge with no golden set needs a batch before its first canary. False if that must wait its turn."""
    space, name = job.space, job.name

    def has_items() -> bool:
        return bool(space.project.config.judges[name].golden_set or space.history(name).checks)

    if not has_items():
        run(job, engine, if_due=bool(space.history(name).turns))
    return has_items()


def load(space: Workspace, name: str, if_due: bool = False) -> bool:
    """Whether there is anything to do."""
    has_nothing_to_draw = if_due and not space.project.config.judges[name].traffic
    if has_nothing_to_draw or not (status := cleared_to_run(space, name, KIND, if_due)):
        return False
    last = status.last_batch(KIND)
    if last and last.period > KIND.period(space.today):
        raise UsageError(f"the date {space.today} is before {name}'s last batch, of {last.period}")
    return True


def draw(space: Workspace, name: str, out_of_turn: bool) -> Gathered:
    """Even for a judge that must wait, so that broken traffic is told in any month.

    If the month has its batch, any of its files that are missing are made again.
    """
    months = [
        one.folder for one in space.history(name).batches_of(KIND) if one.period == KIND.period(space.today)
    ]
    if months:
        with space.store.reading() as db:
            (stored,) = batches.in_folders(db, months[:1])
        return Gathered([name], drawing.write_files(space, stored))
    samples = drawing.draw(space, name, KIND)
    turn = budget.turn(space, space.project.config.group_of(name), out_of_turn)
    prepared = Prepared() if turn and turn.waited else drawing.write_files(space, samples)
    return Gathered([sample.batch.judge for sample in samples], prepared, turn)


def decide(space: Workspace, gathered: Gathered) -> list[Draft[list[Batch]]]:
    def hand_out(ledger: Ledger) -> list[Batch]:
        ledger.succeeded(Scope.of(KIND))
        if turn := gathered.turn:
            ledger.change(turns=(*(one for one in ledger.history.turns if one.period != turn.period), turn))
        return drawing.hand_out(gathered.prepared, ledger)

    return [space.draft(name, announced(hand_out)) for name in gathered.judges]
