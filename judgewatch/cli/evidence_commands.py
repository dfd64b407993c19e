"""The commands that measure without adding to a series: audit, compare and release."""

from dataclasses import replace
from typing import Annotated

import typer

from calibration.errors import UsageError
from calibration.logs import log
from judgewatch.cli.common import (
    Day,
    Folder,
    Json,
    Output,
    Rows,
    Tool,
    ToolsProject,
    Where,
    command,
    day_of,
    open_project,
    origin_of,
)

app = typer.Typer()


@app.command()
@command
def audit(
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="A table of verdicts and labels; or a source's export or URL."),
    ],
    scale: Annotated[str, typer.Option(help="pairwise, pairwise-no-ties, labels such as PASS,FAIL, or 1-5.")],
    judge_column: Annotated[str | None, typer.Option(help="The judge's verdict.")] = None,
    human_column: Annotated[
        list[str] | None, typer.Option(help="A person's label. Repeat it for each rater.")
    ] = None,
    swapped_column: Annotated[str | None, typer.Option(help="The other order's verdict, as A and B.")] = None,
    length_column: Annotated[
        list[str] | None, typer.Option(help="The output's length. Twice for pairs.")
    ] = None,
    same_family_column: Annotated[
        str | None, typer.Option(help="Whether the judge's family wrote it.")
    ] = None,
    judge_model: Annotated[str | None, typer.Option(help="The judge's model, to infer its family.")] = None,
    rerun_column: Annotated[str | None, typer.Option(help="The judge's verdict in a second run.")] = None,
    slice_column: Annotated[list[str] | None, typer.Option(help="A column to slice agreement by.")] = None,
    alias: Annotated[
        list[str] | None, typer.Option(metavar="FROM=TO", help="Another word for a label.")
    ] = None,
    cuts: Annotated[str | None, typer.Option(help="Cuts that turn a score into labels, such as 0.5.")] = None,
    score_range: Annotated[
        str | None, typer.Option("--range", metavar="LOW-HIGH", help="A score outside it is invalid.")
    ] = None,
    rater_column: Annotated[
        str | None, typer.Option(help="Who labelled, where there is a row for each item and rater.")
    ] = None,
    not_applicable: Annotated[
        str | None, typer.Option(metavar="WORD", help="The word for it, if that is not N/A.")
    ] = None,
    time_column: Annotated[str | None, typer.Option(help="When it was judged, for a kappa by month.")] = None,
    thresholds: Annotated[
        str | None, typer.Option(metavar="HIGH,LOW", help="To recalibrate, and to rebuild. Default: 0.6,0.4.")
    ] = None,
    source: Tool = None,
    score: Annotated[
        str | None, typer.Option(metavar="NAME", help="The source's name for the score.")
    ] = None,
    project: ToolsProject = None,
    rows: Rows = None,
    where: Where = None,
    as_json: Json = False,
) -> Output:
    """Agreement and bias from verdicts you already have. Needs no project or key."""
    from calibration.alerts import published
    from calibration.commands.audit import audit, audit_source, thresholds_of
    from calibration.inputs.verdict_table import Layout, Outside
    from calibration.scales import Scale, parse_range
    from judgewatch.cli.closings import audit_closing
    from judgewatch.cli.show import detail_lines, indented

    try:
        aliases = dict(pair.rsplit("=", 1) for pair in alias or ())
        edges = tuple(map(float, cuts.split(","))) if cuts else ()
    except ValueError:
        raise UsageError("--alias takes FROM=TO, and --cuts takes numbers separated by commas") from None
    lengths = tuple(length_column or ())
    slices = tuple(slice_column or ())
    layout = Layout(
        judge_column or "",
        tuple(human_column or ()),
        swapped_column,
        rerun_column,
        lengths,
        same_family_column,
        slices,
        rater_column,
        time_column,
    )
    bounds = parse_range(score_range) if score_range else None
    reader = replace(
        Scale.parse(scale), aliases=aliases, cuts=edges, score_range=bounds, not_applicable=not_applicable
    )
    lines = thresholds_of(thresholds.split(",") if thresholds else ())
    if source:
        found = audit_source(
            origin_of(file, source, project, score, rows, where), reader, layout, judge_model, lines
        )
    elif score or project or not (judge_column and human_column):
        raise UsageError("give --judge-column and --human-column, or else --source and --score")
    else:
        table = Outside.of_file(origin_of(file, None, None, None, rows, where))
        found = audit(table, reader, layout, judge_model, lines)
    result = found.result
    text = "\n".join(
        [
            f"audit of the verdicts in {result.judge}:",
            *map(indented, detail_lines(result)),
            *audit_closing(result, lines),
        ]
    )
    status = 4 if result.level is None else 3 if result.level.urgent else 0
    return Output(
        text, {"results": [published.Result.of(result, result.level, found.alerts, "audit")]}, status
    )


@app.command()
@command
def compare(
    judges: Annotated[
        list[str] | None,
        typer.Argument(metavar="[JUDGE]...", help="The reference and the candidate: name, or name@version."),
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Compare each judge with itself at a git revision.")
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="With --base, print a comment for a pull request.")
    ] = False,
    project: Folder = None,
    as_json: Json = False,
) -> Output:
    """Two judges or versions on the same items. Exits 3 if the second is worse."""
    from calibration.commands.compare import compare
    from calibration.commands.gate import gate
    from calibration.project import load
    from judgewatch.cli import gate_comment
    from judgewatch.cli.closings import comparison_closing, gate_closing
    from judgewatch.cli.documents import comparison_document
    from judgewatch.cli.show import comparison_blocks

    if not base:
        if markdown or len(judges or ()) != 2:
            raise UsageError("give two judges, or --base with a git revision; --markdown goes with --base")
        found = compare(open_project(project, writes=True), judges or ())
        text = "\n\n".join([*comparison_blocks(found), comparison_closing(found)])
        return Output(text, comparison_document([found]), found.exit_status)
    checked = gate(load(project), base, judges or ())
    every = list(checked.compared.values())
    blocks = [block for one in every for block in comparison_blocks(one, base)]
    closing = [
        *gate_comment.remarks(checked),
        gate_comment.verdict(checked),
        gate_closing(checked.exit_status),
    ]
    text = "\n\n".join([*blocks, "\n".join(closing)])
    if markdown:
        log.info("%s", text)
        text = gate_comment.comment(checked)
    document = comparison_document(every) | {
        "skipped": checked.skipped,
        "golden_changed": checked.golden_changed,
    }
    return Output(text, document, checked.exit_status)


@app.command()
@command
def release(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The earlier release, as the traffic names it.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The later release.")],
    by: Annotated[
        str, typer.Option(metavar="COLUMN", help="The column of the traffic that names the release.")
    ],
    judge: Annotated[str | None, typer.Option(metavar="NAME", help="Needed if several have traffic.")] = None,
    labels: Annotated[
        int, typer.Option(min=40, max=2000, help="Items to label. A larger number adds to the batch.")
    ] = 100,
    project: Folder = None,
    date: Day = None,
    as_json: Json = False,
) -> Output:
    """Did the product get better? Exits 3 if it is worse, and 4 if that is not yet known."""
    from calibration.commands.release import release
    from calibration.cycles.startup import guarded
    from calibration.scoring.batch import Sides
    from judgewatch.cli.show import release_output

    with guarded("comparison of releases", project, day_of(date)) as space:
        return release_output(
            space, release(space, judge, Sides(by.strip(), old.strip(), new.strip(), labels))
        )
