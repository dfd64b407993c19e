"""What to do now about a judge. A command is given only if running it would change something. Pure."""

from dataclasses import replace

from calibration.alerts import rules, schedule
from calibration.alerts.alert import Alert, Rule
from calibration.alerts.diagnosis import ABOUT_PEOPLE, Cause, diagnose
from calibration.alerts.rules.base import Step
from calibration.alerts.status import Status
from calibration.levels import Level
from calibration.periods import Kind
from calibration.text import sentence

NOTHING = Step("Nothing.")


def next_step(status: Status) -> Step:
    """For the criterion that most needs it."""
    part = status.worst_first[0]
    failures = [alert for alert in part.alerts if not alert.level and not _is_about_old_labels(part, alert)]
    if blocking := [alert for alert in failures if alert.blocks]:
        return pipeline_step(blocking[-1])
    if part.worst and part.level and part.level.urgent:
        return _quality_step(part, part.worst)
    if chores := [alert for alert in failures if not rules.PIPELINE[alert.rule].is_only_news]:
        return pipeline_step(chores[-1])
    if not part.level and part.golden_is_unmeasured:
        return Step.rerun("Have it measured on today's golden set.", part.judge, Kind.CANARY)
    if not part.level:
        needs_people = not part.setup.can_be_called or (
            part.awaits_labels and (part.series(Kind.CANARY).sound or part.next_turn or part.batches)
        )
        if needs_people:
            return _next_result(part, Kind.SPOT_CHECK)
        return _next_result(part, Kind.CANARY)
    if part.worst:
        return _quality_step(part, part.worst)
    batch = part.last_batch(Kind.SPOT_CHECK)
    if batch and batch.scored_through:
        failures = [alert for alert in failures if alert.rule is not Rule.TRAFFIC_SHIFT]
    if failures:
        return pipeline_step(failures[-1])
    experts = part.last_batch(Kind.EXPERT_REVIEW)
    if experts and experts.id in part.to_adjudicate:
        return Step("Have the experts' differences settled.")
    return _awaited_labels(part, Kind.SPOT_CHECK) or _awaited_labels(part, Kind.EXPERT_REVIEW) or NOTHING


def _is_about_old_labels(status: Status, alert: Alert) -> bool:
    """They would not measure today's judge, so chasing them mends nothing."""
    old = {str(batch.id) for batch in status.batches if batch.version in status.earlier_versions}
    return alert.rule is Rule.REVIEW_OVERDUE and alert.subject in old


def pipeline_step(alert: Alert) -> Step:
    return rules.PIPELINE[alert.rule].advice(alert)


def _quality_step(status: Status, worst: Alert) -> Step:
    name = status.judge
    diagnosis = diagnose(status)
    decision = status.decision
    cause, kind = diagnosis.cause if diagnosis else None, worst.kind
    newest = status.series(kind).of(status.version).newest
    if kind is Kind.OUTSIDE:
        return Step("Wait for the next spot-check, whose labels are random and blind.")
    if status.awaits_labels and worst.level is not Level.WATCH:
        return Step(
            "Have its first batch labelled, which shows whether it agrees with people. "
            "If the change was meant, accept the baseline."
        )
    if schedule.awaits_proof(status, kind):
        return _next_result(status, kind, "This version has yet to prove itself.")
    if decision and decision.fix:
        return Step.run(
            "Paste the fix from the recalibration or the report into the config. Then test it.",
            f"recalibrate {name}",
        )
    under_a_line = worst.rule in rules.THRESHOLD_RULES
    if under_a_line and newest and newest.value >= rules.QUALITY[worst.rule].line(status.thresholds):
        return _next_result(status, kind, "Leave it as it is, to see whether the better result holds.")
    if cause in ABOUT_PEOPLE and kind.on_traffic:
        then = (
            "Sharpen the rubric there" if cause is Cause.RUBRIC_UNCLEAR else "Agree on how to read the rubric"
        )
        return Step(
            f"Have those who label go through the report's items “where people differ” together. {then}, "
            "and import any corrected labels."
        )
    if newest and newest.errs_on_what_applies and under_a_line:
        word = newest.score.scale.not_applicable
        return Step(
            f"Say in the rubric which items the criterion does not apply to, and that those get {word}."
        )
    if not status.setup.can_be_called and worst.level is not Level.WATCH:
        return Step(
            "Read the disagreements in the report, and mend the judge where it runs. "
            "Then change model in the config, so that its results count as a new version's."
        )
    if cause is Cause.RUBRIC_UNCLEAR and not kind.on_traffic:
        return Step.run("Sharpen the rubric where people disagree.", f"golden suspects {name}")
    can_add = newest and newest.batch in status.batches_to_add
    if cause is Cause.TRAFFIC_CHANGED and worst.level is not Level.WATCH and can_add:
        return Step.run("Add the reviewed items to the golden set, then recalibrate.", f"golden add {name}")
    if worst.level is Level.INVESTIGATE:
        if not (decision and worst.recalibrated):
            by_itself = schedule.due(status, Kind.RECALIBRATION) is schedule.Due.EXTRA
            sooner = " The daily follow-up will do that by itself, or you can now." if by_itself else ""
            return Step.run(f"Have it tested for bias, and against people.{sooner}", f"recalibrate {name}")
        if decision.action == "keep":
            still = "It still agrees with people well enough. If the change will do, accept it as it is now."
            return Step.run(still, f"baseline accept {name}")
    if own := rules.QUALITY[worst.rule].advice(status.trouble(worst)):
        return own
    flaws = sorted(status.flaws, key=lambda flaw: not flaw.mitigation)
    remedy = "".join(f" {sentence('or ' + flaw.remedy(status.setup.config))}" for flaw in flaws[:1])
    if not (decision and decision.fixes_tried):
        return Step.run(f"Have judgewatch look for a fix.{remedy}", f"recalibrate {name} --try-fixes")
    return Step.run(
        "No fix was found. Change the model, prompt or rubric, then test the change.",
        f"compare {name}@{status.version} {name}",
    )


def _next_result(status: Status, kind: Kind, why: str = "") -> Step:
    """The run that would count now, or else what to wait for, and until when."""
    step = _towards_a_result(status, status.setup.serving(kind))
    return replace(step, advice=f"{why} {step.advice}".strip())


def _awaited_labels(status: Status, kind: Kind) -> Step | None:
    out = status.last_batch(kind)
    if out and out.version not in status.earlier_versions and out.scored_through is None:
        return Step(f"Have the batch in {out.folder} labelled; it is due on {out.due}.")
    return None


def _towards_a_result(status: Status, kind: Kind) -> Step:
    if awaited := _awaited_labels(status, kind):
        return awaited
    day = schedule.next_chance(status, kind)
    if kind is Kind.EXPERT_REVIEW and not schedule.due(status, kind):
        day = day if day > status.today else kind.next_start(day)
    if kind is Kind.SPOT_CHECK and status.next_turn:
        wait = (
            f"Wait for its turn with the reviewers, which is expected in {day:%B %Y}, or draw a "
            f"batch out of turn."
        )
        return Step.rerun(wait, status.judge, kind)
    if day > status.today:
        return Step(f"Wait for the next {kind.one}, on or after {day}. Running one sooner won't help.")
    return Step.rerun(
        "Have people label a batch." if kind.on_traffic else "Have it measured.", status.judge, kind
    )
