"""What all commands share: options, output and exit status."""

import json
import logging
import re
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from contextvars import ContextVar
from dataclasses import asdict, dataclass, is_dataclass
from datetime import date, datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ParamSpec, TextIO

import typer

from calibration.errors import JudgewatchError, UsageError
from calibration.logs import log
from calibration.secrets import scrub

if TYPE_CHECKING:
    from calibration.config import Origin
    from calibration.cycles.workspace import Workspace

P = ParamSpec("P")

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Folder = Annotated[
    Path | None,
    typer.Option(
        "--project", metavar="DIR", help="The project. Default: JUDGEWATCH_PROJECT, else this folder."
    ),
]
Day = Annotated[
    datetime | None,
    typer.Option("--date", formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="The day to count as today."),
]
Judges = Annotated[list[str] | None, typer.Argument(metavar="[JUDGE]...", help="Default: every judge.")]
Tool = Annotated[
    str | None,
    typer.Option(
        "--source",
        metavar="TOOL",
        help="langfuse, mlflow, phoenix, label_studio, promptfoo, inspect, otel, langsmith or braintrust.",
    ),
]
Rows = Annotated[str | None, typer.Option(metavar="PATH", help="Where the rows are, if one line holds many.")]
Where = Annotated[
    list[str] | None, typer.Option(metavar="PATH=VALUE", help="Keep only the rows that have this value.")
]
ToolsProject = Annotated[
    str | None, typer.Option("--project", metavar="NAME", help="The source's experiment or project.")
]
OneJudge = Annotated[str | None, typer.Argument(metavar="[JUDGE]", help="Needed if there are several.")]

_stdout: ContextVar[TextIO] = ContextVar("stdout")
_until_the_end: ContextVar[ExitStack] = ContextVar("until the end")


@dataclass(frozen=True)
class Output:
    text: str
    document: dict[str, Any]
    exit_status: int = 0


def command(function: Callable[P, Output]) -> Callable[P, None]:
    """Prints a command's output as text or JSON, and turns its failure into an exit status."""

    @wraps(function)
    def run(*args: P.args, **options: P.kwargs) -> None:
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(_Formatter(is_brief=not options["as_json"]))
        log.handlers, log.propagate = [handler], False
        log.setLevel(logging.INFO)
        try:
            # A team's own judge function may print.
            _stdout.set(sys.stdout)
            with redirect_stdout(sys.stderr), ExitStack() as stack:
                _until_the_end.set(stack)
                output = function(*args, **options)
        except JudgewatchError as error:
            log.error("error: %s", error)
            output = Output("", {"results": [], "errors": [scrub(str(error))]}, error.exit_status)
        except Exception as error:
            log.error("%s", traceback.format_exc())
            output = Output("", {"results": [], "errors": [scrub(f"crashed: {error!r}")]}, 1)
        finally:
            log.handlers, log.propagate = [], True
        if options["as_json"]:
            typer.echo(json.dumps(output.document, indent=2, default=_plain))
        elif output.text:
            typer.echo(printable(output.text))
        raise typer.Exit(output.exit_status)

    return run


def open_project(folder: Path | None, day: date | None = None, writes: bool = False) -> "Workspace":
    """For as long as the command runs."""
    from calibration.cycles.startup import opened

    return _until_the_end.get().enter_context(opened(folder, day, writes))


def real_stdout() -> TextIO:
    """For a command that prints as it goes; while it runs, sys.stdout is standard error."""
    return _stdout.get()


def origin_of(
    place: str,
    tool: str | None,
    project: str | None,
    score: str | None = None,
    rows: str | None = None,
    where: list[str] | None = None,
) -> "Origin":
    """From a path or a URL, and the options that go with it."""
    from pydantic import ValidationError

    from calibration.config import Origin

    given: dict[str, object] = {
        "url" if re.match(r"https?://", place) else "path": place,
        "project": project,
        "score": score,
    }
    given["source"] = tool and tool.lower().replace("-", "_")
    given |= {"rows": rows, "where": _conditions(where or [])}
    try:
        return Origin.model_validate({key: value for key, value in given.items() if value})
    except ValidationError as error:
        raise UsageError(
            f"{'--source' if tool else place}: {error.errors()[0]['msg'].removeprefix('Value error, ')}"
        ) from None


def _conditions(where: list[str]) -> dict[str, list[str]]:
    """A path may have its own = inside brackets. One that is given twice keeps both values."""
    found: dict[str, list[str]] = {}
    for condition in where:
        if not (parts := re.fullmatch(r"((?:[^=\[]|\[[^\]]*\])+)=(.+)", condition)):
            raise UsageError("--where takes PATH=VALUE, such as environment=production")
        found.setdefault(parts[1].strip(), []).append(parts[2])
    return found


def day_of(option: datetime | None) -> date | None:
    return option.date() if option else None


def next_line(advice: str, command: str | None = None) -> str:
    return f"next: {advice} Run: {command}" if command else f"next: {advice}"


def first_step(has_golden_set: bool) -> str:
    """In a project that has never run."""
    if has_golden_set:
        return next_line("Have the judge measured.", "judgewatch canary")
    return next_line("Have people label a batch.", "judgewatch spot-check")


def printable(text: str) -> str:
    """Without secrets, or control characters that would let an item's text drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", scrub(text))


class _Formatter(logging.Formatter):
    """A record may have a form `in_brief`, for where the command's own text will say the rest."""

    def __init__(self, is_brief: bool) -> None:
        super().__init__()
        self.is_brief = is_brief

    def format(self, record: logging.LogRecord) -> str:
        return printable((self.is_brief and getattr(record, "in_brief", "")) or record.getMessage())


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)
