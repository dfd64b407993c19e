"""The commands for getting started: demo, init and check."""

from enum import StrEnum
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from calibration.errors import UsageError
from judgewatch.cli.common import Folder, Json, Judges, Output, command, real_stdout

app = typer.Typer()


class Starter(StrEnum):
    CATEGORICAL = "categorical"
    ORDINAL = "ordinal"
    PAIRWISE = "pairwise"
    CRITERIA = "criteria"


_PASS_OR_FAIL = "kind: categorical, labels: [PASS, FAIL]"
_STARTERS = {
    Starter.CATEGORICAL: ("support", {"": _PASS_OR_FAIL}),
    Starter.ORDINAL: ("summaries", {"": "kind: ordinal, min: 1, max: 5"}),
    Starter.PAIRWISE: ("answers", {"": "kind: pairwise, ties: true"}),
    Starter.CRITERIA: (
        "support",
        {"policy": _PASS_OR_FAIL, "numbers": f"{_PASS_OR_FAIL}, not_applicable: N/A"},
    ),
}
"""Each one's judge, with its scales by criterion."""


@app.command()
@command
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put it.")] = Path(
        "judgewatch-demo"
    ),
    as_json: Json = False,
) -> Output:
    """A simulated year through the real pipeline. No keys, no network."""
    from judgewatch.demo.story import play

    report = play(folder.resolve(), lambda line: typer.echo(line, file=None if as_json else real_stdout()))
    return Output(str(report), {"report": report})


@app.command()
@command
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put it.")] = Path(),
    scale: Annotated[Starter, typer.Option(help="Which starter judge.")] = Starter.CATEGORICAL,
    as_json: Json = False,
) -> Output:
    """A working project to edit. It runs at once, with no key."""
    from jinja2 import Template

    (name, declared), starters, here = (
        _STARTERS[scale],
        files("calibration.golden_sets"),
        files("judgewatch.cli"),
    )
    config = Template(
        (here / "judgewatch.yaml.j2").read_text("utf-8"), keep_trailing_newline=True, trim_blocks=True
    )
    contents = {
        "judgewatch.yaml": config.render(name=name, scales=declared, function=scale.value).encode(),
        "prefect.yaml": (here / "prefect.yaml").read_bytes(),
        "offline_judge.py": (starters / "offline_judge.py").read_bytes(),
        **{
            f"rubrics/{one or name}.md": (starters / scale / f"{one or 'rubric'}.md").read_bytes()
            for one in declared
        },
        f"golden_sets/{name}.jsonl": (starters / scale / "golden.jsonl").read_bytes(),
        f"golden_sets/{name}.md": (starters / scale / "card.md").read_bytes(),
        f"traffic/{name}/sample.jsonl": (starters / scale / "traffic.jsonl").read_bytes(),
    }
    if taken := [path for path in contents if (folder / path).exists()]:
        raise UsageError(
            f"{folder / taken[0]} exists already, so nothing was written. Choose another folder."
        )
    if not (folder / ".gitignore").exists():
        contents[".gitignore"] = (
            b".env\n.judgewatch/\n*.duckdb*\n__pycache__/\nreport.html\nreviews/\ninbox/\n"
        )
    for path, content in contents.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    (folder / "inbox").mkdir(exist_ok=True)
    go = "" if folder == Path() else f"  cd {folder}\n"
    text = (
        f"Made a project in {folder.resolve()}. Next:\n{go}  judgewatch canary\n"
        "Then edit judgewatch.yaml to watch your own judge."
    )
    return Output(text, {"project": folder.resolve(), "files": list(contents)})


@app.command()
@command
def check(
    judges: Judges = None,
    slack: Annotated[bool, typer.Option("--slack", help="Also send a test message.")] = False,
    project: Folder = None,
    as_json: Json = False,
) -> Output:
    """Try the config, the data and a live call to each judge."""
    from calibration.jobs.opening import open_project
    from calibration.tools.check import check

    space = open_project(project)
    found = list(check(space, space.project.judges(judges), slack))
    text = "\n".join(f"{one.state:8}{one.subject}: {one.text}" for one in found)
    document = {"checks": [{"subject": one.subject, "state": one.state, "text": one.text} for one in found]}
    return Output(text, document, min((one.exit_status for one in found if one.exit_status), default=0))
