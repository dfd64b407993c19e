"""A judge with no golden set has the items of one batch as one, with whatever labels have come back."""

from calibration.errors import NoTraffic
from calibration.inputs.golden import GoldenSet, version_of
from calibration.inputs.items import WEIGHT, Item, Labels
from calibration.judges.judge import Judge, as_seen_by
from calibration.scoring import weighting
from calibration.scoring.batch import Batch
from calibration.store import batches, golden_sets, results
from calibration.store.database import Db


def as_golden(db: Db, judge: Judge) -> GoldenSet:
    batch = _serving(db, judge)
    if batch is None:
        raise NoTraffic(
            f"{judge.name} has no golden set yet. Its first canary or spot-check draws one from traffic."
        )
    sample = batches.sample(db, batch)
    still_asked = _still_asked(batch, judge)
    labelled = [one for one in weighting.reviewed(sample) if still_asked & one.clear_labels.keys()]
    weights = dict(
        zip((one.item.id for one in labelled), weighting.golden_weights(batch, labelled), strict=True)
    )
    labels = {
        one.item.id: {name: Labels(label) for name, label in one.clear_labels.items() if name in still_asked}
        for one in labelled
    }
    # keep_text_days erases a batch, but leaves the items that a golden set has.
    last = golden_sets.uses(db, judge.name)[-1:] if any(one.erased for one in sample.items) else []
    kept = {item.id: item.fields for use in last for item in golden_sets.items(db, use.version)}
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


def _serving(db: Db, judge: Judge) -> Batch | None:
    """The first to have given a kappa on the most criteria. Until one has, the first that was drawn."""
    drawn, measured = batches.batches(db, judge.name), results.measured_batches(db, judge.name)
    order, usable = list(measured), batches.with_text(db, judge.name)

    def merit(batch: Batch) -> tuple[int, int]:
        criteria = measured.get(batch.id, set()) & _still_asked(batch, judge)
        return len(criteria), -order.index(batch.id) if criteria else -batch.id

    return max([batch for batch in drawn if batch.id in usable] or drawn, key=merit, default=None)


def _still_asked(batch: Batch, judge: Judge) -> set[str]:
    scales = judge.scales
    return {q.name for q in batch.questions if q.name in scales and scales[q.name].options == q.scale.options}
