"""The command line. Commands import what they need when they run, so that --help is quick."""

import atexit
import gc
from typing import Annotated

import typer

from calibration.runtime import tune
from judgewatch.cli import cycle_commands, evidence_commands, golden_commands, setup_commands, status_commands

app = typer.Typer(
    help="Tells you, unattended, whether your LLM judge still agrees with people.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (setup_commands.app, cycle_commands.app, status_commands.app, evidence_commands.app):
    app.add_typer(commands)
app.add_typer(cycle_commands.labels, name="labels", help="Labels from reviewers.", no_args_is_help=True)
app.add_typer(
    golden_commands.app,
    name="golden",
    help="Golden-set versions, additions and doubtful labels.",
    no_args_is_help=True,
)
app.add_typer(status_commands.alerts, name="alerts", help="List or silence alerts.", no_args_is_help=True)
app.add_typer(status_commands.baseline, name="baseline", help="The canary's baseline.", no_args_is_help=True)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"judgewatch {version('judgewatch')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    tune()
    atexit.register(gc.freeze)
    app(prog_name="judgewatch")
