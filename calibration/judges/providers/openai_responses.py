"""OpenAI's Responses API."""

import httpx2
import openai

from calibration.judges.calls import Answer, CallFailed, Fault
from calibration.judges.judge import params_of
from calibration.judges.prompts import Prompt
from calibration.judges.providers.chat import exchange, optional_text
from calibration.judges.providers.faults import malformed
from calibration.judges.providers.openai_chat import OpenAIChat

_UNFINISHED = {
    "max_output_tokens": "cut short by the token limit",
    "content_filter": "stopped by a content filter",
}


class OpenAIResponses(OpenAIChat):
    async def complete(self, prompt: Prompt) -> Answer:
        sent = {
            "model": self.endpoint.model,
            "input": prompt.user,
            **({"instructions": prompt.system} if prompt.system else {}),
            # Or else the provider would keep the items.
            "store": False,
            **params_of(self.endpoint),
        }
        request = self.client.post("/responses", body=sent, cast_to=httpx2.Response)
        body = await exchange(openai, self.endpoint, request)
        try:
            usage, output = body.get("usage") or {}, body["output"]
            finish = (body.get("incomplete_details") or {}).get("reason") or body.get("status") or "completed"
            if finish not in ("completed", *_UNFINISHED):
                raise CallFailed(f"the provider broke off its reply ({finish})", Fault.PASSING)
            parts = [part for one in output if one["type"] == "message" for part in one["content"]]
            texts = [part.get("text") or part.get("refusal") for part in parts]
            texts += [one["arguments"] for one in output if one["type"] == "function_call"]
            return Answer(
                text="\n".join(filter(None, texts)),
                problem="refused" if any(part.get("refusal") for part in parts) else _UNFINISHED.get(finish),
                model=optional_text(body.get("model")),
                finish_reason=finish,
                response_id=optional_text(body.get("id")),
                input_tokens=int(usage.get("input_tokens") or 0),
                output_tokens=int(usage.get("output_tokens") or 0),
            )
        except (LookupError, TypeError, AttributeError, ValueError):
            raise malformed(body) from None
