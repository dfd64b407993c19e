"""Counts a month's traffic by version and verdict, and accounts for the rows that can't be used."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path

from calibration.config import TrafficConfig
from calibration.errors import DataError, NoTraffic
from calibration.inputs import formats, times, untimed, verdict_sql
from calibration.inputs.expectations import Enforce, Validation
from calibration.inputs.relations import FILE, name
from calibration.inputs.scan import Scan
from calibration.inputs.tables import Columns, is_label
from calibration.inputs.untimed import Past
from calibration.periods import Kind, Use
from calibration.scales import Form, Scale
from calibration.text import column_key, count, literal, shorten

MAX_GROUPS = 100_000
ALWAYS_DISTINCT = 1_000_000
"""Up to this many rows are searched for repeats; more only if a sample of their ids shows any."""
NAMED = 3
SILENT_DAYS = 7
EVER = date(2000, 1, 1)
"""The start of a window that has none."""

INSIDE = "inside"
OUTSIDE = "outside"
NO_TIME = "no time"
BAD_TIME = "bad time"
UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Request:
    source: TrafficConfig
    folder: Path
    scales: Mapping[str, Scale]
    """By criterion."""
    fields: tuple[str, ...]
    """Columns that reviewers must be shown."""
    timezone: str
    start: date
    end: date
    """The first day after the window."""
    uses: Sequence[Use]
    """Oldest first; the last is today's version."""
    size: int
    seed: str
    judge: str = ""
    former: Mapping[str, str] = field(default_factory=dict)
    """Today's name for each criterion that was renamed."""
    past: Past = field(default_factory=Past)
    raters: Sequence[str] = ()
    """Those who may have a column of labels."""
    from_tool: "Callable[[Scan, Request], None] | None" = None
    """Defines the view `source`, if the traffic is in another tool."""
    enforce: Enforce = Validation.enforce
    is_for_a_rate: bool = False
    """Whether people's pass rate is sought. Any version's verdicts are then strata, and so is having none."""

    @property
    def is_one_month(self) -> bool:
        return Kind.SPOT_CHECK.next_start(self.start) == self.end

    @property
    def label_keys(self) -> list[str]:
        columns = self.columns(())
        names = ["label", *(f"label_{column_key(rater)}" for rater in self.raters)]
        return [key for one in (*names, *filter(is_label, columns.sparse)) for key in columns.keys_of(one)]

    @property
    def title(self) -> str:
        return self.source.title

    @property
    def span(self) -> str:
        if self.is_one_month:
            return f"from {self.start:%B %Y}"
        return f"from before {self.end}" if self.start == EVER else f"from {self.start} on"

    def columns(self, required: Sequence[str]) -> Columns:
        """People's labels, and the judge's reasons, may be in no row yet."""
        renamed = self.source.columns | {
            name: name
            for name in self.source.slices
            if column_key(name) not in map(column_key, self.source.columns)
        }
        sparse = tuple(
            key
            for key in map(column_key, renamed)
            if is_label(key) or key == "rater" or key.startswith("reason")
        )
        criteria = (*self.scales, *self.former)
        return Columns(tuple(dict.fromkeys(required)), renamed, criteria, sparse).within(self.source)

    @property
    def form(self) -> Form:
        return Form.of(self.scales.values())

    @property
    def spellings(self) -> dict[str, str]:
        """By criterion, the column of the view `traffic` that has its verdict as the row spells it."""
        return {criterion: f"_spelling{at}" for at, criterion in enumerate(self.scales)}

    @property
    def graded(self) -> dict[str, str]:
        """For each of those columns, SQL for whether it holds a verdict."""
        return {
            column: verdict_sql.is_graded(column, self.scales[own]) for own, column in self.spellings.items()
        }

    def holds(self, instant: str) -> str:
        """SQL for whether an instant is in the window."""
        return f"({instant} >= {_midnight(self.start)} and {instant} < {_midnight(self.end)})"


