"""A table that is taken whole or not at all, such as a golden set or a file of labels."""

from operator import attrgetter
from pathlib import Path

from calibration.errors import DataError
from calibration.inputs import formats, json_text
from calibration.inputs.relations import ROW, name
from calibration.inputs.scan import small_scan
from calibration.inputs.tables import MAX_FILE_BYTES, MAX_NESTING, Columns, Row, Table, Unread, checked_row
from calibration.text import file_name


def read_table(path: Path, columns: Columns, max_rows: int) -> Table:
    title, rows = file_name(path), list[Row]()
    if formats.file_size(path) > MAX_FILE_BYTES:
        raise DataError(f"{title} is over the limit of {MAX_FILE_BYTES >> 20} MB")
    with small_scan(title, columns) as source:
        names = source.of_files([path], whole=True) or {key: key for key in columns.required}
        found = source.connection.execute(
            f"select {ROW}::bigint, {', '.join(map(name, source.wanted))} from source"
        )
        line_numbers = list[int]()
        for place, *cells in iter(found.fetchone, None):
            if len(rows) == max_rows:
                raise DataError(f"{title} is over the limit of {max_rows:,} rows")
            if place > len(line_numbers):
                line_numbers = [number for number, _ in json_text.lines(path)]
            number = line_numbers[place - 1] if place > 0 else -place
            rows.append(_row(title, number, dict(zip(source.wanted, cells, strict=True))))
    filled = (row for row in rows if not formats.is_blank(row.cells.values()))
    return Table(title, names, sorted(filled, key=attrgetter("number")))


def _row(title: str, number: int, cells: dict[str, str | None]) -> Row:
    try:
        values = {key: json_text.decode(cell) for key, cell in cells.items() if cell is not None}
    except (RecursionError, ValueError):
        raise DataError(f"{title} row {number}: nested over {MAX_NESTING} deep, or an odd number") from None
    if isinstance(row := checked_row(title, number, values), Unread):
        raise DataError(row.cause)
    return row
