"""The report: one HTML file that needs no network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import groupby
from pathlib import Path

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from calibration.alerts import measure_words, releases, schedule, wording
from calibration.alerts.account import telling_result
from calibration.alerts.alert import PROJECT, Alert
from calibration.alerts.diagnosis import ABOUT_PEOPLE
from calibration.alerts.status import Status
from calibration.alerts.story import Story, story, subject_of
from calibration.files import write_whole
from calibration.levels import Level
from calibration.markup import templates
from calibration.notify.report import charts, mistakes
from calibration.notify.report.charts import Chart
from calibration.notify.report.mistakes import Mistakes
from calibration.periods import SERIES
from calibration.scoring.result import Result
from calibration.stats import agreement
from calibration.store import chart_points, graded_items, results
from calibration.store.chart_points import Point
from calibration.store.connection import Db

STALE_DAYS = 8
RELEASES_SHOWN = 3


@dataclass(frozen=True)
class CriterionView:
    status: Status
    headline: Result | None
    """What its story is about."""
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
    def releases(self) -> list[list[Result]]:
        """The last few comparisons, newest first."""
        by_batch = groupby(
            sorted(self.status.releases, key=lambda one: -(one.batch or 0)), lambda one: one.batch
        )
        return [list(own) for _, own in by_batch][:RELEASES_SHOWN]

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
    ranked = sorted(statuses, key=lambda one: (-_trouble(one), _margin(one)))
    alerts = {one.judge: [alert for alert in every_alert if alert.judge == one.judge] for one in ranked}
    criteria = {
        one.judge: [
            _criterion(part, points[key := (part.judge, part.criterion)], measured[key], alerts[part.judge])
            for part in one.worst_first
        ]
        for one in ranked
    }
    newest = {
        name: list(
            {one.id: one for part in own for one in filter(None, [part.headline, *part.newest])}.values()
        )
        for name, own in criteria.items()
    }
    stored = results.mistakes(db, [result.id for own in newest.values() for result in own])
    views, left = [], mistakes.REPORT_BYTES
    for status in ranked:
        name = status.judge
        own = [point for (judge, _), some in points.items() if judge == name for point in some]
        lead, told = criteria[name][0].headline, story(status)
        others = [one for one in newest[name] if not lead or one.id != lead.id]
        blames_people = told.diagnosis and told.diagnosis.cause in ABOUT_PEOPLE
        splits = graded_items.splits_in(db, lead) if blames_people and lead and lead.batch else []
        wrong = mistakes.chosen(status, lead, others, stored, splits, left)
        left -= wrong.size
        span = min((point.date for point in own), default=now.date()), now.date()
        views.append(
            JudgeView(status, told, span, criteria[name], wrong, charts.tokens(own), alerts[name][::-1])
        )
    about_project = [alert for alert in every_alert if alert.judge == PROJECT and not alert.resolved]
    return Report(now, timezone, views, about_project)


def write(report: Report, path: Path) -> None:
    template = templates("calibration.notify.report").get_template("report.html.j2")
    words = {
        "wording": wording,
        "measures": measure_words,
        "releases": releases,
        "subject_of": subject_of,
        "next_cycle": schedule.next_cycle,
    }
    html = template.render(report=report, spec=_spec, confusion=_confusion, stale_days=STALE_DAYS, **words)
    write_whole(path, html.encode())


def _criterion(
    part: Status,
    points: Sequence[Point],
    measured: Mapping[tuple[str, str], Sequence[Point]],
    alerts: Sequence[Alert],
) -> CriterionView:
    headline, schedules = telling_result(part), part.setup.schedules
    kinds = sorted(SERIES, key=lambda kind: not (headline and headline.kind is kind))
    own_alerts = [alert for alert in alerts if alert.bears_on(part.criterion)]
    trends = [
        charts.kappa_trend(kind, own, own_alerts, part.thresholds, schedules)
        for kind in kinds
        if (own := [point for point in points if point.kind == kind])
    ]
    newest = [result for kind in kinds if (result := part.shown(kind).newest)]
    return CriterionView(part, headline, trends, *charts.measure_trends(measured, schedules), newest)


def _trouble(status: Status) -> float:
    """Ranks judges for attention. One that isn't being watched properly outranks a mere heads-up."""
    unwatched = status.level is None or any(not alert.level for alert in status.alerts)
    return max((status.level or Level.OK).rank, Level.WATCH.rank + 0.5 if unwatched else 0)


def _margin(status: Status) -> float:
    """How far the result that its story is about stands above its threshold."""
    part = status.worst_first[0]
    return result.value - part.thresholds.recalibrate if (result := telling_result(part)) else 0.0


def _confusion(result: Result) -> dict[str, list[float]]:
    """By verdict, the share of each label."""
    options, shares = result.score.scale.options, agreement.confusion(result.score.tally)
    verdicts = dict.fromkeys([*options, *(verdict for verdict, _ in shares)])
    return {verdict: [shares.get((verdict, label), 0.0) for label in options] for verdict in verdicts}


def _spec(chart: Chart) -> Markup:
    """For an attribute in single quotes."""
    return htmlsafe_json_dumps(chart, default=lambda one: getattr(one, "__dict__", None) or str(one))