Spellings = dict[str, Counter[str]]
"""By criterion, the distinct rows with each spelling of a verdict. Each criterion counts every row."""


@dataclass(frozen=True)
class TrafficCounts:
    place: str
    """The `place` of the month's rows in the view `traffic`."""
    versions: dict[str, Spellings]
    faults: dict[str, int]
    """The month's rows that are left out, by what they have wrong."""
    notes: tuple[str, ...]
    days: dict[str, tuple[date, date]]
    """By version, its first and last in the window. None has any if the rows have no time."""

    @property
    def rows(self) -> dict[str, int]:
        """By version."""
        return {version: _rows(own) for version, own in self.versions.items()}


@dataclass(frozen=True)
class _Group:
    file: str
    place: str
    has_id: bool
    is_assumed: bool
    """Whether the rows name no version."""
    version: str
    criterion: str
    spelling: str
    rows: int
    sampled_repeats: int
    first: date | None
    last: date | None


def take(source: Scan, request: Request) -> TrafficCounts:
    """Also defines the view `traffic`: with each row's place in time, version and verdict."""
    groups = _count(source, request, times.plain_time())
    if any(group.place == BAD_TIME for group in groups):
        groups = _count(source, request, times.any_time(source, request.title, request.holds))
    credited = _credited(source, request, groups)
    if credited:
        groups = _count(source, request, times.plain_time(), credited)
    by_place: dict[str, Counter[str]] = defaultdict(Counter)
    every_row_once = [group for group in groups if group.criterion == next(iter(request.scales))]
    for group in every_row_once:
        by_place[group.place][group.file] += group.rows
    by_place[UNREADABLE] += source.left_out.lines
    timed = any(by_place[place] for place in (INSIDE, OUTSIDE, BAD_TIME))
    place = INSIDE if timed else NO_TIME
    notes = [*_left_out(source, by_place, timed), *source.notes]
    if not by_place[place]:
        raise _nothing(request, by_place, notes, bool(source.left_out.files))

    usable = [group for group in groups if group.place == place and group.has_id]
    if not usable:
        raise DataError(f"{request.title}: no row has an id. Check traffic.columns.")
    versions, repeats = _distinct(source, request, place, usable)
    no_id = sum(group.rows for group in every_row_once if group.place == place and not group.has_id)
    if credited:
        files = ", ".join(sorted(Path(file).name or request.title for file in credited)[:NAMED])
        notes.append(
            f"{files} is older than today's version, so its rows with no time or version count for an "
            "earlier one; log either, or start a new file"
        )
    if no_id:
        notes.append(f"{count(no_id, 'row')} with no id: left out")
    if repeats and "rater" not in source.wanted:
        notes.append(f"{count(repeats, 'repeated row')}: counted once")

    def of_the_month(fault: str) -> int:
        """A file's rows of unknown time are taken to be spread over the months as its others are."""
        shares = {file: rows / (rows + by_place[OUTSIDE][file]) for file, rows in by_place[place].items()}
        return round(sum(rows * shares.get(file, 0) for file, rows in by_place[fault].items()))

    faults = {
        "no id": no_id,
        "no readable time": of_the_month(BAD_TIME),
        "broken text": of_the_month(UNREADABLE),
    }
    days = defaultdict[str, list[date]](list)
    for group in usable:
        days[group.version] += filter(None, (group.first, group.last))
    spans = {version: (min(own), max(own)) for version, own in days.items() if own}
    return TrafficCounts(place, versions, faults, tuple(notes), spans)


def _credited(source: Scan, request: Request, groups: Sequence[_Group]) -> dict[str, str]:
    """The files whose rows would pass for today's version's, and are another's."""
    todays = request.uses[-1].version
    if not request.past.in_use_until or any(group.place in (INSIDE, OUTSIDE, BAD_TIME) for group in groups):
        return {}
    files = sorted({group.file for group in groups if group.is_assumed})
    found = untimed.owners(source, files, request.past, request.scales, list(request.spellings.values()))
    return {file: found[file] for file in files if found.get(file, todays) != todays}


