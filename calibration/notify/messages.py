"""What is said about alerts and results."""

import re
from collections.abc import Sequence

from calibration.alerts import wording
from calibration.alerts.advice import next_step, pipeline_step
from calibration.alerts.diagnosis import diagnose
from calibration.alerts.life import Notice
from calibration.alerts.standing import Standing, Terms
from calibration.config import Thresholds
from calibration.data.items import text_hash
from calibration.records.alerts import Alert, Level, Scope
from calibration.records.messages import Message, Section, Trend
from calibration.records.results import Result
from calibration.records.series import Series
from calibration.scales import about
from calibration.text import count, shorten

ITEMS_SHOWN = 3
CRITERIA_SHOWN = 3


def about_alerts(
    standing: Standing,
    notices: Sequence[tuple[Notice, Alert]],
    results: Sequence[Result],
    series: Series,
    item_text: bool,
) -> Message:
    """One message for all that a run opened, resolved or must remind of. `series` is that of its results."""
    live = [alert for notice, alert in notices if notice is not Notice.RESOLVED]
    news_first = sorted(notices, key=lambda told: list(Notice).index(told[0]))
    sections = [_alert_section(notice, alert, item_text) for notice, alert in news_first]
    rated = [alert for alert in live if alert.level]
    at_fault = [
        part for part in standing.worst_first if any(a.criterion == part.criterion for _, a in notices)
    ]
    trends = []
    for part in at_fault[:CRITERIA_SHOWN] or standing.worst_first[:1]:
        own = [alert for alert in rated if alert.bears_on(part.criterion)]
        result, shown = (
            next((one for one in reversed(results) if one.criterion == part.criterion), None),
            series.on(part.criterion),
        )
        if not (result and any(alert.scope == Scope.of(result.kind) for _, alert in notices)):
            # A reminder shows the series that it is about, and not whichever happened to run today.
            result = part.shown(own[-1].kind).newest if own else None
            shown = part.series(result.kind) if result else Series()
        if result and result.sound:
            sections += result_sections(result, shown, part.thresholds)
            sections += [_mistakes_section(result, item_text)] if own and result.mistakes else []
        trends += [_trend(part, shown.cycles)] if own and len(shown.cycles) > 1 else []
    if rated and (diagnosis := diagnose(standing)):
        sections.append(Section("Diagnosis", str(diagnosis)))
    step = next_step(standing) if rated or not live else pipeline_step(live[-1])
    if live or standing.alerts:
        sections.append(Section("Next", step.advice))
    return Message(
        title=_title(standing, notices, live),
        sections=tuple(dict.fromkeys(sections)),
        command=step.command if live or standing.alerts else None,
        urgent=any(alert.level and alert.level.urgent for alert in live),
        trend=next(iter(trends), None),
    )


def about_results(results: Sequence[Result], series: Series, terms: Terms, revised: bool = False) -> Message:
    """Of one run or batch. Where there are several criteria, each gets a line and its decision."""
    first = results[0]
    title = f"{first.judge}: {'revised ' if revised else ''}{first.kind.words} result for {first.period}"
    sections = [
        section
        for result in results
        for section in result_sections(
            result, series.on(result.criterion), terms.thresholds_of(result.criterion), len(results) > 1
        )
    ]
    return Message(title, tuple(dict.fromkeys(sections)))


def result_sections(
    result: Result, series: Series, thresholds: Thresholds, brief: bool = False
) -> list[Section]:
    on = wording.on(result.criterion)
    heading = f"{result.kind.words.capitalize()} {result.period}{on}, version {result.version}"
    trend = ", ".join(
        f"{cycle.period} {wording.figure(cycle.value, thresholds)}" for cycle in series.cycles[-6:]
    )
    weighted = ("leniency_gap", "fail_recall", "rater_alpha") if result.batch else ()
    measures = [
        f"{name} {wording.measure_text(measure)}"
        for name, measure in result.measures.items()
        if name in weighted and measure.value is not None
    ]
    parts = {
        heading: wording.kappa_text(result, thresholds),
        f"Last cycles{on}": trend if len(series.cycles) > 1 and not brief else "",
        "What changed": "; ".join(result.changes),
        f"Against the version before{on}": result.comparison and wording.comparison_text(result.comparison),
        about(result.criterion, "On the whole traffic"): ""
        if brief
        else "\n".join([*wording.pass_rates(result), *measures]),
        "Notes": "\n".join(result.notes),
        f"Decision{on}": result.decision and wording.decision_text(result.decision),
    }
    return [Section(heading, text) for heading, text in parts.items() if text]


