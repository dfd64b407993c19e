"""The keys that name a model, and say how to reach it."""

import os
import re
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from calibration.config.values import CloudName, Section, Url, Variable


class Price(Section):
    """In dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Endpoint(Section):
    """A model, and how to reach it."""

    provider: Literal["openai", "anthropic", "python", "panel", "none"] = "openai"
    model: str | None = None
    allow_floating_model: bool = False
    api: Literal["chat", "responses"] = "chat"
    cloud: Literal["azure", "bedrock", "vertex"] | None = None
    region: CloudName | None = None
    cloud_project: CloudName | None = None
    base_url: Url | None = None
    api_key_env: Variable | None = None
    headers: dict[str, str] = {}
    headers_env: dict[str, Variable] = {}
    query_params: dict[str, str] = {}
    served_model_header: str | None = None
    params: dict[str, Any] = {}
    timeout_seconds: float = Field(default=60, gt=0)
    price: Price | None = None

    @property
    def chat(self) -> bool:
        return self.provider in ("openai", "anthropic")

    @property
    def address(self) -> str | None:
        """Its `base_url`, or else the one that the SDKs take from the environment."""
        is_direct = self.chat and not self.cloud
        from_environment = os.environ.get(self.variable("BASE_URL"), "").strip() if is_direct else ""
        return self.base_url or from_environment or None

    @property
    def is_providers_own(self) -> bool:
        """Whether its address is the provider's, or that of one of its regions or of a cloud."""
        if self.cloud or not self.address:
            return True
        parts = urlsplit(self.address)
        return parts.scheme == "https" and f".{parts.hostname}".endswith(f".api.{self.provider}.com")

    @property
    def takes_usual_credentials(self) -> bool:
        """What the environment holds for the provider goes only where the environment would send it."""
        return not self.cloud and (not self.base_url or self.is_providers_own)

    @property
    def key_variable(self) -> str | None:
        """None if it is sent no key."""
        return self.api_key_env or (self.variable("API_KEY") if self.takes_usual_credentials else None)

    def variable(self, setting: str) -> str:
        """The name under which the provider's SDK looks for a setting."""
        return f"{self.provider.upper()}_{setting}"

    @model_validator(mode="after")
    def _pinned(self) -> Self:
        if self.chat and not self.model:
            raise ValueError(f"provider {self.provider} needs a model")
        if "latest" in re.split(r"[^a-z]+", (self.model or "").lower()) and not self.allow_floating_model:
            raise ValueError(
                f'model "{self.model}" floats: the provider changes it without notice. '
                "Pin a dated snapshot, or set allow_floating_model: true"
            )
        prompt = {"input", "instructions", "background"} if self.api == "responses" else {"messages"}
        if reserved := self.params.keys() & {"model", "stream", *prompt}:
            raise ValueError(f"params can't set {min(reserved)}")
        return self

    @model_validator(mode="after")
    def _fits_its_cloud(self) -> Self:
        slips = {
            "api: responses goes with provider: openai": self.api == "responses"
            and self.provider != "openai",
            "cloud goes with provider openai or anthropic": self.cloud and not self.chat,
            "region goes with cloud bedrock or vertex": self.region and self.cloud in (None, "azure"),
            "cloud_project goes with cloud: vertex": self.cloud_project and self.cloud != "vertex",
            "cloud azure needs base_url, such as https://NAME.openai.azure.com": self.cloud == "azure"
            and not self.base_url,
            "cloud vertex needs region, such as europe-west4 or global": self.cloud == "vertex"
            and not (self.region or self.base_url),
        }
        if slip := next((slip for slip, applies in slips.items() if applies), None):
            raise ValueError(slip)
        return self
