"""Langfuse: its API from server 4 on, its blob export, and the scores that its UI exports."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

from calibration.inputs.labels import SOMEONE
from calibration.sources.api import Api
from calibration.sources.records import Doubt, Found, Query, Record, Score, Tool, Trace, plain_keys

_OBSERVATIONS = "/api/public/v2/observations"
_SCORES = "/api/public/v3/scores"
_JUDGES_OWN_CALLS = "langfuse-llm-as-a-judge"
_LATE_SCORES = timedelta(days=7)
_TRACES_AT_ONCE = 25
_ROOTS = {"isRootObservation": "true"}


def parse(record: Record) -> Found:
    row = plain_keys(record)
    if isinstance(row.get("data"), list):
        for inner in row["data"]:
            yield from parse(inner)
    elif "source" in row and "name" in row:
        yield from _score(row)
    elif row.get("environment") != _JUDGES_OWN_CALLS and ("starttime" in row or "input" in row):
        is_root = str(row.get("isrootobservation")).lower() == "true" or "parentobservationid" not in row
        yield Trace(
            row.get("traceid") or row["id"],
            row.get("starttime") or row.get("timestamp"),
            record,
            str(row["id"]) if "traceid" in row else "",
            is_root,
        )


def _score(row: dict[str, Any]) -> Iterator[Score]:
    subject = row.get("subject") or {}
    trace = row.get("traceid") or subject.get("traceId") or (subject.get("kind") == "trace" and subject["id"])
    if not trace or row.get("datatype") in ("CORRECTION", "TEXT"):
        return
    # Beside a category's text, `value` is 0 unless the score has a config.
    value = row.get("stringvalue", row.get("value"))
    rater = (
        (row.get("authoruserid") or row.get("authorusername") or SOMEONE)
        if row["source"] == "ANNOTATION"
        else None
    )
    time = row.get("updatedat") or row.get("timestamp") if rater else row.get("timestamp")
    doubt = Doubt.ANYONES if row["source"] == "API" else Doubt.NONE
    span = subject["id"] if subject.get("kind") == "observation" else row.get("observationid")
    about = {"environment": row.get("environment")} if row.get("environment") != "default" else {}
    yield Score(trace, row["name"], (value,), time, rater, row.get("comment"), doubt, span, record=about)


def pages(api: Api, query: Query) -> Iterator[Record]:
    """The roots, and every observation of a trace that has scores on several."""
    period = {"fromTimestamp": query.start.isoformat(), "toTimestamp": (query.end + _LATE_SCORES).isoformat()}
    spans = defaultdict[tuple[str, str, str | None], set[str | None]](set)
    for name in query.names or [""]:
        asked = {"fields": "details,subject,annotation", "limit": 100, "name": name or None, **period}
        for row in _all(api, _SCORES, asked):
            yield row
            for score in _score(plain_keys(row)):
                spans[str(score.key), score.name, score.rater or ""].add(score.span)
                spans[str(score.key), score.name, None].update(filter(None, [score.span]))
    several = {trace for (trace, *_), own in spans.items() if len(own) > 1}
    yield from _all(api, _OBSERVATIONS, _period(query) | _ROOTS | {"fields": "basic,metadata", "limit": 1000})
    yield from _of_traces(api, sorted(several), _period(query) | {"fields": "basic,metadata"})


def texts(api: Api, query: Query, spans: Sequence[tuple[str, str]]) -> Iterator[Record]:
    asked = _period(query) | {"fields": "basic,io,metadata"}
    yield from _of_traces(api, [trace for trace, span in spans if not span], asked | _ROOTS)
    yield from _of_traces(api, sorted({trace for trace, span in spans if span}), asked)


def _of_traces(api: Api, traces: Sequence[str], asked: dict[str, Any]) -> Iterator[Record]:
    for first in range(0, len(traces), _TRACES_AT_ONCE):
        some = traces[first : first + _TRACES_AT_ONCE]
        chosen = {"type": "stringOptions", "column": "traceId", "operator": "any of", "value": some}
        yield from _all(api, _OBSERVATIONS, asked | {"limit": 100, "filter": json.dumps([chosen])})


def _period(query: Query) -> dict[str, Any]:
    return {"fromStartTime": query.start.isoformat(), "toStartTime": query.end.isoformat()}


def _all(api: Api, path: str, params: dict[str, Any]) -> Iterator[Record]:
    return (
        row
        for page in api.pages(path, params, lambda page: page["meta"].get("cursor"))
        for row in page["data"]
    )


TOOL = Tool(
    parse,
    "Use the blob export, with its scores and its observations together, or the API. "
    "The UI's export of scores has no text",
    pages,
    texts,
    (("LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY"),),
    marks=(("data_type", "string_value", "trace_id"), ("dataType", "source", "traceId")),
    not_production={"environment": ("langfuse-prompt-experiment", "sdk-experiment")},
)
