"""OpenAI, and any server or gateway that speaks its protocol."""

from datetime import date
from urllib.parse import quote

import httpx2
import openai

from calibration.config import Endpoint
from calibration.judges.calls import Answer
from calibration.judges.judge import params_of
from calibration.judges.prompts import Prompt
from calibration.judges.providers.chat import client, exchange, optional_text
from calibration.judges.providers.faults import malformed, refusal

_UNFINISHED = {"length": "cut short by the token limit", "content_filter": "stopped by a content filter"}
_USAGE = ("prompt", "completion", "total")


class OpenAIChat:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.client = client(openai, endpoint)

    async def complete(self, prompt: Prompt) -> Answer:
        system = [{"role": "system", "content": prompt.system}] if prompt.system else []
        messages = [*system, {"role": "user", "content": prompt.user}]
        # The SDK's plain `post` sends params exactly as they are, whatever this SDK release knows of.
        sent = {"model": self.endpoint.model, "messages": messages, **params_of(self.endpoint)}
        request = self.client.post("/chat/completions", body=sent, cast_to=httpx2.Response)
        body = await exchange(openai, self.endpoint, request)
        try:
            choice, usage = body["choices"][0], body.get("usage") or {}
            if choice.get("error"):
                raise refusal(self.endpoint, 200, {}, choice)
            finish = optional_text(choice.get("finish_reason"))
            # Gemini adds the filter's name to the reason, and then sends no message.
            unfinished = next((why for end, why in _UNFINISHED.items() if str(finish).startswith(end)), None)
            message = (choice.get("message") or {}) if unfinished else choice["message"]
            content = message.get("content") or message.get("refusal") or ""
            texts = [content] if isinstance(content, str) else [part.get("text", "") for part in content]
            texts += [call["function"]["arguments"] for call in message.get("tool_calls") or ()]
            given, made, total = (int(usage.get(f"{part}_tokens") or 0) for part in _USAGE)
            return Answer(
                text="\n".join(filter(None, texts)),
                problem="refused" if message.get("refusal") else unfinished,
                model=optional_text(body.get("model")),
                finish_reason=finish,
                response_id=optional_text(body.get("id")),
                fingerprint=optional_text(body.get("system_fingerprint")),
                input_tokens=given,
                # Some providers count thinking in the total alone.
                output_tokens=max(made, total - given),
            )
        except (LookupError, TypeError, AttributeError, ValueError):
            raise malformed(body) from None

    async def retirement(self) -> date | None:
        request = self.client.get(f"/models/{quote(self.endpoint.model or '')}", cast_to=httpx2.Response)
        announced = (await exchange(openai, self.endpoint, request)).get("shutdown_date")
        return date.fromisoformat(str(announced)[:10]) if announced else None

    async def close(self) -> None:
        await self.client.close()
