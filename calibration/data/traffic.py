"""A seeded, stratified draw from production traffic. It takes two passes in DuckDB: count, then fetch."""

import glob
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from calibration.config import TrafficConfig
from calibration.data.items import Item, item_fields
from calibration.data.scan import Scan, literal, scan
from calibration.data.suites import check_traffic
from calibration.data.tables import Columns, cell_text, from_records
from calibration.data.times import time_sql
from calibration.errors import DataError, NoTraffic
from calibration.periods import Use
from calibration.scales import INVALID, TIE, Scale
from calibration.secrets import quoted
from calibration.stats.agreement import MIN_ITEMS
from calibration.text import count, fold, shorten

MAX_SPELLINGS = 100_000
MAX_CANDIDATES = 100_000
HASHES = 2**64


@dataclass(frozen=True)
class Request:
    source: TrafficConfig
    folder: Path
    scale: Scale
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

    @property
    def title(self) -> str:
        return self.source.path or "the traffic query"


@dataclass(frozen=True)
class Drawn:
    item: Item
    verdict: str


@dataclass(frozen=True)
class Draw:
    version: str
    items: tuple[Drawn, ...]
    traffic: dict[str, int]
    """Rows per verdict. Unreadable verdicts are counted under INVALID."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Group:
    version: str
    spelling: str
    rows: int


def draw(request: Request, golden: Callable[[Item], bool], reviewed: Callable[[Item], bool]) -> Draw:
    """Equally many items for each verdict of one version, leaving out golden and reviewed ones."""
    scale = request.scale
    required = dict.fromkeys(("id", "verdict", "input", *scale.outputs, *request.fields))
    with scan(request.title, Columns(tuple(required), request.source.columns), request.folder) as source:
        _open(source, request)
        groups, faults = _count(source, request)
        version = _latest_with_enough(groups, request)
        own = {group.spelling: group.rows for group in groups if group.version == version}
        strata = _strata(scale, own)
        traffic = Counter[str]()
        for spelling, stratum in strata.items():
            traffic[stratum] += own[spelling]
        candidates = _candidates(
            source, request, version, strata, traffic, lambda i: golden(i) or reviewed(i)
        )

    unreadable = ", ".join(f'"{shorten(s, 30)}"' for s in [s for s in strata if strata[s] == INVALID][:3])
    rows = sum(own.values()) + sum(faults.values())
    faults["no verdict"] = own.get("", 0)
    off_scale = f"a verdict that is not {scale.choices} (such as {unreadable})"
    sample = [item for items in candidates.values() for item in items]
    unusable = faults | {off_scale: traffic[INVALID]}
    check_traffic(request.title, scale, sample, rows, unusable)

    fresh = {}
    for stratum, items in candidates.items():
        production = [item for item in items if not golden(item)]
        traffic[stratum] = round(traffic[stratum] * len(production) / max(1, len(items)))
        fresh[stratum] = [item for item in production if not reviewed(item)]
    quotas = allocate({stratum: len(items) for stratum, items in fresh.items()}, request.size)
    notes = [f"{count(n, 'row')} with {fault}: left out" for fault, n in faults.items() if n]
    if traffic[INVALID]:
        notes.append(f"{count(traffic[INVALID], 'row')} with {off_scale}: counted as never agreeing")
    notes += _version_notes(request, groups, version)
    if sum(quotas.values()) < MIN_ITEMS:
        found = f"{request.title} has {count(sum(quotas.values()), 'row')} not yet reviewed nor golden"
        raise NoTraffic("; ".join([found, f"a batch needs {MIN_ITEMS}", *notes]))
    drawn = [Drawn(item, stratum) for stratum, quota in quotas.items() for item in fresh[stratum][:quota]]
    return Draw(version, tuple(drawn), dict(+traffic), tuple(notes))


def allocate(available: Mapping[str, int], size: int) -> dict[str, int]:
    """Equal shares of `size`; a short stratum gives all it has, and the rest is shared out."""
    quotas = {}
    for done, stratum in enumerate(sorted(available, key=lambda name: (available[name], name))):
        quotas[stratum] = min(available[stratum], size // (len(available) - done))
        size -= quotas[stratum]
    return dict(sorted(quotas.items()))


def _open(source: Scan, request: Request) -> None:
    """Defines the view `traffic`: the source, with each row's place in time, version and verdict."""
    source.connection.execute(f"set timezone = {literal(request.timezone)}")
    if request.source.query:
        source.of_query(request.title, request.source.query)
    else:
        pattern = str(Path(request.title).expanduser())
        names = glob.glob(pattern, root_dir=request.folder, recursive=True)  # noqa: PTH207 (may be absolute)
        paths = [request.folder / name for name in sorted(names) or [pattern]]
        if not (files := [path for path in paths if path.is_file() and not path.name.startswith("~$")]):
            raise NoTraffic(f"no file matches {request.title}")
        source.of_files(files)

    def midnight(day: date) -> str:
        return f"timestamptz '{day.isoformat()}'"

    instant, place, current = "null", "'inside'", literal(request.uses[-1].version)
    if "time" in source.keys:
        instant = time_sql(source, request.title)
        place = (
            f"case when instant >= {midnight(request.end)} then 'after' "
            f"when instant >= {midnight(request.start)} then 'inside' "
            "when instant is not null then 'before' end"
        )
        later = [f"when instant >= {midnight(use.since)} then {literal(use.version)}" for use in request.uses]
        current = f"case {' '.join(reversed(later))} else {literal(request.uses[0].version)} end"
    source.connection.execute(
        f"""create view traffic as
            select row, {place} as place, coalesce(nullif(trim(own_version), ''), {current}) as version,
                   coalesce({_spelling_sql(request.scale)}, '') as spelling, id
            from (select source as row, id, verdict, {instant} as instant,
                         {source.text("version")} as own_version
                  from source)"""
    )


