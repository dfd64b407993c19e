"""A model that is a function in this process, so that the demo and the tests need no server and no SDK."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

from calibration.config import Endpoint
from calibration.judges.calls import Answer
from calibration.judges.prompts import Prompt

Model = Callable[[Endpoint, Prompt], Awaitable[Answer]]

_models: dict[str | None, Model] = {}


@dataclass(frozen=True)
class InProcessChat:
    endpoint: Endpoint
    model: Model

    async def complete(self, prompt: Prompt) -> Answer:
        return await self.model(self.endpoint, prompt)

    async def retirement(self) -> date | None:
        return None

    async def close(self) -> None:
        pass


@contextmanager
def standing_in(address: str, model: Model) -> Iterator[None]:
    """For the server at an address, while it lasts."""
    _models[address] = model
    try:
        yield
    finally:
        del _models[address]


def at(endpoint: Endpoint) -> InProcessChat | None:
    model = _models.get(endpoint.address)
    return InProcessChat(endpoint, model) if model else None
