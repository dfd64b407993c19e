"""The data of the report's charts. charts.js draws them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby, pairwise

from calibration.alerts import measure_words
from calibration.alerts.alert import Alert, Scope
from calibration.alerts.story import subject_of
from calibration.config import Schedules, Thresholds
from calibration.periods import Kind, first_firing
from calibration.store.chart_points import MeasurePoint, Point
from calibration.text import sentence

SPARK_CYCLES = 26
_TITLES = {
    Kind.CANARY: "Weekly check on the known cases (canary)",
    Kind.SPOT_CHECK: "Monthly spot-check of live traffic",
    Kind.RECALIBRATION: "Recalibration on the known cases",
    Kind.EXPERT_REVIEW: "Expert review of live traffic",
    Kind.OUTSIDE: "Outside labels (not a random or blind sample)",
}


@dataclass(frozen=True)
class Dot:
    date: date
    period: str
    value: float
    low: float | None = None
    high: float | None = None
    note: str = ""


@dataclass(frozen=True)
class Mark:
    date: date
    text: str


@dataclass(frozen=True)
class Chart:
    style: str
    """spark, kappa, measure or tokens."""
    title: str
    stretches: Sequence[Sequence[Dot]]
    """A line joins the cycles within each."""
    extra_runs: Sequence[Dot] = ()
    alerts: Sequence[Dot] = ()
    """Each on the result that opened it."""
    thresholds: Sequence[float] = ()
    changes: Sequence[Mark] = ()


def sparkline(trend: Chart) -> Chart:
    shown = [dot for stretch in trend.stretches for dot in stretch][-SPARK_CYCLES:]
    stretches = [
        [Dot(dot.date, dot.period, dot.value) for dot in one if dot in shown] for one in trend.stretches
    ]
    return Chart("spark", trend.title, list(filter(None, stretches)), thresholds=trend.thresholds[:1])


def kappa_trend(
    kind: Kind, points: Sequence[Point], alerts: Sequence[Alert], thresholds: Thresholds, schedules: Schedules
) -> Chart:
    """`points` are of one kind."""
    stretches: list[list[Dot]] = []
    changes, broken, last_cycle = [], True, None
    for before, point in pairwise([points[0], *points]):
        if what := ", ".join(_changes(before, point)):
            changes.append(Mark(point.date, what))
            broken = True
        if point.cycle:
            if broken or (last_cycle and _missed_between(kind, last_cycle.date, point.date, schedules)):
                stretches.append([])
            stretches[-1].append(_dot(point))
            broken, last_cycle = False, point
    opened = [alert for alert in alerts if alert.level and alert.scope == Scope.of(kind)]
    return Chart(
        "kappa",
        _TITLES[kind],
        stretches,
        [replace(_dot(point), note="an extra run") for point in points if not point.cycle],
        [replace(_dot(_opener(points, a)), note=f"alert {a.id}: {subject_of(a)}") for a in opened],
        [thresholds.recalibrate, thresholds.rebuild],
        changes,
    )


def measure_trends(points: Sequence[MeasurePoint], schedules: Schedules) -> tuple[list[Chart], list[Chart]]:
    """Production's pass rates; and each other measure that has more than one point."""
    pass_rates, others = [], []
    for (kind, key), group in groupby(points, lambda point: (Kind(point.kind), point.measure)):
        own, name = list(group), sentence(measure_words.name(key))[:-1]
        if kind is Kind.SPOT_CHECK and key.startswith("pass_rate"):
            pass_rates.append(_measure_chart(f"{name}, by people's labels", kind, own, schedules))
        elif len(own) > 1:
            others.append(_measure_chart(f"{name} ({kind.words})", kind, own, schedules))
    return pass_rates, others


def tokens(points: Sequence[Point]) -> Chart | None:
    months: dict[date, int] = {}
    for point in sorted(points, key=lambda point: point.date):
        months[point.date.replace(day=15)] = months.get(point.date.replace(day=15), 0) + point.tokens
    bars = [Dot(month, f"{month:%Y-%m}", total) for month, total in months.items()]
    return Chart("tokens", "Tokens per month", [bars]) if any(months.values()) else None


def _dot(point: Point) -> Dot:
    return Dot(point.date, point.period, round(point.kappa, 4), round(point.low, 4), round(point.high, 4))


def _changes(before: Point, after: Point) -> Iterator[str]:
    if after.version != before.version:
        yield f"version {after.version}"
    if after.golden_version != before.golden_version:
        yield f"golden set {after.golden_version}"
    if after.models and before.models and set(after.models) != set(before.models):
        yield f"served model {' and '.join(after.models)}"


def _missed_between(kind: Kind, before: date, after: date, schedules: Schedules) -> bool:
    """Whether a whole period lies between two cycles, in which the schedule should have run."""
    skipped = kind.next_start(before)
    if skipped >= kind.start(after):
        return False
    cron = getattr(schedules, kind, None)
    return not cron or first_firing(cron, skipped).date() < kind.start(after)


def _opener(points: Sequence[Point], alert: Alert) -> Point:
    """The last result of its version by the day on which it opened."""
    own = [point for point in points if point.version == alert.version] or points
    by_then = [point for point in own if point.date <= alert.opened] or own[:1]
    return min((point for point in by_then if point.date == by_then[-1].date), key=lambda point: point.kappa)


def _measure_chart(title: str, kind: Kind, own: Sequence[MeasurePoint], schedules: Schedules) -> Chart:
    dots = [Dot(p.date, p.period, round(p.value, 4), round(p.low, 4), round(p.high, 4)) for p in own]
    stretches, changes = [dots[:1]], []
    for (before, after), dot in zip(pairwise(own), dots[1:], strict=True):
        edited = after.version != before.version
        if edited:
            changes.append(Mark(after.date, f"version {after.version}"))
        if edited or _missed_between(kind, before.date, after.date, schedules):
            stretches.append([])
        stretches[-1].append(dot)
    flagged = [replace(dot, note="flagged") for dot, point in zip(dots, own, strict=True) if point.flagged]
    return Chart("measure", title, stretches, alerts=flagged, changes=changes)
