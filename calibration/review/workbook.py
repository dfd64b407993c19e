"""A reviewer's items as a workbook, with a drop-down of labels for each criterion."""

import io
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

from calibration.inputs.labels import UNSURE
from calibration.review.sheet import Sheet
from calibration.text import shorten

CELL_LIMIT = 32_767
CUT = " [CUT: the rest is in the .html page]"
_LINE_POINTS, _MAX_ROW_POINTS, _TEXT_WIDTH = 15, 409, 60
_MAX_FROZEN, _CHOICES_COLUMN, _MAX_HINT = 4, 2, 255


def workbook(sheet: Sheet) -> bytes:
    from xlsxwriter import Workbook

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        # So that the same sheet always gives the same bytes.
        book.set_properties({"created": datetime.combine(sheet.due, time())})
        wrapped = {"text_wrap": True, "valign": "top", "num_format": "@"}
        formats = _Formats(
            text=book.add_format(wrapped),
            entry=book.add_format(wrapped | {"bg_color": "#fff6d6", "border": 4}),
            unasked=book.add_format(wrapped | {"bg_color": "#d9d9d9"}),
            heading=book.add_format({"bold": True, "bottom": 1, "text_wrap": True}),
        )
        _write_items(book.add_worksheet("Items"), sheet, formats)
        _write_guide(book.add_worksheet("Rubric"), sheet, formats)
    return content.getvalue()


@dataclass(frozen=True)
class _Formats:
    text: Any
    entry: Any
    unasked: Any
    heading: Any


def _write_items(items: Any, sheet: Sheet, formats: _Formats) -> None:
    from xlsxwriter.utility import xl_range_abs

    asks = sheet.asks
    header = [
        "review_id",
        *(ask.column for ask in asks),
        *(field.title for field in sheet.tasks[0].fields),
        "note",
    ]
    for column, title in enumerate(header):
        items.write_string(0, column, title, formats.heading)
    for row, task in enumerate(sheet.tasks, 1):
        cells = [
            (task.review_id, formats.text),
            *(("", formats.entry if ask.name in task.criteria else formats.unasked) for ask in asks),
            *((_fitted(field.text), formats.text) for field in task.fields),
            ("", formats.entry),
        ]
        # Always as strings: text that starts with = must never become a formula.
        for column, (text, form) in enumerate(cells):
            items.write_string(row, column, text, form)
        items.set_row(row, min(_MAX_ROW_POINTS, _LINE_POINTS * max(_lines(text) for text, _ in cells) + 6))
    items.set_column(0, len(asks), 15)
    items.set_column(len(asks) + 1, len(header) - 1, _TEXT_WIDTH)
    items.freeze_panes(1, 1 + len(asks) if len(asks) <= _MAX_FROZEN else 1)
    for at, ask in enumerate(asks):
        choices = xl_range_abs(1, _CHOICES_COLUMN + at, len(ask.scale.options) + 1, _CHOICES_COLUMN + at)
        # Shown beside the cell while it is selected.
        hint = {"input_message": shorten(ask.rubric, _MAX_HINT)} if ask.rubric else {}
        items.data_validation(
            1, 1 + at, len(sheet.tasks), 1 + at, {"validate": "list", "source": f"=Rubric!{choices}"} | hint
        )


def _write_guide(guide: Any, sheet: Sheet, formats: _Formats) -> None:
    cells = "each yellow label cell" if sheet.asks[0].name else "each row"
    how = (
        f"Label {cells} of the Items sheet by {sheet.due}, then save this file and send it to "
        f"{sheet.send_to}."
    )
    guide.write_string(0, 0, f"{sheet.purpose} {how}".strip(), formats.text)
    lines = [(line, formats.text) for line in sheet.rubric.splitlines()]
    for at, ask in enumerate(sheet.asks):
        guide.write_string(0, _CHOICES_COLUMN + at, ask.name or "Labels", formats.heading)
        for row, choice in enumerate([*ask.scale.options, UNSURE], 1):
            guide.write_string(row, _CHOICES_COLUMN + at, choice, formats.text)
        if ask.rubric:
            lines += [("", formats.text), (ask.name, formats.heading)]
            lines += [(line, formats.text) for line in ask.rubric.splitlines()]
    for row, (line, form) in enumerate(lines, 2):
        guide.write_string(row, 0, _fitted(line), form)
    guide.set_column(0, 0, 110)
    guide.set_column(_CHOICES_COLUMN, _CHOICES_COLUMN + len(sheet.asks) - 1, 15)


def _fitted(text: str) -> str:
    # Spreadsheets count in UTF-16 units.
    units = text.encode("utf-16-le")
    if len(units) > 2 * CELL_LIMIT:
        text = units[: 2 * (CELL_LIMIT - len(CUT))].decode("utf-16-le", errors="ignore") + CUT
    # XlsxWriter takes text between these two tags for its own markup.
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text


def _lines(text: str) -> int:
    return sum(len(line) // _TEXT_WIDTH + 1 for line in text.splitlines())
