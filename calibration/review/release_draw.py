"""Draws the batch that compares two releases of the product: half its items from each."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from calibration.errors import DataError, NoTraffic, UsageError
from calibration.inputs import traffic
from calibration.inputs.items import TEXT_FIELDS, render
from calibration.inputs.paths import path_key
from calibration.inputs.picking import Wanted
from calibration.inputs.untimed import Past
from calibration.periods import Kind
from calibration.review import assign
from calibration.review.sampling import Sampler
from calibration.scoring.batch import BatchItem, Question, Sample, Sides
from calibration.text import column_key, fold

WINDOW = timedelta(days=62)


def draw(sampler: Sampler, sides: Sides, stored: Sample | None) -> Sample:
    """A `stored` batch is drawn again with its own seed, and gains the items that it lacks."""
    judge = sampler.judge
    name = re.sub(r"[^\w.-]+", "_", f"release-{sides.old[:60]}-{sides.new[:60]}").rstrip(".")
    folder = stored.batch.folder if stored else sampler.free_folder(f"reviews/{judge.name}/{name}")
    start = (stored.batch.date if stored else sampler.today) - WINDOW
    old, new = (_side(sampler, sides, value, folder, start) for value in (sides.old, sides.new))
    pairs = [(one, new.batch.question(one.name)) for one in old.batch.questions]
    questions = tuple(_of_both(sides, one, other) for one, other in pairs if other)
    if not questions:
        raise UsageError(f"no criterion of {judge.name} has verdicts on both {sides.old} and {sides.new}")
    telling = [field for field in old.batch.shown if _tells_the_side(field, sides, old.items, new.items)]
    extras = set(map(column_key, judge.config.review.show)) - set(TEXT_FIELDS)
    shown = tuple(field for field in old.batch.shown if field not in extras.intersection(telling))
    notes = _notes(sampler, start, old, new, [field for field in telling if field in shown])
    batch = replace(old.batch, questions=questions, shown=shown, notes=notes, member="", sides=sides)
    items = [
        replace(item, slices=(part,))
        for part, own in zip(sides.slices, (old, new), strict=True)
        for item in own.items
    ]
    drawn = Sample(batch, items, ())
    return assign.topped_up(_grown(stored, drawn) if stored else drawn, judge.config.review.reviewers)


def _side(sampler: Sampler, sides: Sides, value: str, folder: str, start: date) -> Sample:
    """Items that were reviewed before may be drawn again: leaving them out would tilt the sample."""
    usual = sampler.wanted(sides.labels // 2, f"{folder}/{value}")
    origin, column = usual.request.source, path_key(sides.column)
    path = next(
        (theirs for ours, theirs in origin.columns.items() if column_key(ours) == column), sides.column
    )
    request = replace(
        usual.request,
        source=origin.model_copy(update={"where": origin.where | {path: value}, "slices": ()}),
        start=start,
        end=sampler.today + timedelta(days=1),
        past=Past(),
        is_for_a_rate=True,
    )
    form, forgotten = sampler.judge.form, sampler.history.forgotten
    try:
        (drawn,) = traffic.draw([Wanted(request, usual.is_golden, lambda item: forgotten.holds(item, form))])
    except (DataError, NoTraffic) as error:
        cause = str(error).removesuffix(" Check where.")
        raise UsageError(f"no batch was drawn for {sides.column}={value} since {start}: {cause}") from None
    own_notes = tuple(f"{value}: {note}" for note in drawn.notes)
    return sampler.sample(Kind.RELEASE, folder, request, replace(drawn, notes=own_notes))


def _tells_the_side(field: str, sides: Sides, old: Sequence[BatchItem], new: Sequence[BatchItem]) -> bool:
    """Whether it has one value on each side, or names one side's release on just that side's items."""
    before, after = ({fold(render(item.fields.get(field))) for item in items} for items in (old, new))

    def names(value: str, own: set[str], other: set[str]) -> bool:
        return all(fold(value) in text for text in own) and not all(fold(value) in text for text in other)

    is_constant = len(before) == len(after) == 1 and before != after
    return is_constant or names(sides.old, before, after) or names(sides.new, after, before)


def _of_both(sides: Sides, old: Question, new: Question) -> Question:
    return replace(
        old,
        traffic=dict(Counter(old.traffic) + Counter(new.traffic)),
        slices=dict(zip(sides.slices, (old.traffic, new.traffic), strict=True)),
    )


def _as_asked(question: Question) -> tuple[object, ...]:
    return question.name, question.scale.options, question.rubric


def _notes(
    sampler: Sampler, start: date, old: Sample, new: Sample, telling: Sequence[str]
) -> tuple[str, ...]:
    notes = list(dict.fromkeys([*old.batch.notes, *new.batch.notes]))
    notes += [f"reviewers may tell the releases apart by their {field}" for field in telling]
    if any(use.since > start for use in sampler.history.uses[1:]):
        notes.append("the judge was edited in this time, which may move its own pass rates, but not people's")
    return tuple(notes)


def _grown(stored: Sample, drawn: Sample) -> Sample:
    """Every earlier item stays in the sample, even if it was erased or the new draw lacks it.

    The two draws rank the rows alike, so an item's chance of being in either is the larger of the two.
    """
    then, now = stored.batch, drawn.batch
    if (now.rubric, *map(_as_asked, now.questions)) != (then.rubric, *map(_as_asked, then.questions)):
        raise UsageError(
            f"the rubric or the criteria have changed since {then.folder} was drawn, so it can't be added to"
        )
    new = {(item.slices, item.id, item.content): item for item in drawn.items}
    chances, items = {_stratum(item): item.chance for item in drawn.items}, []
    for item in stored.items:
        today = replace(item, verdicts=new.pop((item.slices, item.id, item.content), item).verdicts)
        items.append(replace(today, chance=max(item.chance, chances.get(_stratum(today), 0))))
    batch = replace(then, sides=now.sides, questions=now.questions, notes=now.notes, scored_through=None)
    if new:
        batch = replace(batch, due=now.due, reminded=now.date)
    return Sample(batch, [*items, *new.values()], stored.assignments)


def _stratum(item: BatchItem) -> tuple[object, ...]:
    return item.slices, *sorted(item.verdicts.items())
