"""Results and standings, as text and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from typing import Any

from calibration.alerts import life, measures, owed, wording
from calibration.alerts.advice import NOTHING
from calibration.alerts.diagnosis import diagnose
from calibration.alerts.standing import Standing
from calibration.alerts.story import story
from calibration.config import Thresholds
from calibration.cycles.delivery import Outcome
from calibration.jobs.workspace import Workspace
from calibration.periods import Kind
from calibration.project import IDLE
from calibration.records.alerts import Alert, Level
from calibration.records.batches import Batch
from calibration.records.public import public_alert
from calibration.records.results import Comparison, Fix, Result
from calibration.scales import UNNAMED
from calibration.stats.measure import Measure
from calibration.text import shorten
from judgewatch._types import public_outcome
from judgewatch.cli.common import Output, log

DISAGREEMENTS_SHOWN = 5


def outcome_output(space: Workspace, outcome: Outcome, brief: bool = False) -> Output:
    for problem in outcome.problems:
        log.error("error: %s", problem)
    public = public_outcome(outcome)
    document = {
        "results": [
            asdict(one) | _more(own) for one, own in zip(public.results, outcome.results, strict=True)
        ],
        "judges": list(map(_standing_document, outcome.standings)),
        "batches": [_batch_document(space, batch) for batch in outcome.batches],
        "errors": public.errors,
    }
    standings = {standing.judge: standing for standing in outcome.standings}
    blocks = []
    for name in dict.fromkeys([*standings, *(result.judge for result in outcome.results)]):
        standing, terms = standings.get(name), space.terms(name, None)
        lines = []
        for result in outcome.results:
            if result.judge == name:
                title = wording.result_title(result, standing.version if standing else None)
                if standing and result.decision and result.version in standing.earlier_versions:
                    result = result.with_detail(decision=None)
                lines += result_lines(title, result, terms.thresholds_of(result.criterion), brief)
        lines += [
            line for batch in outcome.batches if batch.judge == name for line in _batch_lines(space, batch)
        ]
        lines += _story_lines(standing) if standing else []
        blocks.append("\n".join([_heading(standing) if standing else name, *map(indented, lines)]))
    if not blocks:
        blocks.append(
            next_line("Mend the cause above, and run it again." if outcome.problems else "Nothing.")
        )
    blocks[:0] = [f"{name} {IDLE}." for name in space.project.idle]
    return Output("\n\n".join(blocks), document, outcome.exit_status)


def result_lines(title: str, result: Result, thresholds: Thresholds, brief: bool = False) -> list[str]:
    head = f"{title}: {wording.kappa_text(result, thresholds)}"
    rates = wording.pass_rates(result) if result.kind is Kind.SPOT_CHECK else []
    if brief or not result.kappa:
        return [head, *map(indented, rates)]
    score, tokens = result.score, result.tokens
    counts = f"agreement {score.agreement:.2f}, {score.invalid} invalid, {score.missing} missing"
    counts += f", {tokens:,} tokens" * bool(tokens) + (
        f", {wording.dollars(result.cost)}" if result.cost else ""
    )
    lines = [counts, *rates, *result.changes, *result.notes]
    rows = [
        [measures.name(key), wording.measure_text(measure) + "  FLAGGED" * measure.flagged]
        for key, measure in result.measures.items()
    ]
    lines += [table(rows)] * bool(rows)
    if result.comparison:
        lines.append(wording.comparison_text(result.comparison))
    if result.kind is Kind.RECALIBRATION and result.mistakes:
        lines.append("disagreements (more are in report.html and in --json):")
        lines += [
            f"  {one.id}: people {one.label}, judge {one.verdict}: {shorten(one.reason, 110)}"
            for one in result.mistakes[:DISAGREEMENTS_SHOWN]
        ]
    if result.fixes:
        lines += [
            "fixes tried:",
            indented(table([[fix.name, wording.fix_text(fix)] for fix in result.fixes])),
        ]
    if result.decision:
        lines.append(f"decision: {wording.decision_text(result.decision)}")
    return [head, *map(indented, lines)]


def alert_line(alert: Alert, today: date | None = None) -> str:
    state = f"resolved {alert.resolved}" if alert.resolved else f"since {alert.opened}"
    if today and life.silenced(alert, today):
        state += f", silenced until {alert.silenced_until}: {alert.silence_reason}"
    rule = alert.rule + wording.on(alert.criterion)
    return f"alert {alert.id} {rule} ({alert.level or 'pipeline'}, {state}): {alert.detail}"


def alert_document(alert: Alert) -> dict[str, Any]:
    shown = ("version", "opened", "resolved", "silenced_until", "silence_reason")
    return (
        asdict(public_alert(alert))
        | {"judge": alert.judge or None}
        | {name: getattr(alert, name) for name in shown}
    )


def comparison_document(comparison: Comparison | None) -> dict[str, Any] | None:
    if comparison is None:
        return None
    gain = comparison.gain
    shown = {
        name: getattr(comparison, name) for name in ("first", "second", "n", "broken", "fixed", "p", "worse")
    }
    return shown | {
        "difference": gain.value,
        "low": gain.low,
        "high": gain.high,
        "criterion": comparison.criterion or None,
        "worsens": list(comparison.worsens),
    }


def comparison_lines(results: Sequence[Result], paired: Comparison | None) -> list[str]:
    """Two judges' results on one criterion, side by side."""

    def cell(measure: Measure) -> str:
        if measure.value is None:
            return "not measurable"
        return f"{measure.value:.2f} ({measure.low:.2f} to {measure.high:.2f}){' FLAGGED' * measure.flagged}"

    names = results[0].measures | results[1].measures
    rows = [
        [results[0].criterion, *(f"{result.judge}@{result.version}" for result in results)],
        [
            "kappa",
            *(wording.interval(result.kappa) if result.kappa else "inconclusive" for result in results),
        ],
        *(
            [measures.name(name), *(cell(result.measures.get(name, Measure())) for result in results)]
            for name in names
        ),
        ["tokens", *(f"{result.tokens:,}" for result in results)],
        ["cost", *("unknown" if one.cost is None else wording.dollars(one.cost) for one in results)],
    ]
    if not paired:
        reasons = [f"{result.judge}: {result.score.reason}" for result in results if result.score.reason]
        return [table(rows), "", *(reasons or ["They share too few items."])]
    side = "no different" if not paired.beyond_noise else "worse" if paired.worse else "better"
    side += wording.on(paired.criterion)
    moved = {"broke": paired.broken, "fixed": paired.fixed}
    return [
        table(rows),
        "",
        *(f"{how}: {shorten(', '.join(ids), 300)}" for how, ids in moved.items() if ids),
        f"{paired.second} is {side} beyond noise: {wording.comparison_text(paired)}",
    ]


