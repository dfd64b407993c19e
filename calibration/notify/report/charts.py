"""The data of the report's charts. charts.js draws them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise

from calibration.alerts import measure_words
from calibration.alerts.alert import Alert, Scope
from calibration.alerts.story import subject_of
from calibration.config import Schedules, Thresholds
from calibration.periods import Kind, first_firing
from calibration.store.chart_points import Point
from calibration.text import sentence

SPARK_CYCLES = 26
_TITLES = {
    Kind.CANARY: "Weekly canary on the golden set",
    Kind.SPOT_CHECK: "Monthly spot-check of live traffic",
    Kind.RECALIBRATION: "Recalibration on the golden set",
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
    judge: float | None = None
    """The judge's own figure, beside people's."""


@dataclass(frozen=True)
class Mark:
    date: date
    text: str


@dataclass(frozen=True)
class Chart:
    style: str
    """spark, kappa, rate, measure or tokens."""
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
    opened = [alert for alert in alerts if alert.level and alert.scope == Scope.of(kind)]
    return replace(
        _over_time("kappa", _TITLES[kind], points, schedules),
        alerts=[replace(_dot(_opener(points, a)), note=f"alert {a.id}: {subject_of(a)}") for a in opened],
        thresholds=[thresholds.recalibrate, thresholds.rebuild],
    )


def measure_trends(
    measured: Mapping[tuple[str, str], Sequence[Point]], schedules: Schedules
) -> tuple[list[Chart], list[Chart]]:
    """Production's pass rates; and each other measure that has more than one point."""
    pass_rates, others = [], []
    for (kind, key), own in measured.items():
        name = sentence(measure_words.name(key))[:-1]
        if kind == Kind.SPOT_CHECK and key.startswith("pass_rate"):
            pass_rates.append(_over_time("rate", f"{name} in production", own, schedules))
        elif len(own) > 1:
            flagged = [replace(_dot(point), note="flagged") for point in own if point.flagged]
            others.append(
                replace(_over_time("measure", f"{name} ({Kind(kind).words})", own, schedules), alerts=flagged)
            )
    return pass_rates, others


def _over_time(style: str, title: str, points: Sequence[Point], schedules: Schedules) -> Chart:
    """The line breaks wherever something changed, or a cycle was missed."""
    stretches: list[list[Dot]] = []
    kind, changes, broken, last_cycle = Kind(points[0].kind), [], True, None
    for before, point in pairwise([points[0], *points]):
        if what := ", ".join(_changes(before, point)):
            changes.append(Mark(point.date, what))
            broken = True
        if point.cycle:
            if broken or (last_cycle and _missed_between(kind, last_cycle.date, point.date, schedules)):
                stretches.append([])
            stretches[-1].append(_dot(point))
            broken, last_cycle = False, point
    extra_runs = [replace(_dot(point), note="an extra run") for point in points if not point.cycle]
    return Chart(style, title, stretches, extra_runs, changes=changes)


def tokens(points: Sequence[Point]) -> Chart | None:
    months: dict[date, int] = {}
    for point in sorted(points, key=lambda point: point.date):
        months[point.date.replace(day=15)] = months.get(point.date.replace(day=15), 0) + point.tokens
    bars = [Dot(month, f"{month:%Y-%m}", total) for month, total in months.items()]
    return Chart("tokens", "Tokens per month", [bars]) if any(months.values()) else None


def _dot(point: Point) -> Dot:
    value, low, high = (round(figure, 4) for figure in (point.value, point.low, point.high))
    return Dot(point.date, point.period, value, low, high, judge=point.by_judge and round(point.by_judge, 4))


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
    return min((point for point in by_then if point.date == by_then[-1].date), key=lambda point: point.value)
