"""Looks at a team's data, and works out as much of a judge's config as the data shows."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from calibration.config import MAX_CRITERIA, Origin
from calibration.data import formats
from calibration.data.paths import leaves
from calibration.data.sources import values
from calibration.data.sources.feed import all_time
from calibration.data.sources.reading import Source
from calibration.data.sources.records import ANY_SCORE, Query, Score
from calibration.errors import DataError
from calibration.scales import MAX_LABELS, NOT_APPLICABLE, as_number
from calibration.text import cell_text, column_key, either, fold

ROWS_READ = 2000
FILES_READ = 5
_WORDS = {
    "id": "id trace_id request_id item_id example_id uuid",
    "time": "time timestamp ts created_at created start_time datetime date",
    "input": "input messages prompt question query request user_message",
    "output": "output completion answer response reply content text",
    "output_a": "output_a response_a answer_a",
    "output_b": "output_b response_b answer_b",
    "reference": "reference expected_output expected_answer",
}
"""For each column, what teams call it, the likeliest first."""
_VERDICT_WORDS = {"verdict", "judge", "score", "scores", "grade", "rating", "eval", "evaluation", "winner"}
_LABEL_WORDS = {"label", "human", "review", "reviewer", "annotation", "annotator", "gold", "truth"}
_RATER_WORDS = {"rater", "reviewer", "annotator", "labeler", "labeller"}
_FLAG_WORDS = {"needs", "is", "has", "flag", "flagged", "status", "required"}
_REASON_WORDS = {"reason", "reasoning", "comment", "explanation", "rationale"}
_ASIDE_WORDS = {
    *_REASON_WORDS,
    "name",
    "model",
    "version",
    "id",
    "by",
    "at",
    "time",
    "confidence",
    "source",
    "type",
}
OPENING_BYTES = 4096
_MARKS = {
    "label_studio": (b'"annotations"', b'"completed_by"'),
    "promptfoo": (b'"evalId"', b'"results"'),
    "mlflow": (b'"trace_location"', b'"trace_id"'),
    "inspect": (b'"eval_id"', b'"task"'),
}
_FAILURES = ("error", "invalid", "timeout", "null", "nan", "parse_error")

Settings = dict[str, Any]


@dataclass
class Survey:
    traffic: Settings
    graded: dict[str, Settings] = field(default_factory=dict)
    """By each score's name, its `scale` and any `verdict`."""
    doubts: list[str] = field(default_factory=list)
    """What the data could not tell."""

    def settings(self) -> Settings:
        """The judge's keys."""
        grading = {"criteria": self.graded} if len(self.graded) > 1 else next(iter(self.graded.values()))
        return {"provider": "none", **grading, "traffic": self.traffic}


def survey(origin: Origin, scores: Sequence[str]) -> Survey:
    """`scores` are those to watch, by name; none for all that are found."""
    found = Survey(origin.model_dump(exclude_defaults=True))
    if origin.source:
        _of_source(origin, scores, found)
    else:
        _of_files(origin, scores, found)
    return found


def _of_source(origin: Origin, wanted: Sequence[str], found: Survey) -> None:
    said, query = defaultdict[str, set[str]](set), Query(origin.project, (), *all_time())
    scores = (one for one in Source(origin, Path()).read(query) if isinstance(one, Score))
    for score in islice(scores, ROWS_READ):
        given = [text for text in map(cell_text, score.values) if text not in ("", "nan")]
        # Beside a pass or a category, a number says more only if it is not just the same as 0 or 1.
        if not score.rater and score.name != ANY_SCORE and given:
            said[score.name].add(
                given[-1] if given[-1] not in ("0", "1") or len(given) == 1 else f"{given[0]}\t{given[-1]}"
            )
    for name, spellings in said.items():
        finer = any("\t" not in one and as_number(one) is not None for one in spellings)
        said[name] = {one.split("\t")[-1 if finer else 0] for one in spellings}
    _grade(origin, said, wanted, found)
    if len(found.graded) == 1:
        found.traffic["score"] = next(iter(found.graded))
    found.traffic |= _criteria_names(found, "score")


