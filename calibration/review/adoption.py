"""Labels made elsewhere on drawn items become their batches' answers. Pure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from calibration.errors import DataError
from calibration.inputs.labels import SOMEONE, Label
from calibration.inputs.traffic_labels import Month
from calibration.periods import Kind
from calibration.review import assign
from calibration.scales import dotted
from calibration.scoring.batch import Assignment, Batch, BatchItem, Sample
from calibration.scoring.result import Result
from calibration.text import fold

Drawn = dict[tuple[str, Month | None], int]
"""By an item's id and month, the batch that has it."""


@dataclass(frozen=True)
class Adopted:
    answers: dict[int, list[Assignment]]
    """By batch, those that are new or changed."""
    drawn: Drawn


def adopt(
    samples: Sequence[Sample],
    items: Iterable[tuple[str, Month | None, Sequence[Label]]],
    blind_in_tool: bool = False,
    imported_at: datetime | None = None,
) -> Adopted:
    """Each item has its id, its month in the traffic, and its labels. One that was imported has no month.

    Those in the traffic count only if the tool hides the verdicts, and they were made after the draw.
    """
    by_id = defaultdict(list)
    for own_id, month, labels in items:
        by_id[own_id].append((month, labels))
    adopted, met_in_series = Adopted({}, {}), set[tuple[str, Month | None]]()
    for sample in sorted(samples, key=lambda one: -one.batch.id):
        batch, given, pulled = sample.batch, [], set()
        met = _on_both_sides(sample, by_id) if batch.sides else met_in_series
        for index, item in enumerate(sample.items):
            found = [
                (month, labels)
                for month, labels in by_id.get(item.id, ())
                if _could_hold(batch, month) and (item.id, month) not in met
            ]
            met.update((item.id, month) for month, _ in found)
            blind = [
                (month, label)
                for month, labels in found
                for label in labels
                if not month or (blind_in_tool and _is_after_the_draw(label, batch, item))
            ]
            adopted.drawn.update({(item.id, month): batch.id for month, _ in blind})
            given += [(index, label) for _, label in blind]
            pulled |= {index for month, _ in found if month}
        adopted.answers[batch.id] = _answers(sample, given, pulled, imported_at)
    return adopted


def _on_both_sides(
    sample: Sample, by_id: Mapping[str, Sequence[tuple[Month | None, Sequence[Label]]]]
) -> set[tuple[str, Month | None]]:
    """The labels of an id that both releases have. Nothing says which output they are about."""
    twice = (own_id for own_id, n in Counter(item.id for item in sample.items).items() if n > 1)
    return {(own_id, month) for own_id in twice for month, _ in by_id.get(own_id, ())}


def withdrawals(sample: Sample) -> list[Assignment]:
    """The answers that take out the labels that came from the traffic."""
    pulled = {one.item for one in sample.assignments if one.elsewhere and one.label and not one.saved_at}
    return _answers(sample, (), pulled, None)


def moved_to_batches(results: Sequence[Result], drawn: Drawn) -> set[tuple[str, Month | None]]:
    """A month that has its result keeps its labels until their batch has one, or a draw would wipe it out."""
    with_kappa = [one for one in results if one.kind.on_traffic and one.kappa]
    months = {one.period for one in with_kappa if one.kind is Kind.OUTSIDE}
    scored = {one.batch for one in with_kappa}

    def stays(month: Month | None, batch: int) -> bool:
        is_untimed = month is not None and not month.period
        has_result = bool(months) if is_untimed else month is not None and month.period in months
        return has_result and batch not in scored

    return {item for item, batch in drawn.items() if not stays(item[1], batch)}


def _is_after_the_draw(label: Label, batch: Batch, item: BatchItem) -> bool:
    """By its day; or where that doesn't tell, by its not having been there at the draw."""
    if label.time and label.time.date() != batch.date:
        return label.time.date() > batch.date
    return label.rater not in item.labelled_before.get(label.criterion, ())


def _could_hold(batch: Batch, month: Month | None) -> bool:
    """An id may come again in a later month, for another item."""
    return month is None or month.period <= Kind.OUTSIDE.period(batch.date)


def _answers(
    sample: Sample, labels: Sequence[tuple[int, Label]], pulled: set[int], imported_at: datetime | None
) -> list[Assignment]:
    """From each label's place in the batch. One that a person imported overrules the traffic.

    The items in `pulled` lose the labels that the traffic no longer has.
    """
    stored = {one.key: one for one in sample.assignments}
    wanted = {
        key: replace(one, label=None)
        for key, one in stored.items()
        if one.elsewhere and one.item in pulled and not one.saved_at
    }
    for index, label in labels:
        if not _was_asked(sample.batch, label):
            if imported_at:
                column = dotted("label", label.criterion)
                raise DataError(
                    f"the batch of {sample.batch.period} was drawn without {column}, or on another scale"
                )
            continue
        place = _reviewers_own(sample, index, label) if imported_at else None
        place = place or assign.elsewhere(sample.batch, sample.items, index, label.rater, label.criterion)
        place = stored.setdefault(place.key, place)
        if imported_at or not place.saved_at:
            wanted[place.key] = replace(
                place, label=label.label, withdrawn=False, saved_at=imported_at if place.elsewhere else None
            )
    return [one for key, one in wanted.items() if not one.answered or one.label != stored[key].label]


def _was_asked(batch: Batch, label: Label) -> bool:
    question = batch.question(label.criterion)
    return question is not None and (not label.label or label.label in question.scale.options)


def _reviewers_own(sample: Sample, index: int, label: Label) -> Assignment | None:
    """An imported label may be from the one who was asked, and then corrects what they said before."""
    asked = [
        one
        for one in sample.assignments
        if (one.item, one.criterion) == (index, label.criterion) and not (one.elsewhere or one.adjudicates)
    ]
    is_anyones = label.rater == SOMEONE and len(asked) == 1
    return next((one for one in asked if is_anyones or fold(one.reviewer) == fold(label.rater)), None)
