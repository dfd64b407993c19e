"""Scores, chases or reports each batch. The state is all in the store."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from calibration.alerts import decision
from calibration.cycles.ledger import Ledger, ledger
from calibration.cycles.workspace import Workspace, log
from calibration.judges.judge import Judge
from calibration.notify import requests
from calibration.periods import Kind
from calibration.review import adjudication, adoption
from calibration.scoring import scorer, weighting
from calibration.scoring.batch import (
    NEARLY_ALL,
    Batch,
    Question,
    Sample,
    at_random,
    is_complete,
    still_owed,
    unanswered,
)
from calibration.scoring.result import Mistake, Result, Review, Score, reviewers_note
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
                scored += _settle(book, batch.id, judge, chase)
    if any(batch.kind is Kind.EXPERT_REVIEW for batch in drawn):
        adjudication.follow(space, name, chase)
    return scored


def _settle(book: Ledger, number: int, judge: Judge | None, chase: bool) -> list[Result]:
    # Read again inside the transaction, in case an import and a follow-up meet.
    batch = next(one for one in batches.batches(book.db, book.judge) if one.id == number)
    sample, today = batches.sample(book.db, batch), book.desk.today
    if judge and not judge.config.review.blind_in_tool:
        sample = adoption.withdraw_pulled(book.db, sample)
    through = max(one.answer_id or 0 for one in sample.assignments)
    if batch.scored_through == through:
        return []
    if is_complete(sample.assignments) or today >= batch.due or batch.scored_through is not None:
        scored = _record(book, _scores(book, sample, judge))
        batches.save_progress(book.db, batch := replace(batch, scored_through=through))
        if batch.kind is Kind.EXPERT_REVIEW:
            adjudication.ask(book, replace(sample, batch=batch))
        return scored
    log.info("%s %s still needs %s", batch.judge, batch.period, still_owed(sample.assignments))
    if chase and batch.needs_reminder(today) and not all(item.erased for item in sample.items):
        book.news.append(requests.reminder(batch, sample.assignments, book.setup.version))
        batches.save_progress(book.db, replace(batch, reminded=today))
    return _score_early(book, sample, judge)


def _score_early(book: Ledger, sample: Sample, judge: Judge | None) -> list[Result]:
    """Once every item has a label on some criterion, those that have enough need not wait for the rest."""
    given, batch = sample.assignments, sample.batch
    waiting = Counter(one.review_id for one in unanswered(given))
    if len(batch.questions) in waiting.values():
        return []
    so_far = {
        (one.criterion, one.score.tally.cells)
        for one in results.series(book.db, batch.judge, batch.kind).results
        if one.batch == batch.id
    }
    news = [
        one
        for one in _scores(book, sample, judge)
        if one.kappa and (one.criterion, one.score.tally.cells) not in so_far
    ]
    return _record(book, news) if news else []


def _record(book: Ledger, scored: Sequence[Result]) -> list[Result]:
    """Store a batch's results, and tell those that are new or have moved."""
    earlier = results.series(book.db, book.judge, scored[0].kind).results
    was = {one.criterion: one for one in earlier if one.batch == scored[0].batch and _has_an_answer(one)}
    stored = book.record(scored)

    def is_news(result: Result) -> bool:
        before = was.get(result.criterion)
        if before and before.kappa and result.kappa:
            return abs(before.value - result.value) >= WORTH_TELLING
        return not before or bool(before.kappa) != bool(result.kappa)

    if news := [one for one in stored if _has_an_answer(one) and is_news(one)]:
        book.to_report = news
        book.revised = all(one.criterion in was for one in news)
    return stored


def _has_an_answer(result: Result) -> bool:
    return bool(result.kappa) or result.had_nothing_to_show


