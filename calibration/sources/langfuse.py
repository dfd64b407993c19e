"""Langfuse: its API from server 4 on, its blob export, and the scores that its UI exports."""

import json
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

from calibration.inputs.labels import SOMEONE
from calibration.sources.api import Api
from calibration.sources.records import Found, Query, Record, Score, Tool, Trace, plain_keys

_OBSERVATIONS = "/api/public/v2/observations"
_SCORES = "/api/public/v3/scores"
_JUDGES_OWN_CALLS = "langfuse-llm-as-a-judge"
_LATE_SCORES = timedelta(days=7)
_TEXTS_AT_ONCE = 25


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
            int(not is_root),
        )


def _score(row: dict[str, Any]) -> Found:
    """A judge and a person may score different parts of one trace, so they are joined by the trace."""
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
    yield Score(
        trace, row["name"], (value,), time, rater, row.get("comment"), last_resort=row["source"] == "API"
    )


def pages(api: Api, query: Query) -> Iterator[Record]:
    period = {"fromTimestamp": query.start.isoformat(), "toTimestamp": (query.end + _LATE_SCORES).isoformat()}
    for name in query.names or [""]:
        yield from _all(
            api,
            _SCORES,
            {"fields": "details,subject,annotation", "limit": 100, "name": name or None, **period},
        )
    yield from _all(api, _OBSERVATIONS, _roots(query) | {"fields": "basic,metadata", "limit": 1000})


def texts(api: Api, query: Query, keys: Sequence[str]) -> Iterator[Record]:
    for first in range(0, len(keys), _TEXTS_AT_ONCE):
        chosen = {
            "type": "stringOptions",
            "column": "traceId",
            "operator": "any of",
            "value": keys[first : first + _TEXTS_AT_ONCE],
        }
        wanted = {"fields": "basic,io,metadata", "limit": 100, "filter": json.dumps([chosen])}
        yield from _all(api, _OBSERVATIONS, _roots(query) | wanted)


def _roots(query: Query) -> dict[str, Any]:
    return {
        "isRootObservation": "true",
        "fromStartTime": query.start.isoformat(),
        "toStartTime": query.end.isoformat(),
    }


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
    ("LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY"),
)
