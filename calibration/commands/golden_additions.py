"""Brings reviewed items into the golden set, and keeps those that it added in step with their review."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from calibration.alerts.history import History
from calibration.cycles.golden_set import checked_golden
from calibration.cycles.workspace import Workspace
from calibration.errors import UsageError, suggest
from calibration.inputs import golden_files
from calibration.inputs.golden import GoldenSet, golden_columns
from calibration.inputs.items import WEIGHT, Fields, Item
from calibration.inputs.labels import Labels
from calibration.judges.judge import Judge
from calibration.review.batch_scores import has_older_rubric
from calibration.review.withdrawn import Withdrawn
from calibration.scales import about
from calibration.scoring import weighting
from calibration.scoring.batch import Batch, Question, Sample
from calibration.scoring.weighting import Reviewed
from calibration.store import batches, golden_sets
from calibration.store.connection import Db

_PRESENT = "they are in the set already"

Cell = tuple[str, str]
"""An item's content, and a criterion."""


@dataclass(frozen=True)
class Added:
    items: int
    corrected: int
    left_out: dict[str, int]
    """Reviewed items, by why."""
    version: str
    path: Path
    reason: str | None = None
    """Why the items are in a new file; None if they were added in place."""


def add_reviewed(space: Workspace, name: str, period: str | None, holdout: bool) -> Added:
    """Every reviewed item with one clear label, agreed with or not: only the misses would bias kappa."""
    judge = space.judge(name)
    golden = checked_golden(space, judge, record=True, as_written=True)
    origin = judge.config.golden_set
    golden = golden.without(lambda item: not item.labelled)
    with space.store.reading() as db:
        history = space.load_from(db, name).history(name)
        merge = _Merge(judge, golden, _labels_ever(db, judge, history), history.golden_additions)
        samples = batches.samples(db, history.checks, with_text=True)
    for batch, labelled in _reviews(samples, judge, period, merge.left_out):
        merge.take(batch, labelled, {"split": "holdout"} if holdout else {})
    merge.withdraw(Withdrawn.of(judge, history.golden_additions, samples))
    in_a_file = origin is not None and not origin.source
    path = space.project.path(origin.title if origin and in_a_file else f"golden_sets/{name}.jsonl")
    added = len(merge.new) + (0 if origin else len(golden.items))
    left_out = {why: n for why, n in merge.left_out.items() if origin or why != _PRESENT}
    if not added and not merge.corrected:
        return Added(0, 0, left_out, golden.version, path)
    if origin and in_a_file:
        written = golden_files.write(
            path, golden_columns(judge.scales, origin), golden, merge.new, merge.corrected
        )
    else:
        whole = golden_files.merged(golden, merge.new, merge.corrected)
        written = golden_files.write_new(
            path, whole, f"it is in {origin.source}" if origin else "there was no file"
        )
    with space.rewriting() as db:
        golden_sets.note_written(db, name, merge.labels_given)
    version = written.version if written.reason else checked_golden(space, judge, record=True).version
    return Added(
        added, len(merge.corrected) if origin else 0, left_out, version, written.path, written.reason
    )


