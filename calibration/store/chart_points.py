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
    """One figure of a conclusive result."""

    kind: str
    version: str
    period: str
    date: date
    value: float
    low: float
    high: float
    golden_version: str | None
    models: list[str]
    """Those that the provider served."""
    cycle: bool = True
    tokens: int = 0
    flagged: bool = False
    by_judge: float | None = None
    """Beside a pass rate by people's labels."""


def trend(db: Db) -> dict[tuple[str, str], list[Point]]:
    """By judge and criterion."""
    found = defaultdict(list)
    for judge, criterion, *figures, may_not_apply in db.query("trend"):
        point = Point(*figures)
        found[judge, criterion].append(_at_its_weakest(point, *may_not_apply) if may_not_apply else point)
    return found


def _at_its_weakest(point: Point, scale: str, tally: str) -> Point:
    """With the kappa that the thresholds apply to."""
    kappa = Interval(point.value, point.low, point.high)
    kappa = Score(load(Scale, scale), tally=load(Tally, tally), kappa=kappa).weakest.kappa or kappa
    return replace(point, value=kappa.value, low=kappa.low, high=kappa.high)


def measure_trend(db: Db) -> dict[tuple[str, str], dict[tuple[str, str], list[Point]]]:
    """Of the monthly and quarterly series: by judge and criterion, and then by kind and measure."""
    found = defaultdict[tuple[str, str], dict[tuple[str, str], list[Point]]](dict)
    for judge, criterion, measure, *figures, flagged, by_judge in db.query("measure_trend"):
        point = replace(Point(*figures), flagged=flagged, by_judge=by_judge)
        found[judge, criterion].setdefault((point.kind, measure), []).append(point)
    return found
