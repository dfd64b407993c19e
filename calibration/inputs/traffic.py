"""A seeded draw from production traffic: it is counted, rows are picked, and it must pass its suite."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TypeVar

from calibration.errors import DataError, NoTraffic
from calibration.inputs import traffic_counts
from calibration.inputs.expectations import warm_up
from calibration.inputs.items import OPTIONAL_FIELDS
from calibration.inputs.paths import path_key
from calibration.inputs.picking import Picked, Pool, Wanted, pick
from calibration.inputs.relations import name
from calibration.inputs.sampling_designs import Drawn
from calibration.inputs.scan import TRACE, Unscannable, scan
from calibration.inputs.suites import MOSTLY, traffic_suite
from calibration.inputs.tables import MAX_ITEM_CHARACTERS, is_label
from calibration.inputs.traffic_counts import Request, TrafficCounts
from calibration.inputs.verdict_spellings import VerdictSpellings
from calibration.scales import dotted
from calibration.secrets import quoted
from calibration.stats.agreement import MIN_ITEMS
from calibration.text import count
from calibration.waiting import within

DEADLINE_SECONDS = 1800
MAX_SLICE_VALUES = 12
STILL_RUNNING = timedelta(days=3)

T = TypeVar("T")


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


def draw(wanted: Sequence[Wanted]) -> list[Draw]:
    """One batch, and each judge's part of it: from one version's rows, without golden and reviewed ones."""

    def read(wary: bool) -> list[Draw]:
        with ExitStack() as scans:
            pools = [scans.enter_context(_opened(one, wary)) for one in wanted]
            picked = pick(pools)
            in_all = len({one.item.id for own in picked for one in own.drawn})
            return [_checked(pool, own, in_all) for pool, own in zip(pools, picked, strict=True)]

    return patiently([one.request for one in wanted], read, meanwhile=warm_up)


def patiently(
    requests: Sequence[Request], read: Callable[[bool], T], meanwhile: Callable[[], object] = tuple
) -> T:
    """Within the deadline. `read` is told whether to be wary of damaged files."""

    def work() -> T:
        try:
            return read(False)
        except Unscannable:
            if all(one.source.query or one.source.source for one in requests):
                raise
            return read(True)

    try:
        return within(DEADLINE_SECONDS, work, meanwhile)
    except TimeoutError:
        raise DataError(
            f"{requests[0].title} was not read within {DEADLINE_SECONDS / 60:g} minutes. "
            "See whether its source is up, or narrow it to the last two months."
        ) from None


@contextmanager
def _opened(wanted: Wanted, wary: bool) -> Iterator[Pool]:
    request, form = wanted.request, wanted.request.form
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
            VerdictSpellings(own, scale, counted.versions[version][own], request.is_for_a_rate)
            for own, scale in request.scales.items()
        ]
        asked = _whole(every, counted.rows[version]) or [said for said in every if said.mix]
        yield Pool(wanted, source, counted, version, every, asked)


def _whole(every: Sequence[VerdictSpellings], rows: int) -> list[VerdictSpellings]:
    """One criterion's verdicts may be broken while the others' are whole."""
    return [said for said in every if said.mix and (said.draws_all or said.invalid <= (1 - MOSTLY) * rows)]


def _checked(pool: Pool, picked: Picked, in_all: int) -> Draw:
    """`in_all` are the items of the whole batch."""
    request, counted, version = pool.request, pool.counted, pool.version
    _enforce_suite(pool, picked)
    notes = [*counted.notes, *(note for said in pool.every for note in said.notes())]
    if picked.oversized:
        notes.append(f"{count(picked.oversized, 'row')} over {MAX_ITEM_CHARACTERS:,} characters: passed over")
    notes += _version_notes(request, counted, version)
    if not picked.drawn or max(in_all, len(picked.drawn)) < MIN_ITEMS:
        found = f"{request.title} has {count(len(picked.drawn), 'row')} not yet reviewed nor golden"
        raise NoTraffic("; ".join([found, f"a batch needs {MIN_ITEMS}", *notes]))
    if len(picked.drawn) < MOSTLY * in_all:
        notes.append(f"it graded only {len(picked.drawn)} of the {in_all} items that its group drew")
    days = [day for span in counted.days.values() for day in span]
    months = max(1, (max(days) - min(days)).days / 30) if days else 1
    last_row = max(days, default=None) if request.is_one_month else None
    has_stopped = last_row and traffic_counts.ends_early(last_row, request.end)
    return Draw(
        version,
        tuple(picked.drawn),
        {said.criterion: picked.production(said) for said in pool.asked},
        {said.criterion: _slices(pool, said) for said in pool.asked},
        tuple(notes),
        month_rows=round(sum(counted.rows.values()) / months),
        last_row=last_row,
        rows_before=traffic_counts.whole_month_before(pool.source, request) if has_stopped else None,
        has_labels=request.source.has_labels or any(map(is_label, pool.source.found)),
    )


def _enforce_suite(pool: Pool, picked: Picked) -> None:
    request, faults, own_rows = pool.request, pool.counted.faults, pool.counted.rows[pool.version]
    every, no_verdict = pool.every, "no verdict"
    if criterion := every[0].criterion:
        no_verdict += f" by criterion, as an object or in columns such as {dotted('verdict', criterion)}"
    unusable = dict(faults)
    # Where rows with no usable verdict are drawn like the others, they are no fault.
    if not any(said.draws_all for said in pool.asked):
        unusable |= {no_verdict: min(said.blank for said in every)}
        unusable |= {said.off_scale: said.invalid for said in _whole(every, own_rows) or every}
    rows = own_rows + sum(faults.values())
    request.enforce(traffic_suite(request.title, request.form, picked.outlines, rows, unusable))


def _slices(pool: Pool, said: VerdictSpellings) -> dict[str, dict[str, int]]:
    """For each column's commonest values."""
    found: dict[str, dict[str, int]] = {}
    for column in pool.request.source.slices:
        value = f"trim({name(path_key(column))})"
        spellings = defaultdict[str, Counter[str]](Counter)
        month = f"from traffic where _place = $1 and _version = $2 and id <> '' and {value} <> ''"
        commonest = f"select {value} {month} group by all order by count(*) desc, 1 limit {MAX_SLICE_VALUES}"
        counts = f"select {value}, {pool.request.spellings[said.criterion]}, count(distinct id) {month}"
        counts += f" and {value} in ({commonest}) group by all order by all"
        for own, spelling, rows in pool.source.rows(counts, [pool.counted.place, pool.version]):
            spellings[own][spelling] = rows
        found |= {f"{column}={own}": said.counts(counted) for own, counted in spellings.items()}
    return found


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
