"""As much of every result as the report's charts need."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date

from calibration.codec import load
from calibration.scales import Scale
from calibration.scoring.result import Score
from calibration.stats.agreement import Interval, Tally
from calibration.store.connection import Db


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
    for judge, criterion, *figures, may_not_apply in db.query("trend"):
        point = Point(*figures)
        found[judge, criterion].append(_at_its_weakest(point, *may_not_apply) if may_not_apply else point)
    return found


def _at_its_weakest(point: Point, scale: str, tally: str) -> Point:
    """With the kappa that the thresholds apply to."""
    kappa = Interval(point.kappa, point.low, point.high)
    kappa = Score(load(Scale, scale), tally=load(Tally, tally), kappa=kappa).weakest.kappa or kappa
    return replace(point, kappa=kappa.value, low=kappa.low, high=kappa.high)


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
