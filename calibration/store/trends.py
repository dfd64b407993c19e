"""As much of every result as the report's charts need."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from calibration.store.database import Db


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
    golden_version: str | None
    models: list[str]
    """Those that the provider served."""


def trend(db: Db) -> dict[tuple[str, str], list[Point]]:
    """By judge and criterion."""
    found = defaultdict(list)
    for judge, criterion, *point in db.query("trend"):
        found[judge, criterion].append(Point(*point))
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
    version: str


def measure_trend(db: Db) -> dict[tuple[str, str], list[MeasurePoint]]:
    """Of the monthly and quarterly series."""
    found = defaultdict(list)
    for judge, criterion, *point in db.query("measure_trend"):
        found[judge, criterion].append(MeasurePoint(*point))
    return found
