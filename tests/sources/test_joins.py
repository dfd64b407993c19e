"""A label meets the verdict on the same thing, and what is ambiguous is said."""

import json
import shutil

import pytest
from aiohttp import web
from team import invoke, traffic, truth, write_lines

from calibration.sources.score_values import item_text

DAY, TIME = "2026-10-01", "2026-09-10T10:00:00Z"


def audited(place, tool, *options, score="quality", scale="PASS,FAIL"):
    return invoke("audit", place, "--source", tool, "--score", score, "--scale", scale, *options)


def figures(ran):
    assert not ran.document.get("errors"), ran.errors
    return ran.result["n"], round(ran.result["kappa"], 2)


@pytest.mark.parametrize(
    ("name", "tool"),
    [
        ("promptfoo-shared-metric.json", "promptfoo"),
        ("promptfoo-grader-failed.json", "promptfoo"),
        ("promptfoo-named-scores.json", "promptfoo"),
        ("inspect-two-models", "inspect"),
        ("langfuse-two-observations.jsonl", "langfuse"),
        ("label-studio-two-models.json", "label_studio"),
    ],
)
def test_an_awkward_export_gives_the_right_kappa(samples, name, tool):
    assert figures(audited(samples / "cases" / name, tool)) == (40, 0.8)


@pytest.mark.parametrize("aliases", [[], ["--alias", "left=A", "--alias", "right=B"]])
def test_label_studios_pairwise_control_is_read(samples, aliases):
    path = samples / "cases/label-studio-pairwise.json"
    assert figures(audited(path, "label_studio", *aliases, scale="pairwise-no-ties")) == (40, 0.8)


def test_two_models_predictions_are_never_mixed(samples, tmp_path):
    path = samples / "cases/label-studio-two-models.json"
    tasks = json.loads(path.read_text())
    first, second = sorted({one["model_version"] for task in tasks for one in task["predictions"]})
    assert (
        f'from "{first}" and "{second}": only "judge-v1" is read'
        in audited(path, "label_studio").result["notes"][0]
    )

    tasks[0]["predictions"][0]["model_version"] = "another"
    path = write_lines(tmp_path / "tasks.jsonl", tasks)
    assert "--where model_version=NAME" in audited(path, "label_studio").errors
    assert figures(audited(path, "label_studio", "--where", "model_version=judge-v1"))[0] == 39
    assert (
        '(model_version is "another", ' in audited(path, "label_studio", "--where", "model_version=v").errors
    )


def test_one_page_of_label_studios_tasks_is_refused_until_the_others_are_there(samples, tmp_path):
    whole = json.loads((samples / "label_studio/rest_tasks.json").read_text())
    write_lines(tmp_path / "1.json", [whole | {"tasks": whole["tasks"][:40]}])
    assert "has only 40 of its 60 items" in audited(tmp_path, "label_studio", score="correct").errors
    write_lines(tmp_path / "2.json", [whole | {"tasks": whole["tasks"][40:]}])
    assert audited(tmp_path, "label_studio", score="correct").result["n"] == 54


def phoenix(n, said):
    """`said` has, for each span below the root, or for the root, what the judge and a person said of it."""
    for name, (verdict, label) in said.items():
        span = f"{name}-{n}"
        parent = None if name == "root" else f"root-{n}"
        texts = {"input.value": f"Question {n}", "output.value": f"Answer of {name}"}
        context = {"trace_id": f"t{n}", "span_id": span}
        yield {"name": name, "context": context, "parent_id": parent, "start_time": TIME, "attributes": texts}
        for kind, value in {"LLM": verdict, "HUMAN": label}.items():
            if value:
                yield {"span_id": span, "name": "quality", "annotator_kind": kind, "result": {"label": value}}


def spans(tmp_path, said):
    rows = (row for n in range(40) for row in phoenix(n, said(truth(n), truth(n + 1))))
    return write_lines(tmp_path / "spans.jsonl", rows)


