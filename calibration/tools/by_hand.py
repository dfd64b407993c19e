"""What a person decides about alerts: to silence one for a while, or to accept a judge as it now is."""

from dataclasses import replace
from datetime import date

from calibration.alerts.rules import BASELINE_RULES
from calibration.errors import UsageError
from calibration.grading import asking
from calibration.jobs.job import Job
from calibration.jobs.workspace import Workspace
from calibration.periods import Kind
from calibration.records.alerts import Alert
from calibration.store import alerts, runs


def silence(space: Workspace, number: int, until: date, reason: str) -> Alert:
    if not reason.strip():
        raise UsageError("a silence needs a reason")
    with space.store.writing() as db:
        alert = next((alert for alert in alerts.open_alerts(db) if alert.id == number), None)
        if alert is None:
            raise UsageError(f"there is no open alert {number}. See: judgewatch alerts list")
        return alerts.save(db, replace(alert, silenced_until=until, silence_reason=reason))


def accept_baseline(space: Workspace, name: str) -> list[Alert]:
    """Have the next canary found a new baseline. Returns the alerts that this resolves."""

    def superseded(alert: Alert) -> bool:
        return alert.scope == Kind.CANARY and alert.rule in BASELINE_RULES

    job = Job(space, name, Kind.CANARY)
    with job.held:
        job.lock_calls()
        version = asking.current_judge(job).version
        with job.ledger() as book:
            resolved = list(filter(superseded, book.open))
            runs.reset_baseline(book.db, name, version)
            book.resolve(superseded, "A person accepted a new baseline.")
    return resolved
