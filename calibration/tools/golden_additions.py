"""Brings reviewed items into the golden set, and keeps those that it added in step with their review."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from calibration.data import golden_files
from calibration.data.golden import GoldenSet
from calibration.data.items import WEIGHT, Fields, Item
from calibration.errors import UsageError, suggest
from calibration.grading.golden import checked_golden
from calibration.jobs.workspace import Workspace
from calibration.judges.judge import Judge
from calibration.records.batches import Batch
from calibration.review import tally
from calibration.review.tally import Reviewed
from calibration.store import batches, golden_sets
from calibration.store.database import Db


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
    golden, source = checked_golden(space, judge, record=True), judge.config.golden_set
    assert source
    with space.store.reading() as db:
        merge = _Merge(judge, golden, _labels_ever(db, judge), golden_sets.labels_written(db, name))
        for batch, labelled in _reviews(db, judge, period, merge.left_out):
            merge.take(batch, labelled, {"split": "holdout"} if holdout else {})
    path, left_out = space.project.path(source.path), dict(merge.left_out)
    if not merge.new and not merge.corrected:
        return Added(0, 0, left_out, golden.version, path)
    written = golden_files.write(path, source.columns, golden, merge.new, merge.corrected)
    with space.store.writing() as db:
        golden_sets.note_written(db, name, merge.labels_given)
    version = written.version if written.reason else checked_golden(space, judge, record=True).version
    return Added(len(merge.new), len(merge.corrected), left_out, version, written.path, written.reason)


class _Merge:
    """Works out what the reviews change in a set. Items are matched by their content."""

    def __init__(
        self,
        judge: Judge,
        golden: GoldenSet,
        ever: Mapping[str, set[tuple[str, ...]]],
        written: Mapping[str, str],
    ) -> None:
        self.scale, self.ever, self.written = judge.scale, ever, written
        self.present = {item.content(self.scale): item for item in golden.items}
        self.ids, self.met = {item.id for item in golden.items}, set[str]()
        self.new, self.corrected = list[Item](), list[Item]()
        self.labels_given: dict[str, str] = {}
        self.left_out = Counter[str]()

    def take(self, batch: Batch, labelled: Sequence[Reviewed], marks: Fields) -> None:
        kept = [one for one in labelled if self._is_fit(one.item)]
        weights = _weights(batch, kept)
        for one in kept:
            content, (label,) = one.item.content(self.scale), one.item.labels
            if content in self.present:
                self._correct(content, label, weights[one.verdict])
                continue
            fields = {
                **dict.fromkeys(self.scale.outputs, ""),
                **one.item.fields,
                **weights[one.verdict],
                **marks,
            }
            unique = (
                f"{batch.period}/{len(self.ids)}/{one.item.id}" if one.item.id in self.ids else one.item.id
            )
            self.new.append(Item(unique, fields, label))
            self.ids.add(unique)
            self.labels_given[content] = label

    def _is_fit(self, item: Item) -> bool:
        content = item.content(self.scale)
        removed = content in self.ever and content not in self.present
        faults = {
            "their reviewers are split": len(item.labels) > 1,
            "they have no input, or were erased": not item.text("input").strip(),
            "they repeat another item": content in self.met,
            "you removed or edited them after they were added": removed,
        }
        if why := next((why for why, applies in faults.items() if applies), None):
            self.left_out[why] += 1
            return False
        self.met.add(content)
        return True

    def _correct(self, content: str, label: str, weight: Fields) -> None:
        old = self.present[content]
        # A label that has changed in the file since it was written is the team's own decision.
        is_ours = (
            old.label == self.written[content] if content in self.written else len(self.ever[content]) == 1
        )
        follows = bool(old.label) and is_ours
        unweighted = {key: cell for key, cell in old.fields.items() if key != WEIGHT}
        fixed = replace(old, label=label if follows else old.label, fields={**unweighted, **weight})
        if follows:
            self.labels_given[content] = label
        if fixed != old:
            self.corrected.append(fixed)
        elif old.labels == (label,):
            self.left_out["they are in the set already"] += 1
        else:
            self.left_out["you gave them another label in the file"] += 1


def _weights(batch: Batch, labelled: Sequence[Reviewed]) -> dict[str, dict[str, float]]:
    """By verdict, the field that undoes the draw's taste for rare verdicts. A weight of 1 goes unsaid."""
    drawn = Counter(one.verdict for one in labelled)
    rows = sum(batch.traffic[verdict] for verdict in drawn)
    weights = {verdict: batch.traffic[verdict] / rows * len(labelled) / n for verdict, n in drawn.items()}
    rounded = {verdict: float(f"{weight:.6g}") for verdict, weight in weights.items()}
    return {verdict: {} if weight == 1 else {WEIGHT: weight} for verdict, weight in rounded.items()}


def _labels_ever(db: Db, judge: Judge) -> dict[str, set[tuple[str, ...]]]:
    """By content, the labels that an item has had in any version of the set."""
    found = defaultdict(set)
    for version in {use.version for use in golden_sets.uses(db, judge.name)}:
        for item in golden_sets.items(db, version):
            found[item.content(judge.scale)].add(item.labels)
    return dict(found)


def _reviews(
    db: Db, judge: Judge, period: str | None, left_out: Counter[str]
) -> Iterator[tuple[Batch, list[Reviewed]]]:
    drawn = batches.batches(db, judge.name)
    if period and period not in (periods := [batch.period for batch in drawn]):
        raise UsageError(f'{judge.name} has no batch of "{period}"; {suggest(period, periods)}')
    for batch in (batch for batch in drawn if period in (None, batch.period)):
        items = batches.items(db, batch.id)
        labelled = tally.reviewed(items, batches.assignments(db, batch.id))
        if len(labelled) < len(items):
            left_out["they have no label yet, or their reviewers could not tell"] += len(items) - len(
                labelled
            )
        if labelled and batch.scale.labels != judge.scale.labels:
            left_out["they were labelled on another scale"] += len(labelled)
        elif labelled and batch.rubric != judge.rubric and not period:
            left_out[f"they were labelled under an older rubric (--period {batch.period} adds them)"] += len(
                labelled
            )
        else:
            yield batch, labelled
