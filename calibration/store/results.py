"""Results: appended, never changed."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date

from calibration.periods import Kind
from calibration.records.codec import dump, load
from calibration.records.results import Mistake, Result
from calibration.store.database import Db

RECENT_CYCLES = 6


@dataclass(frozen=True)
class Point:
    """A conclusive result, as much of it as a chart needs."""

    kind: str
    version: str
    period: str
    date: date
    kappa: float
    low: float
    high: float
    tokens: int
    cycle: bool


def add(db: Db, result: Result) -> Result:
    result, kappa = replace(result, id=db.next_id("results")), result.kappa
    columns = ("id", "judge", "version", "kind", "period", "date", "cycle", "run", "resumable", "batch")
    db.add(
        "results",
        **{name: getattr(result, name) for name in (*columns, "golden_version", "n", "level")},
        kappa=kappa and kappa.value,
        kappa_low=kappa and kappa.low,
        kappa_high=kappa and kappa.high,
        tokens=result.input_tokens + result.output_tokens,
        detail=dump(replace(result, mistakes=())),
        mistakes=dump(result.mistakes, tuple[Mistake, ...]),
    )
    return result


def history(db: Db, judge: str, kind: Kind) -> list[Result]:
    """The results of every version that nothing supersedes, in period order."""
    return [load(Result, detail) for (detail,) in db.query("history", judge=judge, kind=kind)]


def recent(db: Db, judge: str | None = None) -> dict[str, list[Result]]:
    """By judge, in period order: the last cycles of each kind, and its last result that is no cycle."""
    found = defaultdict(list)
    for (detail,) in db.query("recent_results", judge=judge, cycles=RECENT_CYCLES):
        result = load(Result, detail)
        found[result.judge].append(result)
    return found


def mistakes(db: Db, ids: list[int]) -> dict[int, tuple[Mistake, ...]]:
    rows = db.rows("select id, mistakes from results where list_contains(?, id)", ids) if ids else []
    return {result: load(tuple[Mistake, ...], text) for result, text in rows}


def trend(db: Db) -> dict[str, list[Point]]:
    found = defaultdict(list)
    for judge, *point in db.query("trend"):
        found[judge].append(Point(*point))
    return found


@dataclass(frozen=True)
class MeasurePoint:
    kind: str
    measure: str
    period: str
    date: date
    value: float
    low: float
    high: float
    flagged: bool


def measure_trend(db: Db) -> dict[str, list[MeasurePoint]]:
    """Of the monthly and quarterly series."""
    found = defaultdict(list)
    for judge, *point in db.query("measure_trend"):
        found[judge].append(MeasurePoint(*point))
    return found
