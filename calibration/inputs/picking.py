"""Fetches the luckiest rows of one judge's traffic, or of a group's, until a design has enough of them."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from calibration.inputs import sampling_designs
from calibration.inputs.items import Item, item_fields
from calibration.inputs.relations import name
from calibration.inputs.sampling_designs import Candidate, Design, Drawn, Shares
from calibration.inputs.scan import TRACE, Scan
from calibration.inputs.tables import Unread, checked_row
from calibration.inputs.traffic_counts import Request, TrafficCounts
from calibration.inputs.verdict_spellings import VerdictSpellings
from calibration.scales import INVALID
from calibration.text import cell_text, literal

MAX_CANDIDATES = 100_000
_LUCK = f"(hash($seed || id) / {2**64}::double)"
_AMONG_IDS = "id in (select unnest($ids::json::varchar[]))"


@dataclass(frozen=True)
class Wanted:
    """One judge's part in a draw."""

    request: Request
    is_golden: Callable[[Item], bool]
    was_reviewed: Callable[[Item], bool]


@dataclass
class Picked:
    """What came of fetching one judge's rows."""

    drawn: list[Drawn] = field(default_factory=list)
    outlines: list[Item] = field(default_factory=list)
    """A random part of the rows, with only the start of each text."""
    oversized: int = 0
    rows: defaultdict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(float))
    """By criterion and verdict, how many rows the fetched ones stand for."""
    golden: defaultdict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(float))
    """The same, of those that are golden items and so no part of production."""

    def note(self, item: Item, verdicts: dict[str, str], stands_for: float, golden: bool) -> None:
        self.outlines.append(Item(item.id, {key: item.text(key).strip()[:1] for key in item.fields}))
        for cell in verdicts.items():
            self.rows[cell] += stands_for
            self.golden[cell] += stands_for * golden

    def production(self, said: VerdictSpellings) -> dict[str, int]:
        def rows(verdict: str) -> int:
            cell = said.criterion, verdict
            return round(said.strata[verdict] * (1 - self.golden[cell] / max(1, self.rows[cell])))

        counted = {verdict: rows(verdict) for verdict in said.strata}
        return dict(+Counter(counted | {INVALID: counted.get(INVALID, said.invalid)}))


@dataclass(frozen=True, eq=False)
class Pool:
    """The rows of one version of a judge, counted and ready to be fetched."""

    wanted: Wanted
    source: Scan
    counted: TrafficCounts
    version: str
    every: list[VerdictSpellings]
    """For each criterion."""
    asked: list[VerdictSpellings]
    texts: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Those fetched so far, from a source that keeps them apart."""

    @property
    def request(self) -> Request:
        return self.wanted.request

    def question(self, criterion: str) -> str:
        """Its name in the design, where other judges' criteria stand beside it."""
        return f"{self.request.judge}/{criterion}"

    def has_text(self, item: Item) -> bool:
        return not self.source.texts or item.text(TRACE) in self.texts

    def fetch_texts(self, drawn: Iterable[Drawn]) -> bool:
        """Whether any were lacking."""
        lacking = [one.item.text(TRACE) for one in drawn if not self.has_text(one.item)]
        if self.source.texts and lacking:
            self.texts.update(self.source.texts(lacking))
        return bool(lacking)

    def share(self, shares: Shares) -> str:
        """SQL for this judge's part of a row's share."""

        def term(said: VerdictSpellings) -> str:
            own = shares.terms[self.question(said.criterion)]
            cases = " ".join(
                f"when {literal(one)} then {own[v]!r}::double" for one, v in said.drawable.items()
            )
            return f"case {self.request.spellings[said.criterion]} {cases} else 0 end"

        return f"({' + '.join(map(term, self.asked)) or '0'})"

    def select(self, columns: str, test: str, **values: object) -> Iterator[tuple[Any, ...]]:
        """Each row starts with its luck and its id. The copy with the most verdicts comes first."""
        ungraded = " + ".join(f"(not {one})::int" for one in self.request.graded.values())
        if self.request.is_for_a_rate:
            # A copy from before an item was graded is no item without a verdict.
            is_graded = " or ".join(self.request.graded.values())
            test += (
                f" and ({is_graded} or id not in (select id from traffic where id <> '' and ({is_graded})))"
            )
        found = self.source.connection.execute(
            f"""select {_LUCK}, id, {columns} from traffic
                where _place = $place and _version = $version and id <> '' and {test}
                order by {ungraded} limit {MAX_CANDIDATES}""",
            {"seed": self.request.seed, "place": self.counted.place, "version": self.version, **values},
        )
        return iter(found.fetchone, None)

    def rows(self, test: str, **values: object) -> Iterator["_Row"]:
        """Each item once."""
        verdict_keys = self.source.columns.keys_of("verdict")
        keys = [key for key in self.source.wanted if key not in ("id", *verdict_keys)]
        spellings = ", ".join(self.request.spellings[said.criterion] for said in self.asked)
        seen = set[tuple[str, str]]()
        for luck, own_id, spelled, *cells in self.select(
            f"[{spellings}], {', '.join(map(name, keys))}", test, **values
        ):
            item = self._item(cell_text(own_id), dict(zip(keys, cells, strict=True)))
            key = cell_text(own_id), item.content(self.request.form) if item else ""
            meanings = ((said, said.drawable.get(one)) for said, one in zip(self.asked, spelled, strict=True))
            verdicts = {said.criterion: verdict for said, verdict in meanings if verdict}
            if verdicts and key not in seen:
                seen.add(key)
                yield _Row(self, luck, key, item, verdicts)

    def _item(self, own_id: str, cells: dict[str, Any]) -> Item | None:
        cells |= {key: cell for key, cell in self.texts.get(cells.get(TRACE, ""), {}).items() if key in cells}
        row = checked_row(self.request.title, 0, cells)
        return None if isinstance(row, Unread) else Item(own_id, item_fields(row.cells))


