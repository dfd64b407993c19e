"""What a person does by hand: import labels, ask how things stand, silence an alert, accept a baseline."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from calibration.alerts import notify_policy, wording
from calibration.alerts.account import telling_result
from calibration.alerts.alert import PROJECT, Alert, Part, Rule, Scope
from calibration.alerts.rules import BASELINE_RULES
from calibration.alerts.status import Status
from calibration.cycles import batch_results, chasing, label_import, outside_labels, statuses
from calibration.cycles.job import Job, Problem, watch
from calibration.cycles.ledger import Ledger
from calibration.cycles.outcome import Outcome, deliver
from calibration.cycles.startup import lost_history
from calibration.cycles.versions import current_judge
from calibration.cycles.workspace import Workspace
from calibration.errors import DataError, UsageError
from calibration.levels import Level
from calibration.notify import outbox
from calibration.periods import Kind
from calibration.scoring.baseline import Reset
from calibration.scoring.result import Result
from calibration.store import deliveries, results


def import_labels(space: Workspace, paths: Sequence[Path], judge: str | None = None) -> Outcome:
    """A bad file raises no alert: whoever imports it is there to see the error."""
    reading, judges = Job(space, PROJECT, Scope(Part.INBOX)), set[str]()
    for path in paths:
        try:
            judges |= label_import.import_file(reading, path, judge)
        except DataError as error:
            reading.fail(UsageError(str(error)))
    jobs = [reading]
    for name in (name for name in space.project.judges() if name in judges):
        with watch(space, name, Scope(Part.CHORES)) as job:
            job.results += batch_results.score_batches(space, name)
        jobs.append(job)
    return _delivered(space, jobs)


def pull_labels(space: Workspace, names: list[str] | None, since: date | None) -> Outcome:
    chosen = [
        name for name in space.project.judges(names) if names or space.project.config.judges[name].traffic
    ]
    if not chosen:
        raise UsageError("no judge has traffic in its config, so there are no labels to pull")
    jobs = []
    for name in chosen:
        with watch(space, name, Scope.of(Kind.OUTSIDE)) as job:
            outside_labels.pull(job, since)
            job.results += batch_results.score_batches(space, name)
        jobs.append(job)
    return _delivered(space, jobs)


def _delivered(space: Workspace, jobs: list[Job]) -> Outcome:
    """New labels may have split the experts."""
    with watch(space, PROJECT, Scope(Part.FLOWS)) as last:
        chasing.ask_adjudicators(space, [job.name for job in jobs if job.name != PROJECT])
    return deliver(space, [*jobs, last], needs_level=False)


def status(space: Workspace, names: list[str] | None, with_mistakes: bool = False) -> Outcome:
    """The latest cycle of each series, and what is stuck."""
    with space.store.reading() as db:
        found, every_alert = statuses.as_of_today(space, db, space.project.judges(names))
        found = [statuses.with_patterns(db, status) for status in found]
        latest = [result for status in found for result in _standing(status)]
        wrong = results.mistakes(db, [one.id for one in latest] if with_mistakes else ())
        waiting = deliveries.unsent(db)
    about_project = [alert for alert in every_alert if alert.judge == PROJECT and not alert.resolved]
    stuck = [f"alert {a.id} {a.rule}: {a.detail}" for a in about_project if a.rule is not Rule.BAD_CONFIG]
    stuck += [*map(outbox.not_sent, waiting), *filter(None, [lost_history(space)])]
    latest = [replace(one, mistakes=tuple(wrong[one.id])) for one in latest]
    if latest and space.today < (first := min(result.date for result in latest)):
        raise UsageError(f"the date {space.today} is before the last cycles, from {first} on")
    return Outcome(latest, (), [Problem(PROJECT, text, 4) for text in stuck], found)


def _standing(status: Status) -> list[Result]:
    """With the result that each criterion's story is about, which may be an extra run."""
    told_of = filter(None, map(telling_result, status.parts))
    return list({one.id: one for one in [*status.latest, *told_of]}.values())


def list_alerts(space: Workspace, resolved_too: bool) -> list[Alert]:
    with space.store.reading() as db:
        _, every_alert = statuses.as_of_today(space, db, [])
    return [alert for alert in every_alert if resolved_too or not alert.resolved]


def silence(space: Workspace, number: int, until: date, reason: str) -> Alert:
    if not reason.strip():
        raise UsageError("a silence needs a reason")
    statuses.reconcile(space)
    every = (alert for history in space.known.histories.values() for alert in history.open_alerts)
    if not (judges := [alert.judge for alert in every if alert.id == number]):
        raise UsageError(f"there is no open alert {number}. See: judgewatch alerts list")

    def decide(ledger: Ledger) -> Alert:
        alert = next((alert for alert in ledger.open if alert.id == number), None)
        if alert is None:
            raise UsageError(f"alert {number} has just been resolved")
        return ledger.save(replace(alert, silenced_until=until, silence_reason=reason))

    return space.decide_quietly(judges[0], decide)


def still_reminding(space: Workspace, judge: str) -> list[Alert]:
    own = (alert for alert in list_alerts(space, resolved_too=False) if alert.judge == judge)
    return [
        one for one in own if one.level is not Level.WATCH and not notify_policy.silenced(one, space.today)
    ]


def accept_baseline(space: Workspace, name: str) -> tuple[list[Alert], list[str]]:
    """Have the next canary found a new baseline. Returns the alerts that this resolves, and warnings."""

    def superseded(alert: Alert) -> bool:
        return alert.scope == job.scope and alert.rule in BASELINE_RULES

    space.judge(name).refuse_if_elsewhere()
    job = Job(space, name, Scope.of(Kind.CANARY))
    with job.held:
        job.lock_calls()
        space.load(name)
        version = current_judge(space, name).version
        statuses.reconcile(space)
        with space.store.reading() as db:
            reset = Reset(version, after_run=db.next_id("runs") - 1)

        def accept(ledger: Ledger) -> list[Alert]:
            resolved = list(filter(superseded, ledger.open))
            ledger.change(resets=(*ledger.history.resets, reset))
            ledger.resolve(superseded, "A person accepted a new baseline.")
            return resolved

        resolved = space.decide(name, accept)
    return resolved, list(filter(None, map(_too_poor_to_accept, space.status(name).parts)))


def _too_poor_to_accept(part: Status) -> str | None:
    last = part.series(Kind.CANARY).of(part.version).newest
    line = part.thresholds.recalibrate
    if not last or last.value >= line:
        return None
    return (
        f"its last kappa{wording.on(part.criterion)} is {wording.figure(last.value, part.thresholds)}, under "
        f"{line:.2f}. Accepting it makes these verdicts its normal ones. It does not make them right, and "
        "the alerts about its kappa stay open."
    )
