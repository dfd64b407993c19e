"""Scores, chases or reports each batch. The state is all in the store."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from calibration.alerts import decision
from calibration.grading import scoring
from calibration.jobs.ledger import Ledger, ledger
from calibration.jobs.workspace import Workspace, log
from calibration.notify import messages, requests
from calibration.periods import Kind
from calibration.records.batches import Batch, Sample, is_complete, still_owed
from calibration.records.results import Mistake, Result, Review, Score, reviewers_note
from calibration.review import assign, sampling, tally
from calibration.stats.agreement import why_undefined
from calibration.stats.measure import flag
from calibration.store import batches, results, versions
from calibration.text import count

WORTH_TELLING = 0.02
"""The change in kappa for which a revised result is posted."""


def settle(space: Workspace, name: str, chase: bool = False) -> list[Result]:
    """Score each of the judge's batches that is complete or due, and has news. `chase` sends reminders."""
    with space.store.reading() as db:
        drawn = batches.batches(db, name)
        last_labels = batches.last_labels(db) if drawn else {}
    scored = []
    for batch in drawn:
        if batch.scored_through != last_labels.get(batch.id, 0):
            judge = space.judge_if_whole(name)
            with ledger(space, name) as book:
                scored.append(_settle(book, batch.id, judge.rubric if judge else batch.rubric, chase))
    return list(filter(None, scored))


def _settle(book: Ledger, number: int, rubric: str, chase: bool) -> Result | None:
    # Read again inside the transaction, in case an import and a follow-up meet.
    batch = next(one for one in batches.batches(book.db, book.judge) if one.id == number)
    sample, today = batches.sample(book.db, batch), book.desk.today
    through = max(one.answer_id or 0 for one in sample.assignments)
    if batch.scored_through == through:
        return None
    if not is_complete(sample.assignments) and today < batch.due and batch.scored_through is None:
        log.info("%s %s still needs %s", batch.judge, batch.period, still_owed(sample.assignments))
        if chase and _reminder_due(batch, today) and not all(item.erased for item in sample.items):
            book.news.append(requests.reminder(batch, sample.assignments, book.terms.version))
            batches.save_progress(book.db, replace(batch, reminded=today))
        return None

    earlier = results.series(book.db, batch.judge, batch.kind).of_batch(number)
    result = book.record(_score(book, sample, rubric))
    batches.save_progress(book.db, replace(batch, scored_through=through))
    was = earlier.value if earlier and earlier.kappa else None
    if result.kappa and (was is None or abs(was - result.value) >= WORTH_TELLING):
        book.news.append(messages.about_result(result, book.series, book.terms.thresholds, was is not None))
    if batch.kind is Kind.EXPERT_REVIEW:
        _ask_to_adjudicate(book, sample)
    return result


def _reminder_due(batch: Batch, today: date) -> bool:
    """Halfway to the due date, and on the day before it."""
    days = (batch.date + (batch.due - batch.date) / 2, batch.due - timedelta(days=1))
    return any((batch.reminded or batch.date) < day <= today for day in days)


def _ask_to_adjudicate(book: Ledger, sample: Sample) -> None:
    batch = sample.batch
    if splits := assign.adjudications(batch, sample.items, sample.assignments):
        batches.assign(book.db, batch.id, splits)
        extended = replace(batch, due=book.desk.today + (batch.due - batch.date))
        pending = [*splits, *(one for one in sample.assignments if one.adjudicates and not one.answered)]
        sampling.write_files(book.desk.root, Sample(extended, sample.items, pending))
        book.news.append(requests.request(extended, pending, book.terms.version))


def _score(book: Ledger, sample: Sample, rubric: str) -> Result:
    batch, labelled = sample.batch, tally.reviewed(sample.items, sample.assignments)
    counts = tally.tally(batch, labelled)
    judged_under = versions.definition(book.db, batch.judge, batch.version).get("rubric", batch.rubric)
    unsure = sum(one.answered and not one.label for one in sample.assignments)
    split = sum(len(one.item.labels) > 1 for one in labelled)
    older_verdicts = judged_under != batch.rubric
    notes = {
        "these labels were made under an older rubric than today's": batch.rubric != rubric,
        "the judge gave these verdicts under an older rubric than the reviewers had": older_verdicts,
        f"reviewers could not tell on {count(unsure, 'item')}": unsure,
        f"split votes are shared equally on {count(split, 'item')}": split,
    }
    result = Result(
        batch.judge,
        batch.version,
        batch.kind,
        batch.date,
        Score(
            batch.scale,
            len(labelled),
            missing=len(sample.items) - len(labelled),
            reason=why_undefined(counts),
        ),
        Review(batch.id),
        measures=flag(tally.measures(batch, labelled)),
        mistakes=_mistakes(labelled),
        notes=(*batch.notes, *(note for note, applies in notes.items() if applies)),
    )
    if result.score.reason:
        return result
    result = scoring.with_kappa(result, counts)
    golden = results.series(book.db, batch.judge, Kind.RECALIBRATION).of(batch.version).newest
    if batch.kind is Kind.EXPERT_REVIEW and golden:
        return result.with_detail(decision=decision.decide(golden, book.terms.thresholds, experts=result))
    return result


def _mistakes(labelled: Sequence[tally.Reviewed]) -> tuple[Mistake, ...]:
    wrong = (one for one in labelled if one.verdict not in one.item.labels)
    return tuple(
        Mistake(
            one.item.id,
            "/".join(one.item.labels),
            one.verdict,
            one.item.fields,
            reason="\n".join(map(reviewers_note, one.notes)),
        )
        for one in wrong
    )