def next_line(advice: str, command: str | None = None) -> str:
    return f"next: {advice}" + f" Run: {command}" * bool(command)


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")


def _heading(standing: Standing) -> str:
    stale = ", but a cycle is failing" if standing.level and standing.stalled else ""
    version = f" (version {standing.version})" if standing.version else ""
    at_fault = [part.criterion for part in standing.parts if part.level is standing.level is not Level.OK]
    on = wording.on(*at_fault) if len(at_fault) < len(standing.parts) else ""
    return f"{standing.judge}: {standing.level or 'unknown'}{on}{stale}{version}"


def _story_lines(standing: Standing) -> list[str]:
    """The details, and then the story, so that the last lines say what happened and what comes next."""
    told, alerts = story(standing), [alert_line(alert, standing.today) for alert in standing.alerts]
    details = ["details:", *map(indented, alerts), ""] * bool(alerts)
    sections = [str(section) for section in told.sections if section.text != told.step.advice]
    calm = f" The next run is the {owed.next_cycle(standing)}." * (told.step == NOTHING)
    return [*details, told.summary, *sections, next_line(told.step.advice + calm, told.step.command)]


def _more(result: Result) -> dict[str, Any]:
    """What the JSON has beyond the Python type."""
    decision, fix = result.decision, result.decision and result.decision.fix
    disagreements = [
        {"id": m.id, "label": m.label, "verdict": m.verdict, "reason": m.reason} for m in result.mistakes
    ]
    return {
        "cycle": result.cycle,
        "decision_reason": decision and decision.why,
        "provisional": decision and decision.provisional,
        "fix": fix and _fix_document(fix),
        "fixes": list(map(_fix_document, result.fixes)),
        "comparison": comparison_document(result.comparison),
        "disagreements": disagreements,
    }


def _fix_document(fix: Fix) -> dict[str, Any]:
    figures = {
        "gain": fix.gain.value,
        "low": fix.gain.low,
        "high": fix.gain.high,
        "worsens": list(fix.worsens),
    }
    return asdict(fix) | figures


def _standing_document(standing: Standing) -> dict[str, Any]:
    told, diagnosis = story(standing), diagnose(standing)
    return {
        "judge": standing.judge,
        "version": standing.version,
        "level": standing.level,
        "summary": told.summary,
        "alerts": list(map(alert_document, standing.alerts)),
        "diagnosis": diagnosis
        and {
            "cause": diagnosis.cause,
            "evidence": diagnosis.evidence,
            "criterion": diagnosis.criterion or None,
        },
        "next": told.step.command,
    }


def _files(space: Workspace, batch: Batch) -> list[str]:
    return sorted(
        str(path)
        for path in (space.root / batch.folder).glob("[!.~]*")
        if path.suffix in (".html", ".xlsx", ".txt")
    )


def _notes(space: Workspace, batch: Batch) -> list[str]:
    return [*filter(None, [batch.caveat(space.terms(batch.judge, None).version)]), *batch.notes]


def _batch_document(space: Workspace, batch: Batch) -> dict[str, Any]:
    shown = ("judge", "version", "kind", "period", "due")
    traffic = {question.name: question.traffic for question in batch.questions}
    return {name: getattr(batch, name) for name in shown} | {
        "traffic": traffic.get(UNNAMED, traffic),
        "notes": _notes(space, batch),
        "files": _files(space, batch),
    }


def _batch_lines(space: Workspace, batch: Batch) -> list[str]:
    head = f"{batch.kind.words} {batch.period}: a batch from {batch.rows:,} rows of traffic, due {batch.due}"
    back = "when it is labelled, run: judgewatch labels import FILE"
    files = _files(space, batch)
    if any(file.endswith(".txt") for file in files):
        back += "\nto label in your own tool, queue the ids in ids.txt there, and pull or import the labels"
    return [head, *map(indented, [*_notes(space, batch), *files, back])]
