"""A batch's labels, weighted back to the traffic that it was drawn from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from calibration.data.items import Item
from calibration.records.batches import Assignment, Batch, BatchItem
from calibration.stats import leniency, raters
from calibration.stats.agreement import Tally, why_undefined
from calibration.stats.measure import Tested


@dataclass(frozen=True)
class Reviewed:
    item: Item
    verdict: str
    notes: tuple[str, ...]


def reviewed(items: Sequence[BatchItem], given: Sequence[Assignment]) -> list[Reviewed]:
    """The items that have a label. An adjudicator's overrules the others."""
    found = []
    for index, item in enumerate(items):
        own = [one for one in given if one.item == index]
        final = next((one.label for one in own if one.adjudicates and one.label), "")
        votes = {one.reviewer: one.label for one in own if one.label and not one.adjudicates}
        if final or votes:
            notes = tuple(one.note for one in own if one.note)
            found.append(Reviewed(Item(item.id, item.fields, final, votes), item.verdict, notes))
    return found


def tally(batch: Batch, labelled: Sequence[Reviewed]) -> Tally:
    return Tally.stratified(batch.scale, ((one.verdict, one.item.labels) for one in labelled), batch.traffic)


def measures(batch: Batch, labelled: Sequence[Reviewed]) -> dict[str, Tested]:
    scale, whole = batch.scale, tally(batch, labelled)
    found = {} if why_undefined(whole) else leniency.table_measures(scale, whole)
    shared = [one for one in labelled if len(one.item.votes) > 1]
    sizes = Counter(one.verdict for one in shared)
    units = Counter(
        (tuple(sorted(one.item.votes.values())), batch.traffic[one.verdict] / sizes[one.verdict])
        for one in shared
    )
    found["rater_alpha"] = raters.alpha_measure(scale, units)
    people = sorted({name for one in labelled for name in one.item.votes})
    if len(people) > 1:
        each = {
            name: [(one.verdict, (one.item.votes[name],)) for one in labelled if name in one.item.votes]
            for name in people
        }
        tallies = {name: Tally.stratified(scale, own, batch.traffic) for name, own in each.items()}
        found["judge_rater_kappa"] = raters.mean_kappa(scale, tallies)
    return found
