"""What the chat providers share: credentials, and telling apart the ways in which a request fails."""

import json
import os
import ssl
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from datetime import date
from functools import cache
from types import ModuleType
from typing import Any, Protocol

from calibration.config import Endpoint
from calibration.judges.calls import Answer, CallFailed, Fault
from calibration.judges.prompts import Prompt
from calibration.secrets import quoted, secret

MAX_RETRY_AFTER = 60.0
_ADVICE = {
    401: "the API key was refused",
    402: "the account can't be charged",
    403: "the API key may not use this model",
    404: "no such model or address; the model may be retired, or base_url wrong in its /v1",
    429: "rate limited or out of quota",
}
_TOO_LONG = {"context_length_exceeded", "string_above_max_length", "content_filter"}


class Chat(Protocol):
    """A provider. An Answer from `complete` has a `problem` if it is cut short or refused, and no verdict."""

    async def complete(self, prompt: Prompt) -> Answer: ...

    async def retirement(self) -> date | None: ...

    async def close(self) -> None: ...


@cache
def tls_context() -> ssl.SSLContext:
    """Shared by all clients, since loading the certificates takes longer than a call."""
    import httpx2

    return httpx2.create_ssl_context()


def client_options(endpoint: Endpoint, default_key: str) -> dict[str, Any]:
    """The arguments that both SDKs' clients take. The runner is the only retry layer."""
    keyless = endpoint.base_url and not endpoint.api_key_env and not os.environ.get(default_key)
    from_env = {header: secret(variable) for header, variable in endpoint.headers_env.items()}
    return {
        "api_key": "none" if keyless else secret(endpoint.api_key_env or default_key),
        "base_url": endpoint.base_url,
        "default_headers": {"Cache-Control": "no-cache", **endpoint.headers, **from_env},
        "default_query": endpoint.query_params,
        "max_retries": 0,
        "timeout": endpoint.timeout_seconds,
    }


async def exchange(sdk: ModuleType, endpoint: Endpoint, request: Awaitable[Any]) -> dict[str, Any]:
    """The JSON body of a response, with `model` as a gateway's header reports it."""
    try:
        response = await request
    except sdk.APITimeoutError:
        raise timed_out(endpoint) from None
    except sdk.APIConnectionError as error:
        raise CallFailed(f"can't connect: {quoted(error.__cause__ or error)}", Fault.PASSING) from None
    except sdk.APIStatusError as error:
        raise _refusal(endpoint, error.status_code, error.response.headers, error.body) from None
    body = None
    with suppress(ValueError, RecursionError):
        body = json.loads(response.content)
    if not isinstance(body, dict) or body.get("error"):
        raise malformed(response.text)
    if endpoint.served_model_header:
        body["model"] = response.headers.get(endpoint.served_model_header, body.get("model"))
    return body


def timed_out(endpoint: Endpoint) -> CallFailed:
    return CallFailed(f"timed out: no answer within {endpoint.timeout_seconds:g} s", Fault.TIMEOUT)


def malformed(body: object) -> CallFailed:
    return CallFailed(f"the response is not a model's reply: {quoted(body)}", Fault.PASSING)


def optional_text(value: object) -> str | None:
    return str(value) if value else None


def _refusal(endpoint: Endpoint, status: int, headers: Mapping[str, str], body: object) -> CallFailed:
    error = body.get("error", body) if isinstance(body, dict) else body
    details = error if isinstance(error, dict) else {"message": error}
    codes = {str(details.get("code")), str(details.get("type"))}
    wait = None
    with suppress(KeyError, ValueError):
        wait = max(0.0, float(headers["retry-after"]))

    if status == 429:
        spent = "insufficient_quota" in codes or (endpoint.provider == "anthropic" and wait is None)
        fault = Fault.FATAL if spent or (wait or 0) > MAX_RETRY_AFTER else Fault.PASSING
    elif status in (408, 409) or status >= 500:
        fault = Fault.PASSING
    elif status in (400, 413, 422):
        about_parameter = details.get("param") in (*endpoint.params, "model") and not codes & _TOO_LONG
        fault = Fault.FATAL if about_parameter else Fault.ITEM
    else:
        fault = Fault.FATAL
    advice = f" ({_ADVICE[status]})" if status in _ADVICE else ""
    return CallFailed(f"HTTP {status}{advice}: {quoted(details.get('message') or error)}", fault, wait)
