"""The commands that show where judges stand, and answer alerts."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from calibration.errors import ConfigError, StoreError, UsageError
from calibration.logs import log
from judgewatch.cli.common import (
    Day,
    Folder,
    Json,
    Judges,
    OneJudge,
    Output,
    command,
    day_of,
    next_line,
    open_project,
)

app, alerts, baseline = typer.Typer(), typer.Typer(), typer.Typer()


@app.command()
@command
def status(
    judges: Judges = None,
    prometheus: Annotated[bool, typer.Option("--prometheus", help="Print Prometheus's text format.")] = False,
    project: Folder = None,
    date: Day = None,
    as_json: Json = False,
) -> Output:
    """Where every judge stands."""
    from calibration.commands.by_hand import status
    from judgewatch.cli.show import outcome_output

    if prometheus and as_json:
        raise UsageError("give --prometheus or --json, not both")
    if prometheus:
        from judgewatch.cli.metrics import metrics

        return Output(metrics(project, day_of(date), judges), {})
    space = open_project(project, day_of(date))
    found = status(space, judges, with_mistakes=as_json)
    releases = [one for judge in found.statuses for one in judge.releases]
    lately = [one for one in releases if space.today - one.date <= timedelta(days=31)]
    return outcome_output(space, found, brief=True, recalled=lately)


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
    from calibration.cycles.outcome import write_report
    from calibration.notify.report.stopped import REPORT_FILE, say_stopped
    from calibration.project import find_root

    path = (out or find_root(project) / REPORT_FILE).resolve()
    try:
        write_report(open_project(project), path)
    except (ConfigError, StoreError) as error:
        say_stopped(path, str(error))
        raise
    log.info("The report is written. Open it in a browser; it needs no network.")
    return Output(str(path), {"path": path})


@app.command()
@command
def forget(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The items' own ids.")],
    judge: Annotated[str | None, typer.Option(metavar="NAME", help="Only for this judge.")] = None,
    project: Folder = None,
    as_json: Json = False,
) -> Output:
    """Erase items' text, and all that was said of them. Figures stay."""
    from calibration.commands.forget import forget
    from calibration.text import count

    space = open_project(project, writes=True)
    done = forget(space, ids, judge)
    lines = [f"Erased the text of {count(done.items, 'item')}. Every figure stands."]
    if done.unknown:
        lines.append(f"The store never had {', '.join(done.unknown)}.")
    lines.append("These items will not be drawn or judged again.")
    if done.backups_removed:
        lines.append(f"Removed the backups that held them: {', '.join(done.backups_removed)}.")
    if done.still_in:
        lines += ["They are still in:", *(f"  {place}" for place in done.still_in)]
    if done.items:
        lines.append("Messages and review files that were already sent to people are out of reach.")
    warnings = []
    if state := space.project.config.state:
        warnings.append(
            f"If {state} keeps old versions of its objects, those still hold the text: delete them there. "
            "Other machines' copies of the state hold it until their next command."
        )
    return Output("\n".join([*lines, *warnings]), vars(done) | {"warnings": warnings})


@alerts.command("list")
@command
def list_alerts(
    resolved_too: Annotated[bool, typer.Option("--all", help="Resolved ones too.")] = False,
    project: Folder = None,
    as_json: Json = False,
) -> Output:
    """The open alerts."""
    from calibration.commands import by_hand
    from judgewatch.cli.documents import alert_document
    from judgewatch.cli.show import alert_line

    space = open_project(project)
    found = by_hand.list_alerts(space, resolved_too)
    lines = [f"{alert.judge or 'project'}: {alert_line(alert, space.today)}" for alert in found]
    closing = next_line("See what this means for each judge, in plain words.", "judgewatch status")
    return Output(
        "\n".join([*(lines or ["No alerts."]), closing]), {"alerts": list(map(alert_document, found))}
    )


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
    from calibration.commands import by_hand
    from judgewatch.cli.documents import alert_document
    from judgewatch.cli.show import alert_line

    space = open_project(project, writes=True)
    alert = by_hand.silence(space, number, space.today + timedelta(days=days), reason)
    loud = [str(other.id) for other in by_hand.still_reminding(space, alert.judge)]
    closing = f"Its reminders resume after {alert.silenced_until}. The level stays as it is."
    if loud:
        closing += f" You will still be reminded of alert {' and alert '.join(loud)}."
    return Output(f"{alert_line(alert, space.today)}\n{closing}", {"alerts": [alert_document(alert)]})


@baseline.command()
@command
def accept(judge: OneJudge = None, project: Folder = None, as_json: Json = False) -> Output:
    """Accept a judge as it is now: its next canary founds a new baseline."""
    from calibration.commands import by_hand
    from calibration.text import count

    space = open_project(project, writes=True)
    name = space.project.one_judge(judge)
    resolved, warnings = by_hand.accept_baseline(space, name)
    for failure in (unsent := space.outbox.send()):
        log.error("error: %s", failure)
    lines = [
        f"{name} is accepted as it is now. This resolves {count(len(resolved), 'alert')}.",
        *(f"warning: {warning}" for warning in warnings),
        next_line("Have it learn its new baseline.", f"judgewatch canary {name}"),
    ]
    document = {"judge": name, "resolved": [str(alert.id) for alert in resolved], "warnings": warnings}
    return Output("\n".join(lines), document, 4 if unsent else 0)
