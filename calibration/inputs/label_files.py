"""Reads a file of labels into label rows. It is taken whole or not at all."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from calibration.errors import DataError
from calibration.inputs.formats import WORKBOOKS
from calibration.inputs.label_cells import LabelCells, Place
from calibration.inputs.labels import TAKEN_BACK, Label, is_before
from calibration.inputs.tables import Columns, Row, Table, is_label
from calibration.inputs.whole_table import read_table
from calibration.scales import Scale
from calibration.secrets import quoted
from calibration.text import cell_text, fold

MAX_ROWS = 100_000
LABEL_TIME, NOTE_TIME = "saved_at", "note_saved_at"


@dataclass(frozen=True)
class LabelFile:
    table: Table
    hash: str
    is_workbook: bool

    @property
    def is_by_review_id(self) -> bool:
        """Otherwise its rows have the items' own ids."""
        return "review_id" in self.table.columns

    def item_of(self, row: Row) -> str:
        if self.is_by_review_id:
            return fold(cell_text(row.cells.get("review_id")))
        return cell_text(row.cells.get("id"))

    @property
    def items(self) -> list[str]:
        return list(map(self.item_of, self.table.rows))


@dataclass(frozen=True)
class Choices:
    """What an item may be labelled with."""

    scales: Mapping[str, Scale]
    """By criterion, with people's aliases."""
    cells: LabelCells


@dataclass(frozen=True)
class Entry:
    """A label as a file has it. One that is off its scale stays as it was typed, for the suite to name."""

    label: Label
    row: int
    place: Place
    choices: Choices | None
    """None if its item is not known."""

    @property
    def scale(self) -> Scale | None:
        return self.choices.scales.get(self.place.criterion) if self.choices else None


def read_label_table(path: Path) -> Table:
    try:
        return read_table(path, Columns(("review_id",), can_be_mapped=False), MAX_ROWS)
    except DataError as error:
        with suppress(DataError):
            by_id = read_table(path, Columns(("id",)), MAX_ROWS)
            if "review_id" not in by_id.columns:
                return by_id
        raise error from None


def read_label_file(path: Path) -> LabelFile:
    table = read_label_table(path)
    if table.rows and not any(map(is_label, table.columns)):
        raise no_label_column(table)
    filled = (key for row in table.rows for key, cell in row.cells.items() if cell_text(cell))
    if not any(is_label(key) or key in ("note", NOTE_TIME, LABEL_TIME) for key in filled):
        raise DataError(f"{path.name} holds no labels. Was it saved after they were filled in?")
    return LabelFile(table, hash_of(path.read_bytes()), path.suffix.lower() in WORKBOOKS)


def hash_of(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def no_label_column(table: Table) -> DataError:
    found = ", ".join(quoted(title, 40) for title in list(table.columns.values())[:30])
    return DataError(f'{table.name} has no column "label" (its columns: {found}). Rename one.')


def entries(
    file: LabelFile, choices_of: Callable[[str], Choices | None]
) -> tuple[list[Entry], dict[int, str]]:
    """Each label cell that is not blank; and by row, why its cells can't be told apart."""
    found, unreadable = list[Entry](), {}
    for row in file.table.rows:
        try:
            found += _of_row(file, row, choices_of(file.item_of(row)))
        except DataError as error:
            unreadable[row.number] = str(error)
    return found, unreadable


def latest(given: list[Entry]) -> tuple[list[Label], list[bool]]:
    """The labels that stand; and for each entry, whether it fits with the rows before it."""
    standing, fits = dict[tuple[str, str, str], Label](), []
    for new in (entry.label for entry in given):
        old = standing.setdefault(new.key, new)
        if is_later := is_before(old.time, new.time):
            standing[new.key] = new
        fits.append(is_later or old.label == new.label or is_before(new.time, old.time))
    return list(standing.values()), fits


def instant(cell: object) -> datetime | None:
    """In UTC, which is how the page writes it."""
    try:
        found = datetime.fromisoformat(cell_text(cell).upper().removesuffix(" UTC"))
        return found.astimezone(UTC).replace(tzinfo=None) if found.tzinfo else found
    except (ValueError, OverflowError):
        return None


def time_cell(time: datetime) -> str:
    """As the page writes it."""
    return f"{time.isoformat(timespec='milliseconds')}Z"


def _of_row(file: LabelFile, row: Row, choices: Choices | None) -> Iterator[Entry]:
    item, cells = file.item_of(row), row.cells
    if choices is None:
        if any(cell_text(cell) for key, cell in cells.items() if is_label(key)):
            yield Entry(Label(item, "", "", None), row.number, Place("label", ""), None)
        return
    # A review id is one reviewer's, and only the page says when a label was saved.
    named = "" if file.is_by_review_id else cell_text(cells.get("rater") or cells.get("reviewer"))
    times = choices.cells.by_criterion(row, LABEL_TIME) if file.is_by_review_id else {}
    for place, text in choices.cells.by_people(row, choices.scales).items():
        scale = choices.scales.get(place.criterion)
        if not (scale and scale.blank(text)):
            said, saved_at = _read(scale, text), instant(times.get(place.criterion))
            label = Label(item, place.criterion, place.rater(named), said, saved_at)
            is_withdrawn = fold(text) == TAKEN_BACK and not (scale and scale.read(text))
            label = replace(label, label=None, withdrawn=True) if is_withdrawn else label
            yield Entry(label, row.number, place, choices)


def _read(scale: Scale | None, text: str) -> str | None:
    if scale and (label := scale.for_column([text]).read(text)):
        return label
    is_unsure = "".join(filter(str.isalpha, fold(text))) in ("canttell", "cannottell", "unsure")
    return None if is_unsure else text
