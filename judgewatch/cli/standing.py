"""The commands that show where judges stand, and answer alerts."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from judgewatch.cli.common import Day, Folder, Json, Judges, OneJudge, Output, command, day_of, log

app, alerts, baseline = typer.Typer(), typer.Typer(), typer.Typer()


@app.command()
@command
def status(judges: Judges = None, project: Folder = None, date: Day = None, as_json: Json = False) -> Output:
    """Where every judge stands."""
    from calibration.cycles.delivery import status
    from calibration.jobs.workspace import Workspace
    from judgewatch.cli.show import outcome_output

    space = Workspace.open(project, day_of(date))
    return outcome_output(space, status(space, judges), brief=True)


@app.command()
@command
def report(
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: report.html in the project.")
    ] = None,
    project: Folder = None,
    as_json: Json = False,
) -> Output:
    """Write the HTML report."""
    from calibration.cycles.delivery import REPORT_FILE, write_report
    from calibration.jobs.workspace import Workspace

    space = Workspace.open(project)
    path = (out or space.root / REPORT_FILE).resolve()
    write_report(space, path)
    return Output(str(path), {"path": path})


@alerts.command("list")
@command
def list_alerts(
    resolved_too: Annotated[bool, typer.Option("--all", help="Resolved ones too.")] = False,
    project: Folder = None,
    as_json: Json = False,
) -> Output:
    """The open alerts."""
    from calibration.jobs.workspace import Workspace
    from calibration.store import alerts
    from judgewatch.cli.show import alert_document, alert_line

    space = Workspace.open(project)
    with space.store.reading() as db:
        found = alerts.alerts(db, closed_too=True) if resolved_too else alerts.open_alerts(db)
    lines = [f"{alert.judge or 'project'}: {alert_line(alert, space.today)}" for alert in found]
    return Output("\n".join(lines) or "No alerts.", {"alerts": list(map(alert_document, found))})


@alerts.command()
@command
def silence(
    number: Annotated[int, typer.Argument(metavar="ID", help="The alert's id.")],
    reason: Annotated[str, typer.Option(help="Why; shown beside the alert.")],
    days: Annotated[int, typer.Option(min=1, max=365, help="For how long.")] = 30,
    project: Folder = None,
    as_json: Json = False,
) -> Output:
    """Stop an alert's reminders for a while. The level stays."""
    from calibration.jobs.workspace import Workspace
    from calibration.tools import by_hand
    from judgewatch.cli.show import alert_document, alert_line

    space = Workspace.open(project)
    alert = by_hand.silence(space, number, space.today + timedelta(days=days), reason)
    return Output(alert_line(alert, space.today), {"alerts": [alert_document(alert)]})


@baseline.command()
@command
def accept(judge: OneJudge = None, project: Folder = None, as_json: Json = False) -> Output:
    """Accept a judge as it is now: its next canary founds a new baseline."""
    from calibration.jobs import outbox
    from calibration.jobs.workspace import Workspace
    from calibration.tools import by_hand

    space = Workspace.open(project)
    name = space.project.one_judge(judge)
    resolved = by_hand.accept_baseline(space, name)
    for failure in (unsent := outbox.send(space)):
        log.error("error: %s", failure)
    rules = ", ".join(alert.rule for alert in resolved) or "no alert"
    text = f"{name}: the next canary founds a new baseline. This resolves {rules}."
    return Output(
        text, {"judge": name, "resolved": [str(alert.id) for alert in resolved]}, 4 if unsent else 0
    )