def test_a_label_on_the_root_meets_the_one_verdict_below_it(tmp_path):
    path = spans(
        tmp_path, lambda right, _: {"root": (None, right), "answer": (right, None), "find": (None, None)}
    )
    assert figures(audited(path, "phoenix")) == (40, 1)


def test_a_label_never_meets_the_verdict_on_another_span(tmp_path):
    path = spans(
        tmp_path, lambda right, wrong: {"root": (None, None), "answer": (right, None), "find": (None, wrong)}
    )
    assert "no label from a person" in audited(path, "phoenix").errors


def test_where_settles_which_of_two_verdicts_a_label_on_the_root_is_about(tmp_path):
    path = spans(
        tmp_path, lambda right, wrong: {"root": (None, right), "answer": (right, None), "find": (wrong, None)}
    )
    assert "where: {name: NAME}" in audited(path, "phoenix").errors
    assert figures(audited(path, "phoenix", "--where", "name=answer")) == (40, 1)


def test_two_verdicts_of_one_moment_are_left_out_and_counted(tmp_path):
    path = spans(tmp_path, lambda right, _: {"root": (right, right)})
    with path.open("a") as file:
        file.write(json.dumps([*phoenix(1, {"root": ("PASS", None)})][1]))
    ran = audited(path, "phoenix")
    assert (figures(ran), "1 item with two different scores" in ran.result["notes"][0]) == ((39, 1), True)


def watched(team, **origin):
    judge = {"provider": "none", "scale": {"kind": "categorical"}, "review": {"size": 50}}
    team.configure(judges={"support": judge | {"traffic": origin}})
    ran = team.run("spot-check", day=DAY)
    assert ran.status == 0, ran.errors
    return ran.document["batches"][0], (team.root / "reviews/support/2026-10/reviewer.html").read_text()


def langfuse(n, environment="production", parts=("root",)):
    for at, part in enumerate(parts):
        where = {"traceId": f"t{n}", "environment": environment}
        texts = {"input": f"Question {n}", "output": f"Said in {part}", "startTime": TIME}
        yield where | texts | {"id": f"{part}-{n}"} | ({"parentObservationId": "above"} if at else {})
        score = {"name": "quality", "source": "EVAL", "value": truth(n + at), "timestamp": TIME}
        yield where | score | {"observationId": f"{part}-{n}"}


def test_langfuses_experiments_are_no_production_unless_they_are_asked_for(team):
    rows = (row for n in range(160) for row in langfuse(n, "production" if n < 100 else "sdk-experiment"))
    origin = {
        "source": "langfuse",
        "path": write_lines(team.root / "all.jsonl", rows).name,
        "score": "quality",
    }
    batch, _ = watched(team, **origin)
    assert (sum(batch["traffic"].values()), batch["notes"][0][:24]) == (100, "60 traces of experiments")
    (team.root / "judgewatch.duckdb").unlink()
    batch, _ = watched(team, **origin, where={"environment": "sdk-experiment"})
    assert sum(batch["traffic"].values()) == 60


def test_each_graded_observation_of_a_trace_is_an_item_with_its_own_text(team, api):
    rows = [row for n in range(30) for row in langfuse(n, parts=("root", "turn"))]

    def answer(path, asked):
        found = [row for row in rows if ("source" in row) == path.endswith("scores")]
        found = [row for row in found if not ("isRootObservation" in asked and "parentObservationId" in row)]
        return web.json_response({"data": found, "meta": {}})

    api.fault = answer
    batch, page = watched(team, source="langfuse", url=api.url, score="quality")
    assert batch["traffic"] == {"PASS": 30, "FAIL": 30}
    assert (page.count("Said in root") + page.count("Said in turn"), page.count("Said in turn") >= 20) == (
        50,
        True,
    )


