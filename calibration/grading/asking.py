"""What every cycle that calls a judge does first, and how it asks."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import timedelta

from calibration.alerts.rules import THRESHOLD_RULES
from calibration.data import suites
from calibration.data.golden import GoldenSet
from calibration.data.items import Item
from calibration.errors import ConfigError
from calibration.jobs import outbox
from calibration.jobs.job import Job
from calibration.jobs.ledger import Ledger
from calibration.jobs.workspace import Workspace, log
from calibration.judges import runner, session
from calibration.judges.calls import Call, CallFailed, Reply
from calibration.judges.judge import Judge, build_judge, describe_change, golden_of
from calibration.judges.pace import paces
from calibration.records.alerts import Rule
from calibration.store import runs, versions
from calibration.store.database import Db
from calibration.store.runs import Run

RETIREMENT_NOTICE = timedelta(days=60)

Orders = Callable[[Item], Sequence[str]]


def current_judge(job: Job) -> Judge:
    """The judge as configured now. If that is a new version, it is recorded and supersedes the last."""
    judge = build_judge(job.space.project, job.name)
    with job.space.store.reading() as db:
        if versions.current(db).get(job.name) == judge.version:
            return judge
    with job.ledger(announce=False) as book:
        *_, last = [None, *versions.uses(book.db, job.name)]
        if not last or last.version != judge.version:
            since = max(job.space.today, last.since) if last else job.space.today
            versions.add_use(book.db, job.name, judge.version, judge.definition, since)
            if last:
                _supersede(book, last.version, judge)
    return judge


def _supersede(book: Ledger, last: str, judge: Judge) -> None:
    before, now = versions.definition(book.db, judge.name, last), judge.definition
    log.info("%s: version %s follows %s (%s)", judge.name, judge.version, last, describe_change(before, now))
    moved_on = any(before.get(key) != now.get(key) for key in ("model", "members"))
    book.resolve(
        lambda a: a.rule not in THRESHOLD_RULES if a.level else a.rule is Rule.MODEL_RETIRING and moved_on,
        f"Superseded by version {judge.version}.",
    )


def checked_golden(space: Workspace, judge: Judge, record: bool = False) -> GoldenSet:
    """The judge's golden set, which has passed its suite now or before. `record` makes it the current one."""
    golden = golden_of(space.project, judge)
    for warning in golden.warnings():
        log.warning("%s", warning)
    canary = [item for item in judge.scored(golden) if not item.holdout]
    stamp = f"passed {suites.golden_stamp(golden, judge.scale, canary)}"

    def unrecorded(db: Db) -> bool:
        latest = [use.version for use in versions.golden_uses(db, judge.name)[-1:]]
        return record and latest != [golden.version]

    with space.store.reading() as db:
        passed, new = versions.setting(db, stamp), unrecorded(db)
    if not passed:
        suites.check_golden(golden, judge.scale, canary)
    if new or not passed:
        with space.store.writing() as db:
            if not passed:
                versions.keep_setting(db, stamp, golden.version)
            if unrecorded(db):
                use = versions.GoldenUse(golden.version, space.today, len(golden.items))
                versions.add_golden(db, judge.name, use, golden.items)
    return golden


def lacking(run: Run, items: Iterable[Item], orders: Orders) -> list[Call]:
    return [
        Call(run.id, item.key, order, item.id, item.fields)
        for item in items
        for order in orders(item)
        if not run.answer(item.key, order).verdict
    ]


def within_budget(judge: Judge, requests: int) -> None:
    if requests > judge.config.max_calls:
        raise ConfigError(
            f"this run of {judge.name} needs {requests:,} calls, over its max_calls of "
            f"{judge.config.max_calls:,}, so none was made. Raise max_calls, or use fewer items."
        )


def ask(job: Job, judge: Judge, calls: Sequence[Call], title: str) -> None:
    """Make the calls, and store each reply."""
    if not calls:
        return
    outbox.send_early(job.space)
    project = job.space.project
    if scheduler := project.config.dask_address:
        replies = job.cluster.run(scheduler, judge, calls, paces(project))
    else:
        replies = runner.run(judge, calls, paces(project))
    with closing(replies), job.journal.keeping() as keep:
        for reply in _with_progress(replies, len(calls), f"{judge.name}: {title}"):
            keep(reply)


def load(job: Job, run: int, with_text: bool = False) -> Run:
    with job.space.store.reading() as db:
        return runs.load(db, [run], with_text)[0]


def check_retirement(job: Job, judge: Judge) -> None:
    """Raise or resolve `model_retiring`, for the run's message to carry."""
    with suppress(CallFailed, TimeoutError):
        soon = retiring(judge, job.space)
        with job.ledger(announce=False) as book:
            if soon:
                book.raise_(Rule.MODEL_RETIRING, "model", soon)
            else:
                book.succeeded("model")


def retiring(judge: Judge, space: Workspace) -> str | None:
    for model in judge.members or [judge]:
        day = runner.wait_for(session.retirement(model.config)) if model.config.chat else None
        if day and day - space.today <= RETIREMENT_NOTICE:
            return f"The provider retires {model.config.model} on {day}."
    return None


def _with_progress(replies: Iterator[Reply], total: int, title: str) -> Iterable[Reply]:
    if not sys.stderr.isatty() or threading.current_thread() is not threading.main_thread():
        return replies
    from rich.console import Console
    from rich.progress import track

    return track(replies, title, total, console=Console(stderr=True), transient=True)
