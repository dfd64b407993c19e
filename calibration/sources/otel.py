"""OpenTelemetry: OTLP/JSON files of spans and logs, in the GenAI or the OpenInference conventions."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from calibration.inputs.paths import opened
from calibration.sources import open_inference
from calibration.sources.records import Found, Record, Score, Tool, Trace, attributes, plain_keys, untyped

_EVALUATION = "gen_ai.evaluation."
_RESPONSE = "gen_ai.response.id"


def parse(record: Record) -> Found:
    for resource, span in _entries(record, "spans", "spans"):
        yield from _span(resource, span)
    for resource, log in _entries(record, "logs", "logrecords"):
        body = untyped(log.get("body") or {})
        own = (body if isinstance(body, dict) else {}) | attributes(log.get("attributes"))
        time = _time(log, "timeunixnano", "observedtimeunixnano")
        yield from _evaluation(own, log, time)
        if any((texts := _texts(own)).values()) and (about := log.get("spanid") or own.get(_RESPONSE)):
            found = {**own, **texts, "attributes": own, "resource": resource}
            yield Trace(log.get("traceid", about), time, found, about, False, alias=own.get(_RESPONSE))


def _entries(record: Record, signal: str, key: str) -> Iterator[tuple[Record, Record]]:
    """Each span or log record, with its resource's attributes."""
    given = plain_keys(record)
    # The table reader has unwrapped a line that holds nothing but its list of resources.
    for resource in map(plain_keys, given.get(f"resource{signal}") or [given]):
        about = attributes(resource.get("resource", {}).get("attributes"))
        for scope in map(plain_keys, resource.get(f"scope{signal}", ())):
            yield from ((about, plain_keys(entry)) for entry in scope.get(key, ()))


def _span(resource: Record, span: Record) -> Found:
    own, time = attributes(span.get("attributes")), _time(span, "starttimeunixnano")
    # A score that came later rides on a span of its own, which links to the graded one.
    is_rider = "links" in span and not any(_texts(own).values())
    target = plain_keys(span["links"][0]) if is_rider and span["links"] else span
    yield from open_inference.scores(own, target["traceid"], target["spanid"], time)
    target = target if "eval" in str(span.get("name")).lower() else span
    yield from _evaluation(own, target, time)
    for event in map(plain_keys, span.get("events", ())):
        said = attributes(event.get("attributes"))
        yield from _evaluation(said, target, _time(event, "timeunixnano") or time)
        own = own | said if any(_texts(said).values()) else own
    found = {**own, **_texts(own), "name": span.get("name"), "attributes": own, "resource": resource}
    is_root = "parentspanid" not in span
    yield Trace(span["traceid"], time, found, span["spanid"], is_root, alias=own.get(_RESPONSE))


def _evaluation(said: Record, on: Record, time: str | None) -> Iterator[Score]:
    if name := said.get(f"{_EVALUATION}name"):
        values = (said.get(f"{_EVALUATION}score.label"), said.get(f"{_EVALUATION}score.value"))
        yield Score(
            on.get("traceid"),
            name,
            () if said.get("error.type") else values,
            time,
            reason=said.get(f"{_EVALUATION}explanation"),
            span=on.get("spanid"),
            alias=said.get(_RESPONSE),
        )


def _texts(own: Record) -> dict[str, Any]:
    asked, answered = (opened(own.get(f"gen_ai.{side}.messages")) for side in ("input", "output"))
    if not (asked or answered):
        return open_inference.texts(own)
    if (system := opened(own.get("gen_ai.system_instructions"))) and isinstance(asked, list):
        asked = [{"role": "system", "parts": system}, *asked]
    return {"input": asked, "output": answered}


def _time(entry: Record, *keys: str) -> str | None:
    nanoseconds = next((int(entry[key]) for key in keys if int(entry.get(key, 0))), None)
    return datetime.fromtimestamp(nanoseconds / 1e9, UTC).isoformat() if nanoseconds else None


TOOL = Tool(
    parse,
    "Use the OTLP/JSON files of the spans and of the logs together. The text is there only if "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT was set",
    marks=(("resourceSpans",), ("resourceLogs",), ("resource_spans",), ("resource_logs",)),
    by_span=True,
)