@dataclass(frozen=True)
class _Row:
    pool: Pool
    luck: float
    key: tuple[str, str]
    """Its id and content. Rows of several judges with one key are one item."""
    item: Item | None
    """None if it is past the limits."""
    verdicts: dict[str, str]


def pick(pools: Sequence[Pool]) -> list[Picked]:
    """A text may show an item to be golden, and then the next takes its place."""
    while True:
        found = _until_enough(pools)
        fetched = [pool.fetch_texts(found[pool].drawn) for pool in pools]
        if not any(fetched):
            return [found[pool] for pool in pools]


def _until_enough(pools: Sequence[Pool]) -> dict[Pool, Picked]:
    """Reaches further each time that too many of the rows can't be drawn."""
    mix = {pool.question(said.criterion): said.strata for pool in pools for said in pool.asked}
    size, is_for_a_rate = pools[0].request.size, pools[0].request.is_for_a_rate
    reach = 2 * size + 50
    while mix:
        design, found = (
            sampling_designs.design(mix, size, reach, is_for_a_rate),
            {pool: Picked() for pool in pools},
        )
        for rows in _items([pool for pool in pools if pool.asked], design.shares, reach):
            _offer(design, rows, reach, found)
        if reach >= MAX_CANDIDATES or design.has_enough():
            for drawn in design.drawn():
                for row in drawn.item:
                    found[row.pool].drawn.append(Drawn(row.item, row.verdicts, drawn.chance))
            return found
        reach *= 8
    return {pool: Picked() for pool in pools}


def _offer(design: Design, rows: Sequence[_Row], reach: int, found: dict[Pool, Picked]) -> None:
    """`rows` are one item's. What one judge can't draw is drawn for none."""
    verdicts = {
        row.pool.question(criterion): said for row in rows for criterion, said in row.verdicts.items()
    }
    share = design.shares.of(verdicts)
    if rows[0].luck >= reach * share:
        return
    stands_for, is_free = 1 / min(1, reach * share), True
    for row in rows:
        wanted, own = row.pool.wanted, found[row.pool]
        is_golden = row.item is not None and wanted.is_golden(row.item)
        own.oversized += row.item is None
        if row.item and row.pool.has_text(row.item):
            own.note(row.item, row.verdicts, stands_for, is_golden)
        is_free &= row.item is not None and not (is_golden or wanted.was_reviewed(row.item))
    if is_free:
        design.offer(Candidate(rows[0].luck, rows[0].key[1], rows, verdicts))
    else:
        design.withdraw(stands_for * share)


def _items(pools: Sequence[Pool], shares: Shares, reach: int) -> Iterable[list[_Row]]:
    """The rows of each item whose luck is within reach. One judge's need not be held to be matched."""
    if len(pools) == 1:
        return ([row] for row in pools[0].rows(f"{_LUCK} < {reach} * {pools[0].share(shares)}"))
    ids, by_key = json.dumps(list(_lucky_ids(pools, shares, reach))), defaultdict(list)
    for row in (row for pool in pools for row in pool.rows(_AMONG_IDS, ids=ids)):
        by_key[row.key].append(row)
    return by_key.values()


def _lucky_ids(pools: Sequence[Pool], shares: Shares, reach: int) -> Collection[str]:
    """Without reading any text. If a sum of shares is large enough, one of them is at least its mean."""
    likely = {
        own_id
        for pool in pools
        for _, own_id, _ in pool.select("null", f"{_LUCK} < {reach * len(pools)} * {pool.share(shares)}")
    }
    lacking = dict[str, float]()
    for pool in pools:
        for luck, own_id, share in pool.select(pool.share(shares), _AMONG_IDS, ids=json.dumps(list(likely))):
            lacking[own_id] = lacking.get(own_id, luck) - reach * share
    return sorted(own_id for own_id, rest in lacking.items() if rest < 0)
