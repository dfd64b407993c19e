"""Draws a batch of traffic for people to label: for the spot-check, and for experts."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import count
from typing import TypeVar

from calibration.alerts.history import History
from calibration.errors import ConfigError, DataError, NoTraffic, UsageError
from calibration.inputs import formats, traffic, traffic_labels
from calibration.inputs.expectations import Enforce, Validation
from calibration.inputs.items import CONTEXT, OPTIONAL_FIELDS, columns_for, hidden, text_hash
from calibration.inputs.labels import Label
from calibration.inputs.paths import parse, path_key, splits
from calibration.inputs.sampling_designs import Drawn
from calibration.inputs.traffic_counts import EVER, Request
from calibration.inputs.unread import unread_columns, unread_note
from calibration.inputs.untimed import Past, Sighting
from calibration.judges.judge import Judge, golden_of
from calibration.judges.starter import is_starter, sample_traffic
from calibration.periods import Kind, Use
from calibration.project import Project
from calibration.review import assign
from calibration.scales import Form, dotted
from calibration.scoring.batch import Batch, BatchItem, Question, Sample
from calibration.sources.as_tables import fill_traffic
from calibration.text import column_key, ending

T = TypeVar("T")


@dataclass(frozen=True)
class EarlierDraws:
    """What the store knows of a judge's traffic."""

    drawn: Sequence[Sighting] = ()
    labelled_elsewhere: Collection[str] = ()
    """The ids of the drawn items that have had a label from another tool."""
    imported: Sequence[Label] = ()
    """By their own ids, for items that no batch had."""
    in_use_until: Sequence[tuple[str, datetime]] = ()
    """Each earlier version, with the real time at which it was last seen in use."""
    folders: Collection[str] = ()
    """Of every judge's batches."""

    @property
    def ids(self) -> set[str]:
        return {one.id for one in self.drawn}

    def batches_with(self, ids: Collection[str]) -> set[int]:
        return {one.batch for one in self.drawn if one.id in ids}