def test_mlflow_is_read_behind_its_login_and_from_older_clients(team, api, samples, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "ann")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "s3cr3t")
    traces = map(json.loads, (samples / "mlflow/traces.jsonl").read_text().splitlines())
    artifacts = {one["info"]["trace_id"]: one["data"] for one in traces}

    def answer(path, asked):
        if path.endswith("get-trace-artifact"):
            return web.json_response(artifacts[asked["request_id"][0]])
        return web.Response(status=500) if path.endswith("batchGet") else None

    api.fault = answer
    _, page = watched(team, source="mlflow", url=api.url, project="support", score="correct")
    assert (page.count("Can I return"), {login for *_, login in api.requests}) == (
        50,
        {"Basic YW5uOnMzY3IzdA=="},
    )


def test_a_request_or_a_reply_is_unwrapped_only_where_that_loses_nothing():
    asked, call = [{"role": "user", "content": "Q"}], {"function": {"name": "find", "arguments": "{}"}}
    reply = {"role": "assistant", "content": "A"}
    assert item_text({"model": "m", "messages": asked}) == asked
    assert item_text({"id": "r", "choices": [{"message": reply}]}) == "A"
    for whole in (
        {"system": "S", "messages": asked},
        {"context": "C", "messages": asked},
        {"choices": [{"message": reply | {"tool_calls": [call]}}]},
    ):
        assert item_text(whole) == whole


@pytest.mark.parametrize(
    ("name", "tool"), [("open_inference", "otel"), ("langsmith", "langsmith"), ("braintrust", "braintrust")]
)
def test_the_judge_is_told_from_people_in_what_the_tools_own_packages_wrote(samples, name, tool):
    ran = audited(samples / name, tool, score="correct")
    assert (figures(ran), ran.result["notes"]) == ((60, 0.8), [])


def test_langsmiths_statistics_alone_are_a_verdict_only_where_one_score_made_them(samples, tmp_path):
    shutil.copy(samples / "langsmith/runs.jsonl", tmp_path)
    assert "their feedback rows" in audited(tmp_path, "langsmith", score="correct").errors


@pytest.mark.parametrize(
    ("name", "rows", "day"),
    [
        ("otel", 60, DAY),
        ("open_inference/spans.jsonl", 60, DAY),
        ("langsmith", 60, DAY),
        ("braintrust/logs.json", 60, DAY),
        ("cases/promptfoo-own-metrics.json", 90, "2026-03-02"),
        ("cases/inspect-no-completion.json", 40, "2026-03-02"),
    ],
)
def test_init_gives_a_project_that_passes_its_check_and_has_every_scored_item(
    samples, tmp_path, name, rows, day
):
    assert invoke("init", tmp_path, "--from", samples / name).status == 0
    checked = invoke("check", "--project", tmp_path)
    assert checked.status == 0, checked.document
    (batch,) = invoke("spot-check", "--project", tmp_path, "--date", day).document["batches"]
    page = next(tmp_path.glob("reviews/*/*/reviewer.html")).read_text()
    assert (sum(batch["traffic"].values()), "{&#34;" in page) == (rows, False)
    assert ("Be brief." in page) == (name == "otel")


def test_init_takes_no_time_id_or_count_for_a_score(tmp_path):
    def row(n):
        about = {"startTimeUnixNano": 17 * 10**17 + n, "runId": n % 2, "retry_count": n % 3, "took": 2000 + n}
        return {"id": n, "input": "Q", "output": "A", "eval": about}

    ran = invoke("init", tmp_path / "p", "--from", write_lines(tmp_path / "a.jsonl", map(row, range(50))))
    assert "nothing in" in ran.errors


def test_a_teams_own_log_is_a_table_even_with_a_tools_keys(tmp_path):
    rows = traffic(50, span_id="s", root_span_id="s")
    assert invoke("init", tmp_path, "--from", write_lines(tmp_path / "a.jsonl", rows)).status == 0
    assert "source" not in (tmp_path / "judgewatch.yaml").read_text()


