"""A batch's results, one for each criterion. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from calibration.alerts import decision
from calibration.alerts.history import History
from calibration.alerts.setup import Setup
from calibration.judges.judge import Judge
from calibration.periods import Kind
from calibration.review import release_scores
from calibration.scoring import weighting
from calibration.scoring.batch import NEARLY_ALL, Batch, Question, Sample, at_random
from calibration.scoring.result import Mistake, Result, Review
from calibration.scoring.scorer import Subject
from calibration.stats.measure import flag
from calibration.text import count


def results_of(sample: Sample, history: History, setup: Setup, judge: Judge | None) -> list[Result]:
    batch, labelled = sample.batch, weighting.reviewed(sample)
    definition = history.definitions.get(batch.version, {})
    golden = history.series(Kind.RECALIBRATION).of(batch.version)
    recent = [*_before(history, batch), (batch, labelled)] if batch.kind is Kind.SPOT_CHECK else []
    scored = []
    for question in batch.questions:
        notes = _on_rubrics(batch, question, judge, definition)
        counted = weighting.counting(question, labelled)
        result = _score(sample, question, counted, notes)
        if batch.sides:
            result = release_scores.decided(result, sample, batch.sides, question, counted)
        if recent and result.kappa:
            asked = [(one.question(question.name), own) for one, own in recent]
            months = [(then, weighting.counting(then, own)) for then, own in asked if then]
            result = replace(result, measures=result.measures | flag(weighting.slice_rates(months)))
        if batch.kind is Kind.EXPERT_REVIEW and result.kappa and (own := golden.on(question.name).newest):
            thresholds = setup.thresholds_of(question.name)
            result = result.with_detail(decision=decision.decide(own, thresholds, experts=result))
        scored.append(result)
    return scored


def _before(history: History, batch: Batch) -> list[tuple[Batch, list[weighting.Reviewed]]]:
    """The labels of the version's spot-checks just before this one, if it has slices that need them."""
    if not any(question.slices for question in batch.questions):
        return []
    earlier = history.batches_before(batch, weighting.SLICE_BATCHES - 1)
    return [(one, weighting.reviewed(history.samples[one.id])) for one in earlier]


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
    subject = Subject(batch.judge, batch.version, batch.kind, batch.date, name, len(batch.questions))
    notes = [*batch.notes, *notes, *(note for note, applies in on_labels.items() if applies)]
    result = weighting.result_of(subject, question, counted, missing, notes)
    return replace(result, detail=Review(batch.id), mistakes=tuple(_mistakes(question, counted)))


def _mistakes(question: Question, counted: Sequence[weighting.Reviewed]) -> Iterator[Mistake]:
    for one in counted:
        verdict = one.verdicts[question.name]
        labels = one.item.labels(question.name)
        if verdict not in labels:
            reason = one.reason_and_notes(question.name)
            yield Mistake(one.item.id, "/".join(labels), verdict, one.text, reason=reason)
