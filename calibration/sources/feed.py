"""Makes a source's traces and scores the view `source` of a scan. They pass through files, not memory."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import islice
from typing import Any

from calibration.errors import DataError
from calibration.inputs.items import CONTEXT
from calibration.inputs.labels import SOMEONE
from calibration.inputs.paths import matches_nothing, parse, path_key
from calibration.inputs.relations import json_lines
from calibration.inputs.scan import LABELLED_AT, TRACE, Scan
from calibration.inputs.tables import EXAMPLE_ROWS, Unread, checked_row, none_is_kept
from calibration.scales import Scale, dotted
from calibration.sources import score_values
from calibration.sources.conditions import Conditions
from calibration.sources.joining import IN_SPAN, Join
from calibration.sources.reading import Source
from calibration.sources.records import ANY_SCORE, Query, Score, Total, Trace
from calibration.text import cell_text, column_key, count, storable

RECORDS_SEARCHED = 2000
_TRACE_KEYS = ("_trace", "_span", "_alias", "_is_root", "_texts", "_fits", "_lacks", "_line")
_SCORE_KEYS = (
    "key",
    "span",
    "alias",
    "time",
    "rater",
    "reason",
    "doubt",
    "author",
    "lacks",
    "criterion",
    "value",
)


def all_time() -> tuple[datetime, datetime]:
    return datetime(2000, 1, 1, tzinfo=UTC), datetime.now(UTC) + timedelta(days=1)


@dataclass
class Feed:
    """If `rater` is wanted, the view has a row for each item and rater; otherwise one for each item.

    If `verdict` is wanted, it has the items that the judge scored; otherwise those that people labelled.
    """

    source: Source
    scan: Scan
    names: Mapping[str, str]
    """By criterion, its score's name."""
    scales: Mapping[str, Scale]
    period: tuple[datetime, datetime]
    is_traffic: bool = False
    paths_of_scores: int = 0
    """A bit for each path of `where` that some score has."""
    seen: Counter[str] = field(default_factory=Counter)
    """The scores of every name."""
    matched: set[str] = field(default_factory=set)
    examples: list[dict[str, Any]] = field(default_factory=list)

    @property
    def query(self) -> Query:
        return Query(self.source.origin.project, list(dict.fromkeys(self.names.values())), *self.period)

    def fill(self) -> None:
        scan = self.scan
        traces, scores = scan.scratch / "traces.jsonl", scan.scratch / "scores.jsonl"
        promised = 0
        with traces.open("w") as trace_file, scores.open("w") as score_file:
            for line, found in enumerate(self.source.read(self.query)):
                said = [found] if isinstance(found, Score) else []
                if isinstance(found, Total):
                    promised = max(promised, found.traces)
                elif isinstance(found, Trace):
                    cells = self._cells(found)
                    said += self._mapped_scores(found, cells)
                    trace_file.write(json.dumps(self._trace_row(found, cells, line)) + "\n")
                score_file.writelines(json.dumps(row) + "\n" for one in said for row in self._score_rows(one))
        scan.rows(f"create view trace_rows as from {json_lines([traces], (*self._item_keys, *_TRACE_KEYS))}")
        scan.rows(f"create view score_rows as from {json_lines([scores], _SCORE_KEYS)}")
        join = Join(self.source, scan, self.names)
        join.settle(self.paths_of_scores)
        self._account_for_traces(promised)
        self._refuse_if_wanting()
        rows = join.rows()
        # A join keeps its right side in memory, and DuckDB would put the long texts there.
        scan.rows("set disabled_optimizers = 'join_order,build_side_probe_side'")
        scan.rows(f"create view source as {rows}")
        scan.found.update(self.matched & set(scan.wanted))
        scan.texts = self._texts if self.source.has_texts_apart else None

    @cached_property
    def _conditions(self) -> Conditions:
        return Conditions(self.source.origin.kept, self.source.tool.not_production if self.is_traffic else {})

    @cached_property
    def _item_keys(self) -> list[str]:
        others = (key for key in self.scan.wanted if key not in {*self._said, TRACE})
        return list(dict.fromkeys(["id", "time", *others]))

    @cached_property
    def _said(self) -> set[str]:
        return {
            "rater",
            LABELLED_AT,
            *(key for word in ("verdict", "label", "reason") for key in self.scan.columns.keys_of(word)),
        }

    def _cells(self, trace: Trace) -> dict[str, Any]:
        columns = self.scan.columns
        record = {**trace.record, "id": trace.id, "time": trace.time}
        if len(self.examples) < EXAMPLE_ROWS:
            self.examples.append(record)
        mapped = set(map(path_key, columns.renamed))
        cells = columns.ours({column_key(key): value for key, value in record.items()})
        cells |= {
            key: score_values.item_text(cells[key]) for key in {"input", "output"} & cells.keys() - mapped
        }
        # A tool's own `version`, `context` or `label` is about something else.
        kept = {*self._item_keys, *self._said} - ({"version", CONTEXT, *self._said} - mapped)
        row = checked_row(
            self.source.origin.title, 0, {key: cell for key, cell in cells.items() if key in kept}
        )
        found = {"id": trace.id, "time": trace.time} if isinstance(row, Unread) else row.cells
        self.matched.update(found)
        return found

    def _trace_row(self, trace: Trace, cells: Mapping[str, Any], line: int) -> dict[str, Any]:
        names = (_or_null(one) for one in (trace.key, trace.span, trace.alias))
        texts = sum(bool(trace.record.get(key)) for key in ("input", "output"))
        facts = (*names, trace.is_root, texts, *self._conditions.test(trace.record), line)
        return {key: cells.get(key) for key in self._item_keys} | dict(zip(_TRACE_KEYS, facts, strict=True))

    def _mapped_scores(self, trace: Trace, cells: Mapping[str, Any]) -> Iterator[Score]:
        """Those that `columns` finds in the trace itself."""
        for criterion, own in self.names.items() if trace.is_root or self.source.tool.by_span else ():
            for column, rater in (("verdict", None), ("label", cell_text(cells.get("rater")) or SOMEONE)):
                if (value := cells.get(column_key(dotted(column, criterion)))) is not None:
                    yield Score(trace.key, own, (value,), datetime.max.isoformat(), rater, span=trace.span)

    def _score_rows(self, score: Score) -> Iterator[dict[str, Any]]:
        concerned = [
            criterion for criterion, own in self.names.items() if column_key(own) == column_key(score.name)
        ]
        if score.name == ANY_SCORE:
            two_labels = [criterion for criterion, scale in self.scales.items() if len(scale.labels) == 2]
            concerned = two_labels if len(two_labels) == 1 else []
        elif any(map(cell_text, score.values)):
            self.seen[score.name] += 1
        fits, lacks = self._conditions.test(score.record)
        self.paths_of_scores |= ~lacks
        author = score.record.get(self.source.tool.author or "")
        about = (score.key, score.span, score.alias, score.time, score.rater, score.reason, int(score.doubt))
        for criterion in concerned if fits else ():
            scale = self.scales[criterion].for_people if score.rater else self.scales[criterion]
            value = score_values.on_scale(score.values, scale)
            cells = (*map(_or_null, (*about, author, lacks)), criterion, _or_null(value))
            yield dict(zip(_SCORE_KEYS, cells, strict=True))

    def _account_for_traces(self, promised: int) -> None:
        origin, tool, conditions = self.source.origin, self.source.tool, self._conditions
        ((traces, kept),) = self.scan.rows("select count(*), count(*) filter (has_kept_span) from roots")
        if traces < promised:
            raise DataError(f"{origin.title} has only {traces:,} of its {promised:,} items. {tool.advice}")
        whose = "rater = ''" if "verdict" in self.scan.wanted else "rater <> ''"
        is_named = set(map(column_key, self.seen)) & set(map(column_key, self.names.values()))
        if origin.kept and is_named and not self.scan.rows(f"select 1 from said where {whose} limit 1"):
            raise DataError(none_is_kept(origin.title, origin.kept, conditions.seen))
        if traces > kept and not origin.kept:
            (path,) = tool.not_production
            apart = count(traces - kept, "trace")
            self.scan.notes.append(f"{apart} of experiments: left out; where: {{{path}: NAME}} can keep them")

    def _refuse_if_wanting(self) -> None:
        """An empty period is no fault, but a source that holds something else is."""
        origin, by_judge = self.source.origin, "verdict" in self.scan.wanted
        found = self.scan.rows("select distinct criterion, rater = '' from said")
        if absent := [own for criterion, own in self.names.items() if (criterion, by_judge) not in found]:
            if origin.url and not self.seen:
                every = islice(self.source.read(replace(self.query, names=())), RECORDS_SEARCHED)
                self.seen.update(one.name for one in every if isinstance(one, Score))
            if not self.seen and origin.url:
                return
            lack = self._lack(absent[0], by_judge)
            if len(absent) == len(self.names):
                raise DataError(lack)
            self.scan.notes.append(lack)
        self._refuse_lacking_columns()

    def _lack(self, score: str, by_judge: bool) -> str:
        origin, known = self.source.origin, sorted(self.seen)
        if known and column_key(score) not in map(column_key, known):
            return f'{origin.title} has no score "{score}". Its scores are: {", ".join(known[:30])}'
        whose = "verdict of the judge" if by_judge else "label from a person"
        which_export = "" if origin.url else f". {self.source.tool.advice}"
        return f'{origin.title} has no {whose} named "{score}"{which_export}'

    def _refuse_lacking_columns(self) -> None:
        origin, columns = self.source.origin, self.scan.columns
        wanted = {path_key(key): key for key in columns.required} | columns.expected
        for key, theirs in wanted.items():
            comes_later = self.source.has_texts_apart and parse(theirs)[0] in ("input", "output")
            is_had = key in self.matched | self._said or (key == "id" and key not in columns.expected)
            if key in self.scan.wanted and not is_had and not comes_later:
                if not self.examples:
                    raise DataError(
                        f"{origin.title} has scores, but not the items. {self.source.tool.advice}"
                    )
                raise DataError(matches_nothing(origin.title, theirs, self.examples))

    def _texts(self, handles: Sequence[str]) -> dict[str, dict[str, Any]]:
        spans = {handle: (key, span) for handle in handles for key, _, span in [handle.partition(IN_SPAN)]}
        found = dict[tuple[str, str], Trace]()
        for trace in sorted(self.source.whole(self.query, list(spans.values())), key=lambda one: one.is_root):
            if trace.span:
                found[trace.key, trace.span] = found[trace.key, ""] = trace
        if lost := len(set(spans.values()) - found.keys()):
            raise DataError(f"{self.source.origin.title} did not give the text of {count(lost, 'item')}")
        texts = {handle: self._cells(found[place]) for handle, place in spans.items()}
        return {handle: {key: own[key] for key in own.keys() - {"id"}} for handle, own in texts.items()}


def _or_null(cell: object) -> str | None:
    return storable(cell_text(cell)) or None
