"""Splits a batch among reviewers, blind: ids, order and sides all come from a seeded hash."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from calibration.scales import majority
from calibration.scoring.batch import Assignment, Batch, BatchItem
from calibration.text import digest

ADJUDICATOR = "adjudication"


def split(
    batch: Batch, items: Sequence[BatchItem], people: Sequence[str], overlap: float
) -> list[Assignment]:
    """Every item goes to one person, and an `overlap` share, spread over the verdicts, to a second."""
    shared = round(overlap * len(items)) if len(people) > 1 else 0
    # Items come grouped by verdict, so dealing them in turn gives everyone the same mix.
    twice = {int((index + 0.5) * len(items) / shared) for index in range(shared)}
    dealt = [index for index in range(len(items)) for _ in range(1 + (index in twice))]
    return [
        _assignment(batch, items, index, people[turn % len(people)], question.name)
        for turn, index in enumerate(dealt)
        for question in batch.questions
    ]


def adjudications(batch: Batch, items: Sequence[BatchItem], given: Sequence[Assignment]) -> list[Assignment]:
    """A new assignment for each criterion of each item on which the labels are split, unless it has one."""
    pending = {(one.item, one.criterion) for one in given if one.adjudicates}
    labels = defaultdict(list)
    for one in given:
        if one.label:
            labels[one.item, one.criterion].append(one.label)
    return [
        _assignment(batch, items, index, ADJUDICATOR, criterion, adjudicates=True)
        for (index, criterion), own in sorted(labels.items())
        if (index, criterion) not in pending and len(majority(own)) > 1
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
    token = digest([batch.folder, items[index].id, items[index].content, person, adjudicates])
    # The letter and dash keep a spreadsheet from reading the id as a number or a date.
    swapped = batch.form.pairwise and int(token[-1], 16) % 2 == 1
    return Assignment(f"r-{token[:12]}", index, person, swapped, adjudicates, criterion)
