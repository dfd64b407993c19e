"""A judge that runs inside another tool."""

import base64
import json

import pytest
from aiohttp import web
from team import invoke, write_csv

DAY = "2026-10-01"
KEY = "sk-lf-s3cr3t-value"
TOOLS = ["langfuse", "mlflow", "phoenix"]


@pytest.fixture
def elsewhere(team, api, monkeypatch):
    monkeypatch.setenv("TOOL_USER", "pk-lf-public")
    monkeypatch.setenv("TOOL_KEY", KEY)

    def configure(tool, **more):
        traffic = {
            "source": tool,
            "url": api.url,
            "project": "support",
            "score": "correct",
            "key_env": "TOOL_KEY",
        }
        traffic |= {"user_env": "TOOL_USER"} if tool == "langfuse" else {}
        review = {"size": 50, "blind_in_tool": True}
        judge = {"provider": "none", "scale": {"kind": "categorical"}, "review": review}
        team.configure(judges={"support": judge | {"traffic": traffic | more}})

    return configure


@pytest.mark.parametrize("tool", TOOLS)
def test_a_batch_is_drawn_from_an_api_and_the_tools_later_labels_count_for_it(team, api, elsewhere, tool):
    elsewhere(tool)
    (batch,) = team.run("spot-check", day=DAY).document["batches"]
    ids = (team.root / "reviews/support/2026-10/ids.txt").read_text().split()
    page = (team.root / "reviews/support/2026-10/reviewer.html").read_text()
    assert (len(ids), page.count("Can I return"), page.count("{&#34;")) == (50, 50, 0)
    assert "2026-09-01" in str(api.requests) or "1788220800000" in str(api.requests)
    texts_asked = [
        asked.get("trace_ids") or json.loads(asked["filter"][0])[0]["value"]
        for path, asked, _ in api.requests
        if path.endswith("batchGet") or ("observations" in path and "io" in asked["fields"][0].split(","))
    ]
    assert {one for some in texts_asked for one in some} == (set() if tool == "phoenix" else set(ids))

    ran = team.run("labels", "pull", day=batch["due"])
    # Langfuse's sample was labelled before the draw, and the others' after it.
    measured = [(one["kind"], one["n"] >= 44) for one in ran.document["results"] if one["conclusive"]]
    assert measured == [("outside" if tool == "langfuse" else "spot_check", True)]


@pytest.mark.parametrize("tool", TOOLS)
def test_labels_in_the_tool_give_a_kappa_with_no_batch(team, elsewhere, tool):
    elsewhere(tool)
    result = team.run("labels", "pull", day=DAY).result
    assert (result["kind"], result["period"], result["n"]) == (
        "outside",
        "2026-09",
        52 if tool == "phoenix" else 54,
    )


def second_page_fails(path, asked):
    return web.Response(status=503) if asked.get("cursor") or asked.get("page_token") else None


FAULTS = {
    "refused the key": lambda path, asked: web.json_response({"message": f"bad key {KEY}"}, status=401),
    "HTTP 503": second_page_fails,
    "not its API's": lambda path, asked: web.Response(text="<html>Sign in</html>"),
    "is cut short": lambda path, asked: web.json_response({"error_code": "INTERNAL_ERROR"}),
    "not as": lambda path, asked: web.json_response({"experiment": {}, "data": None}),
}


@pytest.mark.parametrize("cause", FAULTS)
@pytest.mark.parametrize("tool", TOOLS)
def test_a_source_that_fails_is_one_alert_with_its_cause_and_no_secret(
    team, api, slack, elsewhere, tool, cause
):
    elsewhere(tool)
    api.fault = FAULTS[cause]
    ran = team.run("run-due", day=DAY)
    assert (ran.rules, cause in ran.errors, len(slack.posts)) == (["bad_data"], True, 1)
    written = b"".join(path.read_bytes() for path in team.root.rglob("*") if path.is_file())
    assert KEY not in f"{ran} {slack.posts}" + written.decode(errors="ignore")
    api.fault = lambda path, asked: None
    assert "bad_data" not in team.run("follow-up", day=DAY).rules


def test_keys_are_sent_as_each_tool_takes_them_and_a_429_is_waited_out(team, api, elsewhere):
    elsewhere("langfuse")
    throttled = [web.Response(status=429, headers={"Retry-After": "0"}) for _ in range(5)]
    api.fault = lambda path, asked: throttled.pop() if throttled else None
    assert team.run("labels", "pull", day=DAY).result["n"] == 54
    assert {sent for _, _, sent in api.requests} == {
        "Basic " + base64.b64encode(f"pk-lf-public:{KEY}".encode()).decode()
    }


def test_what_needs_a_call_says_why_and_is_never_missed(team, elsewhere):
    elsewhere("mlflow")
    for command in (["canary"], ["compare", "support", "support"], ["baseline", "accept"]):
        assert "has provider none" in team.run(*command).errors
    team.judge(review={"experts": ["eve"]})
    (batch,) = team.run("recalibrate", day=DAY).document["batches"]
    assert batch["kind"] == "expert_review"
    team.run("run-due", day="2026-12-20")
    assert not [
        one for one in team.run("alerts", "list", "--all").document["alerts"] if "canary" in one["detail"]
    ]
    assert team.run("check").status == 0


@pytest.mark.parametrize(
    ("tool", "origin"),
    [
        ("label_studio", {"path": "snapshot.json"}),
        ("langfuse", {"path": "blob_*"}),
        ("mlflow", {"project": "support"}),
    ],
)
def test_a_golden_set_may_be_a_source(team, provider, samples, api, tool, origin):
    place = {"path": str(samples / tool / origin["path"])} if "path" in origin else origin | {"url": api.url}
    team.judge(golden_set={"source": tool, "score": "correct", **place})
    provider.answer = lambda request: "PASS" if "30 days" in request.tag("output") else "FAIL"
    result = team.week(0).result
    assert (result["n"], result["kappa"] > 0.6) == (56, True)
    assert "Can I return" in provider.requests[0].tag("input")


def test_columns_point_into_the_tools_own_records(team, elsewhere):
    elsewhere("mlflow", columns={"id": "tags.item"})
    team.run("spot-check", day=DAY)
    ids = (team.root / "reviews/support/2026-10/ids.txt").read_text().split()
    labels = write_csv(
        team.root / "labels.csv", [{"id": one, "label": ["PASS", "FAIL"][int(one[1:]) % 2]} for one in ids]
    )
    assert team.run("labels", "import", labels, day=DAY).result["n"] == 50
    elsewhere("mlflow", columns={"id": "tags.ticket"})
    assert "These paths exist: tags.item" in team.run("labels", "pull", day=DAY).errors


@pytest.mark.parametrize(
    "name",
    ["mlflow/traces.jsonl", "label_studio/snapshot.json", "promptfoo/results.json", "inspect/support.eval"],
)
def test_init_finds_a_sources_scores_and_their_scales(samples, tmp_path, name):
    invoke("init", tmp_path, "--from", samples / name, "--source", name.partition("/")[0])
    results = invoke("labels", "pull", "--project", tmp_path).document["results"]
    assert sorted((one["n"], one["plain_kappa"] is None) for one in results) == [(54, False), (54, True)]