def _exporter(path: Path) -> str | None:
    """Read as a plain table, a tool's export would have its people taken for the judge."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(OPENING_BYTES)
        marked = (tool for tool, marks in _MARKS.items() if all(mark in start for mark in marks))
        return "inspect" if path.suffix == ".eval" else next(marked, None)
    return None


def _of_files(origin: Origin, wanted: Sequence[str], found: Survey) -> None:
    if not (files := formats.files(origin.title, Path())):
        raise DataError(f"no file matches {origin.title}. For a folder that a tool exported, add --source.")
    if tool := _exporter(files[-1]):
        raise DataError(f"{origin.title} looks like an export of {tool}. Add: --source {tool}")
    cells = defaultdict[str, list[Any]](list)
    for row in (row for path in files[-FILES_READ:] for row in formats.examples(path, ROWS_READ)):
        for path, value in leaves(row):
            cells[path].append(value)
    if not cells:
        raise DataError(f"{origin.title} has no rows that can be read")
    columns = _named_columns(cells)
    rest = {path: set(map(cell_text, own)) for path, own in cells.items() if path not in columns.values()}
    rest = {path: own for path, own in rest.items() if _last_word(path) not in _ASIDE_WORDS}
    by_people = [
        path for path in rest if _LABEL_WORDS & _words(path) and not {"judge", "verdict"} & _words(path)
    ]
    verdicts = {
        _score_name(path): path for path in rest if _VERDICT_WORDS & _words(path) and path not in by_people
    }
    _grade(origin, {name: rest[path] for name, path in verdicts.items()}, wanted, found, paths=list(cells))
    labels = [path for path in by_people if _scale_of(rest[path]) and not _RATER_WORDS & {_last_word(path)}]
    labels = [path for path in labels if not _FLAG_WORDS & _words(path)]
    if rater := next((path for path in cells if _last_word(path) in _RATER_WORDS and labels), None):
        columns["rater"] = rater
    several = len(found.graded) > 1
    for name in found.graded:
        suffix, parent = f".{column_key(name)}" * several, verdicts[name].rpartition(".")[0]
        reasons = [
            path for path in cells if _last_word(path) in _REASON_WORDS and path.rpartition(".")[0] == parent
        ]
        own_labels = [path for path in labels if not several or _words(name) <= _words(path)]
        own = {"verdict": verdicts[name]} | ({"reason": reasons[0]} if reasons else {})
        columns |= {key + suffix: path for key, path in (own | _label_columns(own_labels, found)).items()}
    _criteria_names(found, "")
    needed = ["id", "input", *(["output_a", "output_b"] if "output_a" in columns else ["output"])]
    found.doubts += [
        f"which column is {key}: set traffic.columns.{key}" for key in needed if key not in columns
    ]
    if "time" not in columns:
        found.doubts.append(
            "when each row was judged: without traffic.columns.time, all count as last month's"
        )
    if renamed := {
        ours: theirs for ours, theirs in columns.items() if column_key(ours) != column_key(theirs)
    }:
        found.traffic["columns"] = renamed


def _label_columns(paths: Sequence[str], found: Survey) -> dict[str, str]:
    """Columns that differ only by a number are raters. Of others, the likeliest is taken."""
    if len(paths) > 1 and len({re.sub(r"\d+", "", path) for path in paths}) == 1:
        return {f"label_{number}": path for number, path in enumerate(paths, 1)}
    ranked = sorted(paths, key=lambda path: ("label" not in _words(path), "human" not in _words(path)))
    if len(ranked) > 1:
        found.doubts.append(f"which of {either(ranked)} holds people's labels; it is taken to be the first")
    return {"label": ranked[0]} if ranked else {}


def _named_columns(cells: Mapping[str, list[Any]]) -> dict[str, str]:
    """For each column the path that ends in its likeliest name, and of those the least deep."""
    found: dict[str, str] = {}
    for ours, words in _WORDS.items():
        names = words.split()
        fitting = [
            path
            for path in cells
            if _last_key(path) in names and path not in found.values() and "=" not in path
        ]
        if ours == "id":
            fitting = [
                path for path in fitting if len(set(map(cell_text, cells[path]))) > len(cells[path]) / 4
            ]
        if fitting:
            found[ours] = min(fitting, key=lambda path: (names.index(_last_key(path)), path.count(".")))
    return {ours: path for ours, path in found.items() if not (ours == "output" and "output_a" in found)}


def _grade(
    origin: Origin,
    said: Mapping[str, set[str]],
    wanted: Sequence[str],
    found: Survey,
    paths: Sequence[str] = (),
) -> None:
    scales = {name: scale for name, spellings in said.items() if (scale := _scale_of(spellings))}
    if unknown := [name for name in wanted if name not in scales]:
        raise DataError(
            f'{origin.title} has no score "{unknown[0]}". Its scores are: {", ".join(scales) or "none"}'
        )
    if not scales:
        seen = f" It has {', '.join(paths[:30])}." if paths else ""
        raise DataError(
            f"nothing in {origin.title} looks like a judge's verdicts.{seen} "
            "Run init without --from, and set traffic.columns."
        )
    chosen = list(wanted or scales)[:MAX_CRITERIA]
    for name in chosen:
        found.graded[name], doubt = scales[name]
        found.doubts += [f"{doubt} (for the score named {name})"] * bool(doubt)
    if len(chosen) > 1 and not wanted:
        found.doubts.append(
            f"whether {either(chosen)} are one judge's criteria, as they are here; --score picks some"
        )


def _criteria_names(found: Survey, key: str) -> Settings:
    """Give each criterion a plain name. Returns the setting that leads back to the scores' own."""
    if len(found.graded) == 1:
        return {}
    renamed = {column_key(name): name for name in found.graded if column_key(name) != name}
    found.graded = {column_key(name): own for name, own in found.graded.items()}
    return {key: renamed} if renamed else {}