def ends_early(last_row: date, next_month: date) -> bool:
    return next_month - last_row > timedelta(days=SILENT_DAYS)


def whole_month_before(source: Scan, request: Request) -> int | None:
    """Its rows, if the source has that month to its end."""
    before = replace(request, start=Kind.SPOT_CHECK.previous_start(request.start), end=request.start)
    counts = f"select count(distinct id), max(_instant)::date from traffic where {before.holds('_instant')}"
    ((rows, last),) = source.rows(counts)
    return rows if last and not ends_early(last, before.end) else None


def open_source(scan: Scan, request: Request) -> None:
    """Defines the view `source`."""
    origin = request.source
    scan.connection.execute(f"set timezone = {literal(request.timezone)}")
    if request.from_tool:
        request.from_tool(scan, request)
    elif origin.query:
        scan.of_query(request.title, origin.query)
    elif paths := formats.files(request.title, request.folder):
        scan.of_files(paths)
    else:
        raise NoTraffic(f"no file matches {request.title}")


def _count(source: Scan, request: Request, instant: str, credited: Mapping[str, str] = {}) -> list[_Group]:
    uses = request.uses
    periods = " ".join(
        f"when instant >= {_midnight(use.since)} then {literal(use.version)}" for use in uses[::-1]
    )
    first, today = literal(uses[0].version), literal(uses[-1].version)
    by_file = " ".join(
        f"when coalesce({FILE}, '') = {literal(file)} then {literal(own)}" for file, own in credited.items()
    )
    in_use = f"case {by_file} when instant is null then {today} {periods} else {first} end"
    version = today if request.is_for_a_rate else f"if(trim(version) <> '', trim(version), {in_use})"
    spelled = ", ".join(
        f"{verdict_sql.spelling(own, request.scales[own], request.former)} as {column}"
        for own, column in request.spellings.items()
    )
    source.connection.execute(
        f"""create or replace view traffic as
            select * exclude (instant),
                case when instant is not null then if({request.holds("instant")}, '{INSIDE}', '{OUTSIDE}')
                     when trim(time) <> '' then '{BAD_TIME}'
                     when id is null and verdict is null and version is null then '{UNREADABLE}'
                     else '{NO_TIME}' end as _place,
                {version} as _version,
                {spelled},
                date_trunc('second', instant) as _instant
            from (select *, {instant} as instant from source)"""
    )
    joint = f"""select {FILE}, _place, id <> '' as has_id, _version, {", ".join(request.spellings.values())},
            coalesce(trim(version), '') = '' as is_assumed, min(_instant) as first, max(_instant) as last,
            count(*) as n, if(hash(id) < {2**64 // 256}::ubigint, hash(id), null) as sampled
        from traffic group by all"""
    counted = source.rows(
        f"""select coalesce({FILE}, ''), _place, coalesce(has_id, false), is_assumed,
                if(_place = '{OUTSIDE}', '', _version), _criterion, if(_place = '{OUTSIDE}', '', _spelling),
                sum(n), coalesce(sum(n - 1) filter (sampled is not null), 0),
                min(first)::date, max(last)::date
            from {_by_criterion(request, joint)} group by all limit {MAX_GROUPS}"""
    )
    if len(counted) == MAX_GROUPS:
        raise DataError(
            f"{request.title} has over {MAX_GROUPS:,} verdicts or versions. Check traffic.columns."
        )
    return [_Group(*row) for row in sorted(counted, key=lambda row: row[:-2])]


def _by_criterion(request: Request, rows: str) -> str:
    """SQL for the same rows, once for each criterion."""
    names = ", ".join(map(literal, request.spellings))
    spellings = ", ".join(request.spellings.values())
    return f"(select *, unnest([{names}]) as _criterion, unnest([{spellings}]) as _spelling from ({rows}))"


