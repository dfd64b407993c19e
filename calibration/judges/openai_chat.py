"""OpenAI, and any server or gateway that speaks its protocol."""

from datetime import date
from urllib.parse import quote

import httpx2
import openai

from calibration.config import Endpoint
from calibration.judges.calls import Answer
from calibration.judges.chat import client_options, exchange, optional_text
from calibration.judges.faults import check_prompt_whole, malformed, refusal
from calibration.judges.judge import params_of
from calibration.judges.prompts import Prompt

_UNFINISHED = {"length": "cut short by the token limit", "content_filter": "stopped by a content filter"}


class OpenAIChat:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.client = openai.AsyncOpenAI(**client_options(openai, endpoint))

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
            if self.endpoint.base_url:
                check_prompt_whole(prompt, int(usage.get("prompt_tokens") or 0))
            message = choice["message"]
            finish = optional_text(choice.get("finish_reason"))
            content = message.get("content") or message.get("refusal") or ""
            texts = [content] if isinstance(content, str) else [part.get("text", "") for part in content]
            texts += [call["function"]["arguments"] for call in message.get("tool_calls") or ()]
            return Answer(
                text="\n".join(filter(None, texts)),
                problem="refused" if message.get("refusal") else _UNFINISHED.get(finish or ""),
                model=optional_text(body.get("model")),
                finish_reason=finish,
                response_id=optional_text(body.get("id")),
                fingerprint=optional_text(body.get("system_fingerprint")),
                input_tokens=int(usage.get("prompt_tokens") or 0),
                output_tokens=int(usage.get("completion_tokens") or 0),
            )
        except (LookupError, TypeError, AttributeError, ValueError):
            raise malformed(body) from None

    async def retirement(self) -> date | None:
        request = self.client.get(f"/models/{quote(self.endpoint.model or '')}", cast_to=httpx2.Response)
        announced = (await exchange(openai, self.endpoint, request)).get("shutdown_date")
        return date.fromisoformat(str(announced)[:10]) if announced else None

    async def close(self) -> None:
        await self.client.close()