@dataclass(frozen=True)
class Sampler:
    """One judge's traffic."""

    project: Project
    judge: Judge
    history: History
    earlier: EarlierDraws
    today: date
    enforce: Enforce = Validation.enforce

    def request(self) -> Request:
        """For last month's rows."""
        judge, config, month = self.judge, self.judge.config, Kind.SPOT_CHECK
        if config.traffic is None:
            raise UsageError(f"judge {judge.name} has no traffic in its config")
        uses = self._uses()
        versions = {use.version for use in uses}
        earlier = [one for one in self.earlier.in_use_until if one[0] in versions]
        return Request(
            source=config.traffic,
            folder=self.project.root,
            scales=judge.scales,
            fields=(),
            timezone=self.project.config.timezone,
            start=month.previous_start(self.today),
            end=month.start(self.today),
            uses=uses,
            size=config.review.size,
            seed="",
            judge=judge.name,
            former=self.history.former_names,
            past=Past(earlier, self.earlier.drawn if earlier else ()),
            raters=(*config.review.reviewers, *config.review.experts),
            from_tool=fill_traffic if config.traffic.source else None,
            enforce=self.enforce,
        )

    def draw(self, kind: Kind) -> Sample:
        """Seeded by judge and period, so that a draw cut short comes out the same when it is repeated."""
        judge, review, today = self.judge, self.judge.config.review, self.today
        usual = f"reviews/{judge.name}/{kind.period(today)}"
        names = (usual if n == 1 else f"{usual}-{n}" for n in count(1))
        folder = next(name for name in names if name not in self.earlier.folders)
        request, shown = self.request(), shown_fields(judge)
        asked_for = {*judge.needs, *map(column_key, review.show)} - {"reference"}
        optional = set(OPTIONAL_FIELDS) - asked_for
        request = replace(request, fields=tuple(name for name in shown if name not in optional), seed=folder)
        window, drawn = self._drawn(request)
        raters = _labelled_already(window, drawn, self.earlier.imported)
        slices = request.source.slices
        items = [_batch_item(one, judge.form, shown, slices, raters[one.item.id]) for one in drawn.items]
        questions = tuple(
            Question(name, one.scale, one.rubric, drawn.traffic[name], drawn.slices[name])
            for name, one in judge.criteria.items()
            if name in drawn.traffic
        )
        batch = Batch(
            judge.name,
            drawn.version,
            kind,
            kind.period(today),
            today,
            today + timedelta(days=review.due_days),
            folder,
            questions,
            judge.rubric,
            shown,
            drawn.notes + (() if self.earlier.drawn else tuple(self.on_unread_columns())),
            month_rows=drawn.month_rows,
            last_row=drawn.last_row,
            rows_before=drawn.rows_before,
        )
        if kind is Kind.EXPERT_REVIEW:
            return Sample(
                batch, items, assign.split(batch, items, review.experts or review.reviewers, overlap=1)
            )
        return Sample(batch, items, assign.split(batch, items, review.reviewers, review.overlap))

    def on_unread_columns(self) -> list[str]:
        """Notes, from the first rows of the traffic's last file."""
        origin = self.judge.config.traffic
        if not (origin and origin.path) or origin.source:
            return []
        mapped = (
            key for path in [*origin.columns.values(), *origin.slices] for key, _ in splits(parse(path))
        )
        read = {*shown_fields(self.judge), *map(column_key, mapped)}
        with suppress(DataError):
            rows = [
                row
                for path in formats.files(origin.path, self.project.root)[-1:]
                for row in formats.examples(path, origin.rows)
            ]
            return [
                unread_note(one, "reviewers", "add it to review.show") for one in unread_columns(rows, read)
            ]
        return []

    def _drawn(self, request: Request) -> tuple[Request, traffic.Draw]:
        """With the window that it came from."""
        judge, config, form = self.judge, self.judge.config, self.judge.form
        golden = golden_of(self.project, judge).items if config.golden_set else ()
        not_production = {item.content(form) for item in golden}
        if not is_starter(config.function, config.model):
            not_production |= sample_traffic(form)
        before = {(one.id, one.content) for one in self.earlier.drawn}

        def from_window(window: Request) -> tuple[Request, traffic.Draw]:
            return window, traffic.draw(
                window,
                lambda item: item.content(form) in not_production,
                lambda item: (
                    (item.id, item.content(form)) in before or self.history.forgotten.holds(item, form)
                ),
            )

        is_first = not (config.golden_set or before)
        return _from_latest(request, self.today, from_window) if is_first else from_window(request)

    def _uses(self) -> list[Use]:
        """The versions that production may have run, ending with today's. No replaced starter is one."""
        known, todays = self.history.definitions.items(), self.judge.version
        toys = {version for version, one in known if is_starter(one.get("function"), one.get("model"))}
        uses = [use for use in self.history.uses if use.version not in toys - {todays}]
        return uses if uses and uses[-1].version == todays else [*uses, Use(todays, self.today)]


def _labelled_already(
    request: Request, drawn: traffic.Draw, imported: Sequence[Label]
) -> Mapping[str, dict[str, list[str]]]:
    """By id and criterion, the raters whose labels are older than the draw, and so never count for it."""
    ids = {one.item.id for one in drawn.items}
    found = traffic_labels.read(request, ids, no_others=True) if drawn.has_labels else None
    given = [label for item in (found.items if found else ()) for label in item.labels]
    raters: dict[str, dict[str, list[str]]] = {own_id: {} for own_id in ids}
    for own_id, criterion, rater in dict.fromkeys(label.key for label in [*given, *imported]):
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
    fields = {key: cell for key, cell in item.fields.items() if key in (*shown, *form.authors)}
    return BatchItem(
        item.id,
        item.content(form),
        drawn.verdicts,
        fields,
        text_hash(fields),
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
