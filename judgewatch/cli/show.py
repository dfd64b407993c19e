"""Results and standings, as text for the terminal."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby

from calibration.alerts import measure_words, notify_policy, releases, schedule, wording
from calibration.alerts.account import telling_result
from calibration.alerts.advice import NOTHING, next_step
from calibration.alerts.alert import Alert
from calibration.alerts.status import Status
from calibration.alerts.story import story
from calibration.commands.compare import Compared
from calibration.commands.release import Answer
from calibration.cycles.outcome import Outcome
from calibration.cycles.workspace import Workspace
from calibration.levels import Level
from calibration.logs import log
from calibration.periods import Kind
from calibration.project import IDLE
from calibration.scoring.result import Comparison, Result
from calibration.stats.measure import Measure
from calibration.text import count, shorten
from judgewatch.cli.common import Output, next_line
from judgewatch.cli.documents import outcome_document
from judgewatch.cli.shown_batch import ShownBatch

DISAGREEMENTS_SHOWN = 5
FLAGGED = "flagged"


def outcome_output(
    space: Workspace, outcome: Outcome, brief: bool = False, recalled: Sequence[Result] = ()
) -> Output:
    """`recalled` are earlier comparisons of releases, which it repeats."""
    batches = [ShownBatch.of(space, batch) for batch in outcome.batches]
    shown = replace(outcome, results=[*outcome.results, *recalled])
    comparisons = groupby((one for one in shown.results if one.release), lambda one: one.batch)
    answers = [_release_block(list(own)) for _, own in comparisons]
    of_judges = replace(outcome, results=[one for one in outcome.results if not one.release])
    names = dict.fromkeys([one.judge for one in outcome.statuses] + [one.judge for one in of_judges.results])
    is_all_said = not (answers or outcome.problems)
    blocks = [
        *(_judge_block(space, of_judges, batches, name, brief, is_all_said) for name in names),
        *answers,
    ]
    if outcome.problems and all(next_step(one) == NOTHING for one in outcome.statuses):
        blocks.append(next_line("Mend the cause of the error above, and run it again."))
    idle = [f"{name} {IDLE}." for name in space.project.idle]
    return _output([*idle, *(blocks or [next_line("Nothing.")])], shown, batches, outcome.exit_status)


def release_output(space: Workspace, answer: Answer) -> Output:
    outcome, batch = answer.outcome, answer.batch
    batches = [ShownBatch.of(space, one) for one in outcome.batches]
    if answer.results:
        return _output([_release_block(answer.results)], outcome, batches, answer.exit_status)
    lines = _batch_lines(space, batches[-1], batches[-1], brief=False)
    lines.append(next_line("Have the batch labelled. The answer comes with its last label."))
    block = "\n".join([f"{batch.judge}: {batch.kind.words}", *map(indented, lines)])
    return _output([block], outcome, batches, answer.exit_status)


def _output(
    blocks: Sequence[str], outcome: Outcome, batches: Sequence[ShownBatch], exit_status: int
) -> Output:
    for problem in outcome.problems:
        log.error("error: %s", problem)
    return Output("\n\n".join(blocks), outcome_document(outcome, batches), exit_status)


def _release_block(results: Sequence[Result]) -> str:
    step, notes = releases.next_step(results), dict.fromkeys(note for one in results for note in one.notes)
    lines = [*notes, *releases.answers(results), next_line(step.advice, step.command)]
    title = f"{results[0].judge}: {results[0].kind.words}, drawn on {results[0].date}"
    return "\n".join([title, *map(indented, lines)])


def _judge_block(
    space: Workspace,
    outcome: Outcome,
    batches: Sequence[ShownBatch],
    name: str,
    brief: bool,
    is_all_said: bool,
) -> str:
    status = next((one for one in outcome.statuses if one.judge == name), None)
    setup, results, lines = space.setup(name, None), [one for one in outcome.results if one.judge == name], []
    for result in results:
        title, thresholds = (
            wording.result_title(result, status.version if status else None),
            setup.thresholds_of(result.criterion),
        )
        title += ", on an earlier golden set" if status and status.is_outdated(result) else ""
        if status and result.decision and result.version in status.earlier_versions:
            result = result.with_detail(decision=None)
        details = wording.pass_rates(result) if result.kind is Kind.SPOT_CHECK else []
        details += filter(None, [wording.what_little_shows(result, thresholds)])
        details += [] if brief else detail_lines(result)
        lines += [f"{title}: {wording.kappa_text(result, thresholds)}", *map(indented, details)]
    for shown in (one for one in batches if one.batch.judge == name):
        first = next(one for one in batches if one.batch.folder == shown.batch.folder)
        lines += _batch_lines(space, shown, first, brief)
    if status:
        lines += _story_lines(status, {one.id for one in results}, is_all_said)
    return "\n".join([_heading(status) if status else name, *map(indented, lines)])


def detail_lines(result: Result) -> list[str]:
    if not result.kappa:
        return []
    measures = {
        key: one
        for key, one in result.measures.items()
        if not (result.kind is Kind.SPOT_CHECK and wording.is_pass_rate(key) and one.value is not None)
    }
    changes = [f"what changed: {change}" for change in result.changes]
    lines = [_counts(result), *changes, *result.notes, *_measure_lines(measures)]
    if result.comparison:
        lines.append(wording.comparison_text(result.comparison))
    if result.kind is Kind.RECALIBRATION and result.mistakes:
        lines.append("disagreements (more are in report.html and in --json):")
        lines += [
            f"  {one.id}: people {one.label}, judge {one.verdict}: {shorten(one.reason, 110)}"
            for one in result.mistakes[:DISAGREEMENTS_SHOWN]
        ]
    if result.fixes:
        when = "" if result.fixes_date == result.date else f" on {result.fixes_date}"
        lines += [
            f"fixes tried{when}:",
            indented(table([[fix.name, wording.fix_text(fix)] for fix in result.fixes])),
        ]
    if result.decision:
        lines.append(f"decision: {wording.decision_text(result.decision, with_gain=not result.fixes)}")
    return lines


def _counts(result: Result) -> str:
    score = result.score
    unheard = "no label" if result.batch else "no answer"
    counts = {
        f"{count(score.invalid, 'item')} got no usable verdict": score.invalid,
        f"{count(score.missing, 'item')} got {unheard}": score.missing,
        f"it took {result.tokens:,} tokens": result.tokens,
        f"it cost {wording.dollars(result.cost or 0)}": result.cost,
    }
    return ", ".join(
        [f"it agrees with people on {score.agreement:.0%}", *(text for text, n in counts.items() if n)]
    )


def _measure_lines(found: Mapping[str, Measure]) -> list[str]:
    """A table with the flagged ones first, and then each reason why some could not be measured."""
    rows, lacking = [], defaultdict(list)
    for key, one in sorted(found.items(), key=lambda entry: not entry[1].flagged):
        if one.value is None:
            lacking[one.reason].append(measure_words.name(key))
            continue
        remarks = filter(
            None,
            ["a flaw, beyond chance" if one.flagged else "", measure_words.beside(key, one)],
        )
        span = "" if one.low is None else f"{one.low:5.2f} to {one.high:5.2f}"
        ideal = f"{measure_words.ideal(key):>5}"
        rows.append(
            [measure_words.name(key), f"{one.value:5.2f}", span, ideal, f"{one.n:5,}", "; ".join(remarks)]
        )
    shown = [table([["measure", "value", "  95% interval", "ideal", "items", ""], *rows])] if rows else []
    return shown + [f"not measurable ({reason}): {'; '.join(names)}" for reason, names in lacking.items()]


def alert_line(alert: Alert, today: date) -> str:
    return f"{_alert_name(alert, today)}: {alert.detail}"


def _alert_name(alert: Alert, today: date) -> str:
    state = f"resolved {alert.resolved}" if alert.resolved else f"since {alert.opened}"
    if notify_policy.silenced(alert, today):
        state += f", silenced until {alert.silenced_until}: {alert.silence_reason}"
    rule = alert.rule + wording.on(alert.criterion)
    rule += f" in the {alert.kind.one}" if alert.level else ""
    return f"alert {alert.id} {rule} ({alert.level or 'pipeline'}, {state})"


def comparison_blocks(found: Compared, base: str | None = None) -> list[str]:
    """`base` is the git revision that the first is from."""
    return [
        "\n".join(_comparison_lines(found.of(name), paired, base))
        for name, paired in found.comparisons.items()
    ]


def _comparison_lines(results: Sequence[Result], paired: Comparison | None, base: str | None) -> list[str]:
    """Two judges' results on one criterion, side by side."""
    first, second = (f"{result.judge}@{result.version}" for result in results)
    if base:
        first, second = f"{results[0].judge} at {base}", f"{results[1].judge} now"

    def cell(measure: Measure) -> str:
        if measure.value is None:
            return "not measurable"
        figures = wording.measure_figures(measure)
        return f"{figures}, {FLAGGED}" if measure.flagged else figures

    names = results[0].measures | results[1].measures
    rows = [
        [results[0].criterion, first, second],
        ["items", *(f"{result.score.n:,}" for result in results)],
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
        f"{second} is {side} beyond noise: {wording.comparison_text(replace(paired, first=first))}",
    ]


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


