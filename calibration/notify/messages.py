"""Messages, in a neutral form that is rendered separately for Slack and as text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from calibration.alerts import wording
from calibration.alerts.advice import next_step, pipeline_step
from calibration.alerts.diagnosis import diagnose
from calibration.alerts.life import Notice
from calibration.alerts.standing import Standing
from calibration.periods import Kind
from calibration.records.alerts import Alert, Level
from calibration.records.results import Mistake, Result
from calibration.text import count, shorten

ITEMS_SHOWN = 3


@dataclass(frozen=True)
class Section:
    heading: str
    text: str


@dataclass(frozen=True)
class Trend:
    """What a picture of a series needs."""

    title: str
    periods: tuple[str, ...]
    kappas: tuple[tuple[float, float, float], ...]
    lines: tuple[float, float]


@dataclass(frozen=True)
class Message:
    """Stored as JSON in the outbox: add fields with defaults, and rename none. All text is plain."""

    title: str
    sections: tuple[Section, ...] = ()
    command: str | None = None
    urgent: bool = False
    files: tuple[str, ...] = ()
    """From the project folder."""
    trend: Trend | None = None

    def __str__(self) -> str:
        lines = [self.title, *(f"{part.heading}: {part.text}" for part in self.sections)]
        return "\n".join([*lines, f"$ {self.command}"] if self.command else lines)

    def followed_by(self, other: "Message") -> "Message":
        extra = tuple(section for section in other.sections if section not in self.sections)
        return replace(self, sections=self.sections + extra, files=self.files + other.files)


def about_alerts(
    standing: Standing,
    notices: Sequence[tuple[Notice, Alert]],
    result: Result | None,
    series: Sequence[Result],
    item_text: bool,
) -> Message:
    """One message for all that a run opened, resolved or must remind of. `series` are the result's cycles."""
    live = [alert for notice, alert in notices if notice is not Notice.RESOLVED]
    news_first = sorted(notices, key=lambda told: list(Notice).index(told[0]))
    sections = [_alert_section(notice, alert, item_text) for notice, alert in news_first]
    rated = [alert for alert in live if alert.level]
    if not (result and any(alert.scope == result.kind for _, alert in notices)):
        # A reminder shows the series that it is about, and not whichever happened to run today.
        result = standing.newest(Kind(rated[-1].scope)) if rated else None
        series = standing.cycles(result.kind) if result else ()
    if result and result.kappa:
        sections += result_sections(standing, result, series)
        if rated and result.mistakes:
            sections.append(_mistakes_section(result.mistakes, item_text))
    if rated and (diagnosis := diagnose(standing)):
        sections.append(Section("Diagnosis", str(diagnosis)))
    step = next_step(standing) if rated or not live else pipeline_step(live[-1])
    if live or standing.alerts:
        sections.append(Section("Next", step.advice))
    return Message(
        title=_title(standing, notices, live),
        sections=tuple(sections),
        command=step.command if live or standing.alerts else None,
        urgent=any(alert.level and alert.level.urgent for alert in live),
        trend=_trend(standing, series) if rated and len(series) > 1 else None,
    )


def about_result(
    standing: Standing, result: Result, series: Sequence[Result], revised: bool = False
) -> Message:
    title = f"{standing.judge}: {'revised ' if revised else ''}{result.kind.words} result for {result.period}"
    return Message(title, tuple(result_sections(standing, result, series)))


def result_sections(standing: Standing, result: Result, series: Sequence[Result]) -> list[Section]:
    heading = f"{result.kind.words.capitalize()} {result.period}, version {result.version}"
    trend = ", ".join(
        f"{cycle.period} {wording.figure(cycle.value, standing.thresholds)}" for cycle in series[-6:]
    )
    weighted = ("pass_rate", "leniency_gap", "fail_recall", "rater_alpha") if result.batch else ()
    measures = [
        f"{name} {wording.measure_text(measure)}"
        for name, measure in result.measures.items()
        if name in weighted and measure.value is not None
    ]
    parts = {
        heading: wording.kappa_text(result, standing.thresholds),
        "Last cycles": trend if len(series) > 1 else "",
        "What changed": "; ".join(result.changes),
        "Against the version before": result.comparison and wording.comparison_text(result.comparison),
        "On the whole traffic": "\n".join(measures),
        "Notes": "\n".join(result.notes),
        "Decision": result.decision and wording.decision_text(result.decision),
    }
    return [Section(heading, text) for heading, text in parts.items() if text]


def digest(standings: Sequence[Standing], week: str) -> Message:
    def line(standing: Standing) -> str:
        cycles = [f"{r.kind.words} {r.value:.2f} ({r.period})" for r in standing.latest]
        alerts = [f"{alert.rule} is open" for alert in standing.alerts]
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
        return f"{name}: resolved ({', '.join(dict.fromkeys(alert.rule for _, alert in notices))}){still}"
    worst = max(live, key=lambda alert: alert.level.rank if alert.level else Level.WATCH.rank + 0.5)
    word = {None: "needs attention", Level.WATCH: "heads-up"}.get(worst.level, str(worst.level))
    prefix = "" if any(notice is Notice.OPENED for notice, _ in notices) else "reminder, "
    return f"{name}: {prefix}{word} ({worst.rule}){still}"


def _alert_section(notice: Notice, alert: Alert, item_text: bool) -> Section:
    scope = Kind(alert.scope).words if alert.scope in tuple(Kind) else alert.scope
    heading = f"Alert {alert.id} {notice}, {alert.rule} ({scope})"
    if notice is Notice.RESOLVED:
        return Section(heading, f"{alert.resolution} It opened on {alert.opened}.")
    # A failure's cause may quote an item, a reply or an exception.
    private = re.sub(r'".*"', "[…]", alert.detail)
    return Section(heading, alert.detail if item_text else private)


def _mistakes_section(mistakes: Sequence[Mistake], item_text: bool) -> Section:
    broke = [mistake for mistake in mistakes if mistake.was]
    lines = [
        f"{shorten(one.id, 60)}: people {one.label}, judge {one.verdict}"
        + (f" | {shorten(one.excerpt, 160)}" if item_text else "")
        for one in (broke or mistakes)[:ITEMS_SHOWN]
    ]
    return Section("Items that broke" if broke else "Disagreements", "\n" + "\n".join(lines))


def _trend(standing: Standing, series: Sequence[Result]) -> Trend:
    shown = [(cycle.period, cycle.kappa) for cycle in series[-26:] if cycle.kappa]
    return Trend(
        title=f"{standing.judge}: {series[-1].kind.words} kappa",
        periods=tuple(period for period, _ in shown),
        kappas=tuple((kappa.value, kappa.low, kappa.high) for _, kappa in shown),
        lines=(standing.thresholds.recalibrate, standing.thresholds.rebuild),
    )
