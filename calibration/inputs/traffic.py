"""A seeded draw from production traffic. Once it is counted, a design picks and this fetches the rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, TypeVar

from calibration.errors import DataError, NoTraffic
from calibration.inputs import sampling_designs, traffic_counts
from calibration.inputs.expectations import warm_up
from calibration.inputs.items import OPTIONAL_FIELDS, Item, item_fields
from calibration.inputs.paths import path_key
from calibration.inputs.relations import name
from calibration.inputs.sampling_designs import Candidate, Drawn, Shares
from calibration.inputs.scan import TRACE, Scan, Unscannable, scan
from calibration.inputs.suites import MOSTLY, traffic_suite
from calibration.inputs.tables import MAX_ITEM_CHARACTERS, Unread, checked_row, is_label
from calibration.inputs.traffic_counts import Request, TrafficCounts
from calibration.inputs.verdict_spellings import VerdictSpellings
from calibration.scales import INVALID, dotted
from calibration.secrets import quoted
from calibration.stats.agreement import MIN_ITEMS
from calibration.text import cell_text, count, literal
from calibration.waiting import within

DEADLINE_SECONDS = 1800
MAX_CANDIDATES = 100_000
HASHES = 2**64

MAX_SLICE_VALUES = 12
STILL_RUNNING = timedelta(days=3)

T = TypeVar("T")
Test = Callable[[Item], bool]


@dataclass(frozen=True)
class Draw:
    version: str
    items: tuple[Drawn, ...]
    traffic: dict[str, dict[str, int]]
    """For each criterion that has verdicts, the rows with each. Unreadable ones are counted under INVALID."""
    slices: dict[str, dict[str, dict[str, int]]]
    """The same, by criterion and then by slice, such as `area=billing`."""
    notes: tuple[str, ...]
    month_rows: int
    """Of every version. If they are from several months, the mean."""
    last_row: date | None
    rows_before: int | None
    has_labels: bool


@dataclass
class _Fetched:
    """What came of fetching candidates."""

    drawn: list[Drawn] = field(default_factory=list)
    outlines: list[Item] = field(default_factory=list)
    """A random part of the rows, with only the start of each text."""
    oversized: int = 0
    rows: defaultdict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(float))
    """By criterion and verdict, how many rows the fetched ones stand for."""
    golden: defaultdict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(float))
    """The same, of those that are golden items and so no part of production."""

    def note(self, item: Item, verdicts: Mapping[str, str], stands_for: float, golden: bool) -> None:
        self.outlines.append(Item(item.id, {key: item.text(key).strip()[:1] for key in item.fields}))
        for cell in verdicts.items():
            self.rows[cell] += stands_for
            self.golden[cell] += stands_for * golden

    def production(self, said: VerdictSpellings) -> dict[str, int]:
        def rows(verdict: str) -> int:
            cell = said.criterion, verdict
            return round(said.mix[verdict] * (1 - self.golden[cell] / max(1, self.rows[cell])))

        return dict(+Counter({verdict: rows(verdict) for verdict in said.mix} | {INVALID: said.invalid}))


def draw(request: Request, golden: Test, reviewed: Test) -> Draw:
    """A batch from one version's rows, leaving out golden and reviewed ones."""
    return patiently(request, lambda wary: _draw(request, golden, reviewed, wary), meanwhile=warm_up)


def patiently(request: Request, read: Callable[[bool], T], meanwhile: Callable[[], object] = tuple) -> T:
    """Within the deadline. `read` is told whether to be wary of damaged files."""

    def work() -> T:
        try:
            return read(False)
        except Unscannable:
            if request.source.query or request.source.source:
                raise
            return read(True)

    try:
        return within(DEADLINE_SECONDS, work, meanwhile)
    except TimeoutError:
        raise DataError(
            f"{request.title} was not read within {DEADLINE_SECONDS / 60:g} minutes. "
            "See whether its source is up, or narrow it to the last two months."
        ) from None


