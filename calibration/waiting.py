"""Waiting on the outside world: never for ever, and for as long as a server asks."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any, TypeVar

from tenacity import RetryCallState

T = TypeVar("T")


def _in_background(work: Callable[[], T]) -> Future[T]:
    """On a daemon thread, since work that hangs can't be stopped and must not keep the process alive."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def within(seconds: float, work: Callable[[], T], meanwhile: Callable[[], object] = tuple) -> T:
    """The work's result, or TimeoutError. A socket's own timeout starts again with every byte."""
    future = _in_background(work)
    meanwhile()
    if not wait([future], seconds).done:
        raise TimeoutError(f"timed out after {seconds:g} s")
    return future.result()


def as_asked(first: float, longest: float) -> Callable[[RetryCallState], float]:
    """For tenacity: as long as the failure's `retry_after` says, or else twice as long each time."""

    def wait(state: RetryCallState) -> float:
        asked = getattr(state.outcome and state.outcome.exception(), "retry_after", None)
        return float(min(longest, first * 2 ** (state.attempt_number - 1)) if asked is None else asked)

    return wait


def retry_after(headers: Mapping[str, Any]) -> float | None:
    """The seconds that a response asks its client to wait."""
    said = {name.lower(): str(value) for name, value in headers.items()}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(said[name]) * unit)
    until, servers_clock = (parsedate_tz(said.get(name)) for name in ("retry-after", "date"))
    if until is None:
        return None
    return max(0.0, mktime_tz(until) - (mktime_tz(servers_clock) if servers_clock else time.time()))


@contextmanager
def repeating(work: Callable[[], None], seconds: float, rest: float = 0) -> Iterator[None]:
    """In the background, with that pause before each round, or `rest` times as long as the last one took."""
    has_ended = threading.Event()

    def repeat() -> None:
        took = 0.0
        while not has_ended.wait(max(seconds, rest * took)):
            began = time.monotonic()
            work()
            took = time.monotonic() - began

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()
