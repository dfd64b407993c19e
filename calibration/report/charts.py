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
            f"{kind.words.capitalize()} kappa" + " (not a random or blind sample)" * (kind is Kind.OUTSIDE),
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


def pass_rates(points: Sequence[MeasurePoint]) -> list[Chart]:
    """Production's, by month: in all, and for each slice."""
    return [
        _measure_chart(
            f"Pass rate{name.replace('pass_rate', '').replace(':', ' for ', 1)}, by people's labels", own
        )
        for (kind, name), own in _by_measure(points).items()
        if kind == Kind.SPOT_CHECK and name.startswith("pass_rate")
    ]


def measure_trends(points: Sequence[MeasurePoint]) -> list[Chart]:
    """For each other measure with more than one point."""
    return [
        _measure_chart(f"{name} ({Kind(kind).words})", own)
        for (kind, name), own in _by_measure(points).items()
        if len(own) > 1 and not (kind == Kind.SPOT_CHECK and name.startswith("pass_rate"))
    ]


def _by_measure(points: Sequence[MeasurePoint]) -> dict[tuple[str, str], list[MeasurePoint]]:
    return {key: list(group) for key, group in groupby(points, lambda point: (point.kind, point.measure))}


def _measure_chart(title: str, own: Sequence[MeasurePoint]) -> Chart:
    return Chart(
        "measure",
        title,
        [point.date for point in own],
        [point.period for point in own],
        [point.value for point in own],
        [point.low for point in own],
        [point.high for point in own],
        alerts=[Mark(point.date, "flagged") for point in own if point.flagged],
    )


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
