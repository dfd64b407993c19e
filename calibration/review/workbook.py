"""A reviewer's items as a workbook, with a drop-down of labels."""

import io

from calibration.review.sheet import UNSURE, Sheet

CELL_LIMIT = 32_767
CUT = " [CUT: the rest is in the .html page]"
_LINE_POINTS, _MAX_ROW_POINTS, _TEXT_WIDTH = 15, 409, 60


def workbook(sheet: Sheet) -> bytes:
    from xlsxwriter import Workbook

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        items, guide = book.add_worksheet("Items"), book.add_worksheet("Rubric")
        text = book.add_format({"text_wrap": True, "valign": "top", "num_format": "@"})
        entry = book.add_format(
            {"text_wrap": True, "valign": "top", "num_format": "@", "bg_color": "#fff6d6", "border": 4}
        )
        heading = book.add_format({"bold": True, "bottom": 1})

        header = ["review_id", "label", *(field.title for field in sheet.tasks[0].fields), "note"]
        for column, title in enumerate(header):
            items.write_string(0, column, title, heading)
        for row, task in enumerate(sheet.tasks, 1):
            cells = [task.review_id, "", *(_fitted(field.text) for field in task.fields), ""]
            # Always as strings: text that starts with = must never become a formula.
            for column, cell in enumerate(cells):
                items.write_string(row, column, cell, entry if column in (1, len(cells) - 1) else text)
            items.set_row(row, min(_MAX_ROW_POINTS, _LINE_POINTS * max(map(_lines, cells)) + 6))
        items.set_column(0, 1, 15)
        items.set_column(2, len(header) - 1, _TEXT_WIDTH)
        items.freeze_panes(1, 2)

        choices = [*sheet.labels, UNSURE]
        how = f"Label each row of the Items sheet by {sheet.due}, then save this file and send it back."
        guide.write_string(0, 0, how, text)
        guide.write_string(0, 2, "Labels", heading)
        for row, choice in enumerate(choices, 1):
            guide.write_string(row, 2, choice, text)
        for row, line in enumerate(sheet.rubric.splitlines(), 2):
            guide.write_string(row, 0, _fitted(line), text)
        guide.set_column(0, 0, 110)
        guide.set_column(2, 2, 15)
        listed = {"validate": "list", "source": f"=Rubric!$C$2:$C${len(choices) + 1}"}
        items.data_validation(1, 1, len(sheet.tasks), 1, listed)
    return content.getvalue()


def _fitted(text: str) -> str:
    # Spreadsheets count in UTF-16 units.
    units = text.encode("utf-16-le")
    if len(units) > 2 * CELL_LIMIT:
        text = units[: 2 * (CELL_LIMIT - len(CUT))].decode("utf-16-le", errors="ignore") + CUT
    # XlsxWriter takes text between these two tags for its own markup.
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text


def _lines(text: str) -> int:
    return sum(len(line) // _TEXT_WIDTH + 1 for line in text.splitlines())
