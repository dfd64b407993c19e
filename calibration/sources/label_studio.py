"""Label Studio: exports of tasks. People's answers are annotations, and the judge's are predictions."""

from calibration.inputs.labels import SOMEONE
from calibration.sources.records import Found, Record, Score, Tool, Total, Trace

_INPUTS = ("input", "question", "prompt", "query", "messages")
_OUTPUTS = ("output", "answer", "response", "completion", "text")
_SIDES = {"left": "A", "right": "B"}
_MODEL = "model_version"


def parse(record: Record) -> Found:
    if "tasks" in record and record.get("total"):
        yield Total(record["total"])
    for inner in record.get("tasks", ()):
        yield from parse(inner)
    if "model_version" in record and "task" in record:
        yield from _scores(str(record["task"]), record, None)
    if not isinstance(data := record.get("data"), dict):
        return
    task = str(record["id"])
    texts = {names[0]: data[own] for names in (_INPUTS, _OUTPUTS) for own in reversed(names) if own in data}
    yield Trace(task, record.get("created_at"), {**data, **texts, "data": data, "meta": record.get("meta")})
    for prediction in record.get("predictions", ()):
        # A plain export has only their ids.
        if isinstance(prediction, dict):
            yield from _scores(task, prediction, None)
    for annotation in record.get("annotations", ()):
        who = annotation.get("completed_by")
        if not annotation.get("was_cancelled"):
            yield from _scores(
                task, annotation, str((who.get("id") if isinstance(who, dict) else who) or SOMEONE)
            )


def _scores(task: str, answer: Record, rater: str | None) -> Found:
    values = {
        part["from_name"]: part.get("value", {}) for part in answer.get("result", ()) if "from_name" in part
    }
    reason = "\n".join(
        text for value in values.values() if isinstance(value.get("text"), list) for text in value["text"]
    )
    for name, value in values.items():
        chosen = ", ".join(map(str, value.get("choices", ())))
        pair = value.get("selected")
        said = (chosen, value.get("rating"), value.get("number"), pair, _SIDES.get(pair or ""))
        time = answer.get("updated_at" if rater else "created_at")
        model = {} if rater else {_MODEL: answer.get(_MODEL)}
        yield Score(task, name, said, time, rater, reason, record=model)


TOOL = Tool(
    parse,
    "The plain JSON export has only the ids of predictions, and CSV and JSON_MIN have none. "
    "Export a snapshot with whole predictions, "
    "or save every page of /api/tasks/?project=ID&fields=all&page=N",
    marks=(("annotations", "completed_by"),),
    author=_MODEL,
)
