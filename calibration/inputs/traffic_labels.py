"""The labels that people left in the traffic itself, with each month's mix of verdicts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from calibration.errors import DataError
from calibration.inputs import traffic, traffic_counts
from calibration.inputs.label_cells import LabelCells
from calibration.inputs.labels import Label
from calibration.inputs.relations import name
from calibration.inputs.scan import LABELLED_AT, Scan, scan
from calibration.inputs.tables import Row, Table, is_label
from calibration.inputs.traffic_counts import Request, TrafficCounts
from calibration.inputs.verdict_spellings import VerdictSpellings
from calibration.scales import Scale
from calibration.text import count, shorten

MAX_ROWS = 500_000


@dataclass(frozen=True)
class Month:
    period: str
    """Empty where rows have no time."""
    version: str


@dataclass
class LabelledRow:
    id: str
    month: Month
    verdicts: dict[str, str]
    labels: list[Label] = field(default_factory=list)


@dataclass(frozen=True)
class TrafficLabels:
    items: list[LabelledRow]
    mixes: dict[Month, dict[str, dict[str, int]]]
    """By criterion, the items with each verdict."""
    notes: list[str]


def read(request: Request, also: Collection[str] = (), no_others: bool = False) -> TrafficLabels | None:
    """None if the traffic has no place for labels. `also` are ids to give even if they have none there."""
    return traffic.patiently([request], lambda wary: _read(request, also, no_others, wary))


def _read(request: Request, also: Collection[str], no_others: bool, wary: bool) -> TrafficLabels | None:
    columns = request.columns(("id", "verdict"))
    optional = ["time", "version", "rater", LABELLED_AT, *columns.keys_of("verdict"), *request.label_keys]
    # Repeated rows are told by their text.
    optional += ["input", *request.form.outputs]
    with scan(request.title, columns, optional, request.folder, True, traffic.DEADLINE_SECONDS) as source:
        source.wary = wary
        traffic_counts.open_source(source, request)
        if not (also or request.source.has_labels or any(map(is_label, source.found))):
            return None
        counted = traffic_counts.take(source, request)
        meanings = [
            VerdictSpellings(name, scale, _all_versions(counted, name))
            for name, scale in request.scales.items()
        ]
        reader = _Reader(source, request, counted.place, meanings)
        items = list(reader.items(also, no_others))
        return TrafficLabels(items, reader.mixes(), [*source.notes, *reader.notes()])


def _all_versions(counted: TrafficCounts, criterion: str) -> Counter[str]:
    return sum((own[criterion] for own in counted.versions.values()), Counter())


@dataclass
class _Reader:
    source: Scan
    request: Request
    place: str
    meanings: list[VerdictSpellings]
    unread: Counter[str] = field(default_factory=Counter)

    def _select(self, columns: str) -> str:
        month = "coalesce(strftime(_instant, '%Y-%m'), '')"
        return f"select {month}, _version, {columns} from traffic where _place = $1 and id <> ''"

    def mixes(self) -> dict[Month, dict[str, dict[str, int]]]:
        found = defaultdict[Month, dict[str, dict[str, int]]](dict)
        for said in self.meanings:
            spellings = defaultdict[Month, dict[str, int]](dict)
            own = self.request.spellings[said.criterion]
            last = self._select(
                f"id, arg_max({own}, ({own} <> '', coalesce(_instant, '-infinity'), {own})) as said"
            )
            counts = f"select #1, #2, said, count(*) from ({last} group by all) group by all"
            for period, version, spelling, rows in self.source.rows(counts, [self.place]):
                spellings[Month(period, version)][spelling] = rows
            for month, counted in spellings.items():
                found[month][said.criterion] = said.counts(counted)
        return dict(found)

    def items(self, also: Collection[str], no_others: bool) -> Iterator[LabelledRow]:
        keys = list(filter(is_label, self.source.wanted))
        spellings = ", ".join(self.request.spellings.values())
        labels = ", ".join(map(name, keys))
        others = "false" if no_others else f"concat({labels}) <> ''"
        chosen = f"and ({others} or trim(id) in (select unnest($2::varchar[])))"
        made = f"try_cast({LABELLED_AT} as timestamptz)::timestamp"
        query = self._select(f"trim(id), [{spellings}], rater, {made}, [{labels}]")
        rows = self.source.rows(
            f"{query} {chosen} order by _instant nulls first, id, [{spellings}], rater limit {MAX_ROWS + 1}",
            [self.place, list(also)],
        )
        if len(rows) > MAX_ROWS:
            raise DataError(
                f"{self.request.title} has over {MAX_ROWS:,} labelled rows. Pull fewer, with --since."
            )
        cells = LabelCells(
            Table("", {key: key for key in keys}, []), self.request.scales, self.request.former
        )
        said = [cells.of(Row(0, dict(zip(keys, own, strict=True)))) for *_, own in rows]
        readers = {
            criterion: scale.for_people.for_column(
                {text for own in said for place, text in own.items() if place.criterion == criterion}
            )
            for criterion, scale in self.request.scales.items()
        }
        found: dict[tuple[str, Month], LabelledRow] = {}
        for (period, version, own_id, spelled, rater, made_at, _), own in zip(rows, said, strict=True):
            verdicts = {
                one.criterion: one.readable[s]
                for one, s in zip(self.meanings, spelled, strict=True)
                if s in one.readable
            }
            item = found.setdefault(
                (own_id, Month(period, version)), LabelledRow(own_id, Month(period, version), {})
            )
            item.verdicts |= verdicts
            for place, text in own.items():
                if label := self._label(readers.get(place.criterion), text):
                    item.labels.append(
                        Label(own_id, place.criterion, place.rater(rater), label, made_at, period)
                    )
        return iter(found.values())

    def notes(self) -> list[str]:
        examples = ", ".join(f'"{shorten(text, 30)}"' for text, _ in self.unread.most_common(3))
        off_scale = f"{count(self.unread.total(), 'label')} off the scale (such as {examples})"
        return [f"{off_scale}: left out; label_aliases can add a word"] if self.unread else []

    def _label(self, scale: Scale | None, text: str) -> str | None:
        label = scale.read(text) if scale else None
        if not label and not (scale and scale.blank(text)):
            self.unread[text] += 1
        return label
