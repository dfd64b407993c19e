"""Labels made elsewhere on drawn items become their batches' answers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from calibration.errors import DataError
from calibration.inputs.traffic_labels import Month
from calibration.periods import Kind
from calibration.review import assign
from calibration.scales import dotted
from calibration.scoring.batch import Batch, BatchItem, OwnIdLabel, Sample
from calibration.sources.records import SOMEONE
from calibration.store import batches, results
from calibration.store.database import Db, real_time
from calibration.text import fold

Drawn = dict[tuple[str, Month | None], int]
"""By an item's id and month, the batch that has it."""


def adopt(
    db: Db,
    name: str,
    items: Iterable[tuple[str, Month | None, list[OwnIdLabel]]],
    blind_in_tool: bool = False,
) -> Drawn:
    """Store the labels that are on drawn items as their batches' answers, and return those items.

    Each item has its id, its month in the traffic, and its labels. An imported one has no month.
    Those in the traffic count only if the tool hides the verdicts, and they were made after the draw.
    """
    by_id = defaultdict(list)
    for own_id, month, labels in items:
        by_id[own_id].append((month, labels))
    drawn: Drawn = {}
    met = set[tuple[str, Month | None]]()
    holding = batches.batches_with_ids(db, list(by_id))
    for batch in (batch for batch in reversed(batches.batches(db, name)) if batch.id in holding):
        sample, given, pulled = batches.sample(db, batch), [], set()
        for index, item in enumerate(sample.items):
            found = [
                (month, labels)
                for month, labels in by_id.get(item.id, ())
                if _could_hold(batch, month) and (item.id, month) not in met
            ]
            met |= {(item.id, month) for month, _ in found}
            blind = [
                (month, label)
                for month, labels in found
                for label in labels
                if not month or (blind_in_tool and _is_after_the_draw(label, batch, item))
            ]
            drawn |= {(item.id, month): batch.id for month, _ in blind}
            given += [(index, label, month is None) for month, label in blind]
            pulled |= {index for month, _ in found if month}
        _answer(db, sample, given, pulled)
    return drawn


def withdraw_pulled(db: Db, sample: Sample) -> Sample:
    """Takes out the labels that came from the traffic."""
    if pulled := {one.item for one in sample.assignments if one.elsewhere and one.label and not one.saved_at}:
        _answer(db, sample, (), pulled)
        return batches.sample(db, sample.batch)
    return sample


def moved_to_batches(db: Db, name: str, drawn: Drawn) -> set[tuple[str, Month | None]]:
    """A month that has its result keeps its labels until their batch has one, or a draw would wipe it out."""
    with_kappa = [
        one for kind in Kind if drawn and kind.on_traffic for one in results.series(db, name, kind).conclusive
    ]
    months = {one.period for one in with_kappa if one.kind is Kind.OUTSIDE}
    scored = {one.batch for one in with_kappa}

    def stays(month: Month | None, batch: int) -> bool:
        is_untimed = month is not None and not month.period
        has_result = bool(months) if is_untimed else month is not None and month.period in months
        return has_result and batch not in scored

    return {item for item, batch in drawn.items() if not stays(item[1], batch)}


def _is_after_the_draw(label: OwnIdLabel, batch: Batch, item: BatchItem) -> bool:
    """By its day; or where that doesn't tell, by its not having been there at the draw."""
    if label.made and label.made != batch.date:
        return label.made > batch.date
    return label.rater not in item.labelled_before.get(label.criterion, ())


def _could_hold(batch: Batch, month: Month | None) -> bool:
    """An id may come again in a later month, for another item."""
    return month is None or month.period <= Kind.OUTSIDE.period(batch.date)


def _answer(db: Db, sample: Sample, labels: Sequence[tuple[int, OwnIdLabel, bool]], pulled: set[int]) -> None:
    """From each label's place in the batch, and whether a person imported it, which overrules the traffic.

    The items in `pulled` lose the labels that the traffic no longer has.
    """
    batch, new = sample.batch, []
    stored = {(one.review_id, one.criterion): one for one in sample.assignments}
    wanted = {
        key: replace(one, label=None)
        for key, one in stored.items()
        if one.elsewhere and one.item in pulled and not one.saved_at
    }
    for index, label, by_hand in labels:
        question = batch.question(label.criterion)
        if not question or (label.label and label.label not in question.scale.options):
            if by_hand:
                column = dotted("label", label.criterion)
                raise DataError(
                    f"the batch of {batch.period} was drawn without {column}, or on another scale"
                )
            continue
        asked = [
            one
            for one in sample.assignments
            if (one.item, one.criterion) == (index, label.criterion)
            and not (one.elsewhere or one.adjudicates)
        ]
        # An imported label may be a reviewer's own, and then corrects what they said before.
        theirs = [
            one
            for one in asked
            if by_hand
            and (fold(one.reviewer) == fold(label.rater) or (label.rater == SOMEONE and len(asked) == 1))
        ]
        place = (
            theirs[0]
            if theirs
            else assign.elsewhere(batch, sample.items, index, label.rater, label.criterion)
        )
        key = place.review_id, place.criterion
        if key not in stored:
            new.append(stored.setdefault(key, place))
        if by_hand or not stored[key].saved_at:
            imported_at = real_time() if by_hand and place.elsewhere else None
            wanted[key] = replace(stored[key], label=label.label, saved_at=imported_at)
    batches.assign(db, batch.id, new)
    batches.add_labels(
        db, batch, [one for key, one in wanted.items() if not one.answered or one.label != stored[key].label]
    )
