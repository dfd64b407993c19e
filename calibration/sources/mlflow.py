"""MLflow 3: its REST API, and traces saved with `Trace.to_json()`."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from calibration.errors import DataError
from calibration.inputs.labels import SOMEONE
from calibration.sources.api import Api, NotThere
from calibration.sources.records import Found, Query, Record, Score, Tool, Trace

_TEXTS_AT_ONCE = 25
_TEXTS = {"input": "mlflow.spanInputs", "output": "mlflow.spanOutputs"}


def parse(record: Record) -> Found:
    for inner in record.get("traces", ()):
        yield from parse(inner)
    info = record.get("info") or record.get("trace_info") or record
    if not ("trace_id" in info and "request_time" in info):
        return
    # The previews are cut short, so the text is only ever taken from the root span.
    spans = record.get("spans") or record.get("data", {}).get("spans") or ()
    root = next((span for span in spans if not span.get("parent_span_id")), None)
    lean = {key: info.get(key) for key in ("tags", "trace_metadata", "client_request_id", "state")}
    yield Trace(
        info["trace_id"], info["request_time"], lean | (_texts(root) if root else {}), rank=int(not root)
    )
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
                last_resort=source.get("source_type") not in ("HUMAN", "LLM_JUDGE", "AI_JUDGE"),
            )


def _texts(span: Record) -> dict[str, Any]:
    attributes = span.get("attributes") or {}
    if isinstance(attributes, list):
        attributes = _untyped({"kvlist_value": {"values": attributes}})
        return {ours: attributes.get(key) for ours, key in _TEXTS.items()}
    return {ours: json.loads(attributes.get(key) or "null") for ours, key in _TEXTS.items()}


def _untyped(value: Record) -> Any:
    """From OpenTelemetry's typed form."""
    match value:
        case {"kvlist_value": inner}:
            return {pair["key"]: _untyped(pair.get("value", {})) for pair in inner.get("values", ())}
        case {"array_value": inner}:
            return list(map(_untyped, inner.get("values", ())))
    return next(iter(value.values()), None)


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


def texts(api: Api, query: Query, keys: Sequence[str]) -> Iterator[Record]:
    for first in range(0, len(keys), _TEXTS_AT_ONCE):
        yield api.read("/api/3.0/mlflow/traces/batchGet", {"trace_ids": keys[first : first + _TEXTS_AT_ONCE]})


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
    (None, "MLFLOW_TRACKING_TOKEN"),
)