def _scores(book: Ledger, sample: Sample, judge: Judge | None) -> list[Result]:
    batch, labelled = sample.batch, weighting.reviewed(sample)
    definition = versions.definition(book.db, batch.judge, batch.version)
    golden = results.series(book.db, batch.judge, Kind.RECALIBRATION).of(batch.version)
    recent = [*_before(book, batch), (batch, labelled)] if batch.kind is Kind.SPOT_CHECK else []
    scored = []
    for question in batch.questions:
        result = _score(
            sample,
            question,
            weighting.counting(question, labelled),
            _on_rubrics(batch, question, judge, definition),
        )
        if recent and result.kappa:
            asked = [(one.question(question.name), own) for one, own in recent]
            months = [(then, weighting.counting(then, own)) for then, own in asked if then]
            result = replace(result, measures=result.measures | flag(weighting.slice_rates(months)))
        if batch.kind is Kind.EXPERT_REVIEW and result.kappa and (own := golden.on(question.name).newest):
            thresholds = book.setup.thresholds_of(question.name)
            result = result.with_detail(decision=decision.decide(own, thresholds, experts=result))
        scored.append(result)
    return scored


def _before(book: Ledger, batch: Batch) -> list[tuple[Batch, list[weighting.Reviewed]]]:
    """The labels of the version's spot-checks just before this one, if it has slices that need them."""
    if not any(question.slices for question in batch.questions):
        return []
    alike = [
        one
        for one in batches.batches(book.db, batch.judge)
        if (one.kind, one.version) == (batch.kind, batch.version)
    ]
    earlier = [one for one in alike if one.id < batch.id][1 - weighting.SLICE_BATCHES :]
    return [(one, weighting.reviewed(batches.sample(book.db, one))) for one in earlier]


def _on_rubrics(
    batch: Batch, question: Question, judge: Judge | None, definition: Mapping[str, Any]
) -> list[str]:
    """`definition` is of the version that gave the verdicts."""
    then = definition.get("criteria", {}).get(question.name, {}).get("rubric", question.rubric)
    judged_alike = (definition.get("rubric", batch.rubric), then) == (batch.rubric, question.rubric)
    notes = {
        "these labels were made under an older rubric than today's": judge
        and has_older_rubric(batch, question, judge),
        "the judge gave these verdicts under an older rubric than the reviewers had": not judged_alike,
    }
    return [note for note, applies in notes.items() if applies]


def has_older_rubric(batch: Batch, question: Question, judge: Judge) -> bool:
    today = judge.criteria.get(question.name)
    return batch.rubric != judge.rubric or (today is not None and today.rubric != question.rubric)


def _score(
    sample: Sample, question: Question, counted: Sequence[weighting.Reviewed], notes: Sequence[str]
) -> Result:
    batch = sample.batch
    name = question.name
    counts = weighting.tally(question, counted)
    asked = (one for one in sample.assignments if one.criterion == name and not one.elsewhere)
    unsure = sum(one.answered and not one.label for one in asked)
    split = sum(len(one.item.labels(name)) > 1 for one in counted)
    held_back = len(at_random(sample.assignments)) < len(sample.assignments)
    on_labels = {
        f"reviewers could not tell on {count(unsure, 'item')}": unsure,
        f"labels made elsewhere count only once {NEARLY_ALL:.0%} of the items have a label": held_back,
        f"split votes are shared equally on {count(split, 'item')}": split,
    }
    missing = sum(name in item.verdicts for item in sample.items) - len(counted)
    result = Result(
        batch.judge,
        batch.version,
        batch.kind,
        batch.date,
        Score(question.scale, counts.n, missing=missing, reason=why_undefined(counts), tally=counts),
        Review(batch.id),
        measures=flag(weighting.measures(question, counted), len(batch.questions)),
        mistakes=tuple(_mistakes(question, counted)),
        notes=(*batch.notes, *notes, *(note for note, applies in on_labels.items() if applies)),
        criterion=name,
        criteria=len(batch.questions),
    )
    return result if result.score.reason else scorer.with_kappa(result, counts)


def _mistakes(question: Question, counted: Sequence[weighting.Reviewed]) -> Iterator[Mistake]:
    for one in counted:
        verdict = one.verdicts[question.name]
        labels = one.item.labels(question.name)
        if verdict not in labels:
            reason = "\n".join(
                filter(None, [one.reasons.get(question.name), *map(reviewers_note, one.notes)])
            )
            yield Mistake(one.item.id, "/".join(labels), verdict, one.item.fields, reason=reason)
