"""Takes erased items out of the reviewers' files, and of those that came back."""

import io
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from calibration.errors import DataError
from calibration.files import write_whole
from calibration.inputs.label_files import read_label_table
from calibration.inputs.tables import is_label
from calibration.project import Project
from calibration.review import answers, review_files
from calibration.review.group_batch import shown_id
from calibration.review.sheet import ERASED
from calibration.scoring.batch import Sample
from calibration.text import cell_text, column_key, fold

INBOX, IMPORTED = "inbox", "imported"


def clear(project: Project, samples: Sequence[Sample]) -> None:
    """Of joined samples."""
    root, gone = project.root, review_ids(samples)
    for sample in samples:
        review_files.refresh(project, sample)
        for reviewer in review_files.people(sample.assignments):
            answers.clear_notes(answers.path_of(root, sample.batch.folder, reviewer), gone)
            for path in review_files.workbooks(root / sample.batch.folder, reviewer):
                _clear_workbook(path, gone)
    # Their labels are in the store.
    for path in holding((root / INBOX / IMPORTED).glob("*"), gone):
        path.unlink()


def review_ids(samples: Iterable[Sample]) -> set[str]:
    """Those of the erased items, as reviewers see them."""
    erased = (one for sample in samples for one in sample.assignments if sample.items[one.item].erased)
    return {shown_id(one.review_id) for one in erased}


def holding(paths: Iterable[Path], ids: Collection[str]) -> list[Path]:
    """The files of labels that have a row for any of these review ids."""

    def holds(path: Path) -> bool:
        try:
            rows = read_label_table(path).rows
        except DataError:
            return False
        return any(fold(cell_text(row.cells.get("review_id"))) in ids for row in rows)

    return sorted(filter(holds, paths)) if ids else []


def _clear_workbook(path: Path, ids: Collection[str]) -> None:
    """In place, since a reviewer may be filling it in where it lies."""
    from openpyxl import load_workbook

    book = load_workbook(io.BytesIO(path.read_bytes()))
    content = io.BytesIO()
    for sheet in book.worksheets:
        labels = sum(is_label(column_key(cell_text(title))) for title in next(sheet.values, ()))
        for cells in sheet.iter_rows():
            if cells and cells[0].value in ids:
                for at, cell in enumerate(cells[1 + max(1, labels) :]):
                    cell.value = None if at else ERASED
    book.save(content)
    write_whole(path, content.getvalue())
