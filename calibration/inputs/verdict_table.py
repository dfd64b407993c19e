"""A table of existing verdicts, reduced in DuckDB to the distinct cases that it holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.config import Origin
from calibration.errors import DataError
from calibration.inputs import times, verdict_sql
from calibration.inputs.paths import parse, path_key
from calibration.inputs.relations import name
from calibration.inputs.scan import Scan, scan
from calibration.inputs.tables import Columns
from calibration.scales import Scale
from calibration.secrets import quoted
from calibration.stats.agreement import Floats
from calibration.text import count, literal

MAX_NAMED_RATERS = 12
MAX_LABELS_OF_AN_ITEM = 100


@dataclass(frozen=True)
class Layout:
    """Which column holds what. Those for outputs have one name for each output."""

    judge: str
    humans: tuple[str, ...]
    swapped: str | None = None
    rerun: str | None = None
    lengths: tuple[str, ...] = ()
    same_family: str | None = None
    slices: tuple[str, ...] = ()
    rater: str | None = None
    """Where there is a row for each item and rater."""
    time: str | None = None


@dataclass(frozen=True)
class Case:
    """One combination of cells, as text; "" where a cell is empty or there is no such column."""

    judge: str
    swapped: str
    rerun: str
    same_family: str
    humans: tuple[str, ...]
    authors: tuple[str, ...]
    slices: tuple[str, ...]
    month: str
    count: int


@dataclass(frozen=True)
class Verdicts:
    """The cases, and arrays with an entry for each group of rows that also share lengths and prompt."""

    cases: list[Case]
    case: NDArray[np.int64]
    count: Floats
    lengths: Floats | None
    prompt: NDArray[np.int64]
    """A hash; 0 where it is not known or not needed."""
    raters: tuple[str, ...]
    """A name for each of a case's labels; none if there are too many raters to tell apart."""
    repeated_ids: int
    """Rows whose id an earlier row has."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Outside:
    """A file, or another tool's export or API."""

    origin: Origin
    fill: Callable[[Scan, Scale], object]
    """Defines the view `source`."""

    @classmethod
    def of_file(cls, origin: Origin) -> "Outside":
        return cls(origin, lambda table, _: table.of_files([Path(origin.title)]))


def read_verdicts(source: Any, scale: Scale, layout: Layout) -> Verdicts:
    """`source` is a DataFrame, or `Outside`."""
    origin = source.origin if isinstance(source, Outside) else None
    named = [layout.judge, *layout.humans, layout.swapped, layout.rerun, *layout.lengths, layout.same_family]
    required = list(filter(None, [*named, *layout.slices, *(["id", layout.rater] if layout.rater else [])]))
    renamed = {one: one for one in required if len(parse(one)) > 1}
    if layout.time and not (origin and origin.source and layout.time == "time"):
        renamed["time"] = layout.time
    optional = ["id", "time", "input", *scale.form.outputs, *scale.form.authors]
    title, columns = "the DataFrame", Columns(tuple(dict.fromkeys(required)), renamed)
    if origin:
        title = origin.title if origin.source else Path(origin.title).name
        columns = replace(columns, renamed=renamed | dict(origin.columns)).within(origin)
    with scan(title, columns, optional) as table:
        table.rows("set timezone = 'UTC'")
        source.fill(table, scale) if origin else table.of_frame(source)
        table.rows(f"create view dated as select *, {_month_sql(table, title, layout)} as _month from source")
        if layout.rater:
            labels, raters = _gather_raters(table, title, layout)
            return _reduce(table, title, scale, replace(layout, humans=labels), raters)
        table.rows(f"create view items as from dated where {_is_no_ungraded_copy(table, scale, layout)}")
        return _reduce(table, title, scale, layout, layout.humans)


def _is_no_ungraded_copy(table: Scan, scale: Scale, layout: Layout) -> str:
    """SQL. A row may have been exported before it was graded, and again after."""
    if "id" not in table.found:
        return "true"
    graded = verdict_sql.is_graded(name(path_key(layout.judge)), scale)
    return f"{graded} or not coalesce(id in (select id from source where {graded} and id <> ''), false)"


def _month_sql(table: Scan, title: str, layout: Layout) -> str:
    if not layout.time:
        return "''"
    instant = times.any_time(table, title, matters=lambda _: "true")
    ((unread, example),) = table.rows(f"select count(*), min(time) from source where ({instant}) is null")
    if unread:
        such_as = f" (such as {quoted(example, 40)})" if example else ""
        table.notes.append(f"{count(unread, 'row')} with no readable time{such_as}: in no month's kappa")
    return f"strftime({instant}, '%Y-%m')"


