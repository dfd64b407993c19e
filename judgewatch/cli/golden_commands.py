"""The commands that look after golden sets."""

import os
from typing import Annotated

import typer

from judgewatch.cli.common import Folder, Json, Judges, OneJudge, Output, command, next_line, open_project

app = typer.Typer()


@app.command("list")
@command
def list_versions(judges: Judges = None, project: Folder = None, as_json: Json = False) -> Output:
    """Each version, and what changed in it."""
    from calibration.commands import golden_care
    from judgewatch.cli.show import table

    space = open_project(project)
    found = [one for name in space.project.judges(judges) for one in golden_care.history(space, name)]
    rows = [(one.judge, one.version, str(one.since), f"{one.items} items", one.changes) for one in found]
    closing = next_line("See which items differ between two versions.", "judgewatch golden diff")
    return Output(f"{table(rows)}\n{closing}", {"versions": found})


@app.command()
@command
def diff(
    judge: OneJudge = None,
    old: Annotated[str | None, typer.Argument(help="Default: the version before the last.")] = None,
    new: Annotated[str | None, typer.Argument(help="Default: the last version.")] = None,
    project: Folder = None,
    as_json: Json = False,
) -> Output:
    """The items that differ between two versions."""
    from calibration.commands import golden_care

    space = open_project(project)
    found = golden_care.difference(space, space.project.one_judge(judge), old, new)
    before, after = (f"{one.version} (in use since {one.since})" for one in (found.old, found.new))
    moved = [f"{how} ({len(ids):,}): {', '.join(ids)}" for how, ids in found.changes.listed.items()]
    lines = [
        f"From the golden set {before} to {after}:",
        *(moved or ["No item differs."]),
        next_line("See every version. Only a file that the config names is one.", "judgewatch golden list"),
    ]
    return Output("\n".join(lines), vars(found.changes))


@app.command()
@command
def add(
    judge: OneJudge = None,
    period: Annotated[str | None, typer.Option(help="Only this batch, such as 2026-03.")] = None,
    holdout: Annotated[bool, typer.Option("--holdout", help="Keep the new items out of the canary.")] = False,
    project: Folder = None,
    as_json: Json = False,
) -> Output:
    """Add reviewed items, as a new version."""
    from calibration.commands import golden_additions
    from calibration.text import count

    space = open_project(project, writes=True)
    name = space.project.one_judge(judge)
    added = golden_additions.add_reviewed(space, name, period, holdout)
    had_a_set = bool(space.project.config.judges[name].golden_set)
    done = f"Added {count(added.items, 'item')}"
    if added.corrected:
        done += f" and corrected or withdrew the label or weight of {added.corrected}"
    if not had_a_set and added.reason:
        lines = [f"Wrote {count(added.items, 'item')} to a new file, with those of the first batch."]
    elif added.reason:
        lines = [f"{done}, in a new file. The old one stays, since {added.reason}."]
    elif added.items or added.corrected:
        lines = [f"{done}. {added.path} is now version {added.version}."]
    else:
        lines = ["There are no reviewed items to add."]
    lines += [f"Left out {count(n, 'item')}: {why}." for why, n in added.left_out.items()]
    if added.reason:
        setting = f"golden_set: {os.path.relpath(added.path, space.root)}"
        lines.append(next_line(f"To use the new file, set this and then recalibrate:\n  {setting}"))
    elif added.items or added.corrected:
        lines.append(next_line("Measure the judge on the new set.", f"judgewatch recalibrate {name}"))
    else:
        lines.append(next_line("Run this again when the next spot-check is labelled."))
    return Output("\n".join(lines), vars(added) | {"in_place": not added.reason})


@app.command()
@command
def suspects(
    judge: OneJudge = None,
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 20,
    project: Folder = None,
    as_json: Json = False,
) -> Output:
    """The labels that most deserve a second look."""
    from calibration.alerts.wording import on
    from calibration.commands import golden_care
    from calibration.text import count

    space = open_project(project)
    name = space.project.one_judge(judge)
    every = golden_care.suspects(space, name)
    found = every[:limit]
    blocks = [
        f"{one.id}: labelled {one.label}{on(one.criterion or '')}, but {one.why}\n"
        + f"  {one.excerpt}\n  {one.reason}".rstrip()
        for one in found
    ]
    closing = [
        f"This is {len(found):,} of {count(len(every), 'doubtful label')}. The most doubtful come first: "
        "those that the judge contradicted most often, and that most raters voted against.",
        next_line(
            "Have a person read them, and correct any wrong label in the golden set. The judge may be "
            "the one that is wrong. Then measure again.",
            f"judgewatch recalibrate {name}",
        ),
    ]
    text = "\n".join([*blocks, *closing]) if found else "No label stands out, so there is nothing to correct."
    return Output(text, {"suspects": found, "total": len(every)})