def digest(standings: Sequence[Standing], week: str) -> Message:
    def line(standing: Standing) -> str:
        cycles = [
            f"{r.kind.words}{wording.on(r.criterion)} {r.value:.2f} ({r.period})" for r in standing.latest
        ]
        alerts = [f"{alert.rule} is open{wording.on(alert.criterion)}" for alert in standing.alerts]
        return "; ".join([standing.level or "unknown", *cycles, *alerts])

    troubled = sum(standing.level is not Level.OK or bool(standing.alerts) for standing in standings)
    state = f"look at {count(troubled, 'judge')}" if troubled else "all is well"
    worst_first = sorted(standings, key=lambda standing: standing.level is Level.OK and not standing.alerts)
    return Message(f"Weekly digest {week}: {state}", tuple(Section(s.judge, line(s)) for s in worst_first))


def _title(standing: Standing, notices: Sequence[tuple[Notice, Alert]], live: Sequence[Alert]) -> str:
    name, level = standing.judge or "judgewatch", standing.level
    understated = level and level.urgent and all(alert.level is not level for alert in live)
    still = f"; still at {level}" if understated else ""
    if not live:
        rules, on = dict.fromkeys(a.rule for _, a in notices), wording.on(*(a.criterion for _, a in notices))
        return f"{name}: resolved{on} ({', '.join(rules)}){still}"
    worst = max(live, key=lambda alert: alert.level.rank if alert.level else Level.WATCH.rank + 0.5)
    word = {None: "needs attention", Level.WATCH: "heads-up"}.get(worst.level, str(worst.level))
    prefix = "" if any(notice is Notice.OPENED for notice, _ in notices) else "reminder, "
    on = (
        wording.on(*(alert.criterion for alert in live if alert.level is worst.level))
        if worst.criterion
        else ""
    )
    return f"{name}: {prefix}{word}{on} ({worst.rule}){still}"


def _alert_section(notice: Notice, alert: Alert, item_text: bool) -> Section:
    heading = f"Alert {alert.id} {notice}, {alert.rule}{wording.on(alert.criterion)} ({alert.scope})"
    if notice is Notice.RESOLVED:
        return Section(heading, f"{alert.resolution} It opened on {alert.opened}.")
    # A failure's cause may quote an item, a reply or an exception.
    private = re.sub(r'".*"', "[…]", alert.detail)
    return Section(heading, alert.detail if item_text else private)


def _mistakes_section(result: Result, item_text: bool) -> Section:
    broke = [mistake for mistake in result.mistakes if mistake.was]
    shown = (broke or result.mistakes)[:ITEMS_SHOWN]
    lines = "".join(f"\n{shorten(one.id, 60)}: people {one.label}, judge {one.verdict}" for one in shown)
    items = tuple(text_hash(one.fields) for one in shown if item_text)
    return Section(
        ("Items that broke" if broke else "Disagreements") + wording.on(result.criterion), lines, items
    )


def _trend(standing: Standing, series: Sequence[Result]) -> Trend:
    shown = [(cycle.period, cycle.kappa) for cycle in series[-26:] if cycle.kappa]
    return Trend(
        title=f"{standing.judge}: {series[-1].kind.words} kappa{wording.on(standing.criterion)}",
        periods=tuple(period for period, _ in shown),
        kappas=tuple((kappa.value, kappa.low, kappa.high) for _, kappa in shown),
        lines=(standing.thresholds.recalibrate, standing.thresholds.rebuild),
    )
