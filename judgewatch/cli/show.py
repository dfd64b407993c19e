"""Results and standings, as text for the terminal."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date

from calibration.alerts import measure_words, notify_policy, schedule, wording
from calibration.alerts.advice import NOTHING
from calibration.alerts.alert import Alert
from calibration.alerts.status import Status
from calibration.alerts.story import story
from calibration.config import Thresholds
from calibration.cycles.outcome import Outcome
from calibration.cycles.workspace import Workspace
from calibration.levels import Level
from calibration.logs import log
from calibration.periods import Kind
from calibration.project import IDLE
from calibration.scoring.result import Comparison, Result
from calibration.stats.measure import Measure
from calibration.text import shorten
from judgewatch.cli.common import Output
from judgewatch.cli.documents import outcome_document
from judgewatch.cli.shown_batch import ShownBatch

DISAGREEMENTS_SHOWN = 5
FLAGGED = "FLAGGED"


def outcome_output(space: Workspace, outcome: Outcome, brief: bool = False) -> Output:
    for problem in outcome.problems:
        log.error("error: %s", problem)
    names = dict.fromkeys([one.judge for one in outcome.statuses] + [one.judge for one in outcome.results])
    batches = [ShownBatch.of(space, batch) for batch in outcome.batches]
    blocks = [_judge_block(space, outcome, batches, name, brief) for name in names]
    nothing = next_line("Mend the cause above, and run it again." if outcome.problems else "Nothing.")
    idle = [f"{name} {IDLE}." for name in space.project.idle]
    text = "\n\n".join([*idle, *(blocks or [nothing])])
    return Output(text, outcome_document(outcome, batches), outcome.exit_status)


def _judge_block(
    space: Workspace, outcome: Outcome, batches: Sequence[ShownBatch], name: str, brief: bool
) -> str:
    status = next((one for one in outcome.statuses if one.judge == name), None)
    setup, lines = space.setup(name, None), []
    for result in (one for one in outcome.results if one.judge == name):
        title = wording.result_title(result, status.version if status else None)
        title += ", on an earlier golden set" if status and status.is_outdated(result) else ""
        if status and result.decision and result.version in status.earlier_versions:
            result = result.with_detail(decision=None)
        lines += result_lines(title, result, setup.thresholds_of(result.criterion), brief)
    for shown in (one for one in batches if one.batch.judge == name):
        lines += _batch_lines(space, shown)
    if status:
        lines += _story_lines(status)
    return "\n".join([_heading(status) if status else name, *map(indented, lines)])


def result_lines(title: str, result: Result, thresholds: Thresholds, brief: bool = False) -> list[str]:
    head = f"{title}: {wording.kappa_text(result, thresholds)}"
    rates = wording.pass_rates(result) if result.kind is Kind.SPOT_CHECK else []
    rates += filter(None, [wording.what_little_shows(result, thresholds)] if not brief else [])
    if brief or not result.kappa:
        return [head, *map(indented, rates)]
    lines = [_counts(result), *rates, *result.changes, *result.notes, *_measure_lines(result.measures)]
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


def _counts(result: Result) -> str:
    score = result.score
    counts = [f"agreement {score.agreement:.2f}", f"{score.invalid} invalid", f"{score.missing} missing"]
    if result.tokens:
        counts.append(f"{result.tokens:,} tokens")
    if result.cost:
        counts.append(wording.dollars(result.cost))
    return ", ".join(counts)


def _measure_lines(found: Mapping[str, Measure]) -> list[str]:
    """A table with the flagged ones first, and then each reason why some could not be measured."""
    rows, lacking = [], defaultdict(list)
    for key, one in sorted(found.items(), key=lambda entry: not entry[1].flagged):
        if one.value is None:
            lacking[one.reason].append(measure_words.name(key))
            continue
        remarks = wording.measure_parts(one)
        if one.flagged:
            remarks.insert(0, FLAGGED)
        figures = [f"{one.value:5.2f}", f"{one.low:5.2f} to {one.high:5.2f}", f"{one.n:5,}"]
        rows.append([measure_words.name(key), *figures, ", ".join(remarks)])
    shown = [table([["measure", "value", "  95% interval", "items", ""], *rows])] if rows else []
    return shown + [f"not measurable ({reason}): {'; '.join(names)}" for reason, names in lacking.items()]


def alert_line(alert: Alert, today: date | None = None) -> str:
    state = f"resolved {alert.resolved}" if alert.resolved else f"since {alert.opened}"
    if today and notify_policy.silenced(alert, today):
        state += f", silenced until {alert.silenced_until}: {alert.silence_reason}"
    rule = alert.rule + wording.on(alert.criterion)
    return f"alert {alert.id} {rule} ({alert.level or 'pipeline'}, {state}): {alert.detail}"


def comparison_lines(results: Sequence[Result], paired: Comparison | None) -> list[str]:
    """Two judges' results on one criterion, side by side."""

    def cell(measure: Measure) -> str:
        if measure.value is None:
            return "not measurable"
        figures = wording.measure_figures(measure)
        return f"{figures} {FLAGGED}" if measure.flagged else figures

    names = results[0].measures | results[1].measures
    rows = [
        [results[0].criterion, *(f"{result.judge}@{result.version}" for result in results)],
        [
            "kappa",
            *(wording.interval(result.kappa) if result.kappa else "inconclusive" for result in results),
        ],
        *(
            [measure_words.name(name), *(cell(result.measures.get(name, Measure())) for result in results)]
            for name in names
        ),
        ["tokens", *(f"{result.tokens:,}" for result in results)],
        ["cost", *("unknown" if one.cost is None else wording.dollars(one.cost) for one in results)],
    ]
    if not paired:
        reasons = [f"{result.judge}: {result.score.reason}" for result in results if result.score.reason]
        return [table(rows), "", *(reasons or ["They share too few items."])]
    side = "worse" if paired.worse else "better" if paired.better else "no different"
    side += wording.on(paired.criterion)
    moved = {"broke": paired.broken, "fixed": paired.fixed}
    return [
        table(rows),
        "",
        *(f"{how}: {shorten(', '.join(ids), 300)}" for how, ids in moved.items() if ids),
        f"{paired.second} is {side} beyond noise: {wording.comparison_text(paired)}",
    ]


