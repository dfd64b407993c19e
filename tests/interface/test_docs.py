"""The manual's examples run, and it names everything that is public."""

import dataclasses
import json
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
from team import invoke, truth, write_csv, write_lines
from typer.testing import CliRunner

import judgewatch
from calibration import config
from calibration.alerts.alert import Rule
from calibration.alerts.measure_words import MEASURES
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


@pytest.mark.parametrize("page", ["README.md", "connect.md", "labels.md", "alerts.md"])
def test_the_commands_in_the_examples_run(project, page, monkeypatch):
    if page == "alerts.md":
        shutil.rmtree("traffic")
        invoke("spot-check")
    lines = [
        shlex.split(line, comments=True) for block in blocks("sh", [page]) for line in block.splitlines()
    ]
    for program, *arguments in lines:
        if program == "cd":
            shutil.copy("verdicts.csv", *arguments)
            monkeypatch.chdir(*arguments)
        if program == "judgewatch" and arguments[0] not in TESTED_ELSEWHERE:
            ran = invoke(*arguments)
            has_no_labels = arguments == ["labels", "pull"]
            assert ran.status == 2 * has_no_labels, (arguments, ran.log)
            if arguments == ["spot-check"]:
                ids = re.findall(
                    r'data-id="(r-\w+)"', Path(ran.document["batches"][0]["files"][0]).read_text()
                )
                write_csv(Path("labels.csv"), [{"review_id": one, "label": "PASS"} for one in ids[:3]])


def test_the_tutorial_goes_from_logs_to_a_mended_judge(tmp_path, monkeypatch):
    shutil.copytree(CHECKOUT / "docs", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    said, statuses, then = "", [], ""
    for language, block in re.findall(r"(?s)```(\w+)\n(.*?)```", text("tutorial.md")):
        if language == "yaml":
            settings = yaml.safe_load(Path("judgewatch.yaml").read_text())
            settings["judges"]["helpful"] |= yaml.safe_load(block)
            Path("judgewatch.yaml").write_text(yaml.safe_dump(settings))
        for line in block.splitlines() if language == "text" else ():
            assert re.search(".*".join(map(re.escape, line.split("…"))), said), said
        for line in block.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line.removeprefix("THEN=$(").rstrip(")").replace("$THEN", then))
            if program == "cd":
                monkeypatch.chdir(*arguments)
            elif program != "judgewatch":
                printed = subprocess.check_output(
                    [sys.executable if program == "python" else program, *arguments], text=True
                )
                then = printed.strip() if line.startswith("THEN=") else then
            else:
                suggested = re.findall(r"Run: judgewatch (.*)\n$", said)
                assert arguments == ["check"] or all(
                    line.startswith(f"judgewatch {one}") for one in suggested
                )
                ran = CliRunner().invoke(app, arguments)
                statuses.append(f"{arguments[0]} {ran.exit_code}")
                said = ran.output
    expected = "init 0, check 0, spot-check 0, labels 3, recalibrate 3, recalibrate 3, spot-check 3, labels 0"
    assert ", ".join(statuses) == expected


def test_init_and_check_suggest_the_same_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    closings = [CliRunner().invoke(app, [command]).stdout.splitlines()[-1] for command in ("init", "check")]
    assert closings == ["next: Have the judge measured. Run: judgewatch canary"] * 2


def test_the_commands_that_compare_run(project):
    rows = Path("traffic/support/sample.jsonl").read_text().splitlines()
    releases = (
        json.loads(row) | {"release": name, "id": f"{name}-{at}"}
        for name in ("v41", "v42")
        for at, row in enumerate(rows)
    )
    write_lines(Path("traffic/support/sample.jsonl"), releases)
    lines = [
        line
        for block in blocks("sh", ["comparing.md"])
        for line in block.splitlines()
        if "--base" not in line
    ]
    ran = [invoke(*shlex.split(line)[1:]) for line in lines]
    assert [one.status for one in ran] == [4, 4, 0, 0], ran[0].errors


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
    (program,), (queries,) = (blocks(language, ["reference.md"]) for language in ("python", "sql"))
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
        name for name in {*keys, *judgewatch.__all__} if not re.search(rf"`{name}[`(:]", text("reference.md"))
    } == set()


def test_every_rule_and_measure_is_explained():
    assert [rule for rule in Rule if f"| `{rule}` |" not in text("alerts.md")] == []
    assert [name for name in MEASURES if f"`{name}" not in text("methods.md")] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
