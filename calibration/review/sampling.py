"""Draws a batch of traffic for people to label: for the spot-check, and for experts."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import count

from calibration.alerts.history import History
from calibration.errors import ConfigError, DataError, NoTraffic, UsageError
from calibration.inputs import formats, traffic, traffic_labels
from calibration.inputs.expectations import Enforce, Validation
from calibration.inputs.items import CONTEXT, OPTIONAL_FIELDS, columns_for, hidden, text_hash
from calibration.inputs.labels import Label
from calibration.inputs.paths import parse, path_key, splits
from calibration.inputs.picking import Wanted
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
from calibration.text import bounded, column_key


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

    @property
    def checked(self) -> list[Sighting]:
        """The items that its series' batches have had."""
        releases = {batch.id for batch in self.history.batches_of(Kind.RELEASE)}
        return [one for one in self.earlier.drawn if one.batch not in releases]

    @property
    def is_first(self) -> bool:
        """Whether its next batch is to serve as its golden set."""
        return not (self.judge.config.golden_set or self.checked)

    def wanted(self, size: int, seed: str) -> Wanted:
        judge, config, form = self.judge, self.judge.config, self.judge.form
        asked_for = {*judge.needs, *map(column_key, config.review.show)} - {"reference"}
        optional = set(OPTIONAL_FIELDS) - asked_for
        fields = tuple(name for name in shown_fields(judge) if name not in optional)
        golden = golden_of(self.project, judge).items if config.golden_set else ()
        not_production = {item.content(form) for item in golden}
        if not is_starter(config.function, config.model):
            not_production |= sample_traffic(form)
        before = {(one.id, one.content) for one in self.checked}
        return Wanted(
            replace(self.request(), fields=fields, size=size, seed=seed),
            lambda item: item.content(form) in not_production,
            lambda item: (item.id, item.content(form)) in before or self.history.forgotten.holds(item, form),
        )

    def sample(self, kind: Kind, folder: str, window: Request, drawn: traffic.Draw) -> Sample:
        """Its part of a draw, which nobody has been given yet."""
        judge, review, today = self.judge, self.judge.config.review, self.today
        raters, shown = _labelled_already(window, drawn, self.earlier.imported), shown_fields(judge)
        slices = window.source.slices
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
            member=judge.name if review.group else "",
        )
        return Sample(batch, items, ())

    def free_folder(self, usual: str) -> str:
        names = (usual if n == 1 else f"{usual}-{n}" for n in count(1))
        return next(name for name in names if name not in self.earlier.folders)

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

    def _uses(self) -> list[Use]:
        """The versions that production may have run, ending with today's. No replaced starter is one."""
        known, todays = self.history.definitions.items(), self.judge.version
        toys = {version for version, one in known if is_starter(one.get("function"), one.get("model"))}
        uses = [use for use in self.history.uses if use.version not in toys - {todays}]
        return uses if uses and uses[-1].version == todays else [*uses, Use(todays, self.today)]


def draw(samplers: Sequence[Sampler], kind: Kind, seed: str | None = None) -> list[Sample]:
    """One batch for the judges of a group, or for one alone.

    It is seeded by its folder, so that a draw cut short comes out the same when it is repeated.
    """
    first, config = samplers[0], samplers[0].project.config
    name, review, is_for_experts = first.judge.name, first.judge.config.review, kind is Kind.EXPERT_REVIEW
    folder = first.free_folder(f"reviews/{config.group_of(name)}/{kind.period(first.today)}")
    size = review.size if is_for_experts else config.batch_size(name)
    drawn = _in_windows(samplers, [one.wanted(size, seed or folder) for one in samplers])
    samples = [one.sample(kind, folder, *own) for one, own in zip(samplers, drawn, strict=True)]
    if is_for_experts:
        return assign.split(samples, review.experts, overlap=1)
    return assign.split(samples, review.reviewers, review.overlap)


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


def _in_windows(samplers: Sequence[Sampler], wanted: Sequence[Wanted]) -> list[tuple[Request, traffic.Draw]]:
    """A first batch takes this month too, and reaches further back if that is not enough."""

    def attempt(reaches_back: bool) -> list[tuple[Request, traffic.Draw]]:
        def widened(own: Sampler, request: Request) -> Request:
            start = earliest(request, own.today) if reaches_back else request.start
            return (
                replace(request, start=start, end=own.today + timedelta(days=1)) if own.is_first else request
            )

        pairs = zip(samplers, wanted, strict=True)
        asked = [replace(one, request=widened(own, one.request)) for own, one in pairs]
        return list(zip((one.request for one in asked), traffic.draw(asked), strict=True))

    try:
        return attempt(reaches_back=False)
    except NoTraffic:
        if not any(own.is_first for own in samplers):
            raise
        return attempt(reaches_back=True)


def earliest(request: Request, today: date) -> date:
    """How far back to look when nothing says: all of the files, or a year of an API."""
    return date(today.year - 1, today.month, 1) if request.source.url else EVER


def _batch_item(
    drawn: Drawn, form: Form, shown: tuple[str, ...], slices: tuple[str, ...], raters: dict[str, list[str]]
) -> BatchItem:
    item = drawn.item
    reasons = {
        criterion: bounded(item.text(column_key(dotted("reason", criterion)))) for criterion in drawn.verdicts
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
