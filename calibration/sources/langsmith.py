"""LangSmith: exports of runs, and of their feedback. A feedback's key names its score."""

from calibration.inputs.labels import SOMEONE
from calibration.inputs.paths import opened
from calibration.sources.records import Doubt, Found, Record, Score, Tool, Trace, object_at

_BY_A_JUDGE = ("model", "auto_eval", "evaluator")


def parse(record: Record) -> Found:
    for inner in [*record.get("runs", ()), *record.get("feedback", ())]:
        yield from parse(inner)
    if record.get("run_id") and record.get("key"):
        yield from _feedback(record)
    elif "inputs" in record and record.get("id"):
        run, trace = str(record["id"]), str(record.get("trace_id") or record["id"])
        texts = {"input": opened(record["inputs"]), "output": opened(record.get("outputs"))}
        yield Trace(
            trace, record.get("start_time"), {**record, **texts}, run, not record.get("parent_run_id")
        )
        for name, stats in object_at(record, "feedback_stats").items():
            # A mean of several is nobody's verdict.
            values = (*(stats.get("values") or ()), stats.get("avg")) if stats and stats.get("n") == 1 else ()
            yield Score(trace, name, values, doubt=Doubt.SUMMARY, span=run)


def _feedback(row: Record) -> Found:
    source, run = object_at(row, "feedback_source"), str(row["run_id"])
    kind = source.get("type") or row.get("feedback_source.type")
    rater = str(source.get("user_id") or source.get("user_name") or SOMEONE) if kind == "app" else None
    doubt = Doubt.NONE if rater or kind in _BY_A_JUDGE else Doubt.ANYONES
    changed = row.get("modified_at") or row.get("created_at")
    time = changed if rater else row.get("created_at") or changed
    values = (row.get("value"), row.get("score"))
    yield Score(None, row["key"], values, time, rater, row.get("comment"), doubt, run)
    # A person's fix is kept in the judge's own row.
    if not rater and (fix := object_at(row, "correction")):
        yield Score(None, row["key"], (fix.get("value"), fix.get("score")), changed, SOMEONE, span=run)


TOOL = Tool(
    parse,
    "Put the runs and their feedback rows in one folder",
    marks=(
        ("run_type", "inputs"),
        ("feedback_stats", "inputs"),
        ("feedback_source", "run_id"),
        ("parent_run_id", "inputs"),
    ),
    by_span=True,
)
