import subprocess

import pytest
from markdown_it import MarkdownIt
from team import cli, golden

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


COUNTING = """
def grade(item):
    number = int(item["input"].split()[1])
    return ["PASS", "FAIL"][(number + (number < wrong())) % 2]
"""
READS = "from pathlib import Path\nwrong = lambda: int(Path({}).read_text())"
LAYOUTS = {
    "a folder with no __init__.py": ("evals.own", "from .limit import wrong", "evals/limit.py"),
    "a helper on the path": ("own", "from limit import wrong", "../lib/limit.py"),
    "a package in src": ("own", "from app.limit import wrong", "../src/app/limit.py"),
    "a file from the working folder": ("own", READS.format('"limit.txt"'), "limit.txt"),
    "a file whose name is put together": ("own", READS.format('f"prompts/{1 + 1}.txt"'), "prompts/2.txt"),
}


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def as_function(team, module, code):
    put(team.root / f"{module.replace('.', '/')}.py", code)
    team.judge(provider="python", function=f"{module}:grade", base_url=None, api_key_env=None)


@pytest.mark.parametrize(("module", "head", "edited"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_side_runs_on_its_own_files(team, commit, monkeypatch, tmp_path_factory, module, head, edited):
    def errs_on(number):
        text = f"wrong = lambda: {number}" if edited.endswith(".py") else str(number)
        put(team.root / edited, text)
        put(installed / "app" / "limit.py", text)
        put(installed / "app" / "__init__.py", "")

    installed = tmp_path_factory.mktemp("installed")
    put(team.root.parent / "src" / "app" / "__init__.py", "")
    for folder in (installed, team.root.parent / "lib"):
        monkeypatch.syspath_prepend(folder)
    monkeypatch.chdir(team.root)
    as_function(team, module, f"open('.env').close()\n{head}\n{COUNTING}")
    team.write(".env", "")
    team.write(".gitignore", ".env\n__pycache__")
    errs_on(0)
    commit()
    assert team.run("compare", "--base", "HEAD").document["skipped"] == {"support": "it did not change"}
    errs_on(16)
    ran = team.run("compare", "--base", "HEAD")
    assert (ran.status, [one["kappa"] for one in ran.document["results"]]) == (3, [1, pytest.approx(0.2)])


def test_the_base_is_never_measured_on_todays_file(team, commit):
    as_function(team, "own", READS.format(repr(str(team.root / "limit.txt"))) + COUNTING)
    team.write("limit.txt", "0")
    commit()
    team.write("limit.txt", "16")
    ran = cli(["compare", "--base", "HEAD", "--project", str(team.root)])
    assert (ran.exit_code, "would get today's limit.txt" in ran.stdout) == (4, True), ran.output


def test_a_rename_takes_no_worse_judge_through(team, commit):
    def grades(wrong, *names):
        verdicts = f"{{'{names[0]}': grade_one(item), '{names[1]}': 'PASS'}}"
        code = f"wrong = lambda: {wrong}{COUNTING}grade_one, grade = grade, lambda item: {verdicts}"
        as_function(team, "own", code)
        scale = {"kind": "categorical", "labels": ["PASS", "FAIL"]}
        rubrics = {name: {"scale": scale, "rubric": team.write(f"{name}.md", name)} for name in names}
        team.judge(scale=None, criteria=rubrics)

    grades(0, "faithful", "tone")
    team.golden([row | {"label": {"faithful": row["label"], "tone": "PASS"}} for row in golden()])
    commit()
    grades(16, "grounded", "brief")
    team.golden([row | {"label": {"grounded": row["label"], "brief": "FAIL"}} for row in golden()])
    team.configure(judges={"support": None, "helpdesk": team.config["judges"]["support"]})
    said = team.text("compare", "--base", "HEAD", "--markdown")
    assert "makes `helpdesk` worse" in said
    assert "| `helpdesk` `grounded` | 1.00 → 0.20 |" in said
    assert "Not tested for `helpdesk`, since the two sides don't grade it alike: `brief`, `tone`." in said
