"""The commands that run cycles."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from judgewatch.cli.common import Day, Folder, Json, Judges, Output, command, day_of

app, labels = typer.Typer(), typer.Typer()

LabelsHost = Annotated[str, typer.Option(help="The address that the labels server listens on.")]
_LABELS_PORT = "The labels server's port. Default: the one in review.url, or else 4300."


@app.command()
@command
def canary(judges: Judges = None, project: Folder = None, date: Day = None, as_json: Json = False) -> Output:
    """The weekly cycle: judge the golden set, and test for drift."""
    return _cycle("canary", judges, project, date)


@app.command()
@command
def spot_check(
    judges: Judges = None, project: Folder = None, date: Day = None, as_json: Json = False
) -> Output:
    """The monthly cycle: draw a batch of traffic for people to label."""
    return _cycle("spot_check", judges, project, date)


@app.command()
@command
def recalibrate(
    judges: Judges = None,
    try_fixes: Annotated[
        bool, typer.Option("--try-fixes", help="Try the mitigations that fit the findings.")
    ] = False,
    project: Folder = None,
    date: Day = None,
    as_json: Json = False,
) -> Output:
    """The quarterly cycle: audit for bias, and decide. Run it after any change."""
    return _cycle("recalibration", judges, project, date, try_fixes)


@labels.command("import")
@command
def import_labels(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Tables with label, and review_id or id.")
    ],
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose items the ids are, if that is in doubt.")
    ] = None,
    project: Folder = None,
    date: Day = None,
    as_json: Json = False,
) -> Output:
    """Take labels back, and score each batch that is now complete."""
    from calibration.commands import by_hand
    from calibration.cycles.startup import guarded
    from judgewatch.cli.show import outcome_output

    with guarded("import of labels", project, day_of(date)) as space:
        return outcome_output(space, by_hand.import_labels(space, files, judge))


@labels.command()
@command
def pull(
    judges: Judges = None,
    since: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m"], metavar="YYYY-MM", help="The first month.")
    ] = None,
    project: Folder = None,
    date: Day = None,
    as_json: Json = False,
) -> Output:
    """Read the labels that people left in the traffic, and give a kappa for each month."""
    from calibration.commands import by_hand
    from calibration.cycles.startup import guarded
    from judgewatch.cli.show import outcome_output

    with guarded("pull of labels", project, day_of(date)) as space:
        return outcome_output(space, by_hand.pull_labels(space, judges, day_of(since)), brief=True)


@labels.command("serve")
@command
def serve_labels(
    host: LabelsHost = "127.0.0.1",
    port: Annotated[int | None, typer.Option(help=_LABELS_PORT)] = None,
    project: Folder = None,
    as_json: Json = False,
) -> Output:
    """Serve the review pages, and save each answer as it is given."""
    from calibration.cycles.link_relay import relaying
    from calibration.project import load
    from calibration.review.server import listening

    loaded = load(project)
    with suppress(KeyboardInterrupt), relaying(loaded):
        listening(loaded, host, port)()
    return Output("Stopped.", {"stopped": True})


@app.command()
@command
def follow_up(project: Folder = None, date: Day = None, as_json: Json = False) -> Output:
    """The daily chores: inbox, reminders, missed cycles, unsent messages."""
    return _chores(project, date, catching_up=True)


@app.command()
@command
def run_due(
    require_store: Annotated[
        bool, typer.Option("--require-store", help="Refuse to start from an empty history.")
    ] = False,
    project: Folder = None,
    date: Day = None,
    as_json: Json = False,
) -> Output:
    """Do all that is due, once: for cron or a scheduled CI job."""
    return _chores(project, date, catching_up=False, require_store=require_store)


@app.command()
@command
def serve(
    port: Annotated[int, typer.Option(help="For its own Prefect server. 0 picks a free one.")] = 4200,
    name: Annotated[
        str | None, typer.Option(help="Prefixes the deployments' names, on a shared server.")
    ] = None,
    labels_host: LabelsHost = "127.0.0.1",
    labels_port: Annotated[int | None, typer.Option(help=_LABELS_PORT)] = None,
    project: Folder = None,
    as_json: Json = False,
) -> Output:
    """Run the four schedules until stopped, and the labels server if review.url is set."""
    from importlib import import_module

    import_module("judgewatch.flows.serving").serve(project, port, name, labels_host, labels_port)
    return Output("Stopped.", {"stopped": True})


def _cycle(
    kind: str, judges: list[str] | None, project: Folder, date: Day, try_fixes: bool = False
) -> Output:
    from calibration.cycles import all_judges
    from calibration.cycles.startup import guarded
    from calibration.periods import Kind
    from judgewatch.cli.show import outcome_output

    with guarded(Kind(kind).words, project, day_of(date)) as space:
        return outcome_output(space, all_judges.cycle(space, Kind(kind), judges, try_fixes=try_fixes))


def _chores(project: Folder, date: Day, catching_up: bool, require_store: bool = False) -> Output:
    from calibration.cycles import follow_up as chores
    from calibration.cycles.startup import guarded
    from judgewatch.cli.show import outcome_output

    with guarded("follow-up", project, day_of(date), require_store) as space:
        return outcome_output(space, chores.run(space, catching_up=catching_up), brief=True)
