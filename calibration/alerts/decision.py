"""How a recalibration ends: keep the judge, fix it, or rebuild it. Pure."""

from dataclasses import replace

from calibration.alerts import measure_words
from calibration.alerts.rules.thresholds import is_surely_under
from calibration.alerts.wording import kappa_name, losses_text
from calibration.config import Thresholds
from calibration.periods import Kind
from calibration.scoring.result import Decision, Fix, Result
from calibration.stats.raters import CLEAR_RUBRIC
from calibration.text import sentence


def decide(
    golden: Result,
    thresholds: Thresholds,
    experts: Result | None = None,
    fix: Fix | None = None,
    fixes_tried: bool = False,
) -> Decision:
    """From the golden set's result, and people's on real traffic if there is one. The worse one rules."""
    if golden.decision:
        fix, fixes_tried = golden.decision.fix, golden.decision.fixes_tried
    worst = min(filter(None, (golden, experts)), key=lambda result: result.value)
    action, why = _reasoning(worst, golden, thresholds, fix, fixes_tried)
    if experts and (alpha := experts.measures["rater_alpha"].value) is not None:
        who = "experts" if experts.kind is Kind.EXPERT_REVIEW else "reviewers"
        why += f" The {who} agree with each other at {alpha:.2f}, which is the ceiling for any judge"
        why += "; that is too low, so sharpen the rubric first." if alpha < CLEAR_RUBRIC else "."
    return Decision(action, why, fixes_tried=fixes_tried, fix=fix)


def resting_on(decision: Decision, awaits_experts: bool, why_not: str) -> Decision:
    if awaits_experts:
        return replace(
            decision, provisional=True, why=f"{decision.why} The experts' labels are not back yet."
        )
    return replace(decision, why=f"{decision.why} This rests on the golden set alone: {why_not}.")


def _reasoning(
    worst: Result, golden: Result, thresholds: Thresholds, fix: Fix | None, fixes_tried: bool
) -> tuple[str, str]:
    """It gives no figure, since it is always shown with its result."""
    line = thresholds.recalibrate
    found = f"{sentence(kappa_name(worst))[:-1]} on {'the golden set' if worst is golden else 'live traffic'}"
    biases = " A bias is flagged." if measure_words.flaws(golden) else ""
    search = " No fix was found." if fixes_tried else ""
    if fix:
        return "fix", "A fix is confirmed."
    if worst.value >= line and (paired := golden.comparison) and paired.losses and not paired.better:
        undo = f"Go back to version {paired.first}, or mend the edit."
        return "fix", f"{found} is high enough, but {losses_text(paired)}.{biases} {undo}"
    if worst.value >= line:
        return (
            "fix" if biases and not fixes_tried else "keep",
            f"{found} is high enough.{biases}{search if biases else ''}",
        )
    if not is_surely_under(thresholds, worst):
        return (
            "fix",
            f"{found} is under {line:.2f}, but within noise of it: more labels would settle "
            f"it.{biases}{search}",
        )
    if worst.value < thresholds.rebuild:
        return "rebuild", f"{found} is under {thresholds.rebuild:.2f}.{biases}{search}"
    if worst is not golden:
        return (
            "fix",
            f"{found} is under {line:.2f}. Add the reviewed items to the golden set, and look for a fix.",
        )
    return "rebuild" if fixes_tried else "fix", f"{found} is under {line:.2f}.{biases}{search}"
