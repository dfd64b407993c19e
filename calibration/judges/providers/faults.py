"""Tells apart the ways in which a provider fails. None of them counts against the judge."""

import re
from collections.abc import Mapping

from calibration.config import Endpoint
from calibration.judges.calls import Answer, CallFailed, Fault
from calibration.secrets import quoted
from calibration.waiting import retry_after

MAX_RETRY_AFTER = 60.0

_ADVICE = {
    401: "the API key was refused",
    402: "the account can't be charged",
    403: "the API key may not use this model, or the item was blocked",
    404: "no such model or address; the model may be retired, or base_url wrong in its /v1",
    429: "rate limited or out of quota",
}
_SIGN_INS = {
    "azure": "Run az login, set AZURE_CLIENT_ID and its fellows, or name a key in api_key_env",
    "bedrock": "Run aws sso login or set AWS_ACCESS_KEY_ID and its fellows, and set region",
    "vertex": "Run gcloud auth application-default login, or set GOOGLE_APPLICATION_CREDENTIALS",
}
_ABOUT_THE_ITEM = re.compile(
    "context (length|limit|window)|prompt is too long|string above max length|content (filter|policy)"
    "|moderat|flagged|guardrail|blocked by|safety"
)
_SPENT = re.compile(
    "insufficient (quota|credits|balance|funds)|spend(ing)? limit|usage limit|credit balance"
    "|billing (hard limit|error)|budget (has been )?exceeded|key limit exceeded"
)
_PROVIDERS_ENDING = re.compile("(?i)error|abort|insufficient_system|enforcement_failed|overload|timeout")
_BAD_KEY = re.compile("api key (not valid|invalid|expired)|(invalid|incorrect|valid) api key")


class TooLong(Exception):
    """The response ran past its limit, and the rest was not read."""


def refusal(endpoint: Endpoint, status: int, headers: Mapping[str, str], body: object) -> CallFailed:
    """From an error's status and body. An error may also come with status 200."""
    body = body[0] if isinstance(body, list) and body else body
    error = body.get("error", body) if isinstance(body, dict) else body
    details = error if isinstance(error, dict) else {"message": error}
    if status == 200 and re.fullmatch(r"[45]\d\d", str(details.get("code"))):
        status = int(str(details["code"]))
    codes = " ".join(str(details.get(key)) for key in ("code", "type", "details")).lower().replace("_", " ")
    words = f"{codes} {details.get('message')}".lower()
    if status == 400 and _BAD_KEY.search(words):
        status = 401
    wait = retry_after(headers)
    # A passing limit's message may well advise raising one's usage limits.
    only_throttled = "rate limit exceeded" in words or (wait is not None and not _SPENT.search(codes))

    if status in (200, 400, 403, 413, 422) and _ABOUT_THE_ITEM.search(words):
        fault = Fault.ITEM
    elif status < 500 and _SPENT.search(words) and not only_throttled:
        fault = Fault.FATAL
    elif status == 429:
        fault = Fault.FATAL if (wait or 0) > MAX_RETRY_AFTER else Fault.PASSING
    elif status in (200, 408, 409) or status >= 500:
        fault = Fault.PASSING
    elif status in (400, 413, 422):
        fault = Fault.FATAL if _is_about_a_parameter(endpoint, details) else Fault.ITEM
    else:
        fault = Fault.LATER if status == 403 else Fault.FATAL
    advice = f" ({_ADVICE[status]})" if status in _ADVICE else ""
    if status in (401, 403) and not endpoint.key_variable:
        no_key = "no key was sent, since base_url gets one only through api_key_env"
        advice = (
            f" ({f'the sign-in to {endpoint.cloud} may not use this model' if endpoint.cloud else no_key})"
        )
    if endpoint.api == "chat" and re.search(r"v1/responses|responses api", words):
        advice, fault = " (this model may need api: responses)", Fault.FATAL
    heading = "the provider reported an error" if status == 200 else f"HTTP {status}{advice}"
    return CallFailed(f"{heading}: {quoted(details.get('message') or error)}", fault, wait)


def _is_about_a_parameter(endpoint: Endpoint, details: Mapping[str, object]) -> bool:
    """Some providers name it only at the start of their message, or in backticks."""
    message = str(details.get("message"))
    named = {str(details.get("param")), *re.findall(r"(?:^|`)(\w+)[`:.]", message)}
    return not named.isdisjoint([*endpoint.params, "model", "max_tokens", "max_output_tokens"])


def broken_off(answer: Answer) -> bool:
    """Whether the provider, and not the model, ended a reply."""
    return bool(_PROVIDERS_ENDING.search(answer.finish_reason or ""))


def no_sign_in(endpoint: Endpoint, cause: BaseException) -> CallFailed:
    remedy = _SIGN_INS[endpoint.cloud or ""]
    return CallFailed(f"can't sign in to {endpoint.cloud}. {remedy}. It said: {quoted(cause)}", Fault.FATAL)


def timed_out(endpoint: Endpoint) -> CallFailed:
    return CallFailed(f"timed out: no answer within {endpoint.timeout_seconds:g} s", Fault.LATER)


def unreachable(cause: BaseException) -> CallFailed:
    return CallFailed(f"can't connect: {quoted(cause)}", Fault.PASSING)


def malformed(body: object) -> CallFailed:
    return CallFailed(f"the response is not a model's reply: {quoted(body)}", Fault.PASSING)
