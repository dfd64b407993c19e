"""Has someone settle the items on which the experts differ, and chases that like any review."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from calibration.alerts.alert import Part, Rule, Scope
from calibration.cycles.announcing import announce
from calibration.cycles.ledger import Ledger
from calibration.cycles.workspace import Workspace
from calibration.notify import requests
from calibration.periods import Kind
from calibration.review import assign, review_files
from calibration.scoring.batch import Assignment, Batch, Sample, unanswered
from calibration.store import batches
from calibration.text import count

SCOPE = Scope(Part.ADJUDICATION, Kind.EXPERT_REVIEW)


@dataclass(frozen=True)
class Splits:
    batch: Batch
    new: Sequence[Assignment]
    files: tuple[str, ...] = ()


def write_files(space: Workspace, splits: Splits) -> Splits:
    with space.store.reading() as db:
        (sample,) = batches.samples(db, [replace(splits.batch, split_on=space.today)], with_text=True)
    review_files.write(space.root, sample.with_assignments(splits.new), splits.new)
    return replace(splits, files=review_files.to_send(space.root, splits.batch.folder, splits.new))


def ask(ledger: Ledger, sample: Sample, splits: Splits) -> None:
    ledger.save_sample(sample.with_assignments(splits.new))
    sample = ledger.save_progress(sample.batch, split_on=ledger.today)
    pending = [one for one in unanswered(sample.assignments) if one.adjudicates]
    ledger.untold.news.append(requests.request(sample.batch, pending, splits.files, ledger.setup.version))


def follow(ledger: Ledger, chase: bool) -> None:
    """Only the last batch's is chased, and only while it speaks of today's judge."""
    if not (drawn := ledger.history.batches_of(Kind.EXPERT_REVIEW)):
        return
    last, sample = drawn[-1], ledger.history.samples.get(drawn[-1].id)
    left = sample.to_adjudicate if sample else 0
    if not ((left and chase) or any(alert.scope == SCOPE for alert in ledger.open)):
        return
    if not (sample and left and last.split_on) or last.version in ledger.status.earlier_versions:
        ledger.resolve(lambda alert: alert.scope == SCOPE, "It is settled, or no longer needed.")
    elif ledger.today >= last.settle_by:
        ledger.raise_(
            Rule.REVIEW_OVERDUE,
            SCOPE,
            f"The experts' differences on {count(left, 'item')} of {last.period} were to be settled by "
            f"{last.settle_by}, in {last.folder}/{assign.ADJUDICATOR}.html. "
            "Until then each expert's label counts for half.",
        )
    elif last.needs_reminder(ledger.today):
        pending = [one for one in sample.assignments if one.adjudicates]
        ledger.untold.news.append(requests.reminder(last, pending, ledger.setup.version))
        ledger.save_progress(last, reminded=ledger.today)
    announce(ledger)
