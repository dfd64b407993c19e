"""Looks at a team's data, and works out as much of a judge's config as the data shows."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from calibration.commands.scale_guess import guess_scale
from calibration.config import MAX_CRITERIA, Origin
from calibration.errors import DataError, NoTraffic
from calibration.files import opened, suffix_of
from calibration.inputs import formats, json_text
from calibration.inputs.paths import leaves
from calibration.inputs.tables import Row
from calibration.scales import UNNAMED, as_number, dotted
from calibration.sources.feed import all_time
from calibration.sources.reading import TOOLS, Source, files_of
from calibration.sources.records import ANY_SCORE, OVERALL, Doubt, Query, Score
from calibration.text import cell_text, column_key, count, either

ROWS_READ = 2000
SCORES_READ = 20_000
FILES_READ = 5
CHARACTERS_READ = 200
RARE = 0.05
"""Beside the commonest score."""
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
OPENING_BYTES = 2**16
MOST = 0.9
_NO_SCORE_WORDS = {
    *("time", "timestamp", "date", "at", "ts", "ms", "nano", "unix", "seconds", "duration", "latency"),
    *("id", "ids", "uuid", "idx", "index", "count", "n", "num", "tokens", "cost", "attempts", "retries"),
}
"""A time, an id or a count is no score, whatever it stands under."""

Settings = dict[str, Any]


@dataclass
class Survey:
    traffic: Settings
    graded: dict[str, Settings] = field(default_factory=dict)
    """By each score's name, its `scale` and any `verdict`."""
    doubts: list[str] = field(default_factory=list)
    """What the data could not tell."""

    @property
    def criteria(self) -> dict[str, str]:
        """By each score's name, its criterion. A score that stands alone needs no name."""
        return {name: column_key(name) if len(self.graded) > 1 else UNNAMED for name in self.graded}

    def settings(self) -> Settings:
        """The judge's keys."""
        criteria = {self.criteria[name]: own for name, own in self.graded.items()}
        grading = {"criteria": criteria} if len(criteria) > 1 else next(iter(criteria.values()))
        return {"provider": "none", **grading, "traffic": self.traffic}


def survey(origin: Origin, scores: Sequence[str]) -> Survey:
    """`scores` are those to watch, by name; none for all that are found."""
    if not (origin.source or origin.rows) and (tool := _exporter(origin)):
        as_export = origin.model_copy(update={"source": tool})
        # A team's own log may have a tool's keys.
        origin = as_export if any(_scores(as_export)) else origin
    found = Survey(origin.model_dump(exclude_defaults=True))
    if origin.source:
        _of_source(origin, scores, found)
    else:
        _of_files(origin, scores, found)
        if not origin.rows and (rows := _many_rows(found.traffic.get("columns", {}))):
            return survey(origin.model_copy(update={"rows": _from_the_top(origin, rows)}), scores)
    return found


def _scores(origin: Origin) -> Iterator[Score]:
    found = Source(origin, Path()).read(Query(origin.project, (), *all_time()))
    return (one for one in found if isinstance(one, Score))


def _from_the_top(origin: Origin, rows: str) -> str:
    """Without `rows`, an object that holds nothing but a list stands for its entries."""
    last = formats.files(origin.title, Path())[-1]
    first = (
        next(json_text.records(last, unwrap=False), None) if suffix_of(last) in json_text.SUFFIXES else None
    )
    keys = list(first.cells) if isinstance(first, Row) else []
    return f"{keys[0]}[*].{rows}" if len(keys) == 1 and not rows.startswith(keys[0]) else rows


def _many_rows(columns: Mapping[str, str]) -> str | None:
    """The path to a list whose entries have both a verdict and an input."""
    verdict = next((path for key, path in columns.items() if key.startswith("verdict")), "")
    lists = zip(verdict.split("[0]")[:-1], columns.get("input", "").split("[0]")[:-1], strict=False)
    return "".join(f"{own}[*]" for own, _ in takewhile(lambda pair: pair[0] == pair[1], lists)) or None


