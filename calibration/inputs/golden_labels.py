"""Reads a golden set's labels: which columns vote, and what each row says on each criterion."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from calibration.errors import DataError, suggest
from calibration.inputs.label_cells import LabelCells, Place, may_be_a_raters
from calibration.inputs.labels import FINAL, Label, Labels, by_criterion
from calibration.inputs.tables import Table
from calibration.scales import UNNAMED, Scale, dotted
from calibration.text import column_key


class GoldenLabels:
    def __init__(self, table: Table, scales: Mapping[str, Scale], raters: Sequence[str] | None) -> None:
        cells = LabelCells(table, scales)
        said = []
        for row in table.rows:
            try:
                said.append(cells.of(row))
            except DataError as error:
                raise DataError(f"{table.name} row {row.number}: {error}") from None
        texts = defaultdict[Place, set[str]](set)
        for place, text in (cell for own in said for cell in own.items()):
            texts[place].add(text)
        # A stray label is tried on the first criterion's scale.
        first = next(iter(scales.values()))
        self._readers = {
            place: scales.get(place.criterion, first).for_people.for_column(own)
            for place, own in texts.items()
        }
        holding_labels = {
            place.column
            for place, own in texts.items()
            if place.criterion not in (*scales, UNNAMED) or any(map(self._readers[place].read, own))
        }
        candidates = list(dict.fromkeys(place.column for place in cells.places.values()))
        voting, self.not_voting = _voting(table, candidates, holding_labels, raters)
        if not voting:
            raise _no_labels(table, scales)
        given = [self._read(own, voting) for own in said]
        self.keys = {key for key, place in cells.places.items() if place.column in voting}
        """Of the table's columns that vote."""
        self.rows = list(map(_by_criterion, given))
        last_first = reversed(list(zip(table.rows, given, strict=True)))
        self.strays = {
            place: row.number for row, own in last_first for place in own if place.criterion not in scales
        }

    def _read(self, row: Mapping[Place, str], voting: Sequence[str]) -> dict[Place, str]:
        """A label off its scale stays as it is, for the suite to name."""
        return {
            place: self._readers[place].read(text) or text
            for place, text in row.items()
            if place.column in voting and not self._readers[place].blank(text)
        }


def _by_criterion(labels: Mapping[Place, str]) -> dict[str, Labels]:
    return by_criterion(
        Label("", place.criterion, FINAL if place.column == "label" else place.rater(None), label)
        for place, label in labels.items()
    )


def _voting(
    table: Table, candidates: Sequence[str], holding_labels: set[str], raters: Sequence[str] | None
) -> tuple[list[str], tuple[str, ...]]:
    """The columns that vote, and those passed over for their names."""
    final = ["label"] if "label" in candidates else []
    if raters is None:
        holding = [name for name in candidates if name in holding_labels]
        passed_over = [name for name in holding if not may_be_a_raters(name)]
        if passed_over == holding and not final:
            passed_over = []
        return [*final, *(name for name in holding if name not in passed_over)], tuple(passed_over)
    named = [f"label_{column_key(rater).removeprefix('label_')}" for rater in raters]
    if unknown := next((name for name in named if name not in candidates), None):
        raise DataError(
            f'{table.name} has no column "{unknown}" for its rater; {suggest(unknown, candidates)}'
        )
    return [*final, *named], ()


def _no_labels(table: Table, scales: Mapping[str, Scale]) -> DataError:
    criterion, scale = next(iter(scales.items()))
    final = dotted("label", criterion)
    votes = dotted("label_<rater>", criterion)
    return DataError(
        f'{table.name} has no column "{final}", nor {votes} '
        f"columns that hold {scale.choices} (its columns: {', '.join(table.columns.values())}). "
        "Rename one, or set golden_set.columns or raters."
    )
