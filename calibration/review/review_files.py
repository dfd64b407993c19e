"""The files that reviewers get. A workbook is never overwritten, since someone may be filling it in."""

import glob
from collections.abc import Collection
from itertools import count
from pathlib import Path

from calibration.files import write_whole
from calibration.review.page import page
from calibration.review.sheet import sheet_for
from calibration.review.workbook import workbook
from calibration.scoring.batch import Assignment, Sample


def write(root: Path, sample: Sample, new: Collection[Assignment]) -> None:
    """A page has all of a person's items, and keeps their work. A workbook has those that are `new`."""
    folder = root / sample.batch.folder
    for reviewer in _people(sample.assignments):
        is_asked = reviewer in _people(new)
        own_page = folder / f"{reviewer}.html"
        if is_asked or not own_page.exists():
            write_whole(own_page, page(sheet_for(sample, reviewer)))
        if is_asked or not workbooks(folder, reviewer):
            _add_workbook(folder, reviewer, workbook(sheet_for(sample, reviewer, new if is_asked else None)))


def to_send(root: Path, folder: str, given: Collection[Assignment]) -> tuple[str, ...]:
    """Each person's page and newest workbook, from the project folder."""
    return tuple(
        f"{folder}/{name}"
        for reviewer in _people(given)
        for name in (f"{reviewer}.html", *(path.name for path in workbooks(root / folder, reviewer)[-1:]))
    )


def workbooks(folder: Path, reviewer: str) -> list[Path]:
    """Oldest first."""
    found = [*folder.glob(f"{glob.escape(reviewer)}.xlsx"), *folder.glob(f"{glob.escape(reviewer)} (*).xlsx")]
    return sorted(found, key=lambda path: (len(path.name), path.name))


def _people(given: Collection[Assignment]) -> list[str]:
    return sorted({one.reviewer for one in given if not one.elsewhere})


def _add_workbook(folder: Path, reviewer: str, content: bytes) -> None:
    """A run that was cut short may have written the very same one."""
    paths = (folder / (f"{reviewer}.xlsx" if n == 1 else f"{reviewer} ({n}).xlsx") for n in count(1))
    write_whole(next(path for path in paths if not path.exists() or path.read_bytes() == content), content)
