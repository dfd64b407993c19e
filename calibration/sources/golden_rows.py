"""A source's labelled items, as the table of a golden set."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from calibration.errors import DataError, NoTraffic
from calibration.inputs.relations import name
from calibration.inputs.scan import TRACE, scan
from calibration.inputs.tables import Columns, Row, Table, is_label
from calibration.scales import Scale, dotted
from calibration.sources.feed import Feed, all_time
from calibration.sources.reading import Source
from calibration.text import column_key


def table(source: Source, judge: str, scales: Mapping[str, Scale], columns: Columns, max_rows: int) -> Table:
    """With a column for each rater. Its rows are numbered in the order of their ids."""
    title = source.origin.title
    optional = [
        TRACE,
        "rater",
        "reference",
        *columns.keys_of("label"),
        *(key for key in columns.expected if key != "verdict"),
    ]
    with scan(title, replace(columns, sparse=("rater",)), optional) as rows:
        try:
            Feed(source, rows, source.origin.score_names(judge, scales), scales, all_time()).fill()
        except NoTraffic as error:
            raise DataError(str(error)) from None
        if rows.rows("select count(distinct id) from source")[0][0] > max_rows:
            raise DataError(f"{title} is over the limit of {max_rows:,} labelled items")
        found = rows.rows(f"select {', '.join(map(name, rows.wanted))} from source order by id, rater")
        records = [dict(zip(rows.wanted, row, strict=True)) for row in found]
        texts = rows.texts(sorted({record[TRACE] for record in records})) if rows.texts and records else {}
    items = dict[str, dict[str, Any]]()
    titles = {key: key for key in columns.required}
    for record in records:
        whole = record | {key: cell for key, cell in texts.get(record[TRACE], {}).items() if key in record}
        cells = items.setdefault(record["id"], {})
        own = {key: whole[key] for key in whole if key not in (TRACE, "rater") and not is_label(key)}
        # Run together, so that no part of a name passes for a criterion, or for no person.
        rater = f"label_{column_key(record['rater']).replace('_', '')}"
        own |= {
            dotted(rater, criterion): record[column_key(dotted("label", criterion))] for criterion in scales
        }
        cells |= {column_key(key): cell for key, cell in own.items() if cell is not None}
        titles |= {column_key(key): key for key, cell in own.items() if cell is not None}
    return Table(title, titles, [Row(number, cells) for number, cells in enumerate(items.values(), 1)])
