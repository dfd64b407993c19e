"""promptfoo: the JSON of an eval. An assertion's metric names its score."""

from calibration.inputs.labels import SOMEONE
from calibration.sources.records import ANY_SCORE, Found, Record, Score, Tool, Trace

_LABEL = "human_"
"""Before a metric's name, the key of a test's metadata that holds a person's label."""


def parse(record: Record) -> Found:
    run = record["results"] if isinstance(record.get("results"), dict) else {}
    for row in run.get("results", ()):
        key = row.get("id") or f"{row['testIdx']}/{row['promptIdx']}"
        texts = {
            "input": row.get("prompt", {}).get("raw"),
            "output": (row.get("response") or {}).get("output"),
        }
        yield Trace(key, run.get("timestamp"), {**row, **texts})
        # A person's rating overwrites the row's own `success` and `score`, so only the components are read.
        for part in (row.get("gradingResult") or {}).get("componentResults") or ():
            assertion = part.get("assertion") or {}
            if assertion.get("type") == "human":
                yield Score(key, ANY_SCORE, (part.get("pass"),), rater=SOMEONE, last_resort=True)
            elif assertion and not (part.get("metadata") or {}).get("graderError"):
                name = assertion.get("metric") or assertion["type"]
                yield Score(key, name, (part.get("pass"), part.get("score")), reason=part.get("reason"))
        for name, label in (row.get("testCase", {}).get("metadata") or {}).items():
            if name.startswith(_LABEL):
                yield Score(key, name.removeprefix(_LABEL), (label,), rater=SOMEONE)


TOOL = Tool(
    parse, "People's ratings show only in a later `promptfoo export eval ID -o FILE.json`, not in `eval -o`"
)
