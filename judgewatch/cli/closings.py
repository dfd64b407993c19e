"""The last lines of the commands that have no judge's story to end with."""

from collections.abc import Sequence
from dataclasses import replace

from calibration.alerts import measure_words, wording
from calibration.alerts.diagnosis import Accord
from calibration.commands.check import FAILED, WARNING, Finding
from calibration.commands.compare import Compared
from calibration.config import Thresholds
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scoring.result import Result
from calibration.text import count, sentence
from judgewatch.cli.common import first_step, next_line


def audit_closing(result: Result, thresholds: Thresholds) -> list[str]:
    if not result.kappa:
        return [
            f"It is inconclusive: {result.score.reason}.",
            next_line("Mend what keeps it from a kappa, and run it again."),
        ]
    differ = (
        f"The judge and people differ on {result.score.wrong:,} of {count(result.score.labelled, 'item')}."
    )
    kappa = wording.interval(result.estimate, thresholds)
    name, line = wording.kappa_name(result), thresholds.recalibrate
    verdict = f"Its agreement beyond chance ({name}) is {kappa}, where 1 is perfect and 0 is guessing. "
    if result.score.plain_kappa is not None:
        verdict = (
            f"Near misses count for less; if all counted alike, its kappa would be "
            f"{result.score.plain_kappa:.2f}. {verdict}"
        )
    if result.value >= line:
        doubt = f", though on so few items it could be as low as {result.estimate.low:.2f}"
        verdict += f"That meets the {line:.2f} that it needs{doubt if result.estimate.low < line else ''}."
    else:
        verdict += f"It needs {line:.2f}" + (
            ", and the gap may be chance." if result.level is Level.WATCH else "."
        )
    flaws = [sentence(f"{flaw.symptom}: {flaw.remedy(None)}") for flaw in measure_words.flaws(result)]
    people = Accord.of([replace(result, kind=Kind.OUTSIDE)])
    remark = (
        [sentence(f"{people}, so their labels are a poor yardstick")] if people and people.is_poor else []
    )
    if result.value < line and result.is_as_good_as_people:
        remark.append(wording.as_good_as_people("", thresholds))
    slip = [f"warning: {doubt}" for doubt in filter(None, [result.score.scale.doubt])]
    watch = next_line("To go on watching this judge, make a project, and edit its config.", "judgewatch init")
    return [f"{differ} {verdict}", *flaws, *remark, *slip, watch]


def comparison_closing(found: Compared) -> str:
    compared = list(found.comparisons.values())
    if found.worst and found.worst.worse:
        return next_line("Keep the first, or read the items that broke and mend the second.")
    if None in compared:
        return next_line("Mend what keeps them from being compared, and run it again.")
    if any(one and one.better for one in compared):
        return next_line(
            "Use the second. If it has not been tested for bias, have that done.", "judgewatch recalibrate"
        )
    return next_line("These items can't tell them apart. Choose by cost, or label more items.")


def gate_closing(exit_status: int) -> str:
    advice = {0: "Nothing.", 3: "Read the items that broke, and mend the edit or take it back."}
    return next_line(advice.get(exit_status, "Mend what keeps it from being tested, and run it again."))


def check_closing(found: Sequence[Finding], has_golden_set: bool, has_run: bool) -> str:
    failed, warned = (sum(one.state == state for one in found) for state in (FAILED, WARNING))
    if failed:
        return f"{count(failed, 'check')} failed.\n" + next_line(
            "Mend that, then check again.", "judgewatch check"
        )
    go_on = next_line("Run all that is due, or keep it running with judgewatch serve.", "judgewatch run-due")
    return f"No check failed. {count(warned, 'warning')}.\n{go_on if has_run else first_step(has_golden_set)}"
