"""The daily chores, and whatever cycle is due but has not run."""

from collections.abc import Sequence
from dataclasses import replace
from http.client import HTTPException
from urllib.request import urlopen

from calibration.alerts import messages
from calibration.alerts.advice import BLOCKING
from calibration.cycles import asking, canary, labels, outbox, recalibration, spot_check
from calibration.cycles.calendar import MAX_TRIES_A_DAY, Calendar
from calibration.cycles.delivery import Outcome, begin, deliver
from calibration.cycles.job import Job, Problem, watch
from calibration.cycles.ledger import ledger
from calibration.cycles.workspace import Workspace, log
from calibration.errors import ConfigError, StoreError
from calibration.judges.cluster import Cluster
from calibration.periods import Kind
from calibration.secrets import scrub, secret
from calibration.store import alerts, versions
from calibration.store.records import PROJECT, Rule

CYCLES = {Kind.CANARY: canary.run, Kind.SPOT_CHECK: spot_check.run, Kind.RECALIBRATION: recalibration.run}
SCOPE = "follow-up"
CRASH_SCOPE = "flows"
HEARTBEAT_TIMEOUT = 10


def attend(
    space: Workspace, name: str, catching_up: bool = True, cluster: Cluster | None = None
) -> list[Job]:
    """Run a judge's due cycles, settle its batches, recalibrate it if that is called for, and remind.

    Unless `catching_up`, a cycle is due even if its time came before the judge was first seen.
    """
    jobs = []
    for kind, run in CYCLES.items():
        if kind is Kind.SPOT_CHECK and not space.project.config.judges[name].traffic:
            continue
        with watch(space, name, kind, cluster) as job:
            calendar = Calendar.of(space, name, kind)
            if kind is Kind.RECALIBRATION and _needs_recalibration(job, calendar):
                recalibration.run(job, automatic=True)
            # Only the canary owes each new version a cycle.
            elif (kind is Kind.CANARY or not calendar.done(None)) and (
                calendar.due(catching_up) or _failed(job)
            ):
                run(job, True)
        jobs.append(job)
    with watch(space, name, SCOPE) as job:
        labels.settle(job, chase=True)
        # A judge that can't be built is reported by its cycles, once; a canary asks about retirement itself.
        if not any(earlier.problems for earlier in jobs) and not jobs[0].results:
            asking.check_retirement(job, asking.current_judge(job))
        with job.ledger() as book:
            book.succeeded(SCOPE)
    return [*jobs, job]


def finish(space: Workspace, jobs: Sequence[Job]) -> Outcome:
    with watch(space, PROJECT, CRASH_SCOPE) as job:
        _digest(space)
        if not any(earlier.problems for earlier in jobs):
            with job.ledger() as book:
                book.succeeded(CRASH_SCOPE)
    return _heartbeat(space, deliver(space, [*jobs, job]))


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
    stuck = any(alert.rule in BLOCKING for standing in outcome.standings for alert in standing.alerts)
    if outcome.problems or outcome.failures or stuck:
        log.warning("the heartbeat was not pinged, since not all is well")
        return outcome
    try:
        urlopen(secret(variable), timeout=HEARTBEAT_TIMEOUT).close()
    except (ConfigError, OSError, HTTPException, ValueError) as error:
        problem = Problem(PROJECT, scrub(f"the heartbeat was not pinged: {error}"), 4)
        return replace(outcome, problems=[problem])
    return outcome


def report_crash(folder: str, flow: str, cause: str) -> None:
    space = begin(folder)
    with ledger(space, PROJECT) as book:
        detail = (
            f"The {flow} flow crashed: {scrub(cause)} The next follow-up carries on from where it stopped."
        )
        book.raise_(Rule.JUDGE_FAILED, CRASH_SCOPE, detail)
    outbox.send(space)


def require_history(space: Workspace) -> None:
    """For a job that must restore its store before it starts."""
    if space.store.path.exists():
        with space.store.reading() as db:
            if versions.current(db):
                return
    raise StoreError(
        f"{space.store.path.name} is missing or empty, and --require-store is set. Restore it, "
        "or run once without the flag to start a history."
    )


def _failed(job: Job) -> bool:
    """Whether the cycle's last try failed, in a way that another might mend."""
    with job.space.store.reading() as db:
        opened = alerts.open_alerts(db, job.name)
    return any(a.scope == job.scope and a.rule in (*BLOCKING, Rule.NO_TRAFFIC) for a in opened)


def _needs_recalibration(job: Job, calendar: Calendar) -> bool:
    if not job.space.project.config.judges[job.name].auto_recalibrate:
        return False
    version = asking.current_judge(job).version
    own = [result for result in calendar.history if result.version == version]
    with job.space.store.reading() as db:
        changed = len(versions.uses(db, job.name)) > 1 and not any(result.kappa for result in own)
        red_flag = any(map(recalibration.is_red_flag, alerts.open_alerts(db, job.name)))
    failures = sum(result.date == job.space.today and not result.kappa for result in own)
    return (changed or red_flag) and failures < MAX_TRIES_A_DAY
