"""The report: one HTML file that needs no network."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from calibration.alerts import measure_words, schedule, wording
from calibration.alerts.alert import PROJECT, Alert
from calibration.alerts.status import Status
from calibration.alerts.story import Story, story, subject_of
from calibration.files import write_whole
from calibration.levels import Level
from calibration.markup import templates
from calibration.notify.report import charts, mistakes
from calibration.notify.report.charts import Chart
from calibration.notify.report.mistakes import Mistakes
from calibration.periods import Kind
from calibration.scales import INVALID
from calibration.scoring.result import Result
from calibration.stats import agreement
from calibration.store import chart_points, results
from calibration.store.chart_points import MeasurePoint, Point
from calibration.store.connection import Db

STALE_DAYS = 8


@dataclass(frozen=True)
class CriterionView:
    status: Status
    headline: Result | None
    """The latest cycle of the series with the worst alert, or else of the canary."""
    trends: Sequence[Chart]
    """That series comes first, here and in `newest`."""
    pass_rates: Sequence[Chart]
    measures: Sequence[Chart]
    newest: Sequence[Result]

    @property
    def sparkline(self) -> Chart | None:
        return charts.sparkline(self.trends[0]) if self.trends else None


@dataclass(frozen=True)
class JudgeView:
    status: Status
    story: Story
    span: tuple[date, date]
    """The time axis of all its charts."""
    criteria: Sequence[CriterionView]
    """The one that most needs attention comes first."""
    mistakes: Mistakes
    tokens: Chart | None
    alerts: Sequence[Alert]

    @property
    def recalibrations(self) -> list[Result]:
        """Those that say something of fixes."""
        newest = (result for part in self.criteria for result in part.newest)
        return [one for one in newest if one.fixes or (one.decision and one.decision.fixes_tried)]


@dataclass(frozen=True)
class Report:
    made: datetime
    timezone: str
    judges: Sequence[JudgeView]
    project_alerts: Sequence[Alert]

    @property
    def troubled(self) -> int:
        return sum(_trouble(view.status) > Level.WATCH.rank for view in self.judges)


def gather(
    db: Db, statuses: Sequence[Status], every_alert: Sequence[Alert], now: datetime, timezone: str
) -> Report:
    points, measured = chart_points.trend(db), chart_points.measure_trend(db)
    ranked = sorted(statuses, key=_trouble, reverse=True)
    alerts = {one.judge: [alert for alert in every_alert if alert.judge == one.judge] for one in ranked}
    criteria = {
        one.judge: [
            _criterion(part, points[key := (part.judge, part.criterion)], measured[key], alerts[part.judge])
            for part in one.worst_first
        ]
        for one in ranked
    }
    newest = {name: [result for part in own for result in part.newest] for name, own in criteria.items()}
    stored = results.mistakes(db, [result.id for own in newest.values() for result in own])
    views, left = [], mistakes.REPORT_BYTES
    for status in ranked:
        name = status.judge
        own = [point for (judge, _), some in points.items() if judge == name for point in some]
        wrong = mistakes.chosen(newest[name], stored, min(left, mistakes.JUDGE_BYTES))
        left -= sum(one.size for one in wrong.shown)
        span = min((point.date for point in own), default=now.date()), now.date()
        views.append(
            JudgeView(
                status, story(status), span, criteria[name], wrong, charts.tokens(own), alerts[name][::-1]
            )
        )
    about_project = [alert for alert in every_alert if alert.judge == PROJECT and not alert.resolved]
    return Report(now, timezone, views, about_project)


def write(report: Report, path: Path) -> None:
    template = templates("calibration.notify.report").get_template("report.html.j2")
    words = {
        "wording": wording,
        "measures": measure_words,
        "subject_of": subject_of,
        "next_cycle": schedule.next_cycle,
    }
    html = template.render(report=report, spec=_spec, confusion=_confusion, stale_days=STALE_DAYS, **words)
    write_whole(path, html.encode())


def _criterion(
    part: Status, points: Sequence[Point], measured: Sequence[MeasurePoint], alerts: Sequence[Alert]
) -> CriterionView:
    worst, schedules = part.worst, part.setup.schedules
    kinds = sorted(Kind, key=lambda kind: not (worst and worst.kind is kind))
    own_alerts = [alert for alert in alerts if alert.bears_on(part.criterion)]
    trends = [
        charts.kappa_trend(kind, own, own_alerts, part.thresholds, schedules)
        for kind in kinds
        if (own := [point for point in points if point.kind == kind])
    ]
    headline = min(part.latest, key=lambda result: kinds.index(result.kind), default=None)
    newest = [result for kind in kinds if (result := part.shown(kind).newest)]
    return CriterionView(part, headline, trends, *charts.measure_trends(measured, schedules), newest)


def _trouble(status: Status) -> float:
    """Ranks judges for attention. One that isn't being watched properly outranks a mere heads-up."""
    unwatched = status.level is None or any(not alert.level for alert in status.alerts)
    return max((status.level or Level.OK).rank, Level.WATCH.rank + 0.5 if unwatched else 0)


def _confusion(result: Result) -> dict[str, list[float]]:
    scale = result.score.scale
    off_scale = f"{scale.not_applicable} or {INVALID}" if scale.not_applicable else INVALID
    rows = zip(
        (*scale.labels, off_scale),
        agreement.table(scale, result.score.tally).tolist(),
        strict=True,
    )
    return {verdict: row for verdict, row in rows if verdict != off_scale or any(row)}


def _spec(chart: Chart) -> Markup:
    """For an attribute in single quotes."""
    return htmlsafe_json_dumps(chart, default=lambda one: getattr(one, "__dict__", None) or str(one))
