"""MLflow 3: its REST API, and traces saved with `Trace.to_json()`."""

import base64
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from calibration.errors import DataError
from calibration.inputs.labels import SOMEONE
from calibration.sources.api import Api, NotThere, ServerFault
from calibration.sources.records import Doubt, Found, Query, Record, Score, Tool, Trace, attributes

_TEXTS_AT_ONCE = 25
_SURE = ("HUMAN", "LLM_JUDGE", "AI_JUDGE")
_TEXTS = {"input": "mlflow.spanInputs", "output": "mlflow.spanOutputs"}


def parse(record: Record) -> Found:
    for inner in record.get("traces", ()):
        yield from parse(inner)
    info = record.get("info") or record.get("trace_info") or record
    if not ("trace_id" in info and "request_time" in info):
        return
    # The previews are cut short, so the text is only ever taken from a span.
    spans = record.get("spans") or record.get("data", {}).get("spans") or ()
    lean = {key: info.get(key) for key in ("tags", "trace_metadata", "client_request_id", "state")}
    if not spans:
        yield Trace(info["trace_id"], info["request_time"], lean)
    for span in spans:
        is_root = not (span.get("parent_span_id") or span.get("parent_id"))
        own = lean | _texts(span) | {"name": span.get("name")}
        yield Trace(info["trace_id"], info["request_time"], own, _span_id(span), is_root)
    for one in info.get("assessments", ()):
        source = one.get("source", {})
        by_person = source.get("source_type") == "HUMAN"
        # An overridden verdict is the very disagreement that counts; an overridden label was a slip.
        if one.get("valid", True) or not by_person:
            yield Score(
                info["trace_id"],
                one["assessment_name"],
                ((one.get("feedback") or one.get("expectation") or {}).get("value"),),
                one.get("last_update_time" if by_person else "create_time"),
                (source.get("source_id") or SOMEONE) if by_person else None,
                one.get("rationale"),
                Doubt.NONE if source.get("source_type") in _SURE else Doubt.ANYONES,
                one.get("span_id"),
            )


def _texts(span: Record) -> dict[str, Any]:
    own = span.get("attributes") or {}
    if isinstance(own, list):
        return {ours: attributes(own).get(key) for ours, key in _TEXTS.items()}
    return {ours: json.loads(own.get(key) or "null") for ours, key in _TEXTS.items()}


def _span_id(span: Record) -> str:
    """In hexadecimal, as an assessment has it. A span may have it in base64."""
    own = str(span.get("span_id") or span.get("context", {}).get("span_id") or "")
    return base64.b64decode(own).hex() if own.endswith("=") else own.removeprefix("0x")


def pages(api: Api, query: Query) -> Iterator[Record]:
    start, end = (round(edge.timestamp() * 1000) for edge in (query.start, query.end))
    place = {
        "type": "MLFLOW_EXPERIMENT",
        "mlflow_experiment": {"experiment_id": _experiment(api, query.project or "Default")},
    }
    search = {
        "locations": [place],
        "max_results": 500,
        "filter": f"trace.timestamp_ms >= {start} AND trace.timestamp_ms < {end}",
    }
    yield from api.pages(
        "/api/3.0/mlflow/traces/search",
        search,
        lambda page: page.get("next_page_token"),
        "page_token",
        post=True,
    )


def texts(api: Api, query: Query, spans: Sequence[tuple[str, str]]) -> Iterator[Record]:
    """A batch leaves out unfinished traces, and fails on those of older clients, which are artifacts."""
    keys, given = list(dict.fromkeys(trace for trace, _ in spans)), set[str]()
    with suppress(ServerFault):
        for first in range(0, len(keys), _TEXTS_AT_ONCE):
            asked = {"trace_ids": keys[first : first + _TEXTS_AT_ONCE]}
            for trace in api.read("/api/3.0/mlflow/traces/batchGet", asked).get("traces", ()):
                given.update(one.key for one in parse(trace) if isinstance(one, Trace) and one.span)
                yield trace
    for key in (key for key in keys if key not in given):
        with suppress(NotThere):
            artifact = api.read("/ajax-api/3.0/mlflow/get-trace-artifact", {"request_id": key})
            yield {"trace_id": key, "request_time": None, "spans": artifact.get("spans")}


def _experiment(api: Api, project: str) -> str:
    """Its id, from its name or its id."""
    try:
        found = api.read("/api/2.0/mlflow/experiments/get-by-name", {"experiment_name": project})
    except NotThere:
        if project.isdecimal():
            return project
        raise DataError(f'{api.title} has no experiment "{project}". Check url and project') from None
    return str(found["experiment"]["experiment_id"])


TOOL = Tool(
    parse,
    "Save each trace of mlflow.search_traces(return_type='list') with to_json(), a line each, or use the API",
    pages,
    texts,
    ((None, "MLFLOW_TRACKING_TOKEN"), ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD")),
    marks=(("trace_location", "trace_id"),),
)
