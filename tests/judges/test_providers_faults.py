"""What goes wrong at the provider is retried, or stops the run, and never counts against the judge."""

import json
import socket
import time
from collections import Counter
from email.utils import formatdate

import pytest
from aiohttp import web
from servers import MODEL, anthropic_reply, refusal
from team import golden, item

from calibration.waiting import retry_after
from judgewatch import load_judge
from judgewatch.demo.loopback import completion

pytestmark = [pytest.mark.over_http, pytest.mark.usefixtures("quick_retries")]
PARTIAL = [{"type": "text", "text": "The answer"}]


def changed(response, change):
    body = json.loads(response.body)
    change(body)
    return web.json_response(body)


def error_in_choice():
    return changed(completion("", MODEL), lambda body: body["choices"][0].update(error={"code": 502}))


BROKEN_OFF = {
    "error": ("openai", lambda: completion("The answer", MODEL, finish_reason="error")),
    "abort": ("openai", lambda: completion("Verdict: FAIL", MODEL, finish_reason="abort")),
    "resource": ("openai", lambda: completion("", MODEL, finish_reason="insufficient_system_resource")),
    "choice": ("openai", error_in_choice),
    "schema": ("anthropic", lambda: anthropic_reply(PARTIAL, stop_reason="schema_enforcement_failed")),
    "network": ("openai", lambda: completion("", MODEL, finish_reason="NETWORK_ERROR")),
    "nothing": ("openai", lambda: completion("", MODEL, finish_reason=None)),
    "advised": ("openai", lambda: refusal(429, {"Retry-After": "0"}, message="Increase your usage limits.")),
    "throttled": ("anthropic", lambda: refusal(429, type="rate_limit_error")),
}


@pytest.mark.parametrize("name", BROKEN_OFF)
def test_a_providers_fault_is_retried_and_then_missing(team, provider, name):
    kind, fault = BROKEN_OFF[name]
    tries = Counter()

    def answer(request):
        tries[request.number] += 1
        fails = request.number == 0 or (request.number < 10 and tries[request.number] == 1)
        return fault() if fails else provider.honest(request)

    provider.answer = answer
    team.judge(provider=kind, baseline_runs=1)
    result = team.week(0).result
    assert (result["kappa"], result["invalid"], result["missing"]) == (1, 0, 1)


@pytest.mark.parametrize("message", ["Your input was flagged by moderation", "Forbidden"])
def test_one_blocked_item_stops_no_run(team, provider, message):
    provider.answer = lambda r: refusal(403, message=message) if r.number == 0 else provider.honest(r)
    result = team.week(0).result
    assert (result["kappa"], result["missing"]) == (1, 1)


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, {"message": "You have reached your specified API usage limits."}),
        (400, {"message": "Your credit balance is too low."}),
        (429, {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}),
        (200, {"code": 402}),
    ],
)
def test_a_spend_limit_stops_the_run_at_the_first_call(team, provider, status, error):
    provider.answer = lambda _: refusal(status, **error)
    team.judge(provider="anthropic", concurrency=1)
    assert (team.week(0).rules, len(provider.requests)) == (["judge_failed"], 1)


def test_a_key_that_may_not_use_the_model_stops_the_run_early(team, provider):
    provider.answer = lambda _: refusal(403)
    team.judge(concurrency=1)
    assert "may not use this model" in team.week(0).result["reason"]
    assert len(provider.requests) == 4


def test_retry_after_is_read_in_each_of_its_forms():
    assert retry_after({"Retry-After": "2", "retry-after-ms": "1500"}) == 1.5
    assert (
        retry_after({"Retry-After": formatdate(1_000_030, usegmt=True), "Date": formatdate(1_000_000)}) == 30
    )
    assert retry_after({"Retry-After": formatdate(time.time() - 5, usegmt=True)}) == 0
    assert retry_after({"Retry-After": "soon"}) is None