def _of_source(origin: Origin, wanted: Sequence[str], found: Survey) -> None:
    said = defaultdict[str, list[list[str]]](list)
    by_people = set[str]()
    summaries = defaultdict[str, list[list[str]]](list)
    for score in islice(_scores(origin), SCORES_READ):
        given = [text for text in map(cell_text, score.values) if text not in ("", "nan")]
        by_people.update([score.name] if score.rater else [])
        if given and not score.rater and score.name != ANY_SCORE:
            (summaries if score.doubt is Doubt.SUMMARY else said)[score.name].append(given)
    said.update((name, own) for name, own in summaries.items() if name not in {*said, *by_people})
    # Where each test has metrics of its own, only their sum is a verdict on every item.
    if (overall := said.pop(OVERALL, None)) and (OVERALL in wanted or not wanted):
        common = {name: own for name, own in said.items() if len(own) >= MOST * len(overall)}
        if wanted or not common:
            said = defaultdict(list, {**(said if wanted else {}), OVERALL: overall})
    _grade(origin, {name: _most_telling(own) for name, own in said.items()}, wanted, found)
    if len(found.graded) == 1:
        found.traffic["score"] = next(iter(found.graded))
    elif renamed := {criterion: name for name, criterion in found.criteria.items() if criterion != name}:
        found.traffic["score"] = renamed


def _most_telling(scores: Sequence[Sequence[str]]) -> list[str]:
    """A value of each score. Beside a pass or a category, a number says more unless it is just 0 or 1."""
    last_values = [own[-1] for own in scores]

    def is_a_finer_number(values: Sequence[str]) -> bool:
        return as_number(values[-1]) is not None and (len(values) == 1 or values[-1] not in ("0", "1"))

    if any(map(is_a_finer_number, scores)):
        return last_values
    return [own[0] if own[-1] in ("0", "1") else own[-1] for own in scores]


def _exporter(origin: Origin) -> str | None:
    """Read as a plain table, a tool's export would have its people taken for the judge."""
    with suppress(OSError, EOFError, NoTraffic, DataError):
        for path in files_of(origin, Path())[-FILES_READ:] if origin.path else ():
            if path.suffix == ".eval":
                return "inspect"
            keys = _first_keys(path)
            if tools := [name for name, tool in TOOLS.items() if any(map(keys.issuperset, tool.marks))]:
                return tools[0]
    return None


def _first_keys(path: Path) -> set[str]:
    """At any depth, for JSON. Its start is enough, where the whole may be one large value."""
    if suffix_of(path) not in json_text.SUFFIXES:
        return {key for row in formats.examples(path, None) for key in row}
    with opened(path) as file:
        return set(re.findall(r'"([\w.]+)"\s*:', file.read(OPENING_BYTES).decode(errors="replace")))


def _of_files(origin: Origin, wanted: Sequence[str], found: Survey) -> None:
    cells = _cells(origin)
    columns = _named_columns(cells)
    rest = {
        path: list(filter(None, own))
        for path, own in cells.items()
        if path not in columns.values()
        and _last_word(path) not in _ASIDE_WORDS
        and not _is_no_score(path, own)
    }
    by_judge = (path for path in rest if _VERDICT_WORDS & _words(path) and not _is_peoples(path))
    verdicts = {_score_name(path): path for path in by_judge}
    _grade(origin, {name: rest[path] for name, path in verdicts.items()}, wanted, found, paths=list(cells))

    labels = [path for path in rest if _is_label(path) and guess_scale(set(rest[path]))]
    if labels and (rater := next((path for path in cells if _last_word(path) in _RATER_WORDS), None)):
        columns["rater"] = rater
    for name, criterion in found.criteria.items():
        own_labels = [path for path in labels if not criterion or _words(name) <= _words(path)]
        own = _verdict_columns(verdicts[name], cells) | _label_columns(own_labels, found)
        columns |= {dotted(key, criterion): path for key, path in own.items()}

    found.doubts += _lacking(columns)
    renamed = {ours: theirs for ours, theirs in columns.items() if column_key(ours) != column_key(theirs)}
    if renamed:
        found.traffic["columns"] = renamed


