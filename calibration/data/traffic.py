"""A seeded, stratified draw from production traffic. The census counts it; this fetches the rows."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from calibration.data import census
from calibration.data.census import Census, Request
from calibration.data.items import Item, item_fields
from calibration.data.scan import Scan, Unscannable, scan
from calibration.data.shapes import literal, name
from calibration.data.suites import check_traffic, warm_up
from calibration.data.tables import MAX_ITEM_CHARACTERS, Columns, Unread, cell_text, checked_row
from calibration.errors import DataError, NoTraffic
from calibration.scales import INVALID, TIE, Scale
from calibration.secrets import quoted
from calibration.stats.agreement import MIN_ITEMS
from calibration.text import count, fold, shorten
from calibration.waiting import within

DEADLINE_SECONDS = 1800
MAX_CANDIDATES = 100_000
HASHES = 2**64

Test = Callable[[Item], bool]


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


@dataclass
class _Stratum:
    """The rows of one verdict with the lowest seeded hashes. Only those that may be drawn keep their text."""

    size: int
    fresh: list[tuple[int, str, Item]] = field(default_factory=list)
    outlines: list[Item] = field(default_factory=list)
    golden: int = 0
    oversized: int = 0

    def keep(self, rank: int, content: str, item: Item) -> None:
        self.fresh = sorted([*self.fresh, (rank, content, item)], key=lambda one: one[:2])[: self.size]


def draw(request: Request, golden: Test, reviewed: Test) -> Draw:
    """Equally many items for each verdict of one version, leaving out golden and reviewed ones."""

    def work() -> Draw:
        try:
            return _draw(request, golden, reviewed, wary=False)
        except Unscannable:
            if request.source.query:
                raise
            return _draw(request, golden, reviewed, wary=True)

    try:
        return within(DEADLINE_SECONDS, work, meanwhile=warm_up)
    except TimeoutError:
        raise DataError(
            f"{request.title} was not read within {DEADLINE_SECONDS / 60:g} minutes. "
            "See whether its source is up, or narrow it to the last two months."
        ) from None


def allocate(available: Mapping[str, int], size: int) -> dict[str, int]:
    """Equal shares of `size`; a short stratum gives all it has, and the rest is shared out."""
    quotas = {}
    for done, stratum in enumerate(sorted(available, key=lambda name: (available[name], name))):
        quotas[stratum] = min(available[stratum], size // (len(available) - done))
        size -= quotas[stratum]
    return dict(sorted(quotas.items()))


def _draw(request: Request, golden: Test, reviewed: Test, wary: bool) -> Draw:
    scale = request.scale
    required = tuple(dict.fromkeys(("id", "verdict", "input", *scale.outputs, *request.fields)))
    columns, optional = (
        Columns(required, request.source.columns),
        ("time", "version", "reference", *scale.authors),
    )
    with scan(request.title, columns, optional, request.folder, True, DEADLINE_SECONDS) as source:
        source.wary = wary
        counted = census.take(source, request)
        version = _latest_with_enough(counted, request)
        own = counted.versions[version]
        verdicts = _verdicts(scale, own)
        traffic = Counter[str]()
        for spelling, verdict in verdicts.items():
            traffic[verdict] += own[spelling]
        strata = _candidates(source, request, (counted.place, version), verdicts, traffic, golden, reviewed)

    unreadable = ", ".join(f'"{shorten(s, 30)}"' for s in [s for s in verdicts if verdicts[s] == INVALID][:3])
    off_scale = f"a verdict that is not {scale.choices} (such as {unreadable})"
    no_verdict = sum(rows for spelling, rows in own.items() if spelling not in verdicts)
    unusable = counted.faults | {"no verdict": no_verdict, off_scale: traffic[INVALID]}
    sample = [item for stratum in strata.values() for item in stratum.outlines]
    check_traffic(request.title, scale, sample, own.total() + sum(counted.faults.values()), unusable)

    for verdict, stratum in strata.items():
        production = 1 - stratum.golden / max(1, len(stratum.outlines))
        traffic[verdict] = round(traffic[verdict] * production)
    oversized, outliers = sum(stratum.oversized for stratum in strata.values()), scale.outliers(own)
    said = {
        f"{count(no_verdict, 'row')} with no verdict: left out": no_verdict,
        f"{count(traffic[INVALID], 'row')} with {off_scale}: counted as never agreeing": traffic[INVALID],
        f"{count(oversized, 'row')} over {MAX_ITEM_CHARACTERS:,} characters: passed over": oversized,
        f"scores such as {', '.join(outliers[:3])} are far from the rest; set verdict.range": outliers,
    }
    notes = [*counted.notes, *(note for note, applies in said.items() if applies)]
    notes += _version_notes(request, counted, version)
    quotas = allocate({verdict: len(stratum.fresh) for verdict, stratum in strata.items()}, request.size)
    if sum(quotas.values()) < MIN_ITEMS:
        found = f"{request.title} has {count(sum(quotas.values()), 'row')} not yet reviewed nor golden"
        raise NoTraffic("; ".join([found, f"a batch needs {MIN_ITEMS}", *notes]))
    drawn = [Drawn(item, verdict) for verdict, n in quotas.items() for *_, item in strata[verdict].fresh[:n]]
    return Draw(version, tuple(drawn), dict(+traffic), tuple(notes))


def _latest_with_enough(counted: Census, request: Request) -> str:
    rows = {version: own.total() for version, own in counted.versions.items()}
    age = {use.version: index for index, use in enumerate(request.uses)}
    # A version that the store has never seen is older than today's, but may be newer than the rest.
    return max(rows, key=lambda v: (min(rows[v], request.size), age.get(v, len(request.uses) - 1.5), rows[v]))


def _version_notes(request: Request, counted: Census, version: str) -> Iterator[str]:
    if others := sum(own.total() for other, own in counted.versions.items() if other != version):
        yield f"{count(others, 'row')} of other judge versions: left out"
    if all(use.version != version for use in request.uses):
        yield (
            f"the rows drawn have the version {quoted(version, 40)}, which this judge never had here; "
            "if that column is not the judge's version, rename it"
        )


def _verdicts(scale: Scale, spellings: Mapping[str, int]) -> dict[str, str]:
    """The verdict that each spelling means, but for those that mean none."""
    reader = scale.for_column(spellings)

    def verdict(spelling: str) -> str:
        # A judge that asks in both orders says tie for a flip, even where people can't.
        return reader.read(spelling) or (TIE if scale.pairwise and fold(spelling) == TIE else INVALID)

    return {spelling: verdict(spelling) for spelling in spellings if not reader.blank(spelling)}


def _candidates(
    source: Scan,
    request: Request,
    place_and_version: tuple[str, str],
    verdicts: Mapping[str, str],
    traffic: Mapping[str, int],
    golden: Test,
    reviewed: Test,
) -> dict[str, _Stratum]:
    """For each verdict, enough rows to fill a batch alone, or all that it has."""
    spellings = {spelling: verdict for spelling, verdict in verdicts.items() if verdict != INVALID}
    wanted = 2 * request.size + 50
    while spellings:
        strata, seen = {verdict: _Stratum(request.size) for verdict in spellings.values()}, set()
        shares = {spelling: wanted / traffic[verdict] for spelling, verdict in spellings.items()}
        for spelling, rank, item in _fetch(source, request, place_and_version, shares):
            stratum = strata[spellings[spelling]]
            if item is None:
                stratum.oversized += 1
            elif (item.id, content := item.content(request.scale)) not in seen:
                seen.add((item.id, content))
                stratum.outlines.append(
                    Item(item.id, {key: item.text(key).strip()[:1] for key in item.fields})
                )
                if golden(item):
                    stratum.golden += 1
                elif not reviewed(item):
                    stratum.keep(rank, content, item)
        enough = (wanted >= traffic[verdict] or len(own.fresh) == own.size for verdict, own in strata.items())
        if wanted >= MAX_CANDIDATES or all(enough):
            return strata
        wanted *= 8
    return {}


def _fetch(
    source: Scan, request: Request, place_and_version: tuple[str, str], shares: Mapping[str, float]
) -> Iterator[tuple[str, int, Item | None]]:
    """For each spelling, that share of its rows, each with its hash. None for one past an item's limits."""
    limits = " ".join(
        f"when {literal(spelling)} then {min(HASHES - 1, int(HASHES * share))}::ubigint"
        for spelling, share in shares.items()
    )
    keys = [key for key in source.wanted if key not in ("id", "verdict")]
    fetched = source.connection.execute(
        f"""select _spelling, hash($1 || id), id, {", ".join(map(name, keys))} from traffic
            where _place = $2 and _version = $3 and id <> '' and hash($1 || id) <= case _spelling {limits} end
            limit {MAX_CANDIDATES}""",
        [request.seed, *place_and_version],
    )
    for spelling, rank, own_id, *cells in iter(fetched.fetchone, None):
        row = checked_row(request.title, 0, dict(zip(keys, cells, strict=True)))
        yield (
            spelling,
            rank,
            None if isinstance(row, Unread) else Item(cell_text(own_id), item_fields(row.cells)),
        )
