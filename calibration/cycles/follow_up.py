"""The daily chores, and whatever cycle is due but has not run."""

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
    chasing,
    direct_messages,
    experts,
    expiry,
    inbox,
    outside_labels,
    recalibration,
    retirement,
    spot_check,
    statuses,
)
from calibration.cycles.job import Job, Problem, watch
from calibration.cycles.ledger import Ledger
from calibration.cycles.outcome import Outcome, deliver
from calibration.cycles.startup import guarded
from calibration.cycles.steps import DIRECT, Engine
from calibration.cycles.versions import current_judge
from calibration.cycles.workspace import Workspace
from calibration.errors import ConfigError
from calibration.logs import log
from calibration.notify import compose
from calibration.periods import SERIES, Kind
from calibration.secrets import scrub, secret_address
from calibration.waiting import within

CHORES, FLOWS = Scope(Part.CHORES), Scope(Part.FLOWS)
DIGEST = "digest"
"""The setting that has the week of the last one."""
HEARTBEAT_TIMEOUT = 10


def run(
    space: Workspace, engine: Engine = DIRECT, names: list[str] | None = None, catching_up: bool = True
) -> Outcome:
    outcome = engine.step(deliver)(space, chores(space, engine, names, catching_up))
    return engine.step(ping_heartbeat)(space, outcome)


def chores(space: Workspace, engine: Engine, names: list[str] | None, catching_up: bool) -> list[Job]:
    """Unless `catching_up`, a cycle is due even if its time came before the judge was first seen."""
    chosen = space.project.judges(names)
    jobs = [*direct_messages.collect(space, engine), *inbox.read_inbox(space, engine)]
    space.load(*chosen)
    jobs += engine.for_each(chosen, partial(attend, space, engine, catching_up))
    with watch(space, PROJECT, FLOWS) as job:
        engine.step(expiry.expire_text)(space)
        engine.step(chase)(space, chosen)
        engine.step(post_digest)(space)
        if not any(earlier.problems for earlier in jobs):
            space.decide(PROJECT, lambda ledger: ledger.succeeded(FLOWS))
    return [*jobs, job]


def attend(space: Workspace, engine: Engine, catching_up: bool, name: str) -> list[Job]:
    """Run what is due of one judge, score its batches, and remind."""
    jobs = []
    for kind in SERIES:
        with watch(space, name, CHORES if kind is Kind.EXPERT_REVIEW else Scope.of(kind)) as job:
            jobs.append(job)
            # A judge that can't be built fails here, and is reported as its canary.
            if kind is Kind.CANARY:
                engine.step(current_judge)(space, name)
            if (why := due(space.status(name), kind, catching_up)) and space.judge_if_whole(name):
                _run_due(job, engine, kind, why)
    with watch(space, name, CHORES) as job:
        # A canary asks about retirement itself.
        if not any(earlier.problems for earlier in jobs) and not jobs[0].results:
            engine.step(ask_about_retirement)(space, name)
        job.results += engine.step(batch_results.score_batches)(space, name)
        has_failed = any(earlier.problems for earlier in jobs if earlier.scope == CHORES)
        space.decide(name, lambda ledger: None if has_failed else ledger.succeeded(CHORES))
    return [*jobs, job]


def chase(space: Workspace, names: list[str]) -> None:
    chasing.ask_adjudicators(space, names)
    chasing.remind(space, names)


def ask_about_retirement(space: Workspace, name: str) -> None:
    said = retirement.notice(space.judge(name), space.today)
    space.decide_quietly(name, lambda ledger: retirement.note(ledger, said))


def post_digest(space: Workspace) -> None:
    """Once a week, if Slack is to have one."""
    week, slack = Kind.CANARY.period(space.today), space.project.config.slack
    found: list[Status] = []
    if slack and slack.digest and space.known.settings.get(DIGEST) != week:
        with space.store.reading() as db:
            found, _ = statuses.as_of_today(space, db, space.project.judges())

    def post(ledger: Ledger) -> None:
        if found and ledger.settings.get(DIGEST) != week:
            ledger.keep(DIGEST, week)
            ledger.untold.news.append(compose.digest(found, week))

    space.decide(PROJECT, post)


def report_crash(folder: str, flow: str, cause: str) -> None:
    detail = f"The {flow} flow crashed: {scrub(cause)} The next follow-up carries on from where it stopped."
    with guarded("report of a crash", folder) as space:
        space.decide(PROJECT, lambda ledger: ledger.raise_(Rule.JUDGE_FAILED, FLOWS, detail))
        space.outbox.send()


def _run_due(job: Job, engine: Engine, kind: Kind, why: Due) -> None:
    match kind:
        case Kind.CANARY:
            canary.run(job, engine, if_due=True)
        case Kind.SPOT_CHECK:
            spot_check.run(job, engine, if_due=True)
        case Kind.RECALIBRATION:
            recalibration.run(job, engine, if_due=why is Due.CYCLE, automatic=why is Due.EXTRA)
        case Kind.EXPERT_REVIEW:
            experts.catch_up(job, engine)
        case Kind.OUTSIDE:
            outside_labels.pull_lately(job, engine)


def ping_heartbeat(space: Workspace, outcome: Outcome) -> Outcome:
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
