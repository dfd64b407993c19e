"""Scores each of a judge's batches that is complete or due, and says what the others still need."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import partial

from calibration.cycles import chasing
from calibration.cycles.announcing import announce
from calibration.cycles.ledger import Ledger
from calibration.cycles.workspace import Workspace
from calibration.judges.judge import Judge
from calibration.review import adoption, batch_scores
from calibration.scoring.batch import Sample, still_owed, unanswered
from calibration.scoring.result import Result

WORTH_TELLING = 0.02
"""The change in kappa for which a revised result is posted."""


def score_batches(space: Workspace, name: str) -> list[Result]:
    """Those that have news."""
    unsettled = [one.batch.id for one in space.history(name).samples.values() if not one.is_settled]
    return space.decide_quietly(name, partial(settle, space.judge_if_whole(name)), unsettled)


def settle(judge: Judge | None, ledger: Ledger) -> list[Result]:
    scored = list[Result]()
    for _, sample in sorted(ledger.history.samples.items()):
        if sample.is_settled:
            continue
        if judge and not judge.config.review.blind_in_tool:
            sample = ledger.answer(sample, adoption.withdrawals(sample))
        if sample.awaits_labels(ledger.today):
            scored += _wait_for(sample, judge, ledger)
        else:
            scored += _record(ledger, batch_scores.results_of(sample, ledger.history, ledger.setup, judge))
            ledger.save_progress(sample.batch, scored_through=sample.last_label)
        announce(ledger)
    chasing.follow_adjudication(ledger)
    return scored


def _wait_for(sample: Sample, judge: Judge | None, ledger: Ledger) -> list[Result]:
    """Once every item has a label on some criterion, those that have enough need not wait for the rest."""
    batch, given = sample.batch, sample.assignments
    which = f"{batch.sides.new} against {batch.sides.old}" if batch.sides else batch.period
    ledger.remarks.append((logging.INFO, f"{batch.judge} {which} awaits {still_owed(given)}"))
    waiting = Counter(one.review_id for one in unanswered(given))
    if len(batch.questions) in waiting.values() or batch.sides:
        return []
    so_far = {
        (one.criterion, one.score.tally.cells) for one in ledger.history.results if one.batch == batch.id
    }
    scored = batch_scores.results_of(sample, ledger.history, ledger.setup, judge)
    news = [one for one in scored if one.kappa and (one.criterion, one.score.tally.cells) not in so_far]
    return _record(ledger, news) if news else []


def _record(ledger: Ledger, scored: Sequence[Result]) -> list[Result]:
    """Add a batch's results, and tell those that are new or have moved."""
    earlier = ledger.history.results
    was = {one.criterion: one for one in earlier if one.batch == scored[0].batch and _has_an_answer(one)}
    stored = ledger.record(scored)

    def is_news(result: Result) -> bool:
        before = was.get(result.criterion)
        if result.release:
            return not before or before.decision != result.decision
        if before and before.kappa and result.kappa:
            return abs(before.value - result.value) >= WORTH_TELLING
        return not before or bool(before.kappa) != bool(result.kappa)

    if news := [one for one in stored if _has_an_answer(one) and is_news(one)]:
        ledger.untold.awaited = news
        ledger.untold.are_revised = all(one.criterion in was for one in news)
    return stored


def _has_an_answer(result: Result) -> bool:
    return bool(result.kappa or result.release) or result.had_nothing_to_show