def _draw(request: Request, golden: Test, reviewed: Test, wary: bool) -> Draw:
    form = request.form
    slices = tuple(map(path_key, request.source.slices))
    columns = request.columns(("id", "verdict", "input", *form.outputs, *request.fields, *slices))
    optional = [
        "time",
        "version",
        *OPTIONAL_FIELDS,
        *form.authors,
        *columns.keys_of("verdict"),
        *columns.keys_of("reason"),
    ]
    optional += [TRACE] if request.source.source else request.label_keys
    with scan(request.title, columns, optional, request.folder, True, DEADLINE_SECONDS) as source:
        source.wary = wary
        traffic_counts.open_source(source, request)
        counted = traffic_counts.take(source, request)
        version = _latest_with_enough(counted, request)
        every = [
            VerdictSpellings(name, scale, counted.versions[version][name])
            for name, scale in request.scales.items()
        ]
        # One criterion's verdicts may be broken while the others' are whole.
        whole = [said for said in every if said.mix and said.invalid <= (1 - MOSTLY) * counted.rows[version]]
        asked = whole or [said for said in every if said.mix]
        fetch = _Fetch(source, request, counted, version, asked)
        fetched = fetch.with_texts(golden, reviewed)
        by_slice = {said.criterion: fetch.slices(said) for said in asked}
        days = [day for span in counted.days.values() for day in span]
        last_row = max(days, default=None) if request.is_one_month else None
        has_stopped = last_row and traffic_counts.ends_early(last_row, request.end)
        rows_before = traffic_counts.whole_month_before(source, request) if has_stopped else None

    no_verdict = "no verdict"
    if (first := every[0]).criterion:
        no_verdict += (
            f" by criterion, as an object or in columns such as {dotted('verdict', first.criterion)}"
        )
    unusable = counted.faults | {no_verdict: min(said.blank for said in every)}
    unusable |= {said.off_scale: said.invalid for said in whole or every}
    rows = counted.rows[version] + sum(counted.faults.values())
    request.enforce(traffic_suite(request.title, form, fetched.outlines, rows, unusable))

    oversized = f"{count(fetched.oversized, 'row')} over {MAX_ITEM_CHARACTERS:,} characters: passed over"
    notes = [*counted.notes, *(note for said in every for note in said.notes())]
    if fetched.oversized:
        notes.append(oversized)
    notes += _version_notes(request, counted, version)
    if len(fetched.drawn) < MIN_ITEMS:
        found = f"{request.title} has {count(len(fetched.drawn), 'row')} not yet reviewed nor golden"
        raise NoTraffic("; ".join([found, f"a batch needs {MIN_ITEMS}", *notes]))
    traffic = {said.criterion: fetched.production(said) for said in asked}
    months = max(1, (max(days) - min(days)).days / 30) if days else 1
    return Draw(
        version,
        tuple(fetched.drawn),
        traffic,
        by_slice,
        tuple(notes),
        month_rows=round(sum(counted.rows.values()) / months),
        last_row=last_row,
        rows_before=rows_before,
        has_labels=request.source.has_labels or any(map(is_label, source.found)),
    )


def _latest_with_enough(counted: TrafficCounts, request: Request) -> str:
    """Today's; or else, of those that were not withdrawn, the one that began last."""
    rows, todays = counted.rows, request.uses[-1].version
    age = {use.version: index for index, use in enumerate(request.uses)}
    end = max((last for _, last in counted.days.values()), default=date.min)

    def lateness(version: str) -> tuple[object, ...]:
        first, last = counted.days.get(version, (end, end))
        is_running = end - last <= STILL_RUNNING
        # Failing all else, v10 follows v9.
        by_name = re.sub(r"\d+", lambda digits: digits[0].zfill(20), version)
        return version == todays, is_running, first, age.get(version, len(request.uses)), by_name

    return max(rows, key=lambda version: (min(rows[version], request.size), lateness(version)))


def _version_notes(request: Request, counted: TrafficCounts, version: str) -> Iterator[str]:
    if others := sum(counted.rows.values()) - counted.rows[version]:
        yield f"{count(others, 'row')} of other judge versions: left out"
    if all(use.version != version for use in request.uses):
        yield (
            f"the rows drawn have the version {quoted(version, 40)}, which this judge never had here; "
            "if that column is not the judge's version, rename it"
        )


