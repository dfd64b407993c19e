import json

import pytest
from team import golden, item, traffic, truth, write_csv

from judgewatch import load_judge

PASSAGES = ["The first passage.", "The second."]


def with_context(rows, column="context"):
    return [row | {column: [f"People say {truth(int(row['id'][1:]))}.", *PASSAGES]} for row in rows]


def by_context(request):
    return f"Verdict: {'PASS' if 'People say PASS' in request.prompt else 'FAIL'}"


@pytest.mark.parametrize("column", ["context", "contexts", "retrieved_contexts", "Retrieval Context"])
def test_judge_and_reviewers_are_shown_the_context(team, provider, column):
    provider.answer = by_context
    team.golden(with_context(golden(), column))
    team.traffic(with_context(traffic(), column))
    assert team.week(0).result["kappa"] == 1
    assert provider.requests[0].tag("context").endswith("\n\n[2] The first passage.\n\n[3] The second.")
    team.week(0, "spot-check")
    assert (team.root / "reviews/support/2025-01/reviewer.html").read_text().count("[3] The second.") == 90


def test_a_flat_file_and_production_give_the_same_prompt(team, provider):
    rows = with_context(golden())
    write_csv(team.root / "golden.csv", [row | {"context": json.dumps(row["context"])} for row in rows])
    team.judge(golden_set="golden.csv", concurrency=1, baseline_runs=1)
    team.week(0)
    load_judge("support", team.root)(rows[0])
    assert provider.requests[0].prompt == provider.requests[-1].prompt


def test_an_own_prompt_and_a_function_get_it_under_one_name(team, provider):
    provider.answer = by_context
    team.golden(with_context(golden(), "retrieved_contexts"))
    team.judge(prompt=team.write("prompt.j2", "{{ input }} {{ context[0] }} {{ output }}"))
    team.write("grading.py", "def grade(item):\n    return item['context'][0][-5:-1]")
    team.judge("coded", provider="python", function="grading:grade", base_url=None, api_key_env=None)
    assert [result["kappa"] for result in team.week(0).document["results"]] == [1, 1]


def test_other_long_text_that_nothing_reads_is_named(team):
    long = {"documents": "A long passage. " * 20, "reason": "Because. " * 40, "area": "billing"}
    team.golden([row | long for row in golden()])
    team.traffic([item(number, verdict=truth(number), **long) for number in range(1000, 1400)])
    warnings = [line for line in team.text("check").splitlines() if "long text" in line]
    assert ["the column documents" in line for line in warnings] == [True, True]
    notes = [team.week(week).result["notes"] for week in (0, 1)]
    assert ("the column documents holds long text" in notes[0][0], notes[1]) == (True, [])
    assert "not shown to reviewers" in team.week(1, "spot-check").document["batches"][0]["notes"][0]


def test_of_two_columns_for_context_the_one_that_is_not_shown_is_named(team):
    team.golden([row | {"context": "web chat", "retrieved_contexts": PASSAGES * 10} for row in golden()])
    assert "the column retrieved_contexts holds long text" in team.text("check")
