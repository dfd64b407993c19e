"""The real SDKs and sign-in libraries, with made-up credentials that lead only to loopback servers."""

import json
import os
import sys
import time

import pytest
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from servers import anthropic_reply, refusal
from team import truth

from judgewatch.demo.loopback import completion, loopback

SNAPSHOT = "gpt-5.4-mini-2026-03-17"


class Cloud:
    """Gives tokens that are as good as expired, and a simulated judge behind every protocol."""

    def __init__(self):
        self.url, self.tokens, self.calls, self.instead = "", 0, [], lambda number: None

    async def handle(self, raw):
        if raw.path == "/token":
            self.tokens += 1
            lasts = {
                "expires_in": 1,
                "expires_on": int(time.time()) + 1,
                "resource": "x",
                "token_type": "Bearer",
            }
            return web.json_response({"access_token": f"made-up-{self.tokens}"} | lasts)
        if raw.method == "GET":
            return web.json_response({})
        body = await raw.json()
        self.calls.append((raw.path, raw.headers, body))
        number = int(json.dumps(body).split("Question ")[1].split("\\")[0])
        said = f"Verdict: {truth(number)}"
        if (instead := self.instead(number)) is not None:
            return instead
        if raw.path.endswith("/responses"):
            return response([{"type": "output_text", "text": said}])
        if raw.path.endswith("/chat/completions"):
            return completion(said, SNAPSHOT, "a prompt")
        return anthropic_reply([{"type": "text", "text": said}], "claude-sonnet-4-6")


def response(content, **more):
    output = [{"type": "reasoning", "summary": []}, {"type": "message", "content": content}]
    body = {"model": "my-deployment", "status": "completed", "output": output, "error": None}
    usage = {"input_tokens": 1000, "output_tokens": 10}
    return web.json_response(body | {"usage": usage} | more, headers={"x-ms-served-model": SNAPSHOT})


