"""The data of the report's charts. charts.js draws them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby, pairwise

from calibration.config import Thresholds
from calibration.periods import Kind
from calibration.records.alerts import Alert, Scope
from calibration.store.trends import MeasurePoint, Point

SPARK_CYCLES = 26


@dataclass(frozen=True)
class Mark:
    date: date
    text: str


@dataclass(frozen=True)
class Chart:
    style: str
    """spark, kappa, measure or tokens."""
    title: str
    dates: Sequence[date]
    periods: Sequence[str]
    values: Sequence[float]
    lows: Sequence[float] = ()
    highs: Sequence[float] = ()
    lines: Sequence[float] = ()
    versions: Sequence[Mark] = field(default_factory=tuple)
    alerts: Sequence[Mark] = field(default_factory=tuple)


def sparkline(points: Sequence[Point], kind: Kind, thresholds: Thresholds) -> Chart:
    cycles = [point for point in points if point.cycle and point.kind == kind][-SPARK_CYCLES:]
    dates, periods, kappas = (
        [getattr(point, name) for point in cycles] for name in ("date", "period", "kappa")
    )
    return Chart(
        "spark", f"Recent {kind.words} kappa", dates, periods, kappas, lines=[thresholds.recalibrate]
    )


def kappa_trends(points: Sequence[Point], alerts: Sequence[Alert], thresholds: Thresholds) -> list[Chart]:
    return [
        Chart(
            "kappa",
            f"{kind.words.capitalize()} kappa",
            [point.date for point in cycles],
            [point.period for point in cycles],
            [point.kappa for point in cycles],
            [point.low for point in cycles],
            [point.high for point in cycles],
            [thresholds.recalibrate, thresholds.rebuild],
            [Mark(new.date, new.version) for old, new in pairwise(cycles) if new.version != old.version],
            [
                Mark(alert.opened, f"{alert.rule}, alert {alert.id}")
                for alert in alerts
                if alert.scope == Scope.of(kind)
            ],
        )
        for kind in Kind
        if (cycles := [point for point in points if point.cycle and point.kind == kind])
    ]


def measure_trends(points: Sequence[MeasurePoint]) -> list[Chart]:
    """For each measure with more than one point."""
    series = {key: list(group) for key, group in groupby(points, lambda point: (point.kind, point.measure))}
    return [
        Chart(
            "measure",
            f"{measure} ({Kind(kind).words})",
            [point.date for point in own],
            [point.period for point in own],
            [point.value for point in own],
            [point.low for point in own],
            [point.high for point in own],
            alerts=[Mark(point.date, "flagged") for point in own if point.flagged],
        )
        for (kind, measure), own in series.items()
        if len(own) > 1
    ]


def tokens(points: Sequence[Point]) -> Chart | None:
    """By month."""
    months: dict[date, int] = {}
    for point in sorted(points, key=lambda point: point.date):
        months[point.date.replace(day=1)] = months.get(point.date.replace(day=1), 0) + point.tokens
    if not any(months.values()):
        return None
    return Chart(
        "tokens",
        "Tokens per month",
        list(months),
        [f"{month:%Y-%m}" for month in months],
        list(months.values()),
    )