def _story_lines(status: Status, printed: Collection[int], is_all_said: bool) -> list[str]:
    """It ends with the next step, which is "nothing" only if all is said. `printed` figures are left out."""
    told, about_what = story(status), telling_result(status.worst_first[0])
    if about_what and about_what.id in printed:
        told = replace(told, figure="")
    alerts = [_alert_name(alert, status.today) for alert in status.alerts]
    details = [*alerts, ""] if alerts else []
    sections = [str(section) for section in told.sections if section.text != told.step.advice]
    lines = [*details, told.summary, *sections]
    if told.step != NOTHING:
        lines.append(next_line(told.step.advice, told.step.command))
    elif is_all_said:
        lines.append(next_line(f"Nothing. The next run is the {schedule.next_cycle(status)}."))
    return lines


def _batch_lines(space: Workspace, shown: ShownBatch, first: ShownBatch, brief: bool) -> list[str]:
    """`first` shares its folder. A `brief` run is an unattended one, whose log must hold no link."""
    batch, files = shown.batch, shown.files
    head = f"{batch.kind.words} {batch.period}: a batch from {batch.rows:,} rows of traffic, due {batch.due}"
    if first is not shown:
        return [f"{head}, shared with {first.batch.judge}", *map(indented, shown.notes)]
    links = [] if brief else [f"{name}'s link: {address}" for name, address in shown.links.items()]
    back = "when it is labelled, run: judgewatch labels import FILE"
    if any(file.endswith(".txt") for file in files):
        is_blind = space.project.config.judges[batch.judge].review.blind_in_tool
        then = "pull or import the labels" if is_blind else "import the labels, or set review.blind_in_tool"
        back += f"\nto label in your own tool, queue the ids in ids.txt there, hide the verdicts, and {then}"
    return [head, *map(indented, [*shown.notes, *files, *links, back])]