@dataclass(frozen=True)
class _Fetch:
    source: Scan
    request: Request
    counted: TrafficCounts
    version: str
    asked: list[VerdictSpellings]
    texts: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Those fetched so far, from a source that keeps them apart."""

    def with_texts(self, golden: Test, reviewed: Test) -> _Fetched:
        """A text may show an item to be golden, and then the next takes its place."""
        while True:
            found = self._until_enough(golden, reviewed)
            lacking = [one.item.text(TRACE) for one in found.drawn if not self._has_text(one.item)]
            if not (self.source.texts and lacking):
                return found
            self.texts.update(self.source.texts(lacking))

    def slices(self, said: VerdictSpellings) -> dict[str, dict[str, int]]:
        """For each column's commonest values."""
        found: dict[str, dict[str, int]] = {}
        for column in self.request.source.slices:
            value = f"trim({name(path_key(column))})"
            spellings = defaultdict[str, Counter[str]](Counter)
            month = f"from traffic where _place = $1 and _version = $2 and id <> '' and {value} <> ''"
            commonest = (
                f"select {value} {month} group by all order by count(*) desc, 1 limit {MAX_SLICE_VALUES}"
            )
            counts = f"select {value}, {self.request.spellings[said.criterion]}, count(distinct id) {month}"
            counts += f" and {value} in ({commonest})"
            for own, spelling, rows in self.source.rows(
                f"{counts} group by all order by all", [self.counted.place, self.version]
            ):
                spellings[own][spelling] = rows
            found |= {f"{column}={own}": said.counts(counted) for own, counted in spellings.items()}
        return found

    def _has_text(self, item: Item) -> bool:
        return not self.source.texts or item.text(TRACE) in self.texts

    def _until_enough(self, golden: Test, reviewed: Test) -> _Fetched:
        """Reaches further each time that too many of the rows can't be drawn."""
        mix = {said.criterion: said.mix for said in self.asked}
        size = self.request.size
        reach = 2 * size + 50
        while mix:
            design = sampling_designs.design(mix, self.counted.rows[self.version], size, reach)
            found = _Fetched()
            shares = design.shares
            seen = set[tuple[str, str]]()
            for luck, item, verdicts in self._rows(shares, reach):
                stands_for = 1 / min(1, reach * shares.of(verdicts))
                if item and (item.id, content := item.content(self.request.form)) in seen:
                    continue
                if item is None or not verdicts:
                    found.oversized += bool(verdicts)
                    design.withdraw(stands_for * shares.of(verdicts))
                else:
                    seen.add((item.id, content))
                    is_golden = golden(item)
                    if self._has_text(item):
                        found.note(item, verdicts, stands_for, is_golden)
                    if is_golden or reviewed(item):
                        design.withdraw(stands_for * shares.of(verdicts))
                    else:
                        design.offer(Candidate(luck, content, item, verdicts))
            if reach >= MAX_CANDIDATES or design.has_enough():
                found.drawn = design.drawn()
                return found
            reach *= 8
        return _Fetched()

    def _rows(self, shares: Shares, reach: int) -> Iterator[tuple[float, Item | None, dict[str, str]]]:
        """Each with its luck and its readable verdicts. None for an item that is past the limits."""
        spellings = [self.request.spellings[said.criterion] for said in self.asked]
        terms = [f"{shares.base!r}::double"]
        for column, said in zip(spellings, self.asked, strict=True):
            term = shares.terms[said.criterion]
            cases = " ".join(
                f"when {literal(one)} then {term[v]!r}::double" for one, v in said.readable.items()
            )
            terms.append(f"case {column} {cases} else 0 end")
        keys = [
            key for key in self.source.wanted if key not in ("id", *self.source.columns.keys_of("verdict"))
        ]
        luck = f"hash($1 || id) / {HASHES}::double"
        # Of a row's copies, the one with the most verdicts comes first, and stands.
        ungraded = " + ".join(f"(not {test})::int" for test in self.request.graded.values())
        fetched = self.source.connection.execute(
            f"""select {luck}, [{", ".join(spellings)}], id, {", ".join(map(name, keys))} from traffic
                where _place = $2 and _version = $3 and id <> '' and {luck} < {reach} * ({" + ".join(terms)})
                order by {ungraded} limit {MAX_CANDIDATES}""",
            [self.request.seed, self.counted.place, self.version],
        )
        for own_luck, spelled, own_id, *cells in iter(fetched.fetchone, None):
            own: dict[str, Any] = dict(zip(keys, cells, strict=True))
            own |= {key: cell for key, cell in self.texts.get(own.get(TRACE, ""), {}).items() if key in own}
            row = checked_row(self.request.title, 0, own)
            item = None if isinstance(row, Unread) else Item(cell_text(own_id), item_fields(row.cells))
            meanings = ((said, said.readable.get(one)) for said, one in zip(self.asked, spelled, strict=True))
            yield own_luck, item, {said.criterion: verdict for said, verdict in meanings if verdict}
