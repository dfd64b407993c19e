"""What a model's tokens cost, by the config or by a package of prices that needs no network."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from calibration.config import Endpoint, Price
from calibration.judges.calls import Answer

_PROBE_TOKENS = 1000
"""Few enough to stay in the tier that ordinary prompts are in."""
_CLOUDS = {"azure": "azure", "bedrock": "aws", "vertex": "google"}


def price_of(endpoint: Endpoint, served: str | None = None) -> Price | None:
    """`served` is for a deployment, whose name says nothing of its model."""
    if endpoint.price or not endpoint.chat:
        return endpoint.price
    if endpoint.cloud:
        return _listed(
            _CLOUDS[endpoint.cloud], None, (served or endpoint.model or "").removeprefix("google/")
        )
    return _listed(endpoint.provider, endpoint.address, endpoint.model or "")


def priced(answer: Answer, price: Price | None) -> Answer:
    """A reply that doesn't count its tokens has no known cost."""
    if price is None or not answer.input_tokens + answer.output_tokens:
        return answer
    return replace(
        answer, cost=(answer.input_tokens * price.input + answer.output_tokens * price.output) / 1e6
    )


def total(answers: Iterable[Answer]) -> Answer:
    """What they took together, in an answer that says nothing. The cost is unknown if any part of it is."""
    parts = list(answers)
    costs = [part.cost for part in parts if part.cost is not None]
    return Answer(
        input_tokens=sum(part.input_tokens for part in parts),
        output_tokens=sum(part.output_tokens for part in parts),
        cost=sum(costs) if 0 < len(costs) == len(parts) else None,
    )


def spent(answers: Iterable[Answer]) -> Answer:
    """The same, of calls that may have failed, and so cost nothing."""
    return total(one for one in answers if one.input_tokens or one.output_tokens or one.cost is not None)


@cache
def _listed(provider: str, base_url: str | None, model: str) -> Price | None:
    """A server that the package doesn't know may charge anything, whatever it calls its model."""
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=_PROBE_TOKENS, output_tokens=_PROBE_TOKENS)
    try:
        found = (
            calc_price(usage, model, provider_api_url=base_url)
            if base_url
            else calc_price(usage, model, provider_id=provider)
        )
    except LookupError:
        return None
    scale = 1e6 / _PROBE_TOKENS
    return Price(input=float(found.input_price) * scale, output=float(found.output_price) * scale)
