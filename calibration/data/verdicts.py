"""A table of existing verdicts, reduced in DuckDB to the distinct cases that it holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.data.scan import Scan, literal, name, scan
from calibration.data.tables import Columns, column_key
from calibration.errors import DataError
from calibration.scales import Scale
from calibration.stats.agreement import Floats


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


def read_verdicts(source: Any, scale: Scale, layout: Layout) -> Verdicts:
    """`source` is a path or a DataFrame."""
    named = [layout.judge, *layout.humans, layout.swapped, layout.rerun, *layout.lengths, layout.same_family]
    title = source.name if isinstance(source, Path) else "the DataFrame"
    with scan(title, Columns(tuple(dict.fromkeys(filter(None, [*named, *layout.slices]))))) as table:
        table.of_files([source]) if isinstance(source, Path) else table.of_frame(source)
        return _reduce(table, title, scale, layout)


def _reduce(table: Scan, title: str, scale: Scale, layout: Layout) -> Verdicts:
    def text(column: str | None) -> str:
        return f"coalesce({table.text(column_key(column or ''))}, '')"

    lists = (layout.humans, scale.authors, layout.slices)
    cells = [*map(text, (layout.judge, layout.swapped, layout.rerun, layout.same_family))]
    cells += [text(column) for columns in lists for column in columns]
    sizes = [name(column_key(column)) for column in layout.lengths]
    if not sizes and all(output in table.keys for output in scale.outputs):
        sizes = [f"cast(length({text(output)}) as varchar)" for output in scale.outputs]
    ranked = scale.pairwise and all(key in table.keys for key in (*scale.authors, "input"))

    keys = ", ".join(f"c{at}" for at in range(len(cells)))
    picks = [f"{cell} as c{at}" for at, cell in enumerate(cells)] + [
        f"{s} as s{at}" for at, s in enumerate(sizes)
    ]
    prompt = "cast(hash(input) >> 1 as bigint)" if ranked else "0::bigint"
    table.rows(
        f"create table groups as select {', '.join(picks)}, {prompt} as prompt, count(*) as n "
        "from source group by all"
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

    first, second = 4 + len(layout.humans), 4 + len(layout.humans) + len(scale.authors)
    cases = []
    for *row, total in table.rows(f"select {keys}, total from cases order by case_index"):
        cell = tuple(map(str.strip, row))
        cases.append(
            Case(cell[0], cell[1], cell[2], cell[3], cell[4:first], cell[first:second], cell[second:], total)
        )
    lengths = np.column_stack([arrays[f"length{at}"] for at in range(len(sizes))]) if sizes else None
    return Verdicts(
        cases,
        np.asarray(arrays["case_index"]),
        np.asarray(arrays["n"], float),
        lengths,
        np.asarray(arrays["prompt"]),
    )
