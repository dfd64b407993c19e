"""What the chat providers share: credentials, and one exchange with the server."""

import json
import os
import re
import ssl
from collections.abc import AsyncIterator, Awaitable
from contextlib import suppress
from datetime import date
from functools import cache
from types import ModuleType
from typing import Any, Protocol

import httpx2

from calibration.config import ADDRESS, Endpoint
from calibration.errors import ConfigError
from calibration.judges.calls import MAX_REPLY_CHARACTERS, Answer
from calibration.judges.prompts import Prompt
from calibration.judges.providers import clouds
from calibration.judges.providers.faults import TooLong, malformed, no_sign_in, refusal, unreachable
from calibration.secrets import secret

MAX_RESPONSE_BYTES = 16 * MAX_REPLY_CHARACTERS
"""Room for the longest reply, with every character escaped."""
_OWN_ADDRESSES = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}


class Chat(Protocol):
    """A provider. An Answer from `complete` has a `problem` if cut short or refused, and no verdicts."""

    async def complete(self, prompt: Prompt) -> Answer: ...

    async def retirement(self) -> date | None: ...

    async def close(self) -> None: ...


@cache
def tls_context() -> ssl.SSLContext:
    """Shared by all clients, since loading the certificates takes longer than a call."""
    return httpx2.create_ssl_context()


def client(sdk: ModuleType, endpoint: Endpoint) -> Any:
    """Of either SDK. Retries and timeouts are the session's alone."""
    if endpoint.address and not re.fullmatch(ADDRESS, endpoint.address):
        raise ConfigError(f"{endpoint.variable('BASE_URL')} must start with http:// or https://.")
    from_env = {header: secret(variable) for header, variable in endpoint.headers_env.items()}
    withheld = dict.fromkeys(_headers_to_withhold(endpoint), sdk.Omit())
    # Uncompressed, so that the limit on a response's size is a limit on memory.
    usual = {"Cache-Control": "no-cache", "Accept-Encoding": "identity"}
    options = {
        "default_headers": {**withheld, **usual, **endpoint.headers, **from_env},
        "default_query": endpoint.query_params,
        "max_retries": 0,
        "timeout": None,
        "http_client": sdk.DefaultAioHttpClient(verify=tls_context(), event_hooks={"response": [_bound]}),
    }
    if endpoint.cloud:
        return clouds.client(sdk, endpoint, options)
    own = sdk.AsyncOpenAI if endpoint.provider == "openai" else sdk.AsyncAnthropic
    address = endpoint.address or _OWN_ADDRESSES[endpoint.provider]
    return own(api_key=_key(endpoint) or "none", base_url=address, **options)


def _key(endpoint: Endpoint) -> str | None:
    """A server of the team's own may need none."""
    variable = endpoint.key_variable
    is_required = endpoint.api_key_env or endpoint.is_providers_own
    return secret(variable) if variable and (is_required or os.environ.get(variable)) else None


def _headers_to_withhold(endpoint: Endpoint) -> list[str]:
    """Those that the SDKs fill in from the environment, whatever the address."""
    if endpoint.takes_usual_credentials:
        return []
    lines = os.environ.get(endpoint.variable("CUSTOM_HEADERS"), "").splitlines()
    names = ["OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0].strip() for line in lines)]
    return [name for name in names if name]


async def exchange(sdk: ModuleType, endpoint: Endpoint, request: Awaitable[Any]) -> dict[str, Any]:
    """The JSON body of a response, with `model` as a gateway's header reports it."""
    try:
        response = await request
    except sdk.APIConnectionError as error:
        # The SDKs call a refused connection a timeout, so the cause tells more than the class.
        raise unreachable(error.__cause__ or error) from None
    except sdk.APIStatusError as error:
        raise refusal(endpoint, error.status_code, error.response.headers, error.body) from None
    except Exception as error:
        # Each cloud's library has errors of its own, and signs in only as a request goes out.
        if not endpoint.cloud:
            raise
        raise no_sign_in(endpoint, error) from None
    if len(response.content) > MAX_RESPONSE_BYTES:
        raise TooLong
    body = None
    with suppress(ValueError, RecursionError):
        body = json.loads(response.content)
    if not isinstance(body, dict):
        raise malformed(response.text)
    if body.get("error"):
        raise refusal(endpoint, response.status_code, response.headers, body)
    # Azure's Responses API names the deployment as its model.
    names_deployment = endpoint.cloud == "azure" and endpoint.api == "responses"
    if header := endpoint.served_model_header or (names_deployment and "x-ms-served-model"):
        body["model"] = response.headers.get(header, body.get("model"))
    return body


def optional_text(value: object) -> str | None:
    return str(value) if value else None


class _Bounded(httpx2.AsyncByteStream):
    """A response's body, which ends once it is past the limit."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self.stream:
            yield chunk
            size += len(chunk)
            if size > MAX_RESPONSE_BYTES:
                return

    async def aclose(self) -> None:
        await self.stream.aclose()


async def _bound(response: httpx2.Response) -> None:
    response.stream = _Bounded(response.stream)
