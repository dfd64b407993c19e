"""promptfoo: the JSON of an eval. An assertion's metric names its score."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from calibration.inputs.labels import SOMEONE
from calibration.sources.records import ANY_SCORE, OVERALL, Doubt, Found, Record, Score, Tool, Trace

_LABEL = "human_"
"""Before a metric's name, the key of a test's metadata that holds a person's label."""
_GRADER_FAILED = re.compile(
    r"(?i)(could not|failed to|unable to|error) (extract|parse|parsing|perform|grade|call)\b.*\b"
    r"(json|output|response|grading|grader|api)|(api( call)? error|error from provider|provider error)\b"
    r"|.*\bproduced malformed response|no output$|(python code execution failed|custom function threw error)"
)
"""How promptfoo itself begins the reason of a grader that gave no verdict."""


def parse(record: Record) -> Found:
    run = record["results"] if isinstance(record.get("results"), dict) else {}
    for row in run.get("results", ()):
        place = f"{row.get('testIdx')}/{row.get('promptIdx')}"
        key = row.get("id") or f"{place}@{record.get('evalId') or run.get('timestamp')}"
        texts = {
            "input": row.get("prompt", {}).get("raw"),
            "output": (row.get("response") or {}).get("output"),
        }
        yield Trace(key, run.get("timestamp"), {**row, **texts}, id=row.get("id") or place)
        # A person's rating overwrites the row's own `success` and `score`, so only the components are read.
        by_name = defaultdict[str, list[Record]](list)
        for part in (row.get("gradingResult") or {}).get("componentResults") or ():
            assertion = part.get("assertion") or {}
            if assertion.get("type") == "human":
                yield Score(key, ANY_SCORE, (part.get("pass"),), rater=SOMEONE, doubt=Doubt.ANYONES)
            elif assertion:
                name = assertion.get("metric") or assertion["type"]
                by_name[name].append(part)
                by_name[OVERALL].append({**part, "score": None})
                for own, score in (part.get("namedScores") or {}).items():
                    by_name[own] += [{**part, "pass": None, "score": score}] * (own != name)
        for name, parts in by_name.items():
            yield from _together(key, name, parts)
        for name, label in (row.get("testCase", {}).get("metadata") or {}).items():
            if name.startswith(_LABEL):
                yield Score(key, name.removeprefix(_LABEL), (label,), rater=SOMEONE)


def _together(key: str, name: str, parts: Sequence[Record]) -> Found:
    """As promptfoo has it: all must pass, and their scores give a mean."""
    if any(map(_has_failed_to_grade, parts)):
        return
    passes = [part["pass"] for part in parts if part.get("pass") is not None]
    scores = [part["score"] for part in parts if isinstance(part.get("score"), int | float)]
    telling = [part for part in parts if part.get("pass") is False] or parts
    reason = "\n".join(str(part["reason"]) for part in telling if part.get("reason"))
    yield Score(
        key, name, (all(passes) if passes else None, fmean(scores) if scores else None), reason=reason
    )


def _has_failed_to_grade(part: Record) -> bool:
    """Older versions, and some graders, leave no marker."""
    is_marked = (part.get("metadata") or {}).get("graderError")
    return bool(is_marked or (not part.get("pass") and _GRADER_FAILED.match(str(part.get("reason")))))


TOOL = Tool(
    parse,
    "People's ratings show only in a later promptfoo export eval ID -o FILE.json, and not in eval -o",
    marks=(("evalId", "results"), ("testIdx", "promptIdx")),
)
