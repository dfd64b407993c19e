"""Splits a batch among reviewers, blind: ids, order and sides all come from a seeded hash."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from calibration.review.group_batch import joined
from calibration.scoring.batch import Assignment, Batch, BatchItem, Sample, split_cells
from calibration.text import digest

ADJUDICATOR = "adjudication"


def split(samples: Sequence[Sample], people: Sequence[str], overlap: float) -> list[Sample]:
    """Every item goes to one person, and an `overlap` share, spread over the verdicts, to a second.

    The samples share a folder, and whoever reads an item answers for all the judges that graded it.
    """
    items = joined(samples).items
    shared = round(overlap * len(items)) if len(people) > 1 else 0
    # Items come grouped by verdict, so dealing them in turn gives everyone the same mix.
    twice = {int((index + 0.5) * len(items) / shared) for index in range(shared)}
    dealt = [item for index, item in enumerate(items) for _ in range(1 + (index in twice))]
    readers = defaultdict[tuple[str, str], list[str]](list)
    for turn, item in enumerate(dealt):
        readers[item.id, item.content].append(people[turn % len(people)])

    def assigned(sample: Sample) -> Sample:
        given = [
            _assignment(sample.batch, sample.items, index, person, question.name)
            for index, item in enumerate(sample.items)
            for person in readers[item.id, item.content]
            for question in sample.batch.questions
        ]
        return Sample(replace(sample.batch, readings=len(dealt)), sample.items, given)

    return list(map(assigned, samples))


def topped_up(sample: Sample, people: Sequence[str]) -> Sample:
    """Each item that nobody has yet goes to one person."""
    had = {one.item for one in sample.assignments}
    given = [
        _assignment(sample.batch, sample.items, index, people[index % len(people)], question.name)
        for index in range(len(sample.items))
        if index not in had
        for question in sample.batch.questions
    ]
    return replace(sample.with_assignments(given), batch=replace(sample.batch, readings=len(sample.items)))


def adjudications(sample: Sample) -> list[Assignment]:
    """A new assignment for each criterion of each item on which the labels are split, unless it has one."""
    pending = {(one.item, one.criterion) for one in sample.assignments if one.adjudicates}
    return [
        _assignment(sample.batch, sample.items, index, ADJUDICATOR, criterion, adjudicates=True)
        for index, criterion in sorted(split_cells(sample.assignments) - pending)
    ]


def elsewhere(batch: Batch, items: Sequence[BatchItem], index: int, rater: str, criterion: str) -> Assignment:
    """What stands for a rater's label from another tool."""
    own = _assignment(batch, items, index, f"elsewhere/{rater}", criterion)
    return replace(own, reviewer=rater, swapped=False, elsewhere=True)


def _assignment(
    batch: Batch,
    items: Sequence[BatchItem],
    index: int,
    person: str,
    criterion: str,
    adjudicates: bool = False,
) -> Assignment:
    item = items[index]
    # Two releases may have given the very same output.
    side = item.slices if batch.sides else ()
    token = digest([batch.folder, item.id, item.content, person, adjudicates, *side])
    # The letter and dash keep a spreadsheet from reading the id as a number or a date.
    review_id = "/".join(filter(None, [f"r-{token[:12]}", batch.member]))
    swapped = batch.form.pairwise and int(token[-1], 16) % 2 == 1
    return Assignment(review_id, index, person, swapped, adjudicates, criterion)
