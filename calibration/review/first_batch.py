"""A judge with no golden set has the items of one batch as one, with whatever labels have come back."""

from collections.abc import Collection, Mapping, Sequence

from calibration.inputs.golden import GoldenSet, version_of
from calibration.inputs.items import WEIGHT, Item
from calibration.inputs.labels import Labels
from calibration.judges.judge import Judge, as_seen_by
from calibration.scoring import weighting
from calibration.scoring.batch import Batch, Sample


def as_golden(judge: Judge, sample: Sample, last_golden_set: Sequence[Item]) -> GoldenSet:
    """An item whose text has expired has it from the last golden set."""
    batch = sample.batch
    still_asked = _still_asked(batch, judge)
    labelled = [one for one in weighting.reviewed(sample) if still_asked & one.clear_labels.keys()]
    weights = dict(
        zip((one.item.id for one in labelled), weighting.golden_weights(batch, labelled), strict=True)
    )
    labels = {
        one.item.id: {name: Labels(label) for name, label in one.clear_labels.items() if name in still_asked}
        for one in labelled
    }
    kept = {item.id: item.fields for item in last_golden_set}
    texts = {one.id: kept.get(one.id, {}) if one.erased else one.fields for one in sample.items}
    items = tuple(
        Item(
            name,
            {key: cell for key, cell in fields.items() if key != WEIGHT} | weights.get(name, {}),
            labels.get(name, {}),
        )
        for name, fields in texts.items()
        if "input" in fields
    )
    columns = {key: key for key in ("id", *batch.shown)}
    golden = GoldenSet(
        f"the batch of {batch.period}", version_of(items), columns, items, tuple(range(1, len(items) + 1))
    )
    return as_seen_by(judge, golden)


def serving(
    judge: Judge, drawn: Sequence[Batch], measured: Mapping[int, set[str]], usable: Collection[int]
) -> Batch | None:
    """The first to have given a kappa on the most criteria. Until one has, the first that was drawn.

    `measured` has each batch's criteria with a kappa, in the order in which they first had one.
    """
    order = list(measured)

    def merit(batch: Batch) -> tuple[int, int]:
        criteria = measured.get(batch.id, set()) & _still_asked(batch, judge)
        return len(criteria), -order.index(batch.id) if criteria else -batch.id

    return max([batch for batch in drawn if batch.id in usable] or drawn, key=merit, default=None)


def _still_asked(batch: Batch, judge: Judge) -> set[str]:
    scales = judge.scales
    return {q.name for q in batch.questions if q.name in scales and scales[q.name].options == q.scale.options}
