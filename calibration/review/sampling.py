"""Draws a batch of traffic and hands it to people: for the spot-check, and for experts."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from itertools import count
from typing import TypeVar

from calibration.cycles.ledger import Ledger
from calibration.cycles.workspace import Workspace
from calibration.errors import ConfigError, DataError, NoTraffic, UsageError
from calibration.files import write_whole
from calibration.inputs import formats, traffic, traffic_labels
from calibration.inputs.items import CONTEXT, OPTIONAL_FIELDS, columns_for, hidden
from calibration.inputs.paths import parse, path_key, splits
from calibration.inputs.sampling_designs import Drawn
from calibration.inputs.traffic_counts import EVER, Request
from calibration.inputs.unread import unread_columns, unread_note
from calibration.inputs.untimed import Past
from calibration.judges.judge import Judge, golden_of
from calibration.judges.starter import is_starter, sample_traffic
from calibration.notify import requests
from calibration.periods import Kind, Use
from calibration.review import assign, review_files
from calibration.scales import Form, dotted
from calibration.scoring.batch import Batch, BatchItem, OwnIdLabel, Question, Sample
from calibration.store import batches, erase, versions
from calibration.store.database import Db
from calibration.text import column_key, digest, ending

IDS_FILE = "ids.txt"

T = TypeVar("T")


def draw(space: Workspace, judge: Judge, kind: Kind) -> Sample:
    """Seeded by judge and period, so that a draw cut short comes out the same when it is repeated."""
    config, form, today = judge.config, judge.form, space.today
    with space.store.reading() as db:
        request = request_for(space, db, judge)
        forgotten = erase.forgotten(db, judge.name)
        before = batches.drawn_before(db, judge.name)
        taken = batches.folders(db)
        imported = batches.outside_labels(db, judge.name)
    usual = f"reviews/{judge.name}/{kind.period(today)}"
    names = (usual if n == 1 else f"{usual}-{n}" for n in count(1))
    folder = next(name for name in names if name not in taken)
    shown = shown_fields(judge)
    asked_for = {*judge.needs, *map(column_key, config.review.show)} - {"reference"}
    optional = set(OPTIONAL_FIELDS) - asked_for
    request = replace(request, fields=tuple(name for name in shown if name not in optional), seed=folder)
    not_production = (
        {item.content(form) for item in golden_of(space.project, judge).items} if config.golden_set else set()
    )
    if not is_starter(config.function, config.model):
        not_production |= sample_traffic(form)

    def from_window(window: Request) -> tuple[Request, traffic.Draw]:
        return window, traffic.draw(
            window,
            lambda item: item.content(form) in not_production,
            lambda item: (item.id, item.content(form)) in before or forgotten.holds(item, form),
        )

    is_first = not (config.golden_set or before)
    window, drawn = _from_latest(request, today, from_window) if is_first else from_window(request)
    raters = _labelled_already(window, drawn, imported)
    items = [_batch_item(one, form, shown, request.source.slices, raters[one.item.id]) for one in drawn.items]
    questions = tuple(
        Question(name, one.scale, one.rubric, drawn.traffic[name], drawn.slices[name])
        for name, one in judge.criteria.items()
        if name in drawn.traffic
    )
    review = config.review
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
        drawn.notes + (() if before else tuple(on_unread_columns(space, judge))),
        month_rows=drawn.month_rows,
        last_row=drawn.last_row,
        rows_before=drawn.rows_before,
    )
    if kind is Kind.EXPERT_REVIEW:
        return Sample(batch, items, assign.split(batch, items, review.experts or review.reviewers, overlap=1))
    return Sample(batch, items, assign.split(batch, items, review.reviewers, review.overlap))


def request_for(space: Workspace, db: Db, judge: Judge) -> Request:
    """For last month's traffic."""
    if judge.config.traffic is None:
        raise UsageError(f"judge {judge.name} has no traffic in its config")
    month, today, config = Kind.SPOT_CHECK, space.today, judge.config
    window = month.previous_start(today), month.start(today)
    uses = _uses(db, judge, today)
    real = {use.version for use in uses}
    earlier = [one for one in versions.in_use_until(db, judge.name, judge.version) if one[0] in real]
    return Request(
        judge.config.traffic,
        space.root,
        judge.scales,
        (),
        space.project.config.timezone,
        *window,
        uses,
        config.review.size,
        "",
        judge.name,
        versions.former_names(db, judge.name),
        Past(earlier, batches.sightings(db, judge.name) if earlier else ()),
        (*config.review.reviewers, *config.review.experts),
    )


