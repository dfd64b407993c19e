"""Finds a row's labels, whether they stand alone, in an object by criterion, or in dotted columns."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import yaml

from calibration.errors import DataError, suggest
from calibration.inputs.labels import SOMEONE
from calibration.inputs.tables import Row, Table, is_label
from calibration.scales import UNNAMED, Scale, dotted
from calibration.text import cell_text, column_key, fold, shorten

_NO_RATER = re.compile(
    r"(?<![^_])(confidence|conf|certainty|difficulty|count|votes|agreement|version|round|id|time|date|source"
    r"|notes?|comments?|reason|old|prev|previous|before|judge|model|llm|auto|pred|predicted|prediction"
    r"|(gpt|claude|gemini|llama|mistral|qwen|deepseek)[^_]*)\d*(?![^_])"
)


def may_be_a_raters(column: str) -> bool:
    """Unless the name of a label_<something> column shows it to be about the label, or not a person's."""
    return not _NO_RATER.search(column)


@dataclass(frozen=True)
class Place:
    column: str
    """`label`, or `label_<rater>`."""
    criterion: str
    """It may be one that the judge doesn't have. A plain label's is unnamed."""

    def rater(self, named: str | None) -> str:
        """Whose label it holds, in a row whose `rater` is named so."""
        return self.column.removeprefix("label_") if self.column != "label" else fold(named or "") or SOMEONE

    def __str__(self) -> str:
        return shorten(dotted(self.column, self.criterion), 60)


class LabelCells:
    def __init__(self, table: Table, criteria: Collection[str], former: Mapping[str, str] = {}) -> None:
        """`former` has today's name for each criterion that was renamed."""
        names = sorted({*criteria, *former}, key=len, reverse=True)
        self._named, self._former = (
            any(names),
            {old: new for old, new in former.items() if old not in criteria},
        )
        self._criteria = {column_key(name): name for name in names}
        self.places = {key: self._place(key, title) for key, title in table.columns.items() if is_label(key)}
        """By the key of each of the table's label columns."""

    def of(self, row: Row) -> dict[Place, str]:
        """The text of each label cell that holds any."""
        found: dict[Place, str] = {}
        for place, text in self._cells(row):
            place = Place(place.column, self._former.get(place.criterion, place.criterion))
            if text and found.setdefault(place, text) != text:
                raise DataError(f"{place} is given twice. Keep one.")
        return found

    def by_people(self, row: Row, scales: Mapping[str, Scale]) -> dict[Place, str]:
        """The same, less the columns whose names suggest no person. That must not lose a row's label."""
        cells = self.of(row)
        theirs = {place: text for place, text in cells.items() if may_be_a_raters(place.column)}
        answered = {place.criterion for place in theirs}
        for place, text in cells.items():
            scale = scales.get(place.criterion)
            if place.criterion not in answered and scale and scale.for_people.read(text):
                raise DataError(
                    f"its only label is in {place}, which may be no person's. Rename or remove it"
                )
        return theirs

    def by_criterion(self, row: Row, column: str) -> dict[str, object]:
        """Each criterion's cell in a column such as `saved_at.tone`, or else in the plain column."""
        found = dict.fromkeys(self._criteria.values(), row.cells.get(column))
        for name in filter(None, self._criteria.values()):
            if own := row.cells.get(column_key(dotted(column, name))):
                found[self._former.get(name, name)] = own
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
            # In a group's file the name of a question has dots of its own.
            _, dot, rest = title.partition(".")
            last = rest if column_key(rest) in self._criteria else title.rpartition(".")[2]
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
