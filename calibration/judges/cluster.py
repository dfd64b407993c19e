"""Fans calls out over a Dask cluster in chunks. Workers only answer; they never see the store."""

import time
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from calibration.errors import ConfigError
from calibration.judges import runner
from calibration.judges.calls import Answer, Call, Reply
from calibration.judges.judge import Judge
from calibration.judges.pace import Pace, address

MIN_CHUNK = 25
CONNECT_SECONDS = 30
POLL_SECONDS = 1
NO_WORKERS_SECONDS = 120


@dataclass(frozen=True)
class Chunk:
    judge: Judge
    calls: Sequence[Call]


def answer_chunk(chunk: Chunk) -> list[Reply]:
    return list(runner.run(chunk.judge, chunk.calls, {}))


def _plain_client(address: str, **options: Any) -> Any:
    from distributed import Client

    return Client(address, **options)


@dataclass(frozen=True)
class Cluster:
    """How to reach Dask and what to run there. The flows swap in Prefect's client and a task."""

    connect: Callable[..., Any] = _plain_client
    work: Callable[[Chunk], list[Reply]] = answer_chunk

    def run(
        self, scheduler: str, judge: Judge, calls: Sequence[Call], paces: Mapping[str, Pace]
    ) -> Generator[Reply, None, None]:
        try:
            client = self.connect(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except ImportError:
            raise ConfigError("dask_address needs judgewatch's dask extra to be installed") from None
        except Exception as error:
            # Anything but a scheduler on that port, such as Dask's dashboard, fails in a way of its own.
            raise ConfigError(f"no Dask scheduler answers at dask_address: {error}") from None
        size = max(MIN_CHUNK, 2 * judge.config.concurrency)
        waiting = deque(calls)
        pace, outage = paces.get(address(judge.config)), None
        running: list[Any] = []
        with client:
            while running or (waiting and not outage):
                # One chunk a worker, so that an outage wastes little and a killed worker repeats little.
                while waiting and not outage and len(running) < _workers(client):
                    chunk = Chunk(judge, [waiting.popleft() for _ in range(min(size, len(waiting)))])
                    time.sleep(pace.book(len(chunk.calls)) if pace else 0)
                    running.append(client.submit(self.work, chunk, pure=False))
                for future in _finished(client, running):
                    running.remove(future)
                    replies = future.result()
                    yield from replies
                    if not any(reply.answer.verdicts for reply in replies):
                        outage = Answer(problem=replies[0].answer.problem)
        yield from (Reply(call.run, call.item, call.order, outage) for call in waiting if outage)


def _workers(client: Any) -> int:
    try:
        client.wait_for_workers(1, timeout=NO_WORKERS_SECONDS)
    except TimeoutError:
        raise ConfigError(f"the Dask cluster has had no worker for {NO_WORKERS_SECONDS} s") from None
    return len(client.nthreads())


def _finished(client: Any, running: list[Any]) -> list[Any]:
    checked = time.monotonic()
    while not (done := [future for future in running if future.done()]):
        time.sleep(0.02)
        if time.monotonic() - checked > POLL_SECONDS:
            _workers(client)
            checked = time.monotonic()
    return done
