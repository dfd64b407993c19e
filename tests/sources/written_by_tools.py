"""Makes `written_by_tools.tar.xz`, offline. Its judge, its items and its people are all simulated.

It needs opentelemetry-sdk, opentelemetry-exporter-otlp-json-file, langsmith, braintrust and pytest.
The judge errs on 6 of the 60 items, so kappa is 0.8.
"""

import json
import tarfile
import tempfile
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

START = datetime(2026, 9, 3, tzinfo=UTC)


def items():
    for n in range(60):
        label = n % 2 == 0
        yield START + timedelta(hours=n), f"Question {n}", f"Answer {n}", label ^ (n < 6), label


def opentelemetry(folder):
    from opentelemetry.exporter.otlp.json.file._log_exporter import FileLogExporter
    from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
    from opentelemetry.sdk._logs import LoggerProvider
    from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from opentelemetry.trace import Link

    def tracer(name):
        (folder / name).mkdir()
        providers.append(provider := TracerProvider())
        provider.add_span_processor(BatchSpanProcessor(FileSpanExporter(folder / name / "spans.jsonl")))
        return provider.get_tracer("simulated")

    def said(role, text):
        return [{"role": role, "parts": [{"type": "text", "content": text}]}]

    providers = [logs := LoggerProvider()]
    gen_ai, inference, logger = tracer("otel"), tracer("open_inference"), logs.get_logger("simulated")
    logs.add_log_record_processor(BatchLogRecordProcessor(FileLogExporter(folder / "otel/logs.jsonl")))
    for n, (time, question, answer, verdict, label) in enumerate(items()):
        at, word = int(time.timestamp() * 1e9), ["fail", "pass"]
        response = {"gen_ai.response.id": f"response-{n}"}
        texts = {
            "gen_ai.system_instructions": [{"type": "text", "content": "Be brief."}],
            "gen_ai.input.messages": said("user", question),
            "gen_ai.output.messages": said("assistant", answer),
        }
        result = {"name": "correct", "score.label": word[verdict], "explanation": "Simulated."}
        result = {f"gen_ai.evaluation.{key}": value for key, value in result.items()}
        with (
            gen_ai.start_as_current_span("request", start_time=at),
            gen_ai.start_as_current_span("chat", start_time=at, attributes=response) as span,
        ):
            if n % 2:
                span.set_attributes({key: json.dumps(value) for key, value in texts.items()})
            else:
                logger.emit(
                    event_name="gen_ai.client.inference.operation.details", attributes=texts, timestamp=at
                )
            if n % 3 == 0:
                span.add_event("gen_ai.evaluation.result", result, at)
            elif n % 3 == 1:
                logger.emit(event_name="gen_ai.evaluation.result", attributes=result, timestamp=at)
        if n % 3 == 2:
            logger.emit(event_name="gen_ai.evaluation.result", attributes=result | response, timestamp=at)

        flat = {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": question}
        flat |= {"output.value": answer, "evaluations.0.evaluation.name": "correct"}
        flat |= {"evaluations.0.evaluation.label": word[verdict]}
        with inference.start_as_current_span("chat", start_time=at, attributes=flat) as span:
            link = Link(span.get_span_context())
        later = {"name": "correct", "label": word[label], "annotator_kind": "HUMAN"}
        later = {f"annotations.0.annotation.{key}": value for key, value in later.items()}
        inference.start_span("annotation", start_time=at, attributes=later, links=[link]).end()
    for provider in providers:
        provider.shutdown()


def langsmith(folder):
    from langsmith.schemas import Feedback, Run

    runs, feedback = [], []
    for time, question, answer, verdict, label in items():
        root, child = uuid.uuid4(), uuid.uuid4()
        run = {
            "trace_id": root,
            "start_time": time,
            "inputs": {"question": question},
            "outputs": {"output": answer},
        }
        stats = {"correct": {"n": 2, "avg": (verdict + label) / 2}}
        runs.append(Run(id=root, name="app", run_type="chain", feedback_stats=stats, **run))
        runs.append(Run(id=child, name="chat", run_type="llm", parent_run_id=root, **run))
        about = {"run_id": root, "trace_id": root, "key": "correct", "created_at": time, "modified_at": time}
        for kind, score in {"model": verdict, "app": label}.items():
            feedback.append(
                Feedback(id=uuid.uuid4(), score=int(score), feedback_source={"type": kind}, **about)
            )
    (folder / "langsmith").mkdir()
    for name, rows in {"runs": runs, "feedback": feedback}.items():
        (folder / f"langsmith/{name}.jsonl").write_text("".join(one.model_dump_json() + "\n" for one in rows))


def braintrust(folder):
    from braintrust import logger as logs
    from braintrust.test_helpers import init_test_logger

    with logs._internal_with_memory_background_logger() as memory:
        logger = init_test_logger("simulated")
        for time, question, answer, verdict, label in items():
            with logger.start_span(name="app", input=question, created=time.isoformat()) as root:
                root.log(output=answer, scores={"correct": (verdict + label) / 2})
                scorer = {"type": "score", "purpose": "scorer"}
                with root.start_span(
                    name="correct", span_attributes=scorer, input={"output": answer}
                ) as span:
                    span.log(output={"score": int(verdict)}, scores={"correct": int(verdict)})
                with root.start_span(name="review", span_attributes={"type": "review"}) as span:
                    span.log(scores={"correct": int(label)})
        rows = [{key: cell for key, cell in row.items() if key != "context"} for row in memory.pop()]
    (folder / "braintrust").mkdir()
    (folder / "braintrust/logs.json").write_text(json.dumps(rows))


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        tarfile.open(Path(__file__).with_suffix(".tar.xz"), "w:xz") as archive,
    ):
        for write in (opentelemetry, langsmith, braintrust):
            write(Path(scratch))
        for path in sorted(Path(scratch).iterdir()):
            archive.add(path, path.name)
