"""The daily chores, and whatever cycle is due but has not run."""

from collections.abc import Sequence
from dataclasses import replace
from http.client import HTTPException
from urllib.request import urlopen

from calibration.alerts.advice import labels_scope, stalled
from calibration.cycles import canary, recalibration, spot_check
from calibration.cycles.calendar import Calendar
from calibration.cycles.delivery import Outcome, deliver
from calibration.errors import ConfigError
from calibration.grading import asking
from calibration.jobs import outbox
from calibration.jobs.job import Job, Problem, watch
from calibration.jobs.ledger import ledger
from calibration.jobs.opening import guarded
from calibration.jobs.workspace import Workspace, log
from calibration.judges.cluster import Cluster
from calibration.notify import messages
from calibration.periods import Kind
from calibration.records.alerts import PROJECT, Rule
from calibration.review import labels
from calibration.secrets import scrub, secret_address
from calibration.store import alerts, versions
from calibration.waiting import within

CYCLES = {Kind.CANARY: canary.run, Kind.SPOT_CHECK: spot_check.run, Kind.RECALIBRATION: recalibration.run}
SCOPE = "follow-up"
CRASH_SCOPE = "flows"
ON_TRAFFIC = (Kind.SPOT_CHECK, Kind.EXPERT_REVIEW, spot_check.MIX_SCOPE, *map(labels_scope, Kind))
HEARTBEAT_TIMEOUT = 10


def attend(
    space: Workspace, name: str, catching_up: bool = True, cluster: Cluster | None = None
) -> list[Job]:
    """Run a judge's due cycles, settle its batches, recalibrate it if that is called for, and remind.

    Unless `catching_up`, a cycle is due even if its time came before the judge was first seen.
    """
    jobs, has_traffic = [], bool(space.project.config.judges[name].traffic)
    for kind in CYCLES:
        if has_traffic or kind is not Kind.SPOT_CHECK:
            with watch(space, name, kind, cluster) as job:
                _run_if_due(job, Calendar.of(space, name, kind), catching_up)
            jobs.append(job)
    with watch(space, name, SCOPE) as job:
        labels.settle(job, chase=has_traffic)
        # A judge that can't be built is reported by its cycles, once; a canary asks about retirement itself.
        if not any(earlier.problems for earlier in jobs) and not jobs[0].results:
            asking.check_retirement(job, asking.current_judge(job))
        with job.ledger() as book:
            book.succeeded(SCOPE)
            if not has_traffic:
                book.resolve(lambda alert: alert.scope in ON_TRAFFIC, "Its traffic is no longer watched.")
    return [*jobs, job]


def finish(space: Workspace, jobs: Sequence[Job]) -> Outcome:
    with watch(space, PROJECT, CRASH_SCOPE) as job:
        _release_removed(space)
        _digest(space)
        if not any(earlier.problems for earlier in jobs):
            with job.ledger() as book:
                book.succeeded(CRASH_SCOPE)
    return _heartbeat(space, deliver(space, [*jobs, job]))


def _run_if_due(job: Job, calendar: Calendar, catching_up: bool) -> None:
    kind = calendar.kind
    if kind is Kind.RECALIBRATION:
        if Kind.CANARY in calendar.failing:
            return  # It would fail in the same way, at a greater cost.
        if _needs_recalibration(job, calendar):
            recalibration.run(job, automatic=True)
            return
    # Only the canary owes each new version a cycle.
    if calendar.due(catching_up) and (kind is Kind.CANARY or not calendar.done(None)):
        CYCLES[kind](job, True)


def _release_removed(space: Workspace) -> None:
    with space.store.reading() as db:
        removed = {alert.judge for alert in alerts.open_alerts(db)} - {PROJECT, *space.project.judges()}
    for name in sorted(removed):
        with ledger(space, name) as book:
            book.resolve(lambda _: True, "The judge is no longer in the config, so it is not watched.")


def _digest(space: Workspace) -> None:
    """Once a week, if it is asked for."""
    slack, week = space.project.config.slack, Kind.CANARY.period(space.today)
    if slack and slack.digest:
        with ledger(space, PROJECT) as book:
            if versions.setting(book.db, "digest") != week:
                versions.keep_setting(book.db, "digest", week)
                book.news.append(messages.digest(space.standings(book.db, space.project.judges()), week))


def _heartbeat(space: Workspace, outcome: Outcome) -> Outcome:
    """Ping the dead man's switch, but only if the pipeline is whole: its silence is the last alarm."""
    variable = space.project.config.heartbeat_url_env
    if not variable:
        return outcome
    if outcome.problems or outcome.failures or any(map(stalled, outcome.standings)):
        log.warning("the heartbeat was not pinged, since not all is well")
        return outcome
    try:
        within(
            HEARTBEAT_TIMEOUT, lambda: urlopen(secret_address(variable), timeout=HEARTBEAT_TIMEOUT).close()
        )
    except (ConfigError, OSError, HTTPException, ValueError) as error:
        problem = Problem(PROJECT, scrub(f"the heartbeat was not pinged: {error}"), 4)
        return replace(outcome, problems=[problem])
    return outcome


def report_crash(folder: str, flow: str, cause: str) -> None:
    detail = f"The {flow} flow crashed: {scrub(cause)} The next follow-up carries on from where it stopped."
    with guarded("report of a crash", folder) as space:
        with ledger(space, PROJECT) as book:
            book.raise_(Rule.JUDGE_FAILED, CRASH_SCOPE, detail)
        outbox.send(space)


def _needs_recalibration(job: Job, calendar: Calendar) -> bool:
    """For a red flag, a new version, or a return to an old one from a version that was found wanting."""
    if not job.space.project.config.judges[job.name].auto_recalibrate:
        return False
    version = asking.current_judge(job).version
    recalibrated = [result.version for result in calendar.history if result.kappa]
    with job.space.store.reading() as db:
        opened, changed = alerts.open_alerts(db, job.name), len(versions.uses(db, job.name)) > 1
    inherited = any(alert.level and alert.scope == calendar.kind for alert in opened)
    untested = changed and version not in (recalibrated[-1:] if inherited else recalibrated)
    return (untested or any(map(recalibration.is_red_flag, opened))) and not calendar.gave_up(version)
