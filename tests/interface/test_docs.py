"""The manual's examples run, and it names everything that is public."""

import dataclasses
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
import typer
import yaml
from team import invoke, truth, write_csv
from typer.testing import CliRunner

import judgewatch
from calibration import config
from calibration.alerts.alert import Rule
from calibration.alerts.measure_words import NAMES
from calibration.project import load
from judgewatch.cli import app

CHECKOUT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]}
TESTED_ELSEWHERE = {"serve", "demo"}


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(language, pages=PAGES):
    return [
        block for page in sorted(pages) for block in re.findall(rf"(?s)```{language}\n(.*?)```", text(page))
    ]


def commands(group=None, prefix=""):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A new project, with a second judge and the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    invoke("init")
    settings = yaml.safe_load(Path("judgewatch.yaml").read_text())
    settings["judges"]["candidate"] = settings["judges"]["support"] | {"traffic": None}
    Path("judgewatch.yaml").write_text(yaml.safe_dump(settings))
    write_csv(
        tmp_path / "verdicts.csv", [{"judge": truth(n), "human": truth(n), "chars": n} for n in range(40)]
    )
    return settings


@pytest.mark.parametrize("page", ["README.md", "cycles.md", "alerts.md"])
def test_the_commands_in_the_examples_run(project, page, monkeypatch):
    if page == "alerts.md":
        shutil.rmtree("traffic")
        invoke("spot-check")
    lines = [
        shlex.split(line, comments=True) for block in blocks("sh", [page]) for line in block.splitlines()
    ]
    for program, *arguments in lines:
        if program == "cd":
            monkeypatch.chdir(*arguments)
        if program == "judgewatch" and arguments[0] not in TESTED_ELSEWHERE:
            ran = invoke(*arguments)
            assert ran.status == 0, (arguments, ran.log)
            if arguments == ["spot-check"]:
                ids = re.findall(
                    r'data-id="(r-\w+)"', Path(ran.document["batches"][0]["files"][0]).read_text()
                )
                write_csv(Path("labels.csv"), [{"review_id": one, "label": "PASS"} for one in ids[:3]])


def test_the_tutorial_goes_from_logs_to_a_confirmed_fix(tmp_path, monkeypatch):
    shutil.copytree(CHECKOUT / "docs", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    said, statuses = "", []
    for language, block in re.findall(r"(?s)```(\w+)\n(.*?)```", text("tutorial.md")):
        if language == "yaml":
            settings = yaml.safe_load(Path("judgewatch.yaml").read_text())
            settings["judges"]["helpful"] |= yaml.safe_load(block)
            Path("judgewatch.yaml").write_text(yaml.safe_dump(settings))
        for line in block.splitlines() if language == "text" else ():
            assert re.search(".*".join(map(re.escape, line.split("…"))), said), said
        for program, *arguments in map(shlex.split, block.splitlines()) if language == "sh" else ():
            if program == "cd":
                monkeypatch.chdir(*arguments)
            elif program != "judgewatch":
                subprocess.run([sys.executable if program == "python" else program, *arguments], check=True)
            elif arguments[0] not in TESTED_ELSEWHERE:
                ran = CliRunner().invoke(app, arguments)
                statuses.append((arguments[0], ran.exit_code))
                said = ran.output
    assert statuses == [
        ("init", 0),
        ("check", 0),
        ("canary", 4),
        ("labels", 3),
        ("recalibrate", 3),
        ("canary", 3),
        ("recalibrate", 3),
    ]
    assert [result["kappa"] > 0.7 for result in invoke("canary").document["results"]] == [True]


def test_the_config_examples_are_valid(project):
    judge = {
        key: value
        for key, value in project["judges"]["support"].items()
        if key not in ("provider", "function")
    }
    for block in blocks("yaml", PAGES.keys() - {"tutorial.md"}):
        example = yaml.safe_load(block)
        if "jobs" not in example:
            top = example if example.keys() <= config.Config.model_fields.keys() else {}
            judges = dict.fromkeys(("first", "second", "third"), judge) | {
                "support": judge
                | ({} if top else example)
                | ({"scale": None} if "criteria" in example else {})
            }
            Path("judgewatch.yaml").write_text(yaml.safe_dump({"judges": judges} | top))
            assert "support" in load().config.judges


def test_the_python_and_sql_examples_run(project):
    (program,), (queries,) = blocks("python"), blocks("sql")
    exec(program, {})
    with duckdb.connect("judgewatch.duckdb") as store:
        for query in queries.strip().splitlines():
            whole = store.sql(f"from {query.split()[-1]}")
            assert store.sql(query).fetchall() == whole.fetchall() != []


def test_every_command_and_option_is_in_the_reference():
    for name, command in commands():
        assert re.search(rf"\| `{name}[ `]", text("reference.md")), name
        for option in (
            flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")
        ):
            assert re.search(rf"`{option}[ `]", text("reference.md")), (name, option)


def test_every_config_key_and_python_name_is_in_the_reference():
    keys = {key for section in config.Section.__subclasses__() for key in section.model_fields}
    keys |= set(config.JudgeConfig.model_fields)
    for public in (getattr(judgewatch, name) for name in judgewatch.__all__):
        keys |= (
            {field.name for field in dataclasses.fields(public)}
            if dataclasses.is_dataclass(public)
            else set()
        )
    assert {
        name for name in {*keys, *judgewatch.__all__} if not re.search(rf"`{name}[`(]", text("reference.md"))
    } == set()


def test_every_rule_and_measure_is_explained():
    assert [rule for rule in Rule if f"| `{rule}` |" not in text("alerts.md")] == []
    assert [name for name in NAMES if f"`{name}" not in text("methods.md")] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