@pytest.fixture
def cloud(team, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
        monkeypatch.delenv(name)
    with loopback((server := Cloud()).handle) as server.url:
        key = rsa.generate_private_key(65537, 2048).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        account = {"type": "service_account", "project_id": "ours", "client_email": "judge@example.com"}
        account |= {"private_key": key.decode(), "token_uri": f"{server.url}/token"}
        (tmp_path / "google.json").write_text(json.dumps(account))
        made_up = {
            "GOOGLE_APPLICATION_CREDENTIALS": tmp_path / "google.json",
            "AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential",
            "IDENTITY_ENDPOINT": f"{server.url}/token",
            "IDENTITY_HEADER": "made-up",
            "AWS_ACCESS_KEY_ID": "MADEUP",
            "AWS_SECRET_ACCESS_KEY": "made-up-secret",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "none",
            "AWS_CONFIG_FILE": tmp_path / "none",
            "OPENAI_API_KEY": "sk-not-for-a-cloud",
            "ANTHROPIC_API_KEY": "sk-not-for-a-cloud",
        }
        for name, value in made_up.items():
            monkeypatch.setenv(name, str(value))
        team.judge(base_url=server.url, api_key_env=None, baseline_runs=1)
        yield server


CLAUDE = {"provider": "anthropic", "model": "claude-sonnet-4-6"}
VERTEX, BEDROCK = {"cloud": "vertex", "region": "europe-west4"}, {"cloud": "bedrock", "region": "eu-west-1"}
IN_PROJECT = "/v1/projects/ours/locations/europe-west4"


@pytest.mark.parametrize(
    ("settings", "path", "signed"),
    [
        ({"cloud": "azure", "model": "my-deployment"}, "/openai/v1/chat/completions", "Bearer made-up"),
        (
            {"cloud": "azure", "api": "responses", "model": "my-deployment"},
            "/openai/v1/responses",
            "Bearer made-up",
        ),
        (
            VERTEX | {"model": "google/gemini-2.5-flash"},
            f"{IN_PROJECT}/endpoints/openapi/chat",
            "Bearer made-up",
        ),
        (
            BEDROCK | {"model": "openai.gpt-oss-120b-1:0"},
            "/chat/completions",
            "AWS4-HMAC-SHA256 Credential=MADEUP",
        ),
        (CLAUDE | {"cloud": "azure"}, "/anthropic/v1/messages", "Bearer made-up"),
        (
            CLAUDE | VERTEX,
            f"{IN_PROJECT}/publishers/anthropic/models/claude-sonnet-4-6:rawPredict",
            "Bearer made-up",
        ),
        (CLAUDE | BEDROCK | {"model": "eu.anthropic.claude-sonnet-4-6"}, "/model/eu.anthropic", "AWS4-HMAC"),
    ],
)
def test_each_cloud_is_reached_with_its_usual_sign_in_which_is_renewed(team, cloud, settings, path, signed):
    team.judge(**settings)
    result = team.week(0).result
    assert (result["kappa"], result["cost"] > 0) == (1, True)
    assert team.sql("select distinct model from replies") in ([(SNAPSHOT,)], [("claude-sonnet-4-6",)])
    assert all(
        own.startswith(path) and headers["Authorization"].startswith(signed)
        for own, headers, _ in cloud.calls
    )
    assert len({headers["Authorization"] for _, headers, _ in cloud.calls}) > 1
    assert "not-for-a-cloud" not in str(cloud.calls)


def test_a_key_takes_the_place_of_the_sign_in_and_a_cloud_makes_no_new_version(team, cloud):
    direct = team.week(0).result["version"]
    team.judge(cloud="azure", api_key_env="TEST_API_KEY")
    assert (team.week(1).result["version"], cloud.tokens) == (direct, 0)
    assert cloud.calls[-1][1]["Authorization"] == "Bearer sk-s3cr3t-key"
    team.judge(api="responses")
    assert "api unset → responses" in team.week(2).log


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        (BEDROCK, "aws sso login"),
        (CLAUDE | BEDROCK | {"region": "us-east-2"}, "aws sso login"),
        (VERTEX, "gcloud auth"),
    ],
)
def test_a_missing_sign_in_names_its_remedy(team, cloud, monkeypatch, tmp_path, settings, remedy):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    (tmp_path / "google.json").unlink()
    team.judge(**settings)
    ran = team.week(0)
    assert (remedy in json.dumps(ran.document), ran.rules, cloud.calls) == (True, ["judge_failed"], [])


def test_a_missing_extra_names_its_remedy(team, cloud, monkeypatch):
    monkeypatch.setitem(sys.modules, "azure.identity", None)
    team.judge(cloud="azure")
    assert "install judgewatch[azure]" in team.text("check")


def test_the_responses_api_tells_the_judges_failures_from_the_providers(team, cloud, quick_retries):
    verdict = [{"type": "output_text", "text": "Verdict: PASS"}]
    once = [
        response(verdict, status="failed", error={"code": "server_error"}),
        response(verdict, status="cancelled"),
    ]
    cloud.instead = lambda number: {
        0: lambda: response([{"type": "refusal", "refusal": "Verdict: PASS"}]),
        2: lambda: response(verdict, status="incomplete", incomplete_details={"reason": "max_output_tokens"}),
        3: lambda: once.pop() if once else None,
    }.get(number, lambda: None)()
    team.judge(api="responses", system_prompt=team.write("system.md", "Be fair."))
    result = team.week(0).result
    assert (result["invalid"], result["missing"], result["tokens"]) == (2, 0, 40 * 1010)
    assert cloud.calls[0][2].items() >= {"store": False, "instructions": "Be fair."}.items()


def test_a_model_that_has_only_the_responses_api_says_so(team, cloud):
    cloud.instead = lambda _: refusal(404, message="This model is only supported in v1/responses.")
    assert "api: responses" in team.week(0).result["reason"]
