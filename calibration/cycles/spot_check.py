"""The monthly spot-check's first half: plan, draw, hand out. `labels` is its second."""

from dataclasses import dataclass

from calibration.cycles.calendar import should_run
from calibration.errors import UsageError
from calibration.grading import asking
from calibration.jobs import outbox
from calibration.jobs.job import Job
from calibration.jobs.workspace import Workspace
from calibration.judges.judge import Judge
from calibration.periods import Kind
from calibration.records.alerts import Rule
from calibration.records.batches import Batch
from calibration.review import sampling
from calibration.review.sampling import Sample
from calibration.stats.mix import shifts
from calibration.store import batches

KIND = Kind.SPOT_CHECK
MIX_SCOPE = "traffic"


@dataclass(frozen=True)
class Plan:
    job: Job
    judge: Judge
    last: Batch | None


def judges(space: Workspace, names: list[str] | None) -> list[str]:
    """Those named, or all that have traffic."""
    return [
        name for name in space.project.judges(names) if names or space.project.config.judges[name].traffic
    ]


def plan(job: Job, if_due: bool = False) -> Plan | None:
    """None if the month has its batch. A run by hand then makes any of its missing files again."""
    job.lock(KIND)
    judge = asking.current_judge(job)
    if (if_due and not judge.config.traffic) or not (calendar := should_run(job, KIND, None, if_due)):
        return None
    with job.space.store.reading() as db:
        last = next((batch for batch in reversed(batches.batches(db, job.name)) if batch.kind is KIND), None)
    if last and last.period > calendar.period:
        raise UsageError(f"the date {job.space.today} is before {job.name}'s last batch, of {last.period}")
    if last and last.period == calendar.period:
        sampling.write_files(job.space, sampling.stored(job.space, last), overwrite=False)
        job.batches.append(last)
        if KIND in calendar.failing:
            with job.ledger() as book:
                book.succeeded(KIND)
        return None
    return Plan(job, judge, last)


def draw(plan: Plan) -> Sample:
    outbox.send_early(plan.job.space)
    sample = sampling.draw(plan.job.space, plan.judge, KIND)
    sampling.write_files(plan.job.space, sample)
    return sample


def hand_out(plan: Plan, sample: Sample) -> Batch:
    last, new = plan.last, sample.batch
    moved = shifts(last.traffic, new.traffic) if last and last.version == new.version else {}
    with plan.job.ledger() as book:
        book.succeeded(KIND)
        if last and moved:
            mix = ", ".join(f"{verdict} {old:.0%} → {now:.0%}" for verdict, (old, now) in moved.items())
            book.raise_(
                Rule.TRAFFIC_SHIFT, MIX_SCOPE, f"The mix of verdicts moved since {last.period}: {mix}."
            )
        else:
            book.resolve(
                lambda alert: alert.rule is Rule.TRAFFIC_SHIFT, "The mix of verdicts is steady again."
            )
        batch = sampling.hand_out(book, sample)
    plan.job.batches.append(batch)
    return batch


def run(job: Job, if_due: bool = False) -> None:
    if planned := plan(job, if_due):
        hand_out(planned, draw(planned))
