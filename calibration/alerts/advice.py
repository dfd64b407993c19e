"""What to do now about a judge. A command is given only if running it would change something. Pure."""

from dataclasses import dataclass, replace

from calibration.alerts import owed, rules
from calibration.alerts.diagnosis import Cause, diagnose
from calibration.alerts.standing import Standing
from calibration.periods import Kind
from calibration.records.alerts import Alert, Level, Part, Rule
from calibration.scales import about

_COMMANDS = {
    Kind.CANARY: "canary {}",
    Kind.SPOT_CHECK: "spot-check {}",
    Kind.RECALIBRATION: "recalibrate {}",
    Kind.EXPERT_REVIEW: "follow-up",
    Kind.OUTSIDE: "labels pull {}",
}


@dataclass(frozen=True)
class Step:
    advice: str
    command: str | None = None


def next_step(standing: Standing) -> Step:
    """For the criterion that most needs it."""
    part = standing.worst_first[0]
    step = _step(part)
    is_its_own = any(alert.criterion for alert in part.alerts) and not any(
        a.blocks and not a.criterion for a in part.alerts
    )
    return replace(step, advice=about(part.criterion, step.advice)) if is_its_own else step


def _step(standing: Standing) -> Step:
    worst, broken = standing.worst, [alert for alert in standing.alerts if not alert.level]
    blocking = [alert for alert in broken if alert.blocks]
    if blocking or (broken and not (standing.level and standing.level.urgent)):
        return pipeline_step((blocking or broken)[-1])
    if worst:
        return _quality_step(standing, worst)
    if standing.level:
        return Step("Nothing.")
    out = standing.last_batch(Kind.SPOT_CHECK)
    needs_people = not standing.terms.can_be_called or (
        standing.awaits_labels and standing.series(Kind.CANARY).sound
    )
    if needs_people and out and out.scored_through is None:
        return Step(
            f"Have the batch in {out.folder} labelled; it is due on {out.due}. Until then there is no kappa."
        )
    return _run(
        "It has no recent cycle.",
        _COMMANDS[Kind.SPOT_CHECK if needs_people else Kind.CANARY].format(standing.judge),
    )


def pipeline_step(alert: Alert) -> Step:
    scope = alert.scope
    again = _COMMANDS[scope.kind].format(alert.judge) if scope.kind else "follow-up"
    match alert.rule, scope.part:
        case Rule.REVIEW_OVERDUE, _:
            return _run("Get the missing labels into the project's inbox folder.", "follow-up")
        case Rule.NO_TRAFFIC, _:
            return _run("Restore the traffic export, then draw again.", again)
        case Rule.TRAFFIC_SHIFT, _:
            return Step("Nothing yet: this month's labels will show whether the judge or the product moved.")
        case Rule.MODEL_RETIRING, _:
            return _run("Move to another model, then test it.", f"recalibrate {alert.judge}")
        case Rule.CYCLE_MISSED, _:
            return Step("Check that the scheduler stays up. This alert ends by itself after a day.")
        case Rule.BAD_DATA, Part.CYCLE if alert.criterion:
            return _run(f"Add label.{alert.criterion} to the golden set, with items of each class.", again)
        case _, Part.HISTORY:
            return Step("Restore the store, or carry on with the new history.")
        case Rule.BAD_DATA, Part.MIX:
            return Step(
                "Log its verdicts with the others, or map them in traffic.columns. The next batch will tell."
            )
        case _, Part.LABELS:
            return Step("If the labels are right, the next batch may settle it. If not, correct them.")
        case _, Part.INBOX:
            return _run("Correct the labels, and put the file in the inbox folder.", again)
    return _run("Mend the cause, which `judgewatch check` can test, then run it again.", again)


def _quality_step(standing: Standing, worst: Alert) -> Step:
    name, diagnosis, decision = standing.judge, diagnose(standing), standing.decision
    cause, kind = diagnosis.cause if diagnosis else None, worst.kind
    newest = standing.series(kind).of(standing.version).newest
    if kind is Kind.OUTSIDE:
        return Step("Nothing yet: the labels of a spot-check, which are random and blind, will tell.")
    if standing.awaits_labels and worst.level is not Level.WATCH:
        return Step(
            "Have its first batch labelled, which shows whether it agrees with people. "
            "If the change was meant, accept the baseline."
        )
    if owed.awaits_proof(standing, kind):
        return _next_result(standing, kind, "This version has yet to prove itself.")
    if decision and decision.fix:
        return _run("Apply the fix that the recalibration found, then confirm it.", f"recalibrate {name}")
    under_a_line = worst.rule in rules.THRESHOLD_RULES
    if under_a_line and newest and newest.value >= rules.line_of(worst.rule, standing.thresholds):
        return _next_result(
            standing, kind, "Its last kappa is above the threshold, but that has yet to hold."
        )
    if not standing.terms.can_be_called and worst.level is not Level.WATCH:
        return Step(
            "Read the disagreements in the report, and mend the judge where it runs. "
            "Then change model in the config, so that its results count as a new version's."
        )
    if cause is Cause.RUBRIC_UNCLEAR and standing.terms.can_be_called:
        return _run("Sharpen the rubric where people disagree.", f"golden suspects {name}")
    can_add = newest and newest.batch in standing.batches_to_add
    if cause is Cause.TRAFFIC_CHANGED and worst.level is not Level.WATCH and can_add:
        return _run("Add the reviewed items to the golden set, then recalibrate.", f"golden add {name}")
    if worst.level is Level.INVESTIGATE:
        if not (decision and worst.recalibrated):
            return _run("See whether it still agrees with people.", f"recalibrate {name}")
        if decision.action == "keep":
            return _run("It still agrees with people. Accept it as it is now.", f"baseline accept {name}")
    if worst.rule is Rule.UNUSUAL_RUN and worst.version != standing.version:
        return _run(
            "The judge was edited since, so no canary can tell. If its kappa will do, accept it.",
            f"baseline accept {name}",
        )
    if worst.level is Level.WATCH and worst.rule is not Rule.BIAS:
        return Step(f"Nothing yet: the next {kind.words} will tell.")
    if not (decision and decision.fixes_tried):
        return _run("Look for a fix.", f"recalibrate {name} --try-fixes")
    return _run(
        "No mitigation helps. Change the model, prompt or rubric, then test the change.",
        f"compare {name}@{standing.version} {name}",
    )


def _next_result(standing: Standing, kind: Kind, why: str) -> Step:
    """The run that would count now, or else what will settle it, and when."""
    out = standing.last_batch(kind)
    if out and out.version == standing.version and out.scored_through is None:
        return Step(f"{why} The labels of {kind.words} {out.period} will tell; they are due on {out.due}.")
    day = owed.next_chance(standing, kind)
    if kind is Kind.EXPERT_REVIEW and not owed.owed(standing, kind):
        day = day if day > standing.today else kind.next_start(day)
    if day > standing.today:
        return Step(
            f"{why} The next {kind.words} will tell. One counts from {day} on, and no run before then."
        )
    return _run(why, _COMMANDS[kind].format(standing.judge))


def _run(advice: str, command: str) -> Step:
    return Step(advice, f"judgewatch {command}")
