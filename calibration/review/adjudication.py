"""Has someone settle the items on which the experts differ, and chases that like any review."""

from dataclasses import replace

from calibration.alerts.alert import Part, Rule, Scope
from calibration.cycles.ledger import Ledger, ledger
from calibration.cycles.workspace import Workspace
from calibration.notify import requests
from calibration.periods import Kind
from calibration.review import assign, review_files
from calibration.scoring.batch import Sample, unanswered
from calibration.store import alerts, batches
from calibration.text import count

SCOPE = Scope(Part.ADJUDICATION, Kind.EXPERT_REVIEW)


def ask(book: Ledger, sample: Sample) -> None:
    if not (splits := assign.adjudications(sample.batch, sample.items, sample.assignments)):
        return
    batch = replace(sample.batch, split_on=book.desk.today)
    root = book.desk.root
    batches.assign(book.db, batch.id, splits)
    batches.save_progress(book.db, batch)
    given = [*sample.assignments, *splits]
    review_files.write(root, Sample(batch, sample.items, given), new=splits)
    pending = [one for one in unanswered(given) if one.adjudicates]
    book.news.append(
        requests.request(batch, pending, review_files.to_send(root, batch.folder, splits), book.setup.version)
    )


def follow(space: Workspace, name: str, chase: bool) -> None:
    """Only the last batch's is chased, and only while it speaks of today's judge."""
    with space.store.reading() as db:
        *_, last = (batch for batch in batches.batches(db, name) if batch.kind is Kind.EXPERT_REVIEW)
        left = batches.to_adjudicate(db).get(last.id, 0)
        is_alerted = any(alert.scope == SCOPE for alert in alerts.open_alerts(db, name))
    if not (is_alerted or (left and chase)):
        return
    with ledger(space, name) as book:
        if not left or not last.split_on or last.version in book.status().earlier_versions:
            book.resolve(lambda alert: alert.scope == SCOPE, "It is settled, or no longer needed.")
        elif space.today >= last.settle_by:
            book.raise_(
                Rule.REVIEW_OVERDUE,
                SCOPE,
                f"The experts' differences on {count(left, 'item')} of {last.period} were to be settled by "
                f"{last.settle_by}, in {last.folder}/{assign.ADJUDICATOR}.html. "
                "Until then each expert's label counts for half.",
            )
        elif last.needs_reminder(space.today):
            pending = [one for one in batches.assignments(book.db, last.id) if one.adjudicates]
            book.news.append(requests.reminder(last, pending, book.setup.version))
            batches.save_progress(book.db, replace(last, reminded=space.today))
