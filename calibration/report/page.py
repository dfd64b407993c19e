"""The report: one HTML file that needs no network."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from calibration.alerts import wording
from calibration.alerts.advice import Step, next_step
from calibration.alerts.diagnosis import Diagnosis, diagnose
from calibration.alerts.standing import Standing
from calibration.config import Config
from calibration.data.items import excerpt
from calibration.files import write_whole
from calibration.markup import templates
from calibration.periods import Kind, next_firing
from calibration.records.alerts import PROJECT, Alert, Level
from calibration.records.results import Mistake, Result
from calibration.report import charts
from calibration.report.charts import Chart
from calibration.scales import INVALID
from calibration.stats import agreement
from calibration.store import results, trends
from calibration.store.database import Db

MISTAKES_SHOWN = 25


@dataclass(frozen=True)
class Detail:
    """The newest result of one kind."""

    result: Result
    confusion: dict[str, list[float]]
    """By verdict, the share of items with each label."""
    mistakes: Sequence[Mistake]


@dataclass(frozen=True)
class CriterionView:
    standing: Standing
    headline: Result | None
    """The latest cycle of the series with the worst alert, or else of the canary."""
    sparkline: Chart | None
    trends: Sequence[Chart]
    pass_rates: Sequence[Chart]
    measures: Sequence[Chart]
    details: Sequence[Detail]


@dataclass(frozen=True)
class JudgeView:
    standing: Standing
    diagnosis: Diagnosis | None
    step: Step
    next_cycle: str
    criteria: Sequence[CriterionView]
    """The one that most needs attention comes first."""
    tokens: Chart | None
    alerts: Sequence[Alert]


@dataclass(frozen=True)
class Report:
    made: str
    judges: Sequence[JudgeView]
    project_alerts: Sequence[Alert]

    @property
    def troubled(self) -> int:
        return sum(_trouble(view.standing) > Level.WATCH.rank for view in self.judges)


def gather(
    db: Db, config: Config, standings: Sequence[Standing], every_alert: Sequence[Alert], now: datetime
) -> Report:
    points, measures = trends.trend(db), trends.measure_trend(db)
    parts = [part for standing in standings for part in standing.parts]
    newest = {
        (p.judge, p.criterion): [result for kind in Kind if (result := p.shown(kind).newest)] for p in parts
    }
    mistakes = results.mistakes(db, [result.id for own in newest.values() for result in own])

    def criterion_view(part: Standing, alerts: Sequence[Alert]) -> CriterionView:
        series, worst = (part.judge, part.criterion), part.worst
        concerned = [result for result in part.latest if worst and result.kind is worst.kind]
        headline = next(iter([*concerned, *part.latest]), None)
        return CriterionView(
            part,
            headline,
            charts.sparkline(points[series], headline.kind, part.thresholds) if headline else None,
            charts.kappa_trends(
                points[series], [a for a in alerts if a.bears_on(part.criterion)], part.thresholds
            ),
            charts.pass_rates(measures[series]),
            charts.measure_trends(measures[series]),
            [Detail(result, _confusion(result), mistakes[result.id]) for result in newest[series]],
        )

    def view(standing: Standing) -> JudgeView:
        name = standing.judge
        own_alerts = [alert for alert in every_alert if alert.judge == name]
        return JudgeView(
            standing,
            diagnose(standing),
            next_step(standing),
            next_cycle(config, name, now),
            [criterion_view(part, own_alerts) for part in standing.worst_first],
            charts.tokens([point for (judge, _), own in points.items() if judge == name for point in own]),
            own_alerts[::-1],
        )

    views = list(map(view, sorted(standings, key=_trouble, reverse=True)))
    about_project = [alert for alert in every_alert if alert.judge == PROJECT and not alert.resolved]
    return Report(f"{now:%Y-%m-%d %H:%M} {config.timezone}", views, about_project)


def write(report: Report, path: Path) -> None:
    template = templates("calibration.report").get_template("report.html.j2")
    html = template.render(report=report, wording=wording, excerpt=excerpt, spec=_spec, shown=MISTAKES_SHOWN)
    write_whole(path, html.encode())


def next_cycle(config: Config, name: str, now: datetime) -> str:
    judge = config.judges[name]
    kinds = [Kind.CANARY, Kind.RECALIBRATION] * judge.can_be_called + [Kind.SPOT_CHECK] * bool(judge.traffic)
    when, kind = min((next_firing(getattr(config.schedules, kind), now), kind) for kind in kinds)
    return f"{kind.words}, {when:%Y-%m-%d}"


def _trouble(standing: Standing) -> float:
    """Ranks judges for attention. One that isn't being watched properly outranks a mere heads-up."""
    unwatched = standing.level is None or any(not alert.level for alert in standing.alerts)
    return max((standing.level or Level.OK).rank, 1.5 * unwatched)


def _confusion(result: Result) -> dict[str, list[float]]:
    scale = result.score.scale
    off_scale = f"{scale.not_applicable} or {INVALID}" if scale.not_applicable else INVALID
    rows = zip(
        (*scale.labels, off_scale),
        agreement.table(scale, result.score.tally).tolist(),
        strict=True,
    )
    return {verdict: row for verdict, row in rows if verdict != off_scale or any(row)}


def _spec(chart: Chart) -> str:
    return json.dumps(vars(chart), default=lambda value: getattr(value, "__dict__", None) or str(value))
