"""Finds a row's labels, whether they stand alone, in an object by criterion, or in dotted columns."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

import yaml

from calibration.data.tables import Row, Table, is_label
from calibration.errors import DataError, suggest
from calibration.scales import UNNAMED, dotted
from calibration.text import cell_text, column_key, shorten


@dataclass(frozen=True)
class Place:
    column: str
    """`label`, or `label_<rater>`."""
    criterion: str
    """It may be one that the judge doesn't have. A plain label's is unnamed."""

    def __str__(self) -> str:
        return shorten(dotted(self.column, self.criterion), 60)


class LabelCells:
    def __init__(self, table: Table, criteria: Collection[str]) -> None:
        self._named = UNNAMED not in criteria
        self._criteria = {column_key(name): name for name in sorted(criteria, key=len, reverse=True)}
        self.places = {key: self._place(key, title) for key, title in table.columns.items() if is_label(key)}
        """By the key of each of the table's label columns."""

    def of(self, row: Row) -> dict[Place, str]:
        """The text of each label cell that holds any."""
        found: dict[Place, str] = {}
        for place, text in self._cells(row):
            if text and found.setdefault(place, text) != text:
                raise DataError(f"{place} is given twice. Keep one.")
        return found

    def _cells(self, row: Row) -> Iterator[tuple[Place, str]]:
        for key, place in self.places.items():
            cell = row.cells.get(key)
            whole = _as_object(cell) if self._named and not place.criterion else None
            if whole is None:
                yield place, cell_text(cell)
            else:
                yield from ((Place(key, self._known(name)), cell_text(own)) for name, own in whole.items())

    def _place(self, key: str, title: str) -> Place:
        if self._named:
            _, dot, last = title.rpartition(".")
            for name in [last, *self._criteria] if dot else self._criteria:
                column = key.removesuffix(f"_{column_key(name)}")
                if column != key:
                    return Place(column, self._known(name))
        return Place(key, UNNAMED)

    def _known(self, name: str) -> str:
        return self._criteria.get(column_key(name), name.strip())


def misplaced(place: Place, criteria: Collection[str]) -> str:
    """What to say of a label that is for none of the criteria."""
    first = next(iter(criteria))
    if place.criterion:
        unknown = shorten(place.criterion, 40)
        advice = suggest(unknown, list(criteria))
        return f'{place.column} is given for "{unknown}", which is no criterion; {advice}'
    return (
        f"{place.column} is one plain label, but the judge has criteria ({', '.join(criteria)}). "
        f'Give an object such as {{"{first}": …}}, or columns such as {dotted(place.column, first)}'
    )


def _as_object(cell: object) -> dict[str, object] | None:
    """A flat file holds an object as text: JSON, or as Python prints it. YAML reads both."""
    if isinstance(cell, str) and cell.lstrip().startswith("{"):
        with suppress(yaml.YAMLError, RecursionError):
            cell = yaml.load(cell, yaml.BaseLoader)
    if not isinstance(cell, dict):
        return None
    return {name: own for name, own in cell.items() if own != "None"}