def on_unread_columns(space: Workspace, judge: Judge) -> list[str]:
    """Notes, from the first rows of the traffic's last file."""
    origin = judge.config.traffic
    if not (origin and origin.path) or origin.source:
        return []
    mapped = (key for path in [*origin.columns.values(), *origin.slices] for key, _ in splits(parse(path)))
    read = {*shown_fields(judge), *map(column_key, mapped)}
    with suppress(DataError):
        rows = [row for path in formats.files(origin.path, space.root)[-1:] for row in formats.examples(path)]
        return [unread_note(one, "reviewers", "add it to review.show") for one in unread_columns(rows, read)]
    return []


def _labelled_already(
    request: Request, drawn: traffic.Draw, imported: Sequence[OwnIdLabel]
) -> Mapping[str, dict[str, list[str]]]:
    """By id and criterion, the raters whose labels are older than the draw, and so never count for it."""
    ids = {one.item.id for one in drawn.items}
    found = traffic_labels.read(request, ids, no_others=True) if drawn.has_labels else None
    votes = [
        (item.id, criterion, rater)
        for item in (found.items if found else ())
        for criterion, own in item.votes.items()
        for rater in own
    ]
    raters: dict[str, dict[str, list[str]]] = {own_id: {} for own_id in ids}
    for own_id, criterion, rater in [*votes, *((one.id, one.criterion, one.rater) for one in imported)]:
        raters.get(own_id, {}).setdefault(criterion, []).append(rater)
    return raters


def _from_latest(request: Request, today: date, from_window: Callable[[Request], T]) -> T:
    """A first batch takes this month too, and reaches further back if that is not enough."""
    recent = replace(request, end=today + timedelta(days=1))
    try:
        return from_window(recent)
    except NoTraffic:
        return from_window(replace(recent, start=earliest(request, today)))


def earliest(request: Request, today: date) -> date:
    """How far back to look when nothing says: all of the files, or a year of an API."""
    return date(today.year - 1, today.month, 1) if request.source.url else EVER


def _batch_item(
    drawn: Drawn, form: Form, shown: tuple[str, ...], slices: tuple[str, ...], raters: dict[str, list[str]]
) -> BatchItem:
    item = drawn.item
    reasons = {
        criterion: ending(item.text(column_key(dotted("reason", criterion)))) for criterion in drawn.verdicts
    }
    return BatchItem(
        item.id,
        item.content(form),
        drawn.verdicts,
        {key: cell for key, cell in item.fields.items() if key in (*shown, *form.authors)},
        drawn.chance,
        tuple(f"{column}={value}" for column in slices if (value := item.text(path_key(column)).strip())),
        {criterion: reason for criterion, reason in reasons.items() if reason},
        raters,
    )


def shown_fields(judge: Judge) -> tuple[str, ...]:
    """Every field that the prompt reads, with the outputs last."""
    extra = [column_key(name) for name in judge.config.review.show]
    if secret := next(filter(hidden, extra), None):
        raise ConfigError(f"judge {judge.name}: review.show can't show {secret}; review is blind")
    read = (column for name in judge.reads or (CONTEXT, "reference") for column in columns_for(name))
    leading = dict.fromkeys(["input", *read, *extra])
    return (*(name for name in leading if name not in (*judge.form.outputs, "id")), *judge.form.outputs)


def write_batch(space: Workspace, sample: Sample) -> None:
    """The reviewers' files, and for a team that may label in its own tool, the ids to queue there.

    Of a batch that is stored already, only the missing files are made.
    """
    review_files.write(space.root, sample, new=() if sample.batch.id else sample.assignments)
    config = space.project.config.judges[sample.batch.judge]
    if not config.golden_set or not config.can_be_called or (config.traffic and config.traffic.has_labels):
        # Their order says nothing of the verdicts.
        ids = sorted((item.id for item in sample.items), key=digest)
        write_whole(space.root / sample.batch.folder / IDS_FILE, "".join(f"{one}\n" for one in ids).encode())


def hand_out(book: Ledger, sample: Sample) -> Batch:
    """Store the batch, with the request for labels."""
    batch = batches.add(book.db, sample.batch, sample.items)
    batches.assign(book.db, batch.id, sample.assignments)
    book.reconcile([batch.kind])
    sent = review_files.to_send(book.desk.root, batch.folder, sample.assignments)
    book.news.append(requests.request(batch, sample.assignments, sent, book.setup.version))
    return batch


def _uses(db: Db, judge: Judge, today: date) -> list[Use]:
    """The versions that production may have run, ending with today's. A replaced starter is none of them."""
    known = versions.definitions(db, judge.name)
    toys = {version for version, one in known.items() if is_starter(one.get("function"), one.get("model"))}
    uses = [use for use in versions.uses(db, judge.name) if use.version not in toys - {judge.version}]
    return uses if uses and uses[-1].version == judge.version else [*uses, Use(judge.version, today)]