def exported(team, tool, rows, **more):
    return watched(
        team, source=tool, path=write_lines(team.root / "all.jsonl", rows).name, score="quality", **more
    )


def otlp(n, name, attributes=(), **more):
    pairs = [{"key": key, "value": {"stringValue": text}} for key, text in dict(attributes).items()]
    span = {"traceId": f"t{n}", "spanId": f"{name}{n}", "startTimeUnixNano": "1789000000000000000"}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span | {"attributes": pairs} | more]}]}]}


def evaluation(n, **more):
    said = {"gen_ai.evaluation.name": "quality", "gen_ai.evaluation.score.label": truth(n)} | more
    return [{"attributes": [{"key": key, "value": {"stringValue": text}} for key, text in said.items()]}]


def test_an_evaluation_in_the_judges_own_span_is_about_the_response_that_it_names(team):
    def rows(n):
        named = {"gen_ai.response.id": f"r{n}"}
        yield otlp(
            n, "app", named | {"input.value": f"Question {n}", "output.value": "Answer", "annotations.n": "2"}
        )
        texts = {"input.value": "Grade it", "output.value": "My verdict"}
        yield otlp(n, "judge", texts, parentSpanId=f"app{n}", events=evaluation(n, **named))

    _, page = exported(team, "otel", (row for n in range(60) for row in rows(n)))
    assert (page.count("Question"), "My verdict" in page) == (50, False)


def test_a_root_with_no_text_has_that_of_its_one_span_with_any(team):
    def rows(n):
        yield otlp(n, "app", events=evaluation(n), links=[{"traceId": "other", "spanId": "other"}])
        yield otlp(
            n, "chat", {"input.value": f"Question {n}", "output.value": "Answer"}, parentSpanId=f"app{n}"
        )

    assert exported(team, "otel", (row for n in range(60) for row in rows(n)))[1].count("Question") == 50


def run(n, name, kind="model", **more):
    own = {"id": f"{name}{n}", "trace_id": f"chain{n}", "name": name, "start_time": TIME}
    yield own | {"inputs": {"q": f"Question {n}"}, "outputs": {"a": f"Said by {name}"}} | more
    yield {"run_id": own["id"], "key": "quality", "value": truth(n), "feedback_source": {"type": kind}}


@pytest.mark.parametrize("name", ["chain", "find"])
def test_where_picks_one_of_a_traces_graded_spans(team, name):
    rows = (row for n in range(60) for row in [*run(n, "chain"), *run(n, "find", parent_run_id=f"chain{n}")])
    batch, page = exported(team, "langsmith", rows, where={"name": name})
    assert (sum(batch["traffic"].values()), page.count(f"Said by {name}")) == (60, 50)


def test_items_whose_only_score_does_not_count_are_counted(team):
    rows = (row for n in range(75) for row in run(n, "chain", "model" if n < 60 else "api"))
    batch, _ = exported(team, "langsmith", rows)
    assert (sum(batch["traffic"].values()), batch["notes"][0][:25]) == (60, "15 items whose only score")


def test_a_span_that_was_exported_twice_is_the_finished_one_and_a_scorer_inside_another_is_no_item(team):
    def rows(n):
        root = {"id": f"r{n}", "span_id": f"s{n}", "root_span_id": f"s{n}", "created": TIME}
        yield from (
            root | {"input": f"Question {n}", "output": output} for output in (None, "Finished", None)
        )
        scorer = root | {"span_attributes": {"type": "score"}, "scores": {"quality": n % 2}}
        yield scorer | {"span_id": f"outer{n}", "span_parents": [f"s{n}"]}
        yield scorer | {"span_id": f"inner{n}", "span_parents": [f"outer{n}"]}

    batch, page = exported(team, "braintrust", (row for n in range(60) for row in rows(n)))
    assert (sum(batch["traffic"].values()), page.count("Finished")) == (60, 50)
