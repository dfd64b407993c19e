"""Reads another tool's API. It waits when it is told to, and never takes a failure for the end."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from calibration.errors import DataError
from calibration.secrets import quoted
from calibration.waiting import as_asked, retry_after

if TYPE_CHECKING:
    import httpx2

TIMEOUT_SECONDS = 60
ATTEMPTS = 4
THROTTLED_ATTEMPTS = 10
FIRST_BACKOFF = 0.5
LONGEST_BACKOFF = 15
MAX_WAIT_SECONDS = 120


class NotThere(DataError):
    """The server answered 404."""


class ServerFault(DataError):
    """The server answered 500, however often it was asked."""


@dataclass
class _Failed(Exception):
    error: DataError
    attempts: int
    """That such a failure deserves."""
    retry_after: float | None = None


class Api:
    def __init__(self, title: str, client: "httpx2.Client") -> None:
        self.title, self._client = title, client

    def read(self, path: str, params: Mapping[str, Any], post: bool = False) -> dict[str, Any]:
        """`post` sends the parameters as JSON, which some searches need."""
        given = {key: value for key, value in params.items() if value is not None}
        retrying = Retrying(
            retry=retry_if_exception_type(_Failed),
            wait=as_asked(FIRST_BACKOFF, LONGEST_BACKOFF),
            stop=_is_no_use,
            reraise=True,
        )
        try:
            return retrying(self._try, path, given, post)
        except _Failed as failed:
            raise failed.error from None

    def _try(self, path: str, params: Mapping[str, Any], post: bool) -> dict[str, Any]:
        import httpx2

        try:
            response = self._client.post(path, json=params) if post else self._client.get(path, params=params)
        except httpx2.RequestError as error:
            raise _Failed(DataError(f"{self.title} can't be reached: {quoted(error)}"), ATTEMPTS) from None
        if response.status_code != 200:
            raise _Failed(
                self._refusal(response), _attempts_after(response.status_code), retry_after(response.headers)
            )
        return self._body(response)

    def pages(
        self,
        path: str,
        params: Mapping[str, Any],
        cursor_of: Callable[[dict[str, Any]], Any],
        cursor: str = "cursor",
        post: bool = False,
    ) -> Iterator[dict[str, Any]]:
        """To the end, even past empty pages. `cursor` names the parameter that asks for the next."""
        used: set[str | None] = set()
        following = None
        while following not in used:
            used.add(following)
            yield (page := self.read(path, {**params, cursor: following}, post))
            if not (following := cursor_of(page)):
                return
        raise DataError(f"{self.title} gave the same page twice, so it was only half read")

    def _body(self, response: "httpx2.Response") -> dict[str, Any]:
        try:
            body = response.json()
        except ValueError:
            body = None
        if not isinstance(body, dict) or body.get("error") or body.get("error_code"):
            raise DataError(f"{self.title} gave an answer that is not its API's, or is cut short. Check url")
        return body

    def _refusal(self, response: "httpx2.Response") -> DataError:
        status = response.status_code
        said = f"{self.title} answered HTTP {status} at {response.url.path}"
        if status in (401, 403):
            return DataError(f"{said}: it refused the key, or needs one. Check key_env and user_env")
        if status == 404:
            return NotThere(f"{said}. Check url and project, and that the server is recent enough")
        # The body is left out, since a proxy's may repeat the request's headers.
        kind = ServerFault if status == 500 else DataError
        return kind(f"{said} ({'it is rate limited' if status == 429 else response.reason_phrase})")


def _is_no_use(state: RetryCallState) -> bool:
    failed = state.outcome and state.outcome.exception()
    assert isinstance(failed, _Failed)
    return state.attempt_number >= failed.attempts or state.upcoming_sleep > MAX_WAIT_SECONDS


def _attempts_after(status: int) -> int:
    if status == 429:
        return THROTTLED_ATTEMPTS
    return ATTEMPTS if status >= 500 else 1


@contextmanager
def connect(title: str, url: str, user: str | None, key: str | None) -> Iterator[Api]:
    """With a user, by basic authentication; with a key alone, as a bearer."""
    import httpx2

    headers = {"Authorization": f"Bearer {key}"} if key and not user else {}
    auth = (user, key) if user and key else None
    with httpx2.Client(base_url=url, auth=auth, headers=headers, timeout=TIMEOUT_SECONDS) as client:
        yield Api(title, client)
