import subprocess

import pytest
from markdown_it import MarkdownIt
from team import golden

GRADING = """
def grade(item):
    from helper import WRONG
    number = int(item["input"].split()[1])
    return ["PASS", "FAIL"][(number + (number < WRONG)) % 2]
"""


@pytest.fixture
def commit(team):
    def all_of_it():
        for command in (
            "init -q",
            "add -A",
            "-c user.name=test -c user.email=test@example.com commit -qm edit",
        ):
            subprocess.run(["git", *command.split()], cwd=team.root.parent, check=True)

    return all_of_it


def test_an_edit_that_is_worse_fails_with_a_comment_in_which_ids_stay_text(team, provider, commit):
    odd = "`|<img src=x>\n@everyone **a**"
    team.golden([row | {"id": odd} if row["id"] == "t0" else row for row in golden()])
    team.judge("other", rubric=team.write("other.md", "Another rubric."))
    commit()
    team.write("rubric.md", "A careless rubric.")
    provider.answer = lambda asked: (
        "Verdict: FAIL" if "careless" in asked.prompt and asked.number < 30 else provider.honest(asked)
    )
    ran = team.run("compare", "--base", "HEAD")
    assert (ran.status, len(provider.requests), ran.document["skipped"]) == (
        3,
        80,
        {"other": "it did not change"},
    )
    assert not list(team.root.glob("*.duckdb"))

    team.golden([row | {"id": odd} if row["id"] == "t0" else row for row in golden(44)])
    page = MarkdownIt("js-default", {"html": True}).render(
        team.text("compare", "--base", "HEAD", "--markdown")
    )
    assert "This change makes <code>support</code> worse than at <code>HEAD</code>" in page
    assert "<code>`|&lt;img src=x&gt; @everyone **a**</code>" in page
    assert ("also changes the golden set of <code>support" in page, "Question" in page) == (True, False)


def test_a_functions_code_is_loaded_from_each_side(team, commit):
    team.write("gated.py", GRADING)
    team.write("helper.py", "WRONG = 16")
    team.judge(provider="python", function="gated:grade", base_url=None, api_key_env=None)
    commit()
    team.write("unrelated.py", "")
    assert team.run("compare", "--base", "HEAD").document["skipped"] == {"support": "it did not change"}
    team.write("helper.py", "WRONG = 0")
    ran = team.run("compare", "support", "--base", "HEAD")
    assert (ran.status, [one["kappa"] for one in ran.document["results"]]) == (0, [pytest.approx(0.2), 1])


def test_what_cant_be_compared_is_named(team, commit):
    assert "needs a git repository" in team.run("compare", "--base", "main").errors
    commit()
    assert "fetch-depth" in team.run("compare", "--base", "origin/main").errors
    team.judge("added")
    team.judge(scale={"kind": "ordinal"})
    ran = team.run("compare", "--base", "HEAD")
    assert (ran.status, [why.split(",")[0] for why in ran.document["skipped"].values()]) == (
        0,
        ["its scale or its criteria are new", "it is new"],
    )
