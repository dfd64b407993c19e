"""Scores, chases or reports each of a judge's batches."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from calibration.cycles import adjudication
from calibration.cycles.adjudication import Splits
from calibration.cycles.announcing import announce
from calibration.cycles.ledger import Ledger
from calibration.cycles.workspace import Workspace
from calibration.judges.judge import Judge
from calibration.notify import requests
from calibration.periods import Kind
from calibration.review import adoption, assign, batch_scores
from calibration.scoring.batch import Sample, is_complete, still_owed, unanswered
from calibration.scoring.result import Result

WORTH_TELLING = 0.02
"""The change in kappa for which a revised result is posted."""


def score_batches(space: Workspace, name: str, chase: bool = False) -> list[Result]:
    """Each that is complete or due, and has news. `chase` sends reminders."""
    decide = partial(settle, space.judge_if_whole(name), chase)
    unsettled = [one.batch.id for one in space.history(name).samples.values() if not one.is_settled]
    draft = space.draft(name, partial(decide, {}), unsettled)
    if wanted := draft.value[1]:
        # A request to adjudicate names its files, so they are written first.
        written = {one.batch.id: adjudication.write_files(space, one) for one in wanted}
        draft = space.draft(name, partial(decide, written), unsettled)
    return space.commit(draft)[0]


def settle(
    judge: Judge | None, chase: bool, written: Mapping[int, Splits], ledger: Ledger
) -> tuple[list[Result], list[Splits]]:
    """The results; and the experts' splits whose files must be `written` before their batch is scored."""
    scored, wanted = list[Result](), list[Splits]()
    for _, sample in sorted(ledger.history.samples.items()):
        batch = sample.batch
        if sample.is_settled:
            continue
        if judge and not judge.config.review.blind_in_tool:
            sample = ledger.answer(sample, adoption.withdrawals(sample))
        if not (
            is_complete(sample.assignments) or ledger.today >= batch.due or batch.scored_through is not None
        ):
            scored += _wait_for(sample, judge, chase, ledger)
        else:
            is_for_experts = batch.kind is Kind.EXPERT_REVIEW
            new = assign.adjudications(batch, sample.items, sample.assignments) if is_for_experts else []
            splits = written.get(batch.id)
            if new and not (splits and splits.new == new):
                wanted.append(Splits(batch, new))
                continue
            scored += _record(ledger, batch_scores.results_of(sample, ledger.history, ledger.setup, judge))
            sample = ledger.save_progress(batch, scored_through=sample.last_label)
            if new and splits:
                adjudication.ask(ledger, sample, splits)
        announce(ledger)
    adjudication.follow(ledger, chase)
    return scored, wanted


def _wait_for(sample: Sample, judge: Judge | None, chase: bool, ledger: Ledger) -> list[Result]:
    """Once every item has a label on some criterion, those that have enough need not wait for the rest."""
    batch, given = sample.batch, sample.assignments
    ledger.remarks.append((logging.INFO, f"{batch.judge} {batch.period} still needs {still_owed(given)}"))
    if chase and batch.needs_reminder(ledger.today) and not sample.is_erased:
        ledger.untold.news.append(requests.reminder(batch, given, ledger.setup.version))
        ledger.save_progress(batch, reminded=ledger.today)
    waiting = Counter(one.review_id for one in unanswered(given))
    if len(batch.questions) in waiting.values():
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
        if before and before.kappa and result.kappa:
            return abs(before.value - result.value) >= WORTH_TELLING
        return not before or bool(before.kappa) != bool(result.kappa)

    if news := [one for one in stored if _has_an_answer(one) and is_news(one)]:
        ledger.untold.awaited = news
        ledger.untold.are_revised = all(one.criterion in was for one in news)
    return stored


def _has_an_answer(result: Result) -> bool:
    return bool(result.kappa) or result.had_nothing_to_show
