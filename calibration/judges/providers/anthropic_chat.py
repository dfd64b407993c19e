"""Anthropic, directly or behind a gateway."""

import json
from datetime import date
from urllib.parse import quote

import anthropic
import httpx2

from calibration.config import Endpoint
from calibration.judges.calls import Answer
from calibration.judges.judge import params_of
from calibration.judges.prompts import Prompt
from calibration.judges.providers.chat import client, exchange, optional_text
from calibration.judges.providers.faults import malformed

_UNFINISHED = {
    "max_tokens": "cut short by the token limit",
    "model_context_window_exceeded": "cut short by the context window",
    "refusal": "refused",
}
_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class AnthropicChat:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.client = client(anthropic, endpoint)

    async def complete(self, prompt: Prompt) -> Answer:
        sent = {
            "model": self.endpoint.model,
            "messages": [{"role": "user", "content": prompt.user}],
            **({"system": prompt.system} if prompt.system else {}),
            **params_of(self.endpoint),
        }
        request = self.client.post("/v1/messages", body=sent, cast_to=httpx2.Response)
        body = await exchange(anthropic, self.endpoint, request)
        try:
            usage = body.get("usage") or {}
            finish = optional_text(body.get("stop_reason"))
            texts = [
                block["text"] if block["type"] == "text" else json.dumps(block["input"], ensure_ascii=False)
                for block in body["content"]
                if block["type"] in ("text", "tool_use")
            ]
            return Answer(
                text="\n".join(texts),
                problem=_UNFINISHED.get(finish or ""),
                model=optional_text(body.get("model")),
                finish_reason=finish,
                response_id=optional_text(body.get("id")),
                input_tokens=sum(int(usage.get(part) or 0) for part in _INPUT),
                output_tokens=int(usage.get("output_tokens") or 0),
            )
        except (LookupError, TypeError, AttributeError, ValueError):
            raise malformed(body) from None

    async def retirement(self) -> date | None:
        request = self.client.get(f"/v1/models/{quote(self.endpoint.model or '')}", cast_to=httpx2.Response)
        announced = (await exchange(anthropic, self.endpoint, request)).get("retires_at")
        return date.fromisoformat(str(announced)[:10]) if announced else None

    async def close(self) -> None:
        await self.client.close()