def _spelling_sql(scale: Scale) -> str:
    """Continuous scores would each be a group of their own, so one value stands for each class."""
    if not scale.cuts:
        return "verdict"
    score = "try_cast(verdict as double)"
    bounded = all(0 < cut < 1 for cut in scale.cuts)
    edges = [scale.cuts[0] / 2 if bounded else scale.cuts[0] - 1, *scale.cuts]
    # Marked as fractions, so that a class's stand-in is never taken for a whole-number label.
    classes = " ".join(f"when {score} >= {cut!r} then '{cut + 1e-9:.12f}'" for cut in reversed(scale.cuts))
    out_of_range = f"or {score} not between 0 and 1" if bounded else f"or not isfinite({score})"
    return (
        f"case when {score} is null or {score} = round({score}) {out_of_range} then verdict "
        f"{classes} else '{edges[0] + 1e-9:.12f}' end"
    )


def _count(source: Scan, request: Request) -> tuple[list[_Group], dict[str, int]]:
    counted = source.rows(
        f"""select place, coalesce(id, '') <> '', version, spelling, count(*) from traffic
            group by all order by all limit {MAX_SPELLINGS}"""
    )
    if len(counted) == MAX_SPELLINGS:
        raise DataError(
            f"{request.title} has over {MAX_SPELLINGS:,} verdicts or versions. Check traffic.columns."
        )
    if not counted:
        raise NoTraffic(f"{request.title} has no rows")
    total = sum(row[-1] for row in counted)
    untimed = sum(n for place, *_, n in counted if place is None)
    inside = [row[1:] for row in counted if row[0] == "inside"]
    if not inside and untimed:
        raise DataError(
            f"{request.title}: {untimed:,} of {total:,} rows have no time that can be read. "
            "Write times as 2026-03-14T09:30:00Z."
        )
    if not inside:
        raise NoTraffic(f"none of the {total:,} rows of {request.title} is from {request.start:%B %Y}")
    groups = [_Group(version, spelling, n) for has_id, version, spelling, n in inside if has_id]
    if not groups:
        raise DataError(f"{request.title}: no row has an id. Check traffic.columns.")
    return groups, {"no readable time": untimed, "no id": sum(n for has_id, *_, n in inside if not has_id)}


def _latest_with_enough(groups: Sequence[_Group], request: Request) -> str:
    rows = Counter[str]()
    for group in groups:
        rows[group.version] += group.rows
    age = {use.version: index for index, use in enumerate(request.uses)}
    # A version that the store has never seen is older than today's, but may be newer than the rest.
    return max(rows, key=lambda v: (min(rows[v], request.size), age.get(v, len(request.uses) - 1.5), rows[v]))


def _version_notes(request: Request, groups: Sequence[_Group], version: str) -> Iterator[str]:
    if others := sum(group.rows for group in groups if group.version != version):
        yield f"{count(others, 'row')} of other judge versions: left out"
    if all(use.version != version for use in request.uses):
        yield (
            f"the rows drawn have the version {quoted(version, 40)}, which this judge never had here; "
            "if that column is not the judge's version, rename it"
        )


def _strata(scale: Scale, spellings: Mapping[str, int]) -> dict[str, str]:
    reader = scale.for_column(spellings)

    def stratum(spelling: str) -> str:
        # A judge that asks in both orders says tie for a flip, even where people can't.
        return reader.read(spelling) or (TIE if scale.pairwise and fold(spelling) == TIE else INVALID)

    return {spelling: stratum(spelling) for spelling in spellings if spelling}


def _candidates(
    source: Scan,
    request: Request,
    version: str,
    strata: Mapping[str, str],
    traffic: Mapping[str, int],
    excluded: Callable[[Item], bool],
) -> dict[str, list[Item]]:
    """For each verdict, its rows with the lowest seeded hashes: enough to fill a batch alone, or all."""
    spellings = {spelling: stratum for spelling, stratum in strata.items() if stratum != INVALID}
    wanted = 2 * request.size + 50
    while spellings:
        limits = " ".join(
            f"when {literal(spelling)} then {min(HASHES - 1, HASHES * wanted // traffic[stratum])}::ubigint"
            for spelling, stratum in spellings.items()
        )
        fetched = source.rows(
            f"""select spelling, to_json(row) from (
                    select spelling, row, hash($seed || id) as hash from traffic
                    where place = 'inside' and version = $version and id <> '')
                where hash <= case spelling {limits} end
                order by hash, 2 limit {MAX_CANDIDATES}""",
            {"seed": request.seed, "version": version},
        )
        records = [(number, json.loads(row)) for number, (_, row) in enumerate(fetched, 1)]
        found: dict[str, dict[tuple[str, str], Item]] = {stratum: {} for stratum in spellings.values()}
        for row in from_records(f"{request.title} (as drawn)", records, Columns(())).rows:
            fields = {key: cell for key, cell in row.cells.items() if key not in ("id", "verdict")}
            item = Item(cell_text(row.cells["id"]), item_fields(fields))
            found[spellings[fetched[row.number - 1][0]]].setdefault(
                (item.id, item.content(request.scale)), item
            )
        if wanted >= MAX_CANDIDATES or all(
            wanted >= traffic[stratum] or sum(not excluded(item) for item in items.values()) >= request.size
            for stratum, items in found.items()
        ):
            return {stratum: list(items.values()) for stratum, items in found.items()}
        wanted *= 8
    return {}
