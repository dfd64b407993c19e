import gzip
import json
import random

import pytest
from team import invoke, write_lines

WHOLE = [
    "mlflow/traces.jsonl",
    "langfuse/blob_scores.jsonl",
    "langfuse/ui_scores.jsonl",
    "langfuse/blob_*",
    "label_studio/snapshot.json",
    "label_studio/rest_tasks.json",
    "promptfoo/results.json",
    "inspect/support.eval",
    "inspect/support.json",
    "phoenix/annotations_dataframe.csv",
]
SCALES = {"correct": "PASS,FAIL", "helpfulness": "1-5"}


def audited(place, tool, criterion="correct", *options):
    score = "model_graded_qa" if (tool, criterion) == ("inspect", "correct") else criterion
    return invoke(
        "audit", place, "--source", tool, "--score", score, "--scale", SCALES.get(criterion, "1-5"), *options
    )


def assert_as_expected(samples, tool, criterion, result):
    expected = json.loads((samples / tool / "expected.json").read_text())["criteria"][criterion]
    assert (result["n"], result["kappa"]) == (expected["n"], pytest.approx(expected["kappa"]))


@pytest.mark.parametrize("criterion", SCALES)
@pytest.mark.parametrize("name", WHOLE)
def test_an_export_gives_the_kappa_of_what_was_put_in(samples, name, criterion):
    tool = name.partition("/")[0]
    assert_as_expected(samples, tool, criterion, audited(samples / name, tool, criterion).result)


@pytest.mark.parametrize("criterion", SCALES)
@pytest.mark.parametrize("tool", ["langfuse", "mlflow", "phoenix"])
def test_an_api_gives_the_same_from_its_pages(samples, api, tool, criterion):
    assert_as_expected(
        samples, tool, criterion, audited(api.url, tool, criterion, "--project", "support").result
    )


def shuffled(value, rng):
    """Every list in another order, but for a score's history, whose order is its meaning."""
    if isinstance(value, dict):
        return {key: inner if key == "history" else shuffled(inner, rng) for key, inner in value.items()}
    return [shuffled(one, rng) for one in rng.sample(value, len(value))] if isinstance(value, list) else value


@pytest.mark.parametrize("name", [name for name in WHOLE if name.endswith((".json", ".jsonl"))])
def test_the_order_of_rows_makes_no_difference(samples, tmp_path, name):
    tool, text = name.partition("/")[0], (samples / name).read_text()
    rows = list(map(json.loads, text.splitlines())) if name.endswith("l") else [json.loads(text)]
    path = write_lines(tmp_path / "export.jsonl", shuffled(rows, random.Random(1)))
    (packed := tmp_path / "export.jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert_as_expected(samples, tool, "correct", audited(packed, tool).result)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("label_studio/export.json", "Export a snapshot"),
        ("label_studio/export.csv", "Export a snapshot"),
        ("label_studio/export_min.json", "Export a snapshot"),
        ("label_studio/rest_predictions.json", "Export a snapshot"),
        ("promptfoo/before_rating.json", "promptfoo export eval"),
        ("langfuse/blob_observations_v2.jsonl", "its scores and its observations together"),
        ("phoenix/spans_dataframe.csv", "Use the API"),
    ],
)
def test_an_export_that_cannot_hold_the_answer_names_the_one_that_can(samples, name, advice):
    ran = audited(samples / name, name.partition("/")[0])
    assert (ran.status, advice in ran.errors) == (2, True)


def test_an_unknown_score_lists_those_that_exist(samples, api):
    for place in (samples / "langfuse/blob_scores.jsonl", api.url):
        assert "Its scores are: correct, helpfulness, thumbs" in audited(place, "langfuse", "helpful").errors


def test_an_export_that_was_cut_short_is_refused(samples, tmp_path):
    (cut := tmp_path / "cut.jsonl").write_bytes((samples / "mlflow/traces.jsonl").read_bytes()[:150_000])
    assert "may have been cut short" in audited(cut, "mlflow").errors


def test_true_is_never_taken_for_a_label_that_does_not_plainly_mean_it(samples):
    ran = invoke(
        "audit",
        samples / "mlflow/traces.jsonl",
        "--source",
        "mlflow",
        "--score",
        "correct",
        "--scale",
        "hallucinated,grounded",
    )
    assert "these labels are not hallucinated or grounded" in ran.errors


@pytest.mark.parametrize("name", [name for name in WHOLE if not name.startswith(("langfuse", "phoenix"))])
def test_init_never_reads_a_tools_export_as_a_plain_table(samples, tmp_path, name):
    assert invoke("init", tmp_path, "--from", samples / name).status == 0
    assert f"source: {name.partition('/')[0]}" in (tmp_path / "judgewatch.yaml").read_text()
