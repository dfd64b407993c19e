"""Has someone settle the experts' differences, and reminds all who owe labels: once for a whole group."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from calibration.alerts.alert import Part, Rule, Scope
from calibration.alerts.status import Status
from calibration.cycles import drawing
from calibration.cycles.announcing import announce
from calibration.cycles.bare_workspace import announced
from calibration.cycles.ledger import Ledger
from calibration.cycles.workspace import Workspace
from calibration.notify.requests import Addressed
from calibration.periods import Kind
from calibration.review import assign, review_files
from calibration.review.group_batch import joined
from calibration.scoring.batch import Assignment, Sample, unanswered
from calibration.store import batches
from calibration.text import count

SCOPE = Scope(Part.ADJUDICATION, Kind.EXPERT_REVIEW)

Test = Callable[[Sample, Status], bool]


def ask_adjudicators(space: Workspace, names: Sequence[str]) -> None:
    """A request names its files, so they are written first."""

    def with_splits(sample: Sample) -> Sample:
        if not (new := _new_splits(sample)):
            return sample
        return replace(sample.with_assignments(new), batch=replace(sample.batch, split_on=space.today))

    for stored in _folders(space, names, lambda sample, _: bool(_new_splits(sample))):
        samples = list(map(with_splits, stored))
        whole, before = joined(samples), {one.key for one in joined(stored).assignments}
        review_files.write(space.project, whole, [one for one in whole.assignments if one.key not in before])
        _commit(space, stored, with_splits, drawing.asking(space, samples, _owed(samples)).request())


def remind(space: Workspace, names: Sequence[str]) -> None:
    def reminded(sample: Sample) -> Sample:
        is_due = sample.batch.needs_reminder(space.today)
        return replace(sample, batch=replace(sample.batch, reminded=space.today)) if is_due else sample

    for stored in _folders(space, names, _needs_reminder):
        review_files.write(space.project, joined(stored), new=())
        _commit(space, stored, reminded, drawing.asking(space, stored, _owed(stored)).reminder())


def follow_adjudication(ledger: Ledger) -> None:
    """Raises or ends the alert that it is overdue."""
    last = ledger.status.last_batch(Kind.EXPERT_REVIEW)
    sample = ledger.history.samples.get(last.id) if last else None
    if not (sample and _awaits_adjudicator(sample, ledger.status)):
        ledger.resolve(lambda alert: alert.scope == SCOPE, "It is settled, or no longer needed.")
    elif ledger.today >= sample.batch.settle_by:
        batch, left = sample.batch, count(sample.to_adjudicate, "item")
        ledger.raise_(
            Rule.REVIEW_OVERDUE,
            SCOPE,
            f"The experts' differences on {left} of {batch.period} were to be settled by {batch.settle_by}, "
            f"in {batch.folder}/{assign.ADJUDICATOR}.html. Until then each expert's label counts for half.",
        )
    if any(alert.scope == SCOPE for alert in ledger.alerts):
        announce(ledger)


def _new_splits(sample: Sample) -> list[Assignment]:
    is_scored = sample.batch.kind is Kind.EXPERT_REVIEW and sample.batch.scored_through is not None
    return assign.adjudications(sample) if is_scored else []


def _awaits_adjudicator(sample: Sample, status: Status) -> bool:
    """Only the last batch's is chased, and only while it speaks of today's judge."""
    batch, last = sample.batch, status.last_batch(Kind.EXPERT_REVIEW)
    is_wanted = last and last.id == batch.id and status.setup.runs(batch.kind)
    return bool(is_wanted and sample.to_adjudicate and batch.version not in status.earlier_versions)


def _needs_reminder(sample: Sample, status: Status) -> bool:
    batch, today = sample.batch, status.today
    if not (status.setup.has_traffic and batch.needs_reminder(today) and today < batch.settle_by):
        return False
    return _awaits_adjudicator(sample, status) or (sample.awaits_labels(today) and not sample.is_erased)


def _owed(samples: Sequence[Sample]) -> list[Assignment]:
    """Once there is an adjudicator, only theirs."""
    whole = joined(samples)
    return [one for one in unanswered(whole.in_force) if one.adjudicates == bool(whole.batch.split_on)]


def _folders(space: Workspace, names: Sequence[str], needs_work: Test) -> list[list[Sample]]:
    own = ((sample, space.status(name)) for name in names for sample in space.history(name).samples.values())
    if not (folders := {sample.batch.folder for sample, status in own if needs_work(sample, status)}):
        return []
    with space.store.reading() as db:
        return batches.in_folders(db, folders)


def _commit(
    space: Workspace,
    stored: Sequence[Sample],
    change: Callable[[Sample], Sample],
    messages: Sequence[Addressed],
) -> None:
    """The first judge that changes brings the messages. Another run that was quicker has sent them."""
    changing = {one.batch.judge: one.batch.id for one in stored if change(one) is not one}

    def decide(ledger: Ledger) -> None:
        sample = ledger.history.samples[changing[ledger.judge]]
        if (changed := change(sample)) is not sample:
            ledger.save_sample(changed)
            for reviewer, message in messages if ledger.judge == next(iter(changing)) else ():
                ledger.tell(reviewer, message)

    space.commit_all([space.draft(name, announced(decide), [number]) for name, number in changing.items()])
