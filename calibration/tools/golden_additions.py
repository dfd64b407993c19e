"""Brings reviewed items into the golden set, and keeps those that it added in step with their review."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from calibration.data import golden_files
from calibration.data.items import WEIGHT, Item
from calibration.errors import UsageError, suggest
from calibration.grading import asking
from calibration.jobs.workspace import Workspace
from calibration.judges.judge import Judge, build_judge
from calibration.records.batches import Batch
from calibration.review import tally
from calibration.review.tally import Reviewed
from calibration.store import batches, versions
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
    judge = build_judge(space.project, name)
    golden, source = asking.checked_golden(space, judge, record=True), judge.config.golden_set
    assert source
    left_out = Counter[str]()
    with space.store.reading() as db:
        ever = _labels_ever(db, judge)
        reviews = list(_reviews(db, judge, period, left_out))
    present, ids = (
        {item.content(judge.scale): item for item in golden.items},
        {item.id for item in golden.items},
    )
    new, corrected, met = list[Item](), list[Item](), set[str]()
    for batch, labelled in reviews:
        kept: list[Reviewed] = []
        for one in labelled:
            content = one.item.content(judge.scale)
            unfit = {
                "their reviewers are split": len(one.item.labels) > 1,
                "they have no input": not one.item.text("input").strip(),
                "they repeat another item": content in met,
                "you removed or edited them after they were added": content in ever
                and content not in present,
            }
            if why := next((why for why, applies in unfit.items() if applies), None):
                left_out[why] += 1
            else:
                kept.append(one)
                met.add(content)
        weights = _weights(batch, kept)
        for one in kept:
            content, (label,) = one.item.content(judge.scale), one.item.labels
            if content not in present:
                fields = dict.fromkeys(judge.scale.outputs, "") | one.item.fields | weights[one.verdict]
                unique = f"{batch.period}/{len(ids)}/{one.item.id}" if one.item.id in ids else one.item.id
                new.append(Item(unique, fields | ({"split": "holdout"} if holdout else {}), label))
                ids.add(unique)
                continue
            old = present[content]
            # A label that has changed in the file is the team's own decision.
            theirs = old.labels != (label,) and (len(ever[content]) > 1 or not old.label)
            unweighted = {key: cell for key, cell in old.fields.items() if key != WEIGHT}
            fixed = replace(
                old,
                label=old.label and (old.label if theirs else label),
                fields=unweighted | weights[one.verdict],
            )
            if fixed != old:
                corrected.append(fixed)
            else:
                left_out[
                    "you gave them another label in the file" if theirs else "they are in the set already"
                ] += 1
    path = space.project.path(source.path)
    if not new and not corrected:
        return Added(0, 0, dict(left_out), golden.version, path)
    written = golden_files.write(path, source.columns, golden, new, corrected)
    version = written.version if written.reason else asking.checked_golden(space, judge, record=True).version
    return Added(len(new), len(corrected), dict(left_out), version, written.path, written.reason)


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
    for version in {use.version for use in versions.golden_uses(db, judge.name)}:
        for item in versions.golden_items(db, version):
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