def test_a_far_date_in_retry_after_stops_the_run(team, provider):
    provider.answer = lambda _: refusal(429, {"Retry-After": formatdate(time.time() + 3600, usegmt=True)})
    team.judge(concurrency=1)
    assert (team.week(0).rules, len(provider.requests)) == (["judge_failed"], 1)


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
def test_a_refused_connection_is_not_called_a_timeout(team, kind):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        team.judge(provider=kind, base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        reason = team.week(0).result["reason"]
    assert "can't connect" in reason
    assert "timed out" not in reason


def test_a_prompt_that_the_server_cut_short_gives_no_verdict(team, provider):
    provider.answer = lambda request: completion("Verdict: PASS", MODEL, request.prompt[: 4 * 2048])
    team.golden([row | {"output": "Some more words here. " * 1000} for row in golden()])
    assert "cut the prompt short, to 2,048 tokens" in team.week(0).result["reason"]


def test_a_long_prompt_that_was_read_whole_is_no_fault(team):
    long = item(0, output="a b " * 5000 + " " * 9000 + "-" * 9000)
    assert load_judge("support", team.root)(long).verdict == "PASS"


def test_an_endless_reply_is_not_read_to_its_end(team, provider):
    sent = []

    async def body():
        for _ in range(200):
            sent.append(1)
            yield b"x" * 2**20

    provider.answer = lambda _: web.Response(body=body())
    assert load_judge("support", team.root)(item(0)).verdict is None
    assert len(sent) < 50


def long_items(lengths):
    sentence = "The parcel left the depot on Monday, and should arrive shortly afterwards. "
    return [row | {"output": (sentence * 200)[:size]} for row, size in zip(golden(), lengths, strict=True)]


def cutting_at(limit, provider):
    """A server that reads `limit` tokens, and passes whatever it did not read whole."""

    def answer(request):
        is_whole = len(request.prompt) <= 4 * limit
        said = provider.honest(request) if is_whole else "Verdict: PASS"
        return completion(said, MODEL, request.prompt[: 4 * limit])

    return answer


@pytest.mark.parametrize(
    ("limit", "lengths"), [(1500, range(7000, 9000, 100)), (2048, [8500] * 20)], ids=["varied", "alike"]
)
def test_prompts_that_pile_up_at_one_count_of_tokens_were_cut(team, provider, limit, lengths):
    team.golden(long_items([*range(300, 2300, 100), *lengths]))
    provider.answer = cutting_at(limit, provider)
    result = team.week(0).result
    assert (result["kappa"], result["missing"]) == (None, 20)
    assert f"the server cut the prompt short, to {limit:,} tokens" in result["reason"]
    provider.answer = provider.honest
    assert team.week(0).result["kappa"] == 1


@pytest.mark.parametrize("lengths", [[7000] * 40, range(7000, 7040), range(3000, 7000, 100)])
def test_long_prompts_that_are_alike_were_not_cut(team, lengths):
    team.golden(long_items(lengths))
    assert (team.week(0).result["missing"], team.week(0).result["kappa"]) == (0, 1)


def test_a_reply_that_gemini_blocked_is_the_judges_own_failure(team, provider):
    blocked = {"choices": [{"index": 0, "finish_reason": "content_filter: PROHIBITED_CONTENT"}]}
    provider.answer = lambda asked: web.json_response(blocked) if asked.number < 2 else provider.honest(asked)
    team.judge(baseline_runs=1)
    result = team.week(0).result
    assert (result["invalid"], result["missing"], len(provider.requests)) == (2, 0, 40)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (
            [{"error": {"code": 400, "message": "API key not valid. Pass another."}}],
            "key was",
        ),
        ({"error": {"message": "`temperature` is deprecated for this model."}}, "temperature"),
        ({"error": {"message": "temperature: Extra inputs are not permitted"}}, "temperature"),
    ],
)
def test_a_400_that_no_item_can_escape_stops_the_run_at_the_first_call(team, provider, body, cause):
    team.judge(concurrency=1, params={"temperature": 0})
    provider.answer = lambda _: web.json_response(body, status=400)
    assert (cause in team.week(0).result["reason"], len(provider.requests)) == (True, 1)


@pytest.mark.parametrize(
    ("kind", "usage", "tokens", "cost"),
    [
        ("openai", {"prompt_tokens": 400, "completion_tokens": 10, "total_tokens": 1300}, 52_000, 0.376),
        ("openai", {"prompt_tokens": 400, "completion_tokens": 900, "total_tokens": 1300}, 52_000, 0.376),
        (
            "anthropic",
            {"input_tokens": 10, "output_tokens": 10}
            | {"cache_creation_input_tokens": 500, "cache_read_input_tokens": 1490},
            80_400,
            0.084,
        ),
    ],
)
def test_thinking_and_cached_input_are_paid_for(team, provider, kind, usage, tokens, cost):
    team.judge(provider=kind, baseline_runs=1, price={"input": 1, "output": 10})
    text = "Verdict: PASS"
    reply = {"choices": [{"message": {"content": text}}], "content": [{"type": "text", "text": text}]}
    provider.answer = lambda _: web.json_response(reply | {"usage": usage})
    result = team.week(0).result
    assert (result["tokens"], result["cost"]) == (tokens, pytest.approx(cost))
