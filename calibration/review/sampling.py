"""Draws a batch of traffic and hands it to people: for the spot-check, and for experts."""

from datetime import date, timedelta
from itertools import count
from pathlib import Path

from calibration.data import traffic
from calibration.data.census import Request
from calibration.data.items import hidden
from calibration.errors import ConfigError, UsageError
from calibration.files import write_whole
from calibration.jobs.ledger import Ledger
from calibration.jobs.workspace import Workspace
from calibration.judges.judge import Judge, golden_of
from calibration.judges.starter import is_starter, sample_traffic
from calibration.notify import requests
from calibration.periods import Kind, Use
from calibration.records.batches import Batch, BatchItem, Question, Sample
from calibration.review import assign
from calibration.review.page import page
from calibration.review.sheet import sheet_for
from calibration.review.workbook import workbook
from calibration.store import batches, erasure, versions
from calibration.store.database import Db
from calibration.text import column_key


def draw(space: Workspace, judge: Judge, kind: Kind) -> Sample:
    """Seeded by judge and period, so that a draw cut short comes out the same when it is repeated."""
    config, form, today = judge.config, judge.form, space.today
    if config.traffic is None:
        raise UsageError(f"judge {judge.name} has no traffic in its config, so there is nothing to draw from")
    with space.store.reading() as db:
        uses, forgotten = _uses(db, judge, today), erasure.forgotten(db, judge.name)
        before, taken = batches.drawn_before(db, judge.name), batches.folders(db)
    names = (f"reviews/{judge.name}/{kind.period(today)}" + f"-{n}" * (n > 1) for n in count(1))
    folder, shown, month = (
        next(name for name in names if name not in taken),
        shown_fields(judge),
        Kind.SPOT_CHECK,
    )
    request = Request(
        config.traffic,
        space.root,
        judge.scales,
        tuple(name for name in shown if name != "reference"),
        space.project.config.timezone,
        month.previous_start(today),
        month.start(today),
        uses,
        config.review.size,
        seed=folder,
    )
    not_production = {item.content(form) for item in golden_of(space.project, judge).items}
    if not is_starter(config.function, config.model):
        not_production |= sample_traffic(form)
    drawn = traffic.draw(
        request,
        lambda item: item.content(form) in not_production,
        lambda item: (item.id, item.content(form)) in before or forgotten.holds(item, form),
    )
    kept = (*shown, *form.authors)
    items = [
        BatchItem(
            one.item.id,
            one.item.content(form),
            one.verdicts,
            {k: v for k, v in one.item.fields.items() if k in kept},
            one.chance,
        )
        for one in drawn.items
    ]
    questions = tuple(
        Question(name, one.scale, one.rubric, drawn.traffic[name])
        for name, one in judge.criteria.items()
        if name in drawn.traffic
    )
    due = today + timedelta(days=config.review.due_days)
    batch = Batch(
        judge.name,
        drawn.version,
        kind,
        kind.period(today),
        today,
        due,
        folder,
        questions,
        judge.rubric,
        shown,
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
    return (*(name for name in context if name not in (*judge.form.outputs, "id")), *judge.form.outputs)


def write_files(root: Path, sample: Sample, overwrite: bool = True) -> None:
    """Without `overwrite`, a workbook that a reviewer is filling in where it lies is left alone."""
    for reviewer in {one.reviewer for one in sample.assignments}:
        sheet = sheet_for(sample, reviewer)
        for suffix, make in (("html", page), ("xlsx", workbook)):
            path = root / sample.batch.folder / f"{reviewer}.{suffix}"
            if overwrite or not path.exists():
                write_whole(path, make(sheet))


def hand_out(book: Ledger, sample: Sample) -> Batch:
    """Store the batch, with the request for labels."""
    batch = batches.add(book.db, sample.batch, sample.items)
    batches.assign(book.db, batch.id, sample.assignments)
    book.reconcile([batch.kind])
    book.news.append(requests.request(batch, sample.assignments, book.terms.version))
    return batch


def _uses(db: Db, judge: Judge, today: date) -> list[Use]:
    """The versions that production may have run, ending with today's. A replaced starter is none of them."""
    known = versions.definitions(db, judge.name)
    toys = {version for version, one in known.items() if is_starter(one.get("function"), one.get("model"))}
    uses = [use for use in versions.uses(db, judge.name) if use.version not in toys - {judge.version}]
    return uses if uses and uses[-1].version == judge.version else [*uses, Use(judge.version, today)]
