"""One piece of work on one judge: it holds the judge's lock, and its failure becomes an alert."""

import traceback
from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from filelock import FileLock, Timeout

from calibration.alerts.alert import Rule, Scope
from calibration.cycles.workspace import Workspace
from calibration.errors import (
    AlreadyRunning,
    DataError,
    JudgewatchError,
    NoTraffic,
    StoreError,
    Stuck,
    UsageError,
)
from calibration.logs import log
from calibration.project import keep_state, kept_state
from calibration.scoring.batch import Batch
from calibration.scoring.result import Result
from calibration.secrets import quoted, scrub

LONGEST_RUN = timedelta(hours=20)
_RULES: dict[type[BaseException], Rule] = {DataError: Rule.BAD_DATA, NoTraffic: Rule.NO_TRAFFIC}


@dataclass(frozen=True)
class Problem:
    judge: str
    message: str
    exit_status: int
    in_store: bool = False
    """The store itself failed, so the problem is not recorded there."""
    locked_out: bool = False
    """Another run was doing the same work."""

    def __str__(self) -> str:
        return f"{self.judge}: {self.message}" if self.judge else self.message


class Job:
    """What came of the work is gathered in `results`, `batches` and `problems`."""

    def __init__(self, space: Workspace, name: str, scope: Scope) -> None:
        self.space, self.name, self.scope = space, name, scope
        self.results: list[Result] = []
        self.batches: list[Batch] = []
        self.problems: list[Problem] = []
        self.held = ExitStack()

    def lock(self, work: str) -> None:
        """Lock out other runs of this judge that do the same work."""
        root = self.space.root
        now = self.space.now
        taken = f"locks/{work}/.{self.name}"
        lock = FileLock(self.space.project.state("locks", work, self.name), timeout=0, thread_local=False)
        try:
            self.held.enter_context(lock)
        except Timeout:
            since = kept_state(root, taken)
            if since and now - datetime.fromisoformat(since) >= LONGEST_RUN:
                raise Stuck(
                    f"a run that began on {since[:10]} has not ended, and keeps every later one out. "
                    "Stop its process."
                ) from None
            raise AlreadyRunning(f"another run of {self.name} is under way; this one did nothing") from None
        with suppress(OSError):
            keep_state(root, taken, now.isoformat())

    def lock_calls(self) -> None:
        """Take the right to call the judge, and store the replies that a killed run left behind."""
        self.lock("calls")
        self.space.journal(self.name).recover()

    def fail(self, error: BaseException) -> None:
        message = describe(error)
        if not isinstance(error, JudgewatchError):
            log.error("%s", scrub("".join(traceback.format_exception(error))))
        status = error.exit_status if isinstance(error, JudgewatchError) else 1
        self.problems.append(
            Problem(
                self.name, message, status, isinstance(error, StoreError), isinstance(error, AlreadyRunning)
            )
        )
        if isinstance(error, AlreadyRunning | UsageError | StoreError):
            return
        rule = next((rule for kind, rule in _RULES.items() if isinstance(error, kind)), Rule.JUDGE_FAILED)
        try:
            self.space.decide(self.name, lambda ledger: ledger.raise_(rule, self.scope, message))
        except StoreError as trouble:
            self.fail(trouble)


def describe(error: BaseException) -> str:
    known = isinstance(error, JudgewatchError)
    return scrub(str(error) if known else f"crashed: {type(error).__name__}: {quoted(error, 400)}")


@contextmanager
def watch(space: Workspace, name: str, scope: Scope) -> Iterator[Job]:
    """No failure gets past this, so one judge's never stops another's."""
    job = Job(space, name, scope)
    with job.held:
        try:
            yield job
        except (Exception, SystemExit, CancelledError) as error:
            job.fail(error)