def next_line(advice: str, command: str | None = None) -> str:
    return f"next: {advice} Run: {command}" if command else f"next: {advice}"


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def indented(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")


def _heading(status: Status) -> str:
    stale = ", but a cycle is failing" if status.level and status.stalled else ""
    version = f" (version {status.version})" if status.version else ""
    at_fault = [part.criterion for part in status.parts if part.level is status.level is not Level.OK]
    on = wording.on(*at_fault) if len(at_fault) < len(status.parts) else ""
    return f"{status.judge}: {status.level or 'unknown'}{on}{stale}{version}"


def _story_lines(status: Status) -> list[str]:
    """The details, and then the story, so that the last lines say what happened and what comes next."""
    told = story(status)
    alerts = [alert_line(alert, status.today) for alert in status.alerts]
    details = ["details:", *map(indented, alerts), ""] if alerts else []
    sections = [str(section) for section in told.sections if section.text != told.step.advice]
    calm = f" The next run is the {schedule.next_cycle(status)}." if told.step == NOTHING else ""
    return [*details, told.summary, *sections, next_line(told.step.advice + calm, told.step.command)]


def _batch_lines(space: Workspace, shown: ShownBatch) -> list[str]:
    batch, files = shown.batch, shown.files
    head = f"{batch.kind.words} {batch.period}: a batch from {batch.rows:,} rows of traffic, due {batch.due}"
    back = "when it is labelled, run: judgewatch labels import FILE"
    if any(file.endswith(".txt") for file in files):
        is_blind = space.project.config.judges[batch.judge].review.blind_in_tool
        then = "pull or import the labels" if is_blind else "import the labels, or set review.blind_in_tool"
        back += f"\nto label in your own tool, queue the ids in ids.txt there, hide the verdicts, and {then}"
    return [head, *map(indented, [*shown.notes, *files, back])]
