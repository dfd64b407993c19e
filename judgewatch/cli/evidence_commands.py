"""The commands that measure without adding to a series: audit and compare."""

from dataclasses import replace
from typing import Annotated

import typer

from calibration.errors import UsageError
from judgewatch.cli.common import Folder, Json, Output, Rows, Tool, ToolsProject, Where, command, origin_of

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
    from judgewatch.cli.show import result_lines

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
    text = "\n".join([*result_lines(result.judge, result, lines), *audit_closing(result, lines)])
    status = 4 if result.level is None else 3 if result.level.urgent else 0
    return Output(
        text, {"results": [published.Result.of(result, result.level, found.alerts, "audit")]}, status
    )


@app.command()
@command
def compare(
    first: Annotated[str, typer.Argument(metavar="JUDGE", help="The reference: name, or name@version.")],
    second: Annotated[str, typer.Argument(metavar="JUDGE", help="The candidate.")],
    project: Folder = None,
    as_json: Json = False,
) -> Output:
    """Two judges or versions on the same items. Exits 3 if the second is worse."""
    from calibration.alerts import published
    from calibration.commands.compare import compare
    from calibration.cycles.startup import open_project
    from judgewatch.cli.closings import comparison_closing
    from judgewatch.cli.show import comparison_lines

    found = compare(open_project(project), [first, second])
    blocks = [
        "\n".join(comparison_lines([one for one in found.results if one.criterion == criterion], paired))
        for criterion, paired in found.comparisons.items()
    ]
    document = {
        "results": [published.Result.of(result, None, (), "compare") for result in found.results],
        "comparison": found.worst and published.Comparison.of(found.worst),
        "comparisons": list(map(published.Comparison.of, filter(None, found.comparisons.values()))),
    }
    return Output("\n\n".join([*blocks, comparison_closing(found)]), document, found.exit_status)
