"""One reviewer's share of a batch: all that they may see of it, and nothing else."""

from dataclasses import dataclass
from datetime import date

from calibration.data.items import Turn, render, turns
from calibration.records.batches import Assignment, Sample
from calibration.scales import Scale, dotted

UNSURE = "can't tell"
ERASED = f"This item was erased. If you have not labelled it, choose: {UNSURE}"
_TITLES = {"output_a": "Output A", "output_b": "Output B"}
_OTHER_SIDE = {"output_a": "output_b", "output_b": "output_a"}


@dataclass(frozen=True)
class Field:
    name: str
    title: str
    text: str
    turns: list[Turn] | None


@dataclass(frozen=True)
class Ask:
    """A criterion, as a reviewer is asked it."""

    name: str
    rubric: str
    scale: Scale

    @property
    def column(self) -> str:
        return dotted("label", self.name)


@dataclass(frozen=True)
class Task:
    review_id: str
    fields: tuple[Field, ...]
    criteria: frozenset[str]
    """Those that it asks about: for an adjudicator, only the split ones."""


@dataclass(frozen=True)
class Sheet:
    judge: str
    period: str
    reviewer: str
    due: date
    rubric: str
    asks: tuple[Ask, ...]
    tasks: tuple[Task, ...]


def sheet_for(sample: Sample, reviewer: str) -> Sheet:
    batch, items, given = sample.batch, sample.items, sample.assignments
    names = [
        name for name in batch.shown if name in batch.form.outputs or any(i.fields.get(name) for i in items)
    ]

    def task(one: Assignment) -> Task:
        values = {
            name: items[one.item].fields.get(_OTHER_SIDE.get(name, name) if one.swapped else name)
            for name in names
        }
        if items[one.item].erased:
            values[names[0]] = ERASED
        fields = [
            Field(name, _TITLES.get(name, name.replace("_", " ").capitalize()), render(value), turns(value))
            for name, value in values.items()
        ]
        return Task(
            one.review_id, tuple(fields), frozenset(a.criterion for a in own if a.review_id == one.review_id)
        )

    own = sorted(
        (one for one in given if one.reviewer == reviewer and not one.elsewhere),
        key=lambda one: one.review_id,
    )
    return Sheet(
        batch.judge,
        batch.period,
        reviewer,
        batch.due,
        batch.rubric,
        tuple(
            Ask(q.name, q.rubric, q.scale) for q in batch.questions if any(a.criterion == q.name for a in own)
        ),
        tuple(map(task, {one.review_id: one for one in own}.values())),
    )
