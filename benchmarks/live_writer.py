"""Writes traces and scores to a tool with its own client. `live` runs this with that tool's Python.

Standard input has a JSON list. A row with `input` is a new trace with the judge's verdict, and one with
`label` is a person's word on a trace. The rows' keys in the tool go to the file that the last argument names.
"""

import json
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

PROJECT, SCORE = "support", "helpful"


def to_mlflow(url, rows):
    import mlflow
    from mlflow.entities import AssessmentSource

    mlflow.set_tracking_uri(url)
    mlflow.set_experiment(PROJECT)
    for row in rows:
        if "input" in row:
            began = row["time"] * 10**9
            span = mlflow.start_span_no_context("chat", inputs={"text": row["input"]}, start_time_ns=began)
            span.end(outputs=row["output"], end_time_ns=began + 1)
            row["key"] = span.trace_id
        source = AssessmentSource(*(("HUMAN", "simulated") if "label" in row else ("LLM_JUDGE", "simulated")))
        passed = row.get("label", row.get("verdict")) == "PASS"
        mlflow.log_feedback(trace_id=row["key"], name=SCORE, value="yes" if passed else "no", source=source)


def to_phoenix(url, rows):
    from phoenix.client import Client

    spans = Client(base_url=url).spans
    new = [row for row in rows if "input" in row]
    for number, row in enumerate(new, 1):
        row["key"] = f"{number:016x}"
    if new:
        spans.log_spans(project_identifier=PROJECT, spans=list(map(_span, new)))
        # The server stores them in the background.
        while len(_stored(spans, len(new))) < len(new):
            time.sleep(1)
    notes = [
        {
            "span_id": row["key"],
            "name": SCORE,
            "annotator_kind": "HUMAN" if "label" in row else "LLM",
            "identifier": "simulated" if "label" in row else "",
            "result": {"label": row.get("label", row.get("verdict"))},
        }
        for row in rows
    ]
    spans.log_span_annotations(span_annotations=notes, sync=True)


def _stored(spans, limit):
    import httpx

    try:
        return spans.get_spans(project_identifier=PROJECT, limit=limit)
    except httpx.HTTPStatusError:
        return []


def _span(row):
    began = datetime.fromtimestamp(row["time"], UTC).isoformat()
    return {
        "name": "chat",
        "span_kind": "LLM",
        "status_code": "OK",
        "context": {"span_id": row["key"], "trace_id": row["key"] * 2},
        "start_time": began,
        "end_time": began,
        "attributes": {"input.value": row["input"], "output.value": row["output"]},
    }


if __name__ == "__main__":
    tool, address, target = sys.argv[1:]
    given = json.load(sys.stdin)
    {"mlflow": to_mlflow, "phoenix": to_phoenix}[tool](address, given)
    Path(target).write_text(json.dumps([row["key"] for row in given]))