def _distinct(
    source: Scan, request: Request, place: str, groups: Sequence[_Group]
) -> tuple[dict[str, Spellings], int]:
    """The counts without the rows that stand twice, as in exports that overlap, and how many those are."""
    versions = _tallied((group.version, group.criterion, group.spelling, group.rows) for group in groups)
    total = sum(map(_rows, versions.values()))
    several_files = len({group.file for group in groups}) > 1
    if total <= ALWAYS_DISTINCT or several_files or any(group.sampled_repeats for group in groups):
        month = "from traffic where _place = ? and id <> ''"
        # Ids alone are quick to read, and mostly show that nothing repeats.
        if source.rows(f"select count(distinct hash(id)) {month}", [place]) == [(total,)]:
            return versions, 0
        texts = ", ".join(f"trim({name(key)})" for key in ("input", *request.form.outputs))
        spellings = ", ".join(request.spellings.values())
        rows = f"select _version, {spellings}, _instant, hash(id, {texts}) as item {month}"
        once = _by_criterion(request, _each_once(request, rows))
        counts = f"select _version, _criterion, _spelling, count(*) from {once} group by all order by all"
        versions = _tallied(source.rows(counts, [place]))
    return versions, total - sum(map(_rows, versions.values()))


def _each_once(request: Request, rows: str) -> str:
    """A row that was exported before it was graded, and again after, is the graded one."""
    graded = request.graded
    spellings = ", ".join(
        f"coalesce(min({column}) filter ({test}), '') as {column}" for column, test in graded.items()
    )
    is_graded = " or ".join(graded.values())
    # Grading may also have changed its time, or named the version.
    counted = f"from ({rows}) qualify ({is_graded}) = bool_or({is_graded}) over (partition by item)"
    return f"select _version, {spellings} from ({counted}) group by _version, _instant, item"


def _tallied(counts: Iterable[tuple[str, str, str, int]]) -> dict[str, Spellings]:
    versions: dict[str, Spellings] = defaultdict(lambda: defaultdict(Counter))
    for version, criterion, spelling, rows in counts:
        versions[version][criterion][spelling] += rows
    return versions


def _rows(spellings: Spellings) -> int:
    return next(iter(spellings.values())).total()


def _left_out(source: Scan, by_place: dict[str, Counter[str]], timed: bool) -> Iterator[str]:
    def where(files: Counter[str], causes: dict[str, str]) -> str:
        named = [
            shorten(causes.get(file, Path(file).name), 120) for file, _ in files.most_common(NAMED) if file
        ]
        more = [f"and {count(len(files) - NAMED, 'more file')}"] if len(files) > NAMED else []
        return f" ({'; '.join(named + more)})" if named else ""

    if timeless := by_place[BAD_TIME] + (by_place[NO_TIME] if timed else Counter()):
        yield f"{count(timeless.total(), 'row')} with no readable time: left out{where(timeless, {})}"
    if broken := by_place[UNREADABLE]:
        causes = where(broken, source.left_out.causes)
        yield f"{count(broken.total(), 'line')} that can't be read: left out{causes}"
    if files := source.left_out.files:
        causes = where(Counter(files), {cause: cause for cause in files})
        yield f"{count(len(files), 'file')} that can't be read: left out{causes}"


def _nothing(
    request: Request, by_place: dict[str, Counter[str]], notes: Sequence[str], files_unread: bool
) -> DataError | NoTraffic:
    total = sum(files.total() for files in by_place.values())
    found = f"none of the {total:,} rows of {request.title} is {request.span}"
    message = "; ".join([found if total else f"{request.title} has no rows", *notes])
    if by_place[BAD_TIME] or by_place[NO_TIME]:
        return DataError(f"{message}. Write times as 2026-03-14T09:30:00Z.")
    return DataError(message) if files_unread else NoTraffic(message)


def _midnight(day: date) -> str:
    return f"timestamptz '{day.isoformat()}'"