def _scale_of(spellings: Collection[str]) -> tuple[Settings, str] | None:
    """The settings that read these values, and what about them is a guess. None if they are no grades."""
    words = {fold(one): one for one in sorted(spellings) if one}
    not_applicable = {"not_applicable": "N/A"} if words.keys() & NOT_APPLICABLE else {}
    words = {word: one for word, one in words.items() if word not in NOT_APPLICABLE}
    if strays := [words.pop(word) for word in _FAILURES if word in words]:
        found = _scale_of([*words.values(), *not_applicable.values()])
        return found and (found[0], found[1] or f"what {either(strays)} means: it counts as no valid verdict")
    numbers = [number for word in words if (number := as_number(word)) is not None]
    two_way = {"kind": "categorical", "labels": ["PASS", "FAIL"], **not_applicable}
    if words and words.keys() <= {*values.YES, *values.NO}:
        aliases = {
            one: "PASS" if word in values.YES else "FAIL"
            for word, one in words.items()
            if word not in ("pass", "fail")
        }
        plain = words.keys() <= {
            "pass",
            "fail",
            "passed",
            "failed",
            "correct",
            "incorrect",
            "c",
            "i",
            "good",
            "bad",
        }
        doubt = "" if plain else "whether true, yes or 1 means PASS, as is assumed"
        return {"scale": two_way, **({"verdict": {"aliases": aliases}} if aliases else {})}, doubt
    if words and words.keys() <= {"a", "b", "tie"}:
        return {"scale": {"kind": "pairwise", "ties": "tie" in words, **not_applicable}}, ""
    if words and len(numbers) == len(words):
        low, high = min(numbers), max(numbers)
        if all(number.is_integer() for number in numbers) and high - low < MAX_LABELS and high <= 10:
            low, high = min(int(low), 1), 10 if high > 7 else 5 if high in (4, 5) else int(high)
            doubt = "" if len(numbers) == high - low + 1 else f"whether the scale runs from {low} to {high}"
            return {"scale": {"kind": "ordinal", "min": low, "max": high, **not_applicable}}, doubt
        cut = next(top for top in (1, 5, 10, 100, high) if high <= top) / 2
        return {
            "scale": two_way,
            "verdict": {"cuts": [cut]},
        }, f"from which score an output passes; it is taken to be {cut:g}"
    if 2 <= len(words) <= MAX_LABELS // 2 and max(map(len, words)) <= 30:
        return {
            "scale": {
                "kind": "categorical",
                "labels": sorted(words.values(), key=lambda one: fold(one) not in values.YES),
                **not_applicable,
            }
        }, "which label is the favourable one: list it first"
    return None


def _words(path: str) -> set[str]:
    return set(column_key(path).split("_"))


def _last_key(path: str) -> str:
    return column_key(path.rpartition(".")[2].partition("[")[0])


def _last_word(path: str) -> str:
    return _last_key(path).rpartition("_")[2]


def _score_name(path: str) -> str:
    """`helpful`, from `scores[name=helpful].value`, `eval.helpful.score` or `helpful_score`."""
    if "=" in path:
        return path.rpartition("=")[2].partition("]")[0]
    own = [
        word
        for word in column_key(path).split("_")
        if word not in {*_VERDICT_WORDS, "value", "label", "result", "0"}
    ]
    return "_".join(own) or "judge"