def _cells(origin: Origin) -> dict[str, list[str]]:
    """By path, the start of its values in some rows of the last few files."""
    if not (files := formats.files(origin.title, Path())):
        raise DataError(f"no file matches {origin.title}. For a folder that a tool exported, add --source.")
    cells = defaultdict[str, list[str]](list)
    for row in (
        row for path in files[-FILES_READ:] for row in formats.examples(path, origin.rows, ROWS_READ)
    ):
        for path, value in leaves(row):
            cells[path].append(cell_text(value)[:CHARACTERS_READ])
    if not cells:
        raise DataError(f"{origin.title} has no rows that can be read")
    return cells


def _is_no_score(path: str, values: Sequence[str]) -> bool:
    last_words = column_key(
        re.sub(r"([a-z])([A-Z])", r"\1_\2", path.rpartition(".")[2].partition("[")[0])
    ).split("_")
    is_huge = all(abs(as_number(value) or 0) > 1000 for value in values if value)
    return is_huge or last_words[-1] in _NO_SCORE_WORDS or last_words[0] in ("n", "num")


def _is_peoples(path: str) -> bool:
    return bool(_LABEL_WORDS & _words(path)) and not {"judge", "verdict"} & _words(path)


def _is_label(path: str) -> bool:
    """As against who gave it, or whether one is wanted."""
    return _is_peoples(path) and _last_word(path) not in _RATER_WORDS and not _FLAG_WORDS & _words(path)


def _verdict_columns(verdict: str, paths: Iterable[str]) -> dict[str, str]:
    """With the judge's reason, if one stands beside the verdict."""
    parent = verdict.rpartition(".")[0]
    siblings = (path for path in paths if path.rpartition(".")[0] == parent)
    reason = next((path for path in siblings if _last_word(path) in _REASON_WORDS), None)
    return {"verdict": verdict, "reason": reason} if reason else {"verdict": verdict}


def _lacking(columns: Mapping[str, str]) -> Iterator[str]:
    outputs = ["output_a", "output_b"] if "output_a" in columns else ["output"]
    for key in ("id", "input", *outputs):
        if key not in columns:
            yield f"which column is {key}: set traffic.columns.{key}"
    if "time" not in columns:
        yield "when each row was judged: without traffic.columns.time, all count as last month's"


def _label_columns(paths: Sequence[str], found: Survey) -> dict[str, str]:
    """Columns that differ only by a number are raters. Of others, the likeliest is taken."""
    if len(paths) > 1 and len({re.sub(r"\d+", "", path) for path in paths}) == 1:
        return {f"label_{number}": path for number, path in enumerate(paths, 1)}
    ranked = sorted(paths, key=lambda path: ("label" not in _words(path), "human" not in _words(path)))
    if len(ranked) > 1:
        found.doubts.append(f"which of {either(ranked)} holds people's labels; it is taken to be the first")
    return {"label": ranked[0]} if ranked else {}


def _named_columns(cells: Mapping[str, list[str]]) -> dict[str, str]:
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
            fitting = [path for path in fitting if len(set(cells[path])) > len(cells[path]) / 4]
        if fitting:
            found[ours] = min(fitting, key=lambda path: (names.index(_last_key(path)), path.count(".")))
    return {ours: path for ours, path in found.items() if not (ours == "output" and "output_a" in found)}


def _grade(
    origin: Origin,
    said: Mapping[str, Sequence[str]],
    wanted: Sequence[str],
    found: Survey,
    paths: Sequence[str] = (),
) -> None:
    scales = {name: scale for name, spellings in said.items() if (scale := guess_scale(set(spellings)))}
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
    chosen = (wanted or _common({name: said[name] for name in scales}, found))[:MAX_CRITERIA]
    for name in chosen:
        found.graded[name] = scales[name].settings()
        if doubt := scales[name].doubt:
            found.doubts.append(f"{doubt} (for the score named {name})")
    if len(chosen) > 1 and not wanted:
        found.doubts.append(
            f"whether {either(chosen)} are one judge's criteria, as they are here; --score picks some"
        )


def _common(said: Mapping[str, Sequence[str]], found: Survey) -> list[str]:
    """A score that few rows have would be a criterion that no batch can ask about."""
    least = RARE * max(map(len, said.values()))
    found.doubts += [
        f"whether {name} should be watched: it is left out, since it has only "
        f"{count(len(own), 'value')} in the rows read. --score picks it"
        for name, own in said.items()
        if len(own) < least
    ]
    return [name for name, own in said.items() if len(own) >= least]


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
