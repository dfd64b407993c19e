"""Arize Phoenix: its REST API, and its client's data frames saved as files. An item is an annotated span."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from calibration.inputs.labels import SOMEONE
from calibration.sources import open_inference
from calibration.sources.api import Api
from calibration.sources.records import Found, Query, Record, Score, Tool, Trace, object_at, plain_keys

_SPANS_AT_ONCE = 200
_ATTRIBUTES = "attributes."


def parse(record: Record) -> Found:
    # A data frame has `result.label` as a column, where the API has an object.
    nested = {
        key + own: value for key in ("result", "context") for own, value in object_at(record, key).items()
    }
    row = plain_keys({**record, **nested})
    if isinstance(row.get("data"), list):
        for inner in row["data"]:
            yield from parse(inner)
    elif "annotatorkind" in row:
        kind = row["annotatorkind"]
        yield Score(
            None,
            row.get("annotationname") or row["name"],
            (row.get("resultlabel"), row.get("resultscore")),
            row.get("updatedat"),
            (row.get("identifier") or row.get("userid") or SOMEONE) if kind == "HUMAN" else None,
            row.get("resultexplanation"),
            open_inference.doubt_of(kind),
            row["spanid"],
        )
    elif "contextspanid" in row:
        columns = {
            key.removeprefix(_ATTRIBUTES): cell for key, cell in record.items() if key.startswith(_ATTRIBUTES)
        }
        texts = open_inference.texts({**columns, **object_at(record, "attributes")})
        span = row["contextspanid"]
        trace = row.get("contexttraceid", span)
        yield Trace(trace, row.get("starttime"), {**record, **texts}, span, "parentid" not in row)


def pages(api: Api, query: Query) -> Iterator[Record]:
    project = f"/v1/projects/{quote(query.project or 'default', safe='')}"
    period = {"start_time": query.start.isoformat(), "end_time": query.end.isoformat()}
    for spans in _all(api, f"{project}/spans", {"limit": _SPANS_AT_ONCE, **period}):
        yield from spans
        if ids := [span["context"]["span_id"] for span in spans]:
            for annotations in _all(api, f"{project}/span_annotations", {"limit": 1000, "span_ids": ids}):
                yield from annotations


def _all(api: Api, path: str, params: dict[str, Any]) -> Iterator[list[Record]]:
    return (page["data"] for page in api.pages(path, params, lambda page: page.get("next_cursor")))


TOOL = Tool(
    parse,
    "Use the API, or save the client's data frames of annotations and (with index=False) of spans",
    pages,
    variables=((None, "PHOENIX_API_KEY"),),
    marks=(("annotator_kind", "span_id"), ("context.span_id", "span_kind")),
    by_span=True,
)
