"""A file of labels that names items by their own ids, as another tool's export does."""

from collections import Counter
from collections.abc import Mapping, Sequence

from calibration.cycles.workspace import Workspace
from calibration.errors import DataError
from calibration.inputs.label_cells import LabelCells, misplaced
from calibration.inputs.tables import Row, Table
from calibration.review.returns import read_label
from calibration.scales import Scale
from calibration.scoring.batch import OwnIdLabel
from calibration.store import batches
from calibration.text import cell_text, either


def whose(space: Workspace, table: Table) -> str:
    """The one judge with traffic, or else the one whose batches have the most of these ids."""
    names = [name for name in space.project.judges() if space.project.config.judges[name].traffic]
    ids = {cell_text(row.cells.get("id")) for row in table.rows}
    with space.store.reading() as db:
        drawn = Counter(
            {name: len(ids & {own for own, _ in batches.drawn_before(db, name)}) for name in names}
        )
    if not names:
        raise DataError(
            f'{table.name} has no column "review_id", and no judge has traffic to find its ids in'
        )
    (best, most), *others = drawn.most_common()
    if others and others[0][1] == most:
        raise DataError(f"{table.name} could be for {either(names)}. Import it with --judge NAME")
    return best


def labels_in(table: Table, scales: Mapping[str, Scale], former: Mapping[str, str]) -> list[OwnIdLabel]:
    """All of them, or an error that lists the bad rows."""
    cells = LabelCells(table, scales, former)
    found = dict[tuple[str, str, str], OwnIdLabel]()
    problems = []
    for row in table.rows:
        try:
            for one in _of_row(row, cells, scales):
                if found.setdefault((one.id, one.criterion, one.rater), one) != one:
                    raise DataError("an earlier row gives it another label, and no other rater")
        except DataError as error:
            problems.append(f"{table.name} row {row.number}: {error}")
    if problems:
        raise DataError.listing(
            f"nothing was imported from {table.name}. Correct these, and import it again:", problems
        )
    if not found:
        raise DataError(f'{table.name} holds no labels in a column "label", or label_<rater>')
    return list(found.values())


def _of_row(row: Row, cells: LabelCells, scales: Mapping[str, Scale]) -> Sequence[OwnIdLabel]:
    own_id, found = cell_text(row.cells.get("id")), []
    named = cell_text(row.cells.get("rater") or row.cells.get("reviewer"))
    for place, text in cells.by_people(row, scales).items():
        if place.criterion not in scales:
            raise DataError(misplaced(place, scales))
        if not (scale := scales[place.criterion].for_people).blank(text):
            label = read_label(scale, place, text)
            found.append(OwnIdLabel(own_id, place.criterion, place.rater(named), label))
    if found and not own_id:
        raise DataError("id is missing")
    return found
