"""`release`: did the product get better? It draws a batch for the question, and later gives the answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from calibration.alerts import releases
from calibration.alerts.alert import Part, Scope
from calibration.cycles import batch_results, budget, drawing, inbox
from calibration.cycles.job import Job
from calibration.cycles.ledger import Ledger
from calibration.cycles.outcome import Outcome, deliver
from calibration.cycles.steps import DIRECT
from calibration.cycles.versions import current_judge
from calibration.cycles.workspace import Workspace
from calibration.errors import UsageError, gravest
from calibration.inputs.items import TEXT_FIELDS
from calibration.inputs.paths import path_key
from calibration.logs import log
from calibration.periods import Kind
from calibration.review import batch_scores, release_draw, release_scores, review_files
from calibration.scoring.batch import Batch, Sample, Sides, unanswered
from calibration.scoring.result import Result
from calibration.store import batches
from calibration.text import count, fold


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    """Of the whole run, which reads the inbox too."""
    batch: Batch
    results: Sequence[Result]
    """Of this comparison. There are none while labels are awaited."""

    @property
    def exit_status(self) -> int:
        """The judge's level plays no part, since the answer rests on people's labels."""
        own = releases.exit_status(self.results) if self.results else 4
        return gravest([own, *(problem.exit_status for problem in self.outcome.problems)])


def release(space: Workspace, judge: str | None, sides: Sides) -> Answer:
    name = _judge_for(space, judge, sides)
    jobs = inbox.read_inbox(space, DIRECT)
    job = Job(space, name, Scope(Part.CHORES))
    with job.held:
        job.lock(Kind.RELEASE)
        space.load(name)
        current_judge(space, name)
        batch = _drawn(space, name, sides)
    batch_results.score_batches(space, name)
    job.results += _results(space, batch, sides)
    if not job.results:
        job.batches.append(batch)
    return Answer(deliver(space, [*jobs, job], needs_level=False), batch, job.results)


def _results(space: Workspace, batch: Batch, asked: Sides) -> list[Result]:
    """A batch answers the question either way round, but what is stored and told stays as it was drawn."""
    history = space.history(batch.judge, [batch.id])
    sample = history.samples[batch.id]
    if not sample.is_settled:
        return []
    assert batch.sides
    if fold(asked.old) == fold(batch.sides.old):
        return [one for one in history.results if one.batch == batch.id]
    turned = replace(batch.sides, old=batch.sides.new, new=batch.sides.old)
    sample = replace(sample, batch=replace(sample.batch, sides=turned))
    setup = space.setup(batch.judge, history.version)
    return batch_scores.results_of(sample, history, setup, space.judge(batch.judge))


def _judge_for(space: Workspace, judge: str | None, sides: Sides) -> str:
    config = space.project.config.judges
    with_traffic = [name for name in space.project.judges() if config[name].traffic]
    if not judge and len(with_traffic) > 1:
        raise UsageError(f"say which judge with --judge: {', '.join(with_traffic)}")
    name = space.project.one_judge(judge or next(iter(with_traffic), None))
    if space.judge(name).form.pairwise:
        raise UsageError(
            f"{name} compares pairs of outputs, so it has no pass rate to compare between releases"
        )
    if fold(sides.old) == fold(sides.new) or not (fold(sides.old) and fold(sides.new)):
        raise UsageError("give two different releases")
    if path_key(sides.column) in ("", "verdict", *TEXT_FIELDS):
        raise UsageError("--by takes the column of the traffic that names the release")
    return name


def _drawn(space: Workspace, name: str, sides: Sides) -> Batch:
    """Its batch, which is drawn or added to if it is smaller than is asked for."""
    earlier = next(
        (one for one in space.history(name).batches if one.sides and _are_same(one.sides, sides)), None
    )
    stored = None
    if earlier and earlier.sides:
        with space.store.reading() as db:
            (stored,) = batches.samples(db, [earlier], with_text=True)
        if sides.labels <= earlier.sides.labels:
            if not stored.is_settled:
                review_files.write(space.project, stored, new=())
            return earlier
        if stored.is_erased:
            raise UsageError(f"the text of {earlier.folder} has been erased, so it can't be added to")
        sides = replace(earlier.sides, labels=sides.labels)
    sample = release_draw.draw(drawing.sampler(space, name), sides, stored)
    had = {one.key for one in stored.assignments} if stored else set()
    new = [one for one in sample.assignments if one.key not in had]
    for warning in _warnings(space, sample, sides, len({one.item for one in new})):
        log.warning("%s", warning)
    review_files.write(space.project, sample, new)
    request = drawing.asking(space, [sample], unanswered(sample.assignments)).request() if new else []

    def hand_out(ledger: Ledger) -> Batch:
        # Labels may have come in meanwhile.
        now = ledger.history.samples.get(sample.batch.id)
        saved = ledger.save_sample(sample.with_assignments(now.assignments if now else ()))
        for reviewer, message in request:
            ledger.tell(reviewer, message)
        return saved.batch

    return space.decide(name, hand_out, [earlier.id] if earlier else ())


def _warnings(space: Workspace, sample: Sample, sides: Sides, added: int) -> Iterator[str]:
    if short := release_scores.short_side(sample, sides):
        yield f"the batch has fewer than {sides.labels} items, since the traffic has no more of {short}"
    if added and (left := budget.left(space)) is not None:
        rest = (
            f"is {added - left:,} over"
            if added > left
            else f"has {left - added:,} left for spot-checks under"
        )
        yield f"with these {count(added, 'item')}, the month {rest} review.items_per_month"


def _are_same(one: Sides, other: Sides) -> bool:
    return set(map(fold, one.slices)) == set(map(fold, other.slices))
