"""What all channels share: a deadline, a few retries, and a failure that holds no secret."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from typing import Any, TypeVar
from urllib.error import HTTPError

from tenacity import Retrying, retry_if_exception, stop_after_attempt

from calibration.errors import ConfigError
from calibration.secrets import scrub
from calibration.text import shorten
from calibration.waiting import as_asked, retry_after, within

T = TypeVar("T")

TIMEOUT_SECONDS = 10
ATTEMPTS = 3
FIRST_WAIT_SECONDS = 0.5
MAX_WAIT_SECONDS = 30.0


@dataclass(frozen=True)
class Envelope:
    """What a channel may need to know of a message, beyond what it says."""

    judge: str = ""
    number: int | None = None
    incident: str | None = None
    """The key of its story. A pager gets no message that has none."""
    ends_incident: bool = False
    state: Path | None = None
    """A folder in which a service's own ids may be kept."""
    reached: set[str] = field(default_factory=set)
    """The hashes of the recipients who have it. Sending adds to them."""


class NotSent(Exception):
    def __init__(
        self, cause: str, retry_after: float | None = None, unreachable: bool = False, throttled: bool = False
    ) -> None:
        super().__init__(shorten(scrub(cause), 200))
        self.retry_after = retry_after
        self.unreachable = unreachable
        self.throttled = throttled

    @property
    def permanent(self) -> bool:
        return self.retry_after is None and not self.unreachable


def patiently(who: str, send: Callable[[], T], timeouts: int = 1) -> T:
    """Retries only what was plainly not taken; a dropped connection may have been delivered."""

    def soon(error: BaseException) -> bool:
        return (
            isinstance(error, NotSent)
            and error.retry_after is not None
            and error.retry_after <= MAX_WAIT_SECONDS
        )

    retrying = Retrying(
        retry=retry_if_exception(soon),
        wait=as_asked(FIRST_WAIT_SECONDS, MAX_WAIT_SECONDS),
        stop=stop_after_attempt(ATTEMPTS),
        reraise=True,
    )
    return retrying(_failures(who)(lambda: within(timeouts * TIMEOUT_SECONDS, send)))


def refusal(who: str, status: int, said: str, headers: Mapping[str, Any], passing: bool = False) -> NotSent:
    cause = f"{who} answered {status}: {said}" if said else f"{who} answered {status}"
    asked = retry_after(headers)
    if status == 429 or status >= 500 or passing:
        return NotSent(cause, FIRST_WAIT_SECONDS if asked is None else asked, throttled=status == 429)
    return NotSent(cause)


@contextmanager
def _failures(who: str) -> Iterator[None]:
    try:
        yield
    except HTTPError as error:
        raise refusal(who, error.code, error.reason, dict(error.headers)) from None
    except (OSError, HTTPException) as error:
        raise NotSent(f"{who} can't be reached: {error}", unreachable=True) from None
    except (ConfigError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise NotSent(str(error)) from None
