"""Joins a source's scores to the things that they are about, and says where it had to choose."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from importlib.resources import files

from calibration.errors import DataError
from calibration.inputs.relations import name
from calibration.inputs.scan import LABELLED_AT, TRACE, Scan
from calibration.scales import dotted
from calibration.secrets import quoted
from calibration.sources.reading import Source
from calibration.sources.records import Doubt
from calibration.text import column_key, count, literal

IN_SPAN = "\t"
"""In the column `trace`, what comes between a trace's key and a span's id."""
_NO_VERDICT = (
    "whose only score is a failure, a mean, or from another origin than the judge's others: left out"
)
_ON_ANOTHER_SPAN = (
    "whose trace has its verdicts on other spans: left out; if the labels are about one of those, "
    "where: {name: NAME} picks it"
)


@dataclass(frozen=True)
class Join:
    """It starts from the scan's views `trace_rows` and `score_rows`."""

    source: Source
    scan: Scan
    names: Mapping[str, str]
    """By criterion, its score's name."""

    def settle(self, paths_of_scores: int) -> None:
        """Makes the table `said`. The bits are for those paths of `where` that scores have."""
        self.scan.rows(f"set variable paths_of_scores = {paths_of_scores}::bigint")
        self.scan.rows(f"set variable by_span = {self.source.tool.by_span}")
        self._run("place.sql")
        self._drop_what_does_not_count()
        for criterion in self.names if self.source.tool.author else ():
            self._keep_one_judge(criterion)
        self._run("standing.sql")
        self._note("is_tied", "item", "with two different scores of the same moment: left out")
        self.scan.rows("delete from said where is_tied")
        in_summary = "whose verdict is from the tool's summary, which does not tell a judge from a person"
        self._note(f"doubt = '{Doubt.SUMMARY}'", "item", f"{in_summary}. {self.source.tool.advice}")

    def rows(self) -> str:
        """SQL for the view `source`."""
        scan, by_judge = self.scan, "verdict" in self.scan.wanted
        verdicts = f"{self._by_criterion('verdict', 'value')}, {self._by_criterion('reason', 'reason')}"
        scores = (
            f"(select trace, home, max(time) as scored, {verdicts} from said where rater = '' group by all)"
        )
        if "rater" in scan.wanted:
            made = f"min(time) filter (year(time) < {datetime.max.year}) as {LABELLED_AT}"
            labels = f"select trace, home, rater, {self._by_criterion('label', 'value')}, {made} from said"
            side = "left" if by_judge else "right"
            scores += f" {side} join ({labels} where rater <> '' group by all) using (trace, home)"
            if by_judge:
                unscored = "(trace, home) not in (select (trace, home) from said where rater = '')"
                elsewhere = "(trace, criterion) in (select (trace, criterion) from said where rater = '')"
                self._note(f"{unscored} and not {elsewhere}", "labelled item", "with no verdict: left out")
                self._note(f"{unscored} and {elsewhere}", "labelled item", _ON_ANOTHER_SPAN)
        self._make_items()
        # An API's scores may be for traces from outside the period. An export may have scores alone.
        join = "join" if self.source.origin.url else "right join"
        scored = f"select * exclude (trace, home) from {scores} join graded using (trace, home)"
        # Where the item has no time of its own, it has that of the judge's verdict.
        return f"""{scan.no_rows()} union all by name
            select * exclude (id, time), item_id as id, coalesce(time, scored::varchar) as time,
                handle as {TRACE}
            from trace_rows {join} ({scored}) on line = _line"""

    def _drop_what_does_not_count(self) -> None:
        without = "select trace from placed where rater = '' group by trace having not bool_or(counts)"
        # Where labels are wanted, those with no verdict get a note of their own.
        unlabelled = " and trace not in (select trace from placed where rater <> '' and counts)"
        ((items,),) = self.scan.rows(
            f"select count(*) from ({without}{unlabelled * ('rater' in self.scan.wanted)})"
        )
        if items:
            self.scan.notes.append(f"{count(items, 'item')} {_NO_VERDICT}")
        self.scan.rows("delete from placed where not counts")

    def _make_items(self) -> None:
        """Each with its text's line, and its id. Of those that share the tool's id, the oldest keeps it."""
        by_span, is_mapped = self.source.tool.by_span, "id" in self.scan.columns.expected
        own_key = f"if(home <> '', home, if({by_span}, coalesce(roots.span, said.trace), said.trace))"
        from_root = f"home = '' or {self.source.has_texts_apart}"
        turn = "row_number() over (partition by id order by time, trace, home)"
        self.scan.rows(
            f"""create table graded as
                select trace, home, line, if(home = '', trace, trace || {literal(IN_SPAN)} || home) as handle,
                    coalesce(if({is_mapped} or {turn} = 1, id, null), own_key) as item_id
                from (
                    select distinct said.trace, home, {own_key} as own_key,
                        coalesce(if(home <> '', spans.line, null), if({from_root}, roots.line, null)) as line
                    from said left join roots using (trace)
                    left join spans on (spans.trace, spans.span) = (said.trace, home)
                ) left join (select _line as line, id, time from trace_rows) using (line)"""
        )

    def _keep_one_judge(self, criterion: str) -> None:
        """That which has the newest verdict on every item, or else the only one that graded them all."""
        own = f"from placed where rater = '' and criterion = {literal(criterion)}"
        newest = "rank() over (partition by trace order by time desc nulls last) = 1 as is_newest"
        judges = self.scan.rows(
            f"""select coalesce(author, ''), bool_or(is_newest),
                    count(distinct trace) = (select count(distinct trace) {own})
                from (select *, {newest} {own}) group by 1 order by 1"""
        )
        if len(judges) < 2:
            return
        latest = [judge for judge, is_newest, _ in judges if is_newest]
        chosen = latest if len(latest) == 1 else [judge for judge, _, graded_all in judges if graded_all]
        listed, key = " and ".join(quoted(judge, 40) for judge, *_ in judges), self.source.tool.author
        found = f'{self.source.origin.title} has the score "{self.names[criterion]}" from {listed}'
        remedy = f"where: {{{key}: NAME}}, or --where {key}=NAME, picks one"
        if len(chosen) != 1:
            raise DataError(f"{found}, which can't be one judge. The setting {remedy}.")
        self.scan.rows(f"delete {own} and coalesce(author, '') <> ?", chosen)
        self.scan.notes.append(f"{found}: only {quoted(chosen[0], 40)} is read; {remedy}")

    def _by_criterion(self, column: str, cell: str) -> str:
        keys = {criterion: name(column_key(dotted(column, criterion))) for criterion in self.names}
        return ", ".join(
            f"max({cell}) filter (criterion = {literal(one)}) as {key}" for one, key in keys.items()
        )

    def _note(self, test: str, noun: str, rest: str) -> None:
        ((items,),) = self.scan.rows(f"select count(distinct (trace, home)) from said where {test}")
        if items:
            self.scan.notes.append(f"{count(items, noun)} {rest}")

    def _run(self, script: str) -> None:
        self.scan.rows((files("calibration.sql") / "sources" / script).read_text(encoding="utf-8"))
