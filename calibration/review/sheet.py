"""One reviewer's share of a batch: all that they may see of it, and nothing else."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from calibration.inputs.items import for_people
from calibration.inputs.label_files import LABEL_TIME, NOTE_TIME, time_cell
from calibration.inputs.labels import TAKEN_BACK, UNSURE
from calibration.inputs.transcripts import Turn, turns
from calibration.scales import Scale, about, dotted, other_slot
from calibration.scoring.batch import Assignment, Sample
from calibration.scoring.result import as_seen

ERASED = f"This item was erased. If you have not labelled it, choose: {UNSURE}"
ADJUDICATION = (
    "Two experts gave different labels to each of these items. Read the item and what they said, and give "
    "the final label. It takes the place of theirs."
)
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

    @property
    def favourable(self) -> str:
        """Empty for pairs, where no label is."""
        return "" if self.scale.pairwise else max(self.scale.labels, key=self.scale.merit)


@dataclass(frozen=True)
class Task:
    review_id: str
    fields: tuple[Field, ...]
    criteria: frozenset[str]
    """Those that it asks about: for an adjudicator, only the split ones."""
    returned: dict[str, str]
    """What the store has from this reviewer, as a row of a labels file."""


@dataclass(frozen=True)
class Sheet:
    title: str
    period: str
    reviewer: str
    due: date
    purpose: str
    """Where that is not plain labelling."""
    rubric: str
    asks: tuple[Ask, ...]
    tasks: tuple[Task, ...]
    send_to: str


def sheet_for(
    sample: Sample, reviewer: str, send_to: str, only: Collection[Assignment] | None = None
) -> Sheet:
    """Of a joined sample."""
    batch = sample.batch
    given = sample.in_force if only is None else only
    own: dict[str, list[Assignment]] = {}
    for one in sorted(given, key=lambda one: one.review_id):
        if one.reviewer == reviewer and not one.elsewhere:
            own.setdefault(one.review_id, []).append(one)
    asked = [one for some in own.values() for one in some]
    adjudicates = any(one.adjudicates and one.reviewer == reviewer for one in sample.assignments)
    filled = {name for item in sample.items for name, cell in item.fields.items() if cell}
    names = [name for name in batch.shown if name in {*filled, *batch.form.outputs}]
    return Sheet(
        batch.title,
        f"comparison-{batch.period}" if batch.sides else batch.folder.rpartition("/")[2],
        reviewer,
        batch.settle_by if adjudicates else batch.due,
        ADJUDICATION if adjudicates else "",
        batch.rubric,
        tuple(
            Ask(q.name, q.rubric, q.scale)
            for q in batch.questions
            if any(a.criterion == q.name for a in asked)
        ),
        tuple(_task(sample, names, some) for some in own.values()),
        send_to,
    )


def _task(sample: Sample, names: Sequence[str], asked: Sequence[Assignment]) -> Task:
    """`asked` are one reviewer's assignments on one item."""
    first = asked[0]
    item = sample.items[first.item]
    values = {name: item.fields.get(_OTHER_SIDE.get(name, name) if first.swapped else name) for name in names}
    if item.erased:
        values[names[0]] = ERASED
    fields = [
        Field(
            name,
            _TITLES.get(name, name.replace("_", " ").capitalize()),
            for_people(name, value),
            turns(value),
        )
        for name, value in values.items()
    ]
    if first.adjudicates:
        fields.append(Field("experts", "What the experts said", _what_experts_said(sample, asked), None))
    returned = {"note": first.note or "", NOTE_TIME: _just_after(first.noted_at)}
    for one in (one for one in asked if one.answer_id is not None):
        returned[dotted("label", one.criterion)] = TAKEN_BACK if one.withdrawn else _as_shown(one, first)
        returned[dotted(LABEL_TIME, one.criterion)] = _just_after(one.saved_at)
    criteria = frozenset(one.criterion for one in asked)
    return Task(first.review_id, tuple(fields), criteria, returned)


def _just_after(saved_at: datetime | None) -> str:
    """So that the page shows a workbook's correction of what it saved at that time."""
    return time_cell(saved_at + timedelta(milliseconds=1)) if saved_at else ""


def _what_experts_said(sample: Sample, asked: Sequence[Assignment]) -> str:
    first, criteria = asked[0], {one.criterion for one in asked}
    by_expert: dict[str, list[Assignment]] = {}
    for one in sample.assignments:
        if one.item == first.item and one.criterion in criteria and one.answered and not one.adjudicates:
            by_expert.setdefault(one.review_id, []).append(one)
    lines = []
    for own in by_expert.values():
        labels = ", ".join(about(one.criterion, _as_shown(one, first)) for one in own)
        note = own[0].note and as_seen(own[0].note, own[0].swapped != first.swapped)
        lines.append(f"One chose {labels}, and wrote: {note}" if note else f"One chose {labels}")
    return "\n".join(lines)


def _as_shown(answer: Assignment, to: Assignment) -> str:
    return other_slot(answer.label) if answer.label and to.swapped else answer.label or UNSURE
