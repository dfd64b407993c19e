"""The commands for getting started: demo, init and check."""

import os
import shlex
from collections.abc import Sequence
from enum import StrEnum
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calibration.errors import UsageError, gravest
from judgewatch.cli.common import (
    Folder,
    Json,
    Judges,
    Output,
    Rows,
    Tool,
    ToolsProject,
    Where,
    command,
    first_step,
    open_project,
    origin_of,
    real_stdout,
)

if TYPE_CHECKING:
    from calibration.config import Origin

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
    from rich.console import Console

    from judgewatch.demo.year import play

    report = play(folder.resolve(), Console(file=None if as_json else real_stdout(), highlight=False))
    return Output(str(report), {"report": report})


@app.command()
@command
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put it.")] = Path(),
    scale: Annotated[Starter, typer.Option(help="Which starter judge.")] = Starter.CATEGORICAL,
    data: Annotated[
        str | None,
        typer.Option("--from", metavar="PATH|URL", help="Your judge's verdicts, to write the config from."),
    ] = None,
    source: Tool = None,
    score: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A score to watch. Default: all.")
    ] = None,
    project: ToolsProject = None,
    rows: Rows = None,
    where: Where = None,
    as_json: Json = False,
) -> Output:
    """A working project to edit: from your own data, or with a starter that needs no key."""
    if (source or score or project or rows or where) and not data:
        raise UsageError("--source, --score, --project, --rows and --where go with --from")
    contents, doubts = (
        _from_data(folder, origin_of(data, source, project, None, rows, where), score or ())
        if data
        else (_starter(scale), [])
    )
    contents["prefect.yaml"] = (files("judgewatch.cli") / "prefect.yaml").read_bytes()
    if taken := [path for path in contents if (folder / path).exists()]:
        raise UsageError(
            f"{folder / taken[0]} exists already, so nothing was written. Choose another folder."
        )
    unless_there = {
        ".gitignore": b".env\n.judgewatch/\n*.duckdb*\n__pycache__/\nreport.html\nreviews/\ninbox/\n",
        ".github/workflows/judgewatch.yml": (files("judgewatch.cli") / "workflow.yaml").read_bytes(),
    }
    contents |= {path: content for path, content in unless_there.items() if not (folder / path).exists()}
    for path, content in contents.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    (folder / "inbox").mkdir(exist_ok=True)
    then = "Once it has run, edit judgewatch.yaml to watch your own judge."
    if data:
        then = (
            "judgewatch check shows three rows as they are read. If people have labelled some, "
            "judgewatch labels pull reads those."
        )
    lines = [
        f"Made a project in {folder.resolve()}.",
        *(f"The data does not show {one}." for one in doubts),
        then,
        *([] if folder == Path() else [f"Go there with: cd {shlex.quote(str(folder))}"]),
        first_step(has_golden_set=not data),
    ]
    return Output("\n".join(lines), {"project": folder.resolve(), "files": list(contents), "doubts": doubts})


def _starter(scale: Starter) -> dict[str, bytes]:
    name, declared = _STARTERS[scale]
    starters = files("calibration.golden_sets")
    return {
        "judgewatch.yaml": _config("judgewatch.yaml.j2", name=name, scales=declared, function=scale.value),
        "offline_judge.py": (starters / "offline_judge.py").read_bytes(),
        **{
            f"rubrics/{one or name}.md": (starters / scale / f"{one or 'rubric'}.md").read_bytes()
            for one in declared
        },
        f"golden_sets/{name}.jsonl": (starters / scale / "golden.jsonl").read_bytes(),
        f"golden_sets/{name}.md": (starters / scale / "card.md").read_bytes(),
        f"traffic/{name}/sample.jsonl": (starters / scale / "traffic.jsonl").read_bytes(),
    }


def _from_data(folder: Path, origin: "Origin", scores: Sequence[str]) -> tuple[dict[str, bytes], list[str]]:
    import yaml

    from calibration.commands.survey import survey
    from calibration.text import column_key

    found = survey(origin, scores)
    if origin.path and not Path(origin.path).expanduser().is_absolute():
        found.traffic["path"] = os.path.relpath(origin.path, folder)
    name = (column_key(next(iter(found.graded)))[:60].strip("_") if len(found.graded) == 1 else "") or "judge"
    settings = yaml.safe_dump(
        found.settings(), sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )
    return {
        "judgewatch.yaml": _config("from_data.yaml.j2", name=name, settings=settings, doubts=found.doubts)
    }, found.doubts


def _config(template: str, **values: object) -> bytes:
    from jinja2 import Environment, PackageLoader

    environment = Environment(
        loader=PackageLoader("judgewatch.cli", "."), keep_trailing_newline=True, trim_blocks=True
    )
    return environment.get_template(template).render(values).encode()


@app.command()
@command
def check(
    judges: Judges = None,
    slack: Annotated[
        bool, typer.Option("--slack", help="Also send a test message to every channel.")
    ] = False,
    project: Folder = None,
    as_json: Json = False,
) -> Output:
    """Try the config, the data and a live call to each judge."""
    from calibration.commands.check import check
    from judgewatch.cli.closings import check_closing

    space = open_project(project)
    found, cost = check(space, space.project.judges(judges), slack)
    has_golden_set = any(one.can_be_called and one.golden_set for one in space.project.config.judges.values())
    closing = check_closing(found, has_golden_set, has_run=bool(space.known.judges))
    text = "\n".join([*(f"{one.state:8}{one.subject}: {one.text}" for one in found), closing])
    checks = [{"subject": one.subject, "state": one.state, "text": one.text} for one in found]
    document = {"checks": checks, "review": cost}
    return Output(text, document, gravest(one.exit_status for one in found))