class _Merge:
    """Works out what the reviews change in a set. Items are matched by their content."""

    def __init__(
        self, judge: Judge, golden: GoldenSet, ever: Mapping[str, list[Item]], written: Mapping[Cell, str]
    ) -> None:
        self.form, self.ever, self.written = judge.form, ever, written
        self.present = {item.content(self.form): item for item in golden.items}
        self.ids, self.met = {item.id for item in golden.items}, set[str]()
        self.new, self.corrected = list[Item](), list[Item]()
        self.labels_given: dict[Cell, str] = {}
        self.left_out = Counter[str]()

    def take(self, batch: Batch, labelled: Sequence[Reviewed], marks: Fields) -> None:
        kept = [one for one in labelled if self._is_fit(one)]
        for one, weight in zip(kept, weighting.golden_weights(batch, kept), strict=True):
            content, labels = one.item.content(self.form), one.clear_labels
            if content in self.present:
                self._correct(content, labels, weight)
                continue
            fields = {**dict.fromkeys(self.form.outputs, ""), **one.item.fields, **weight, **marks}
            unique = (
                f"{batch.period}/{len(self.ids)}/{one.item.id}" if one.item.id in self.ids else one.item.id
            )
            self.new.append(Item(unique, fields, {name: Labels(label) for name, label in labels.items()}))
            self.ids.add(unique)
            self.labels_given |= {(content, name): label for name, label in labels.items()}

    def withdraw(self, withdrawn: Withdrawn) -> None:
        """Takes out the labels that nothing has replaced. An item that is left with none goes."""
        revised = {item.id: item for item in self.corrected}
        for content, written in self.present.items():
            item = revised.get(written.id, written)
            if criteria := withdrawn.on(item):
                revised[item.id] = withdrawn.taken_from(item) or replace(item, labelled={})
                self.labels_given |= {(content, name): "" for name in criteria}
        self.corrected = list(revised.values())

    def _is_fit(self, one: Reviewed) -> bool:
        item, content = one.item, one.item.content(self.form)
        was_withdrawn = any(self.written.get((content, name)) == "" for name in one.clear_labels)
        removed = content in self.ever and content not in self.present and not was_withdrawn
        faults = {
            "their reviewers are split": not one.clear_labels,
            "they have no input, or were erased": not item.text("input").strip(),
            "they repeat another item": content in self.met,
            "you removed or edited them after they were added": removed,
        }
        if why := next((why for why, applies in faults.items() if applies), None):
            self.left_out[why] += 1
            return False
        self.met.add(content)
        return True

    def _correct(self, content: str, labels: Mapping[str, str], weight: Fields) -> None:
        old = self.present[content]
        following = {name: label for name, label in labels.items() if self._follows(content, name)}
        self.labels_given |= {(content, name): label for name, label in following.items()}
        labelled = old.labelled | {
            name: replace(old.on(name), final=label) for name, label in following.items()
        }
        unweighted = {key: cell for key, cell in old.fields.items() if key != WEIGHT}
        fixed = replace(old, labelled=labelled, fields={**unweighted, **weight})
        if fixed != old:
            self.corrected.append(fixed)
        elif all(old.labels(name) == (label,) for name, label in labels.items()):
            self.left_out[_PRESENT] += 1
        else:
            self.left_out["you gave them another label in the file"] += 1

    def _follows(self, content: str, criterion: str) -> bool:
        """A label that has changed in the file since it was written is the team's own decision."""
        now = self.present[content].on(criterion)
        if (content, criterion) in self.written:
            return now.final == self.written[content, criterion]
        return len({item.labels(criterion) for item in self.ever[content]}) == 1 and (
            bool(now.final) or not now.votes
        )


def _labels_ever(db: Db, judge: Judge, history: History) -> dict[str, list[Item]]:
    """By content, an item as it stood in each version of the set, without its text."""
    found = defaultdict(list)
    for version in {use.version for use in history.golden_uses}:
        for item in golden_sets.items(db, version):
            if item.labelled:
                found[item.content(judge.form)].append(replace(item, fields={}))
    return dict(found)


def _reviews(
    samples: Sequence[Sample], judge: Judge, period: str | None, left_out: Counter[str]
) -> Iterator[tuple[Batch, list[Reviewed]]]:
    """Each batch's items, with their labels on the criteria that are still asked in the same way."""
    if period and period not in (periods := [sample.batch.period for sample in samples]):
        raise UsageError(f'{judge.name} has no batch of "{period}"; {suggest(period, periods)}')
    for sample in (sample for sample in samples if period in (None, sample.batch.period)):
        batch, labelled = sample.batch, weighting.reviewed(sample)
        if unlabelled := len(sample.items) - len(labelled):
            left_out["they have no label yet, or their reviewers could not tell"] += unlabelled
        usable = set()
        for question in batch.questions:
            concerned = sum(question.name in one.item.labelled for one in labelled)
            if not (why := _why_unusable(batch, question, judge, asked_for=bool(period))):
                usable.add(question.name)
            elif concerned:
                left_out[about(question.name, why)] += concerned
        narrowed = (
            (one, {n: own for n, own in one.item.labelled.items() if n in usable}) for one in labelled
        )
        yield batch, [replace(one, item=replace(one.item, labelled=own)) for one, own in narrowed if own]


def _why_unusable(batch: Batch, question: Question, judge: Judge, asked_for: bool) -> str | None:
    today = judge.scales.get(question.name)
    if not today:
        return "they were labelled on a criterion that the judge no longer has"
    if today.labels != question.scale.labels or not set(question.scale.options) <= set(today.options):
        return "they were labelled on another scale"
    if has_older_rubric(batch, question, judge) and not asked_for:
        return f"they were labelled under an older rubric (--period {batch.period} adds them)"
    return None
