"""A cloud is another way to make an SDK's client: with the cloud's own address, and its usual sign-in."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib import import_module
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from calibration.config import Endpoint
from calibration.errors import ConfigError
from calibration.judges.providers.faults import no_sign_in
from calibration.secrets import secret

Token = Callable[[], Awaitable[str]]
"""Gives a token, renewed if it is about to expire."""

_NEEDS = {"azure": "azure.identity", "bedrock": "botocore", "vertex": "google.auth.transport.requests"}
_AZURE_SCOPES = {
    "openai": "https://cognitiveservices.azure.com/.default",
    "anthropic": "https://ai.azure.com/.default",
}
_GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


def client(sdk: ModuleType, endpoint: Endpoint, options: dict[str, Any]) -> Any:
    """`options` are those that every client takes. A key in `api_key_env` takes the sign-in's place."""
    cloud = endpoint.cloud or ""
    key = secret(endpoint.api_key_env) if endpoint.api_key_env else None
    try:
        if not key:
            import_module(_NEEDS[cloud])
    except ImportError:
        raise ConfigError(
            f"cloud {cloud} needs the extra of that name: install judgewatch[{cloud}]"
        ) from None
    try:
        return {"azure": _azure, "bedrock": _bedrock, "vertex": _vertex}[cloud](sdk, endpoint, key, options)
    except ConfigError:
        raise
    except Exception as error:
        raise ConfigError(str(no_sign_in(endpoint, error))) from None


def _azure(sdk: ModuleType, endpoint: Endpoint, key: str | None, options: dict[str, Any]) -> Any:
    if endpoint.provider == "openai":
        return sdk.AsyncOpenAI(
            base_url=_at(endpoint, "/openai/v1"), api_key=key or _entra(endpoint), **options
        )
    sign_in = {"api_key": key} if key else {"azure_ad_token_provider": _entra(endpoint)}
    return sdk.AsyncAnthropicFoundry(base_url=_at(endpoint, "/anthropic"), **sign_in, **options)


def _entra(endpoint: Endpoint) -> Token:
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    return _one_at_a_time(
        get_bearer_token_provider(DefaultAzureCredential(), _AZURE_SCOPES[endpoint.provider])
    )


def _bedrock(sdk: ModuleType, endpoint: Endpoint, key: str | None, options: dict[str, Any]) -> Any:
    given = {name: value for name, value in {"base_url": endpoint.base_url, "api_key": key}.items() if value}
    if endpoint.provider == "anthropic":
        return sdk.AsyncAnthropicBedrock(aws_region=endpoint.region, **given, **options)
    provider = import_module("openai.providers").bedrock(region=endpoint.region, **given)
    return sdk.AsyncOpenAI(provider=provider, **options)


def _vertex(sdk: ModuleType, endpoint: Endpoint, key: str | None, options: dict[str, Any]) -> Any:
    credentials, usual = (None, None) if key else import_module("google.auth").default([_GOOGLE_SCOPE])
    project, region = endpoint.cloud_project or usual, endpoint.region or "global"
    is_whole_address = "/projects/" in (endpoint.base_url or "")
    if not (project or is_whole_address):
        raise ConfigError("the sign-in to vertex names no project. Set cloud_project.")
    if endpoint.provider == "anthropic":
        address = endpoint.base_url and _at(endpoint, "/v1")
        sign_in = {"access_token": key, "credentials": credentials}
        return sdk.AsyncAnthropicVertex(
            region=region, project_id=project, base_url=address, **sign_in, **options
        )

    def token() -> str:
        assert credentials
        if not credentials.valid:
            credentials.refresh(import_module(_NEEDS["vertex"]).Request())
        return str(credentials.token)

    host = "aiplatform.googleapis.com" if region == "global" else f"{region}-aiplatform.googleapis.com"
    server = _at(endpoint, "/v1") if endpoint.base_url else f"https://{host}/v1"
    address = (
        server if is_whole_address else f"{server}/projects/{project}/locations/{region}/endpoints/openapi"
    )
    return sdk.AsyncOpenAI(base_url=address, api_key=key or _one_at_a_time(token), **options)


def _at(endpoint: Endpoint, usual_path: str) -> str:
    """Its `base_url`, which a cloud's console often shows without the path."""
    address = (endpoint.base_url or "").rstrip("/")
    return address if urlsplit(address).path else address + usual_path


def _one_at_a_time(token: Callable[[], str]) -> Token:
    """So that many calls at once renew it once."""
    lock = asyncio.Lock()

    async def awaited() -> str:
        async with lock:
            return await asyncio.to_thread(token)

    return awaited
