"""Makes many calls at once, and yields each reply as it arrives."""

import asyncio
import queue
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from calibration.judges.calls import Answer, Call, CallFailed, Fault, Reply
from calibration.judges.judge import Judge
from calibration.judges.pace import Pace
from calibration.judges.session import Asker, session

T = TypeVar("T")
MIN_OUTAGE = 4
MIN_ITEM_FAULTS = 20
SETTLE_SECONDS = 0.5


def run(judge: Judge, calls: Sequence[Call], paces: Mapping[str, Pace]) -> Generator[Reply, None, None]:
    """One reply for each call; those with no answer come last, with the cause.

    The calls run on a thread of their own, so that a slow reader of the replies doesn't hold them up.
    """
    arrived: queue.SimpleQueue[Reply | BaseException | None] = queue.SimpleQueue()
    loop = asyncio.new_event_loop()
    task = loop.create_task(_run(judge, calls, paces, arrived.put))

    def work() -> None:
        try:
            loop.run_until_complete(task)
            arrived.put(None)
        except BaseException as error:
            arrived.put(error)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        for reply in iter(arrived.get, None):
            if isinstance(reply, BaseException):
                raise reply
            yield reply
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join(timeout=5)
        with suppress(RuntimeError):
            loop.close()


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine from plain code, even under a notebook's event loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


async def _run(
    judge: Judge, calls: Sequence[Call], paces: Mapping[str, Pace], emit: Callable[[Reply], None]
) -> None:
    async with session(judge, paces) as ask:
        workers = judge.config.concurrency
        last = await _Pass(ask, emit, deque(calls), workers).run()
        failed = last.failed
        if last.waiting and not last.hopeless:
            last = await _Pass(ask, emit, last.waiting, workers).run()
            failed += last.failed
        # What is missing is asked for once more. A function's calls can hold each other up: a few go singly.
        if failed and not last.hopeless and not last.waiting:
            singly = judge.config.function and len(failed) <= workers
            last = await _Pass(ask, emit, deque(call for call, _ in failed), 1 if singly else workers).run()
            failed = last.failed
    for call, cause in [*failed, *((call, str(last.stopped)) for call in last.waiting)]:
        emit(Reply(call.run, call.item, call.order, Answer(problem=cause)))


@dataclass
class _Pass:
    """One pass over the calls, which stops early when failures show that the rest would fail too."""

    ask: Asker
    emit: Callable[[Reply], None]
    waiting: deque[Call]
    workers: int
    failed: list[tuple[Call, str]] = field(default_factory=list)
    answered: int = 0
    stopped: CallFailed | None = None
    failed_in_a_row: int = 0

    @property
    def hopeless(self) -> bool:
        """Whether the judge is plainly down."""
        return self.stopped is not None and (self.stopped.fault is Fault.FATAL or not self.answered)

    async def run(self) -> Self:
        total = len(self.waiting)
        await asyncio.gather(*(self._work(total) for _ in range(min(self.workers, total))))
        return self

    async def _work(self, total: int) -> None:
        while self.waiting and not self.stopped:
            call = self.waiting.popleft()
            try:
                self.emit(await self.ask(call))
            except CallFailed as failure:
                self.failed.append((call, str(failure)))
                self.failed_in_a_row += 1
                if self.failed_in_a_row >= self._patience(failure.fault, total):
                    self.stopped = self.stopped or failure
                elif failure.fault is not Fault.ITEM:
                    # The other workers may be about to fail too; a new call now would double the wait.
                    await asyncio.sleep(SETTLE_SECONDS)
            else:
                self.answered += 1
                self.failed_in_a_row = 0

    def _patience(self, fault: Fault, total: int) -> int:
        if fault is Fault.FATAL:
            return 1
        return max(MIN_ITEM_FAULTS, total // 10) if fault is Fault.ITEM else max(MIN_OUTAGE, self.workers)
