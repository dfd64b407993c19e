"""Makes a source's traces and scores the view `source` of a scan. They pass through files, not memory."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from calibration.errors import DataError
from calibration.inputs.items import CONTEXT
from calibration.inputs.labels import SOMEONE
from calibration.inputs.paths import matches_nothing, parse, path_key
from calibration.inputs.scan import LABELLED_AT, TRACE, Scan
from calibration.inputs.shapes import FILE, name, text_lines
from calibration.inputs.tables import EXAMPLE_ROWS, Unread, checked_row
from calibration.scales import Scale, dotted
from calibration.sources import score_values
from calibration.sources.reading import Source
from calibration.sources.records import ANY_SCORE, Query, Score, Trace
from calibration.text import cell_text, column_key, count, literal, storable

RECORDS_SEARCHED = 2000
_SCORE_KEYS = ("key", "criterion", "value", "time", "rater", "reason", "last_resort")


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
    seen: Counter[str] = field(default_factory=Counter)
    """The scores of every name."""
    matched: set[str] = field(default_factory=set)
    examples: list[dict[str, Any]] = field(default_factory=list)

    @property
    def query(self) -> Query:
        return Query(self.source.origin.project, list(dict.fromkeys(self.names.values())), *self.period)

    def fill(self) -> None:
        scan = self.scan
        traces = scan.scratch / "traces.jsonl"
        scores = scan.scratch / "scores.jsonl"
        with traces.open("w") as trace_file, scores.open("w") as score_file:
            for line, found in enumerate(self.source.read(self.query)):
                said = [found] if isinstance(found, Score) else []
                if isinstance(found, Trace):
                    cells = self._cells(found)
                    said += self._mapped_scores(found.key, cells)
                    own = {key: cells.get(key) for key in self._item_keys} | {
                        "_rank": found.rank,
                        "_line": line,
                    }
                    trace_file.write(json.dumps(own) + "\n")
                score_file.writelines(json.dumps(row) + "\n" for one in said for row in self._score_rows(one))
        scan.rows(f"create view traces as from {text_lines(traces, (*self._item_keys, '_rank', '_line'))}")
        scan.rows(_STANDING_SCORES.format(scores=text_lines(scores, _SCORE_KEYS)))
        self._refuse_if_wanting()
        # A join keeps its right side in memory, and DuckDB would put the long texts there.
        scan.rows("set disabled_optimizers = 'join_order,build_side_probe_side'")
        scan.rows(f"create view source as {self._joined()}")
        scan.found.update(self.matched & set(scan.wanted))
        scan.texts = self._texts if self.source.has_texts_apart else None

    @property
    def _item_keys(self) -> list[str]:
        return list(
            dict.fromkeys([TRACE, "id", "time", *(key for key in self.scan.wanted if key not in self._said)])
        )

    @property
    def _said(self) -> set[str]:
        return {
            "rater",
            LABELLED_AT,
            *(key for word in ("verdict", "label", "reason") for key in self.scan.columns.keys_of(word)),
        }

    def _cells(self, trace: Trace) -> dict[str, Any]:
        columns = self.scan.columns
        record = {**trace.record, "id": trace.key, "time": trace.time}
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
        found = {"id": trace.key, "time": trace.time} if isinstance(row, Unread) else row.cells
        self.matched.update(found)
        return found | {TRACE: storable(str(trace.key))}

    def _mapped_scores(self, key: str, cells: Mapping[str, Any]) -> Iterator[Score]:
        """Those that `columns` finds in the trace itself."""
        for criterion, own in self.names.items():
            for column, rater in (("verdict", None), ("label", cell_text(cells.get("rater")) or SOMEONE)):
                if (value := cells.get(column_key(dotted(column, criterion)))) is not None:
                    yield Score(key, own, (value,), datetime.max.isoformat(), rater)

    def _score_rows(self, score: Score) -> Iterator[dict[str, Any]]:
        concerned = [
            criterion for criterion, own in self.names.items() if column_key(own) == column_key(score.name)
        ]
        if score.name == ANY_SCORE:
            two_labels = [criterion for criterion, scale in self.scales.items() if len(scale.labels) == 2]
            concerned = two_labels if len(two_labels) == 1 else []
        elif any(map(cell_text, score.values)):
            self.seen[score.name] += 1
        for criterion in concerned:
            scale = self.scales[criterion].for_people if score.rater else self.scales[criterion]
            if value := score_values.on_scale(score.values, scale):
                cells = (
                    score.key,
                    criterion,
                    value,
                    score.time,
                    score.rater,
                    score.reason,
                    score.last_resort,
                )
                yield {key: storable(cell_text(cell)) for key, cell in zip(_SCORE_KEYS, cells, strict=True)}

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

    def _joined(self) -> str:
        scan, by_judge = self.scan, "verdict" in self.scan.wanted

        def by_criterion(column: str, cell: str) -> str:
            keys = {criterion: name(column_key(dotted(column, criterion))) for criterion in self.names}
            return ", ".join(
                f"max({cell}) filter (criterion = {literal(one)}) as {key}" for one, key in keys.items()
            )

        verdicts = f"{by_criterion('verdict', 'value')}, {by_criterion('reason', 'reason')}"
        scores = f"(select key, max(time) as scored, {verdicts} from said where rater = '' group by key)"
        if "rater" in scan.wanted:
            made = f"min(time) filter (year(time) < {datetime.max.year}) as {LABELLED_AT}"
            labels = (
                f"select key, rater, {by_criterion('label', 'value')}, {made} from said where rater <> ''"
            )
            scores += f" {'left' if by_judge else 'right'} join ({labels} group by all) using (key)"
        first_lines = f"select arg_min(_line, (_rank, time)) from traces group by {TRACE}"
        # An API's scores may be for traces from outside the period. An export may have scores alone.
        join = "join" if self.source.origin.url else "right join"
        # Where the item has no time of its own, it has that of the judge's verdict.
        rows = f"""select * exclude (id, time), coalesce(id, key) as id,
                coalesce(time, scored::varchar) as time
            from (from traces where _line in ({first_lines})) {join} (from {scores}) on key = {TRACE}"""
        if by_judge and "rater" in scan.wanted:
            ((unscored,),) = scan.rows(
                "select count(*) from (select key from said group by key having min(rater) <> '')"
            )
            if unscored:
                scan.notes.append(f"{count(unscored, 'labelled item')} with no verdict: left out")
        every_column = ", ".join(f"cast(null as varchar) as {name(key)}" for key in (*scan.wanted, FILE))
        return f"select {every_column} where false union all by name {rows}"

    def _texts(self, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
        found = self.source.whole(self.query, keys)
        if lost := len(set(keys) - found.keys()):
            raise DataError(f"{self.source.origin.title} did not give the text of {count(lost, 'item')}")
        return {key: self._cells(trace) for key, trace in found.items()}


_STANDING_SCORES = """create table said as
    select key, criterion, rater, max(time) as time,
        arg_max(value, turn) as value, arg_max(reason, turn) as reason
    from (
        select * replace (try_cast(time as timestamptz) as time),
            (coalesce(try_cast(time as timestamptz), '-infinity'), value) as turn
        from {scores} qualify last_resort = min(last_resort) over (partition by criterion, rater = '')
    )
    group by all"""
