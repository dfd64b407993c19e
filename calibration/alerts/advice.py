"""What to do now about a judge, and the command that does it. Pure."""

from dataclasses import dataclass

from calibration.alerts.diagnosis import Cause, diagnose
from calibration.alerts.standing import Standing
from calibration.periods import Kind
from calibration.records.alerts import Alert, Level, Rule

_BLOCKING = (Rule.JUDGE_FAILED, Rule.BAD_DATA, Rule.BAD_CONFIG)


@dataclass(frozen=True)
class Step:
    advice: str
    command: str | None = None


def labels_scope(kind: Kind) -> str:
    """Of alerts about the labels that came back for a kind of batch."""
    return f"{kind.words} labels"


def blocks(alert: Alert) -> bool:
    """Whether something is not being watched while this alert is open."""
    return alert.rule in _BLOCKING and alert.scope not in map(labels_scope, Kind)


def stalled(standing: Standing) -> bool:
    """Whether the judge's level may be out of date, because a cycle can't run."""
    return any(map(blocks, standing.alerts))


def next_step(standing: Standing) -> Step:
    worst, broken = standing.worst, [alert for alert in standing.alerts if not alert.level]
    blocking = list(filter(blocks, broken))
    if blocking or (broken and not (standing.level and standing.level.urgent)):
        return pipeline_step((blocking or broken)[-1])
    if worst:
        return _quality_step(standing, worst)
    return Step("Nothing.") if standing.level else _run("It has no recent cycle.", f"canary {standing.judge}")


def pipeline_step(alert: Alert) -> Step:
    match alert.rule:
        case Rule.REVIEW_OVERDUE:
            return _run("Get the missing labels into the project's inbox folder.", "follow-up")
        case Rule.NO_TRAFFIC:
            return _run("Restore the traffic export, then draw again.", f"spot-check {alert.judge}")
        case Rule.TRAFFIC_SHIFT:
            return _run("This month's labels will show whether the judge or the product moved.", "status")
        case Rule.MODEL_RETIRING:
            return _run("Move to another model, then test it.", f"recalibrate {alert.judge}")
        case Rule.CYCLE_MISSED:
            return _run("Check that the scheduler stays up.", "status")
        case Rule.BAD_DATA if alert.scope == "history":
            return _run("Restore the store, or carry on with the new history.", "status")
        case Rule.BAD_DATA if not blocks(alert):
            return _run(
                "If the labels are right, the next batch may settle it. If not, correct them.", "status"
            )
        case Rule.BAD_DATA if alert.scope not in tuple(Kind):
            return _run("Correct the labels, and put the file in the inbox folder.", "follow-up")
    return _run("Mend the cause, then check.", "check")


def _quality_step(standing: Standing, worst: Alert) -> Step:
    name, diagnosis, decision = standing.judge, diagnose(standing), standing.decision
    cause = diagnosis.cause if diagnosis else None
    if worst.version != standing.version:
        command = {Kind.CANARY: "canary", Kind.SPOT_CHECK: "spot-check"}.get(Kind(worst.scope), "recalibrate")
        return _run("The new version has yet to prove itself.", f"{command} {name}")
    if decision and decision.fix:
        return _run("Apply the fix that the recalibration found, then confirm it.", f"recalibrate {name}")
    if cause is Cause.RUBRIC_UNCLEAR:
        return _run("Sharpen the rubric where people disagree.", f"golden suspects {name}")
    if cause is Cause.TRAFFIC_CHANGED and worst.level is not Level.WATCH:
        return _run("Add the reviewed items to the golden set, then recalibrate.", f"golden add {name}")
    if worst.level is Level.INVESTIGATE:
        if decision and decision.action == "keep" and worst.recalibrated:
            return _run("It still agrees with people. Accept it as it is now.", f"baseline accept {name}")
        return _run("See whether it still agrees with people.", f"recalibrate {name}")
    if worst.level is Level.WATCH and worst.rule is not Rule.BIAS:
        return _run("Nothing yet: the next cycle will tell.", "status")
    if not (decision and decision.fixes_tried):
        return _run("Look for a fix.", f"recalibrate {name} --try-fixes")
    return _run(
        "No mitigation helps. Change the model, prompt or rubric, then test the change.",
        f"compare {name}@{standing.version} {name}",
    )


def _run(advice: str, command: str) -> Step:
    return Step(advice, f"judgewatch {command}")
