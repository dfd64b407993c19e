"""Draws a batch of traffic and hands it to people: for the spot-check, and for experts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from calibration.data import traffic
from calibration.data.census import Request
from calibration.data.items import hidden
from calibration.data.tables import column_key
from calibration.errors import ConfigError, UsageError
from calibration.files import write_whole
from calibration.jobs.ledger import Ledger
from calibration.jobs.workspace import Workspace
from calibration.judges.judge import Judge, golden_of
from calibration.notify import requests
from calibration.periods import Kind, Use
from calibration.records.batches import Assignment, Batch, BatchItem
from calibration.review import assign
from calibration.review.page import page
from calibration.review.sheet import sheet_for
from calibration.review.workbook import workbook
from calibration.store import batches, versions


@dataclass(frozen=True)
class Sample:
    """A batch that is drawn but not yet stored."""

    batch: Batch
    items: Sequence[BatchItem]
    assignments: Sequence[Assignment]


def draw(space: Workspace, judge: Judge, kind: Kind) -> Sample:
    """Seeded by judge and period, so that a draw cut short comes out the same when it is repeated."""
    config, scale, today = judge.config, judge.scale, space.today
    if config.traffic is None:
        raise UsageError(f"judge {judge.name} has no traffic in its config, so there is nothing to draw from")
    with space.store.reading() as db:
        uses, before = versions.uses(db, judge.name), batches.drawn_before(db, judge.name)
        earlier = sum(batch.period == kind.period(today) for batch in batches.batches(db, judge.name))
    folder = f"reviews/{judge.name}/{kind.period(today)}" + (f"-{earlier + 1}" if earlier else "")
    shown, month = shown_fields(judge), Kind.SPOT_CHECK
    request = Request(
        config.traffic,
        space.root,
        scale,
        tuple(name for name in shown if name != "reference"),
        space.project.config.timezone,
        month.previous_start(today),
        month.start(today),
        uses if uses and uses[-1].version == judge.version else [*uses, Use(judge.version, today)],
        config.review.size,
        seed=folder,
    )
    golden = {item.content(scale) for item in golden_of(space.project, judge).items}
    drawn = traffic.draw(
        request,
        lambda item: item.content(scale) in golden,
        lambda item: (item.id, item.content(scale)) in before,
    )
    kept = (*shown, *scale.authors)
    items = [
        BatchItem(
            one.item.id,
            one.item.content(scale),
            one.verdict,
            {k: v for k, v in one.item.fields.items() if k in kept},
        )
        for one in drawn.items
    ]
    due = today + timedelta(days=config.review.due_days)
    batch = Batch(
        judge.name,
        drawn.version,
        kind,
        kind.period(today),
        today,
        due,
        folder,
        scale,
        judge.rubric,
        shown,
        drawn.traffic,
        drawn.notes,
    )
    review = config.review
    if kind is Kind.EXPERT_REVIEW:
        return Sample(batch, items, assign.split(batch, items, review.experts or review.reviewers, overlap=1))
    return Sample(batch, items, assign.split(batch, items, review.reviewers, review.overlap))


def shown_fields(judge: Judge) -> tuple[str, ...]:
    """Every field that the prompt reads, with the outputs last."""
    extra = [column_key(name) for name in judge.config.review.show]
    if secret := next(filter(hidden, extra), None):
        raise ConfigError(f"judge {judge.name}: review.show can't show {secret}; review is blind")
    context = dict.fromkeys(["input", *(judge.reads or ["reference"]), *extra])
    return (*(name for name in context if name not in (*judge.scale.outputs, "id")), *judge.scale.outputs)


def write_files(space: Workspace, sample: Sample, overwrite: bool = True) -> None:
    """Without `overwrite`, a workbook that a reviewer is filling in where it lies is left alone."""
    for reviewer in {one.reviewer for one in sample.assignments}:
        sheet = sheet_for(sample.batch, sample.items, sample.assignments, reviewer)
        for suffix, make in (("html", page), ("xlsx", workbook)):
            path = space.root / sample.batch.folder / f"{reviewer}.{suffix}"
            if overwrite or not path.exists():
                write_whole(path, make(sheet))


def hand_out(book: Ledger, sample: Sample) -> Batch:
    """Store the batch, with the request for labels."""
    batch = batches.add(book.db, sample.batch, sample.items)
    batches.assign(book.db, batch.id, sample.assignments)
    book.news.append(requests.request(batch, sample.assignments))
    return batch


def stored(space: Workspace, batch: Batch) -> Sample:
    with space.store.reading() as db:
        return Sample(batch, batches.items(db, batch.id), batches.assignments(db, batch.id))
