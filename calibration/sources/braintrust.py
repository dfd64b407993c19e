"""Braintrust: exports of logs or experiments, with a row for each span."""

from calibration.inputs.paths import follow, opened
from calibration.sources.records import UNKNOWN_RATER, Doubt, Found, Record, Score, Tool, Trace, object_at

_REASONS = (("metadata", "rationale"), ("output", "metadata", "rationale"), ("metadata", "reason"))
_REVIEWERS = (("metadata", "user_id"), ("metadata", "reviewer"), ("span_attributes", "created_by", "id"))


def parse(record: Record) -> Found:
    for inner in record.get("events") or record.get("data") or ():
        yield from parse(inner)
    if not (span := record.get("span_id")):
        return
    trace, time = record.get("root_span_id") or span, record.get("created")
    about, parents = object_at(record, "span_attributes"), opened(record.get("span_parents")) or ()
    kind = about.get("type")
    if parents and (kind in ("score", "review") or about.get("purpose") == "scorer"):
        rater = (_first(record, _REVIEWERS) or UNKNOWN_RATER + span) if kind == "review" else None
        for name, value in object_at(record, "scores").items():
            yield Score(trace, name, (value,), time, rater, _first(record, _REASONS), span=parents[0])
        return
    texts = {"reference": record.get("expected")}
    yield Trace(trace, time, {**record, **texts}, span, not parents, id=record.get("id"))
    # A span shows the mean of what its judges and reviewers gave it.
    for name, value in object_at(record, "scores").items():
        yield Score(trace, name, (value,), time, doubt=Doubt.SUMMARY, span=span)


def _first(record: Record, paths: tuple[tuple[str, ...], ...]) -> str | None:
    return next((str(found) for path in paths if (found := follow(record, path))), None)


TOOL = Tool(
    parse,
    "Export every span, and not the roots alone: judges and reviewers each have their own",
    marks=(("root_span_id", "span_id"),),
    by_span=True,
)
