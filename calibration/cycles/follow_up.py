"""The daily chores, and whatever cycle is owed but has not run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from http.client import HTTPException
from urllib.request import urlopen

from calibration.alerts.alert import PROJECT, Part, Rule, Scope
from calibration.alerts.schedule import Due, due
from calibration.alerts.status import Status
from calibration.cycles import (
    batch_results,
    canary,
    experts,
    expiry,
    inbox,
    outside_labels,
    recalibration,
    retirement,
    spot_check,
    statuses,
)
from calibration.cycles.delivery import Outcome, deliver
from calibration.cycles.job import Job, Problem, watch
from calibration.cycles.ledger import ledger
from calibration.cycles.renames import current_judge
from calibration.cycles.startup import guarded
from calibration.cycles.steps import DIRECT, Engine
from calibration.cycles.workspace import Workspace, log
from calibration.errors import ConfigError
from calibration.notify import compose, outbox
from calibration.periods import Kind
from calibration.secrets import scrub, secret_address
from calibration.store import settings
from calibration.waiting import within

CHORES, FLOWS = Scope(Part.CHORES), Scope(Part.FLOWS)
HEARTBEAT_TIMEOUT = 10


def run(
    space: Workspace, engine: Engine = DIRECT, names: list[str] | None = None, catching_up: bool = True
) -> Outcome:
    """Unless `catching_up`, a cycle is owed even if its time came before the judge was first seen."""
    chosen = space.project.judges(names)
    imported = engine.step(inbox.read_inbox)(space)
    attended = engine.for_each(chosen, partial(attend, space, engine, catching_up))
    return engine.step(finish)(space, [*imported, *(job for jobs in attended for job in jobs)])


def attend(space: Workspace, engine: Engine, catching_up: bool, name: str) -> list[Job]:
    """Pay what a judge is owed, settle its batches, and remind."""
    jobs, status = [], None
    for kind in Kind:
        with watch(space, name, CHORES if kind is Kind.EXPERT_REVIEW else Scope.of(kind)) as job:
            jobs.append(job)
            status = status or _standing(space, name, kind)
            if (debt := due(status, kind, catching_up)) and space.judge_if_whole(name):
                status = None
                _pay(job, engine, kind, debt)
    with watch(space, name, CHORES) as job:
        # A canary asks about retirement itself.
        if not any(earlier.problems for earlier in jobs) and not jobs[0].results:
            retirement.check(space, space.judge(name))
        with space.store.held():
            job.results += batch_results.settle(
                space, name, chase=bool(space.project.config.judges[name].traffic)
            )
            with ledger(space, name) as book:
                if not jobs[-1].problems:
                    book.succeeded(CHORES)
    return [*jobs, job]


def finish(space: Workspace, jobs: Sequence[Job]) -> Outcome:
    with watch(space, PROJECT, FLOWS) as job:
        expiry.expire(space)
        with ledger(space, PROJECT) as book:
            week = Kind.CANARY.period(space.today)
            slack = space.project.config.slack
            if slack and slack.digest and settings.get(book.db, "digest") != week:
                settings.keep(book.db, "digest", week)
                book.news.append(compose.digest(statuses.read(space, book.db, space.project.judges()), week))
            if not any(earlier.problems for earlier in jobs):
                book.succeeded(FLOWS)
    return _heartbeat(space, deliver(space, [*jobs, job]))


def report_crash(folder: str, flow: str, cause: str) -> None:
    detail = f"The {flow} flow crashed: {scrub(cause)} The next follow-up carries on from where it stopped."
    with guarded("report of a crash", folder) as space:
        with ledger(space, PROJECT) as book:
            book.raise_(Rule.JUDGE_FAILED, FLOWS, detail)
        outbox.send(space)


def _standing(space: Workspace, name: str, kind: Kind) -> Status:
    with space.store.held():
        # A judge that can't be built fails here, and is reported as its canary.
        if kind is Kind.CANARY:
            current_judge(space, name)
        return statuses.one(space, name)


def _pay(job: Job, engine: Engine, kind: Kind, debt: Due) -> None:
    match kind:
        case Kind.CANARY:
            canary.run(job, engine, if_due=True)
        case Kind.SPOT_CHECK:
            spot_check.run(job, engine, if_due=True)
        case Kind.RECALIBRATION:
            recalibration.run(job, engine, if_due=debt is Due.CYCLE, automatic=debt is Due.EXTRA)
        case Kind.EXPERT_REVIEW:
            experts.catch_up(job)
        case Kind.OUTSIDE:
            outside_labels.pull_lately(job)


def _heartbeat(space: Workspace, outcome: Outcome) -> Outcome:
    """Ping the dead man's switch, but only if the pipeline is whole: its silence is the last alarm."""
    variable = space.project.config.heartbeat_url_env
    if not variable:
        return outcome
    if outcome.problems or outcome.failures or any(status.stalled for status in outcome.statuses):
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