def _gather_raters(table: Scan, title: str, layout: Layout) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Makes `items`, with a row for each id. Returns its columns of labels, and the raters' names."""
    judge, human, rater = (name(path_key(one or "")) for one in (layout.judge, *layout.humans, layout.rater))
    table.rows(
        f"create view rated as select * replace (trim(id) as id, nullif(trim({human}), '') as {human}), "
        f"lower(trim({rater})) as _rater from dated"
    )
    clashes = {
        "a labelled row has no id or no rater": f"from rated where {human} is not null "
        "and (coalesce(id, '') = '' or coalesce(_rater, '') = '')",
        "the item {} has two verdicts": "from rated group by id "
        f"having count(distinct lower(trim({judge}))) > 1",
        "the item {} has two labels from one rater": "from rated group by id, _rater "
        f"having count(distinct lower({human})) > 1",
    }
    for complaint, rows in clashes.items():
        if clash := table.rows(f"select id {rows} limit 1"):
            raise DataError(
                f"{title}: {complaint.format(quoted(clash[0][0], 40))}. Correct or remove the row."
            )

    labelled = f"from rated where {human} is not null"
    names = [one for (one,) in table.rows(f"select distinct _rater {labelled} order by all")]
    # Many raters, as on a crowd platform, are told apart only by their place among an item's own.
    among = "" if len(names) <= MAX_NAMED_RATERS else "partition by id"
    table.rows(
        f"create table votes as select *, dense_rank() over ({among} order by _rater) as place "
        f"from (select distinct id, _rater, {human} as vote {labelled})"
    )
    ((places,),) = table.rows("select coalesce(max(place), 1) from votes")
    if places > MAX_LABELS_OF_AN_ITEM:
        raise DataError(f"{title}: an item has over {MAX_LABELS_OF_AN_ITEM} raters. Check --rater-column.")
    labels = tuple(f"vote_of_rater_{place}" for place in range(1, places + 1))
    votes = ", ".join(f"max(vote) filter (place = {at}) as {label}" for at, label in enumerate(labels, 1))
    table.rows(
        "create view items as from (select id, max(columns(* exclude (id))) from rated group by id) "
        f"left join (select id, {votes} from votes group by id) using (id)"
    )
    return labels, () if among else tuple(names)


def _reduce(table: Scan, title: str, scale: Scale, layout: Layout, raters: tuple[str, ...]) -> Verdicts:
    def text(column: str | None) -> str:
        return f"coalesce({name(path_key(column))}, '')" if column else "''"

    lists = (layout.humans, scale.form.authors, layout.slices)
    cells = [*map(text, (layout.judge, layout.swapped, layout.rerun, layout.same_family))]
    cells += [*(text(column) for columns in lists for column in columns), "coalesce(_month, '')"]
    sizes = [name(path_key(column)) for column in layout.lengths]
    if not sizes and table.found.issuperset(scale.form.outputs):
        sizes = [f"cast(length({text(output)}) as varchar)" for output in scale.form.outputs]
    ranked = scale.pairwise and table.found.issuperset([*scale.form.authors, "input"])
    repeats = "select count(id) - count(distinct id) from items where id <> ''"
    repeated_ids = table.rows(repeats)[0][0] if "id" in table.found else 0

    keys = ", ".join(f"c{at}" for at in range(len(cells)))
    picks = [f"{cell} as c{at}" for at, cell in enumerate(cells)] + [
        f"{s} as s{at}" for at, s in enumerate(sizes)
    ]
    prompt = "cast(hash(input) >> 1 as bigint)" if ranked else "0::bigint"
    table.rows(
        f"create table groups as select {', '.join(picks)}, {prompt} as prompt, count(*) as n "
        "from items group by all"
    )
    table.rows(
        f"create table cases as select row_number() over (order by {keys}) - 1 as case_index, {keys}, "
        f"sum(n) as total from groups group by {keys}"
    )
    # A length has no fraction, so 1,234 is a whole number, and 1.234 is refused rather than guessed at.
    thousands = literal(r"[,'\p{Zs}](\d{3})")
    numbers = [
        rf"try_cast(regexp_replace(s{at}, {thousands}, '\1', 'g') as double)" for at in range(len(sizes))
    ]
    for at, number in enumerate(numbers):
        if odd := table.rows(
            f"select s{at} from groups where trim(s{at}) <> '' "
            f"and not coalesce({number} between 0 and 1e15 and {number} % 1 = 0, false) limit 1"
        ):
            raise DataError(
                f'{title}: the length "{odd[0][0][:40]}" is not a whole number. Write it in digits alone, '
                "or leave it empty."
            )
    measured = "".join(f", coalesce({number}, 'nan') as length{at}" for at, number in enumerate(numbers))
    arrays = table.connection.execute(
        f"select case_index, n, prompt{measured} from groups join cases using ({keys}) order by all"
    ).fetchnumpy()

    first = 4 + len(layout.humans)
    second = 4 + len(layout.humans) + len(scale.form.authors)
    cases = []
    for *row, total in table.rows(f"select {keys}, total from cases order by case_index"):
        cell = tuple(map(str.strip, row))
        cases.append(
            Case(
                cell[0],
                cell[1],
                cell[2],
                cell[3],
                cell[4:first],
                cell[first:second],
                cell[second:-1],
                cell[-1],
                total,
            )
        )
    lengths = np.column_stack([arrays[f"length{at}"] for at in range(len(sizes))]) if sizes else None
    return Verdicts(
        cases,
        np.asarray(arrays["case_index"]),
        np.asarray(arrays["n"], float),
        lengths,
        np.asarray(arrays["prompt"]),
        raters,
        repeated_ids,
        tuple(table.notes),
    )
