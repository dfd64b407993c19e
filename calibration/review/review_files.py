"""What reviewers get: a page, a workbook and a link. A workbook is never overwritten: it may be in use."""

import glob
from collections.abc import Collection
from itertools import count
from pathlib import Path

from calibration.files import write_whole
from calibration.project import Project
from calibration.review import links
from calibration.review.page import page
from calibration.review.sheet import Sheet, sheet_for
from calibration.review.workbook import workbook
from calibration.scoring.batch import Assignment, Batch, Sample


def write(project: Project, sample: Sample, new: Collection[Assignment]) -> None:
    """Of a joined sample. A page has all of a person's items, and a workbook has those that are `new`."""
    folder = project.root / sample.batch.folder
    for reviewer in people(sample.assignments):
        is_asked = reviewer in people(new)
        _write_page(project, sample, reviewer)
        if is_asked or not workbooks(folder, reviewer):
            sheet = _sheet(project, sample, reviewer, new if is_asked else None)
            if sheet.tasks:
                _add_workbook(folder, reviewer, workbook(sheet))


def refresh(project: Project, sample: Sample) -> None:
    """Have the pages that are there show what the store has now."""
    for reviewer in people(sample.assignments):
        if (project.root / sample.batch.folder / f"{reviewer}.html").exists():
            _write_page(project, sample, reviewer)
        else:
            links.keep(project.root, sample, reviewer, server=None)


def to_send(root: Path, folder: str, reviewer: str) -> tuple[str, ...]:
    """Their page and their newest workbook, from the project folder."""
    names = [f"{reviewer}.html", *(path.name for path in workbooks(root / folder, reviewer)[-1:])]
    return tuple(f"{folder}/{name}" for name in names)


def workbooks(folder: Path, reviewer: str) -> list[Path]:
    """Oldest first."""
    found = [*folder.glob(f"{glob.escape(reviewer)}.xlsx"), *folder.glob(f"{glob.escape(reviewer)} (*).xlsx")]
    return sorted(found, key=lambda path: (len(path.name), path.name))


def people(given: Collection[Assignment]) -> list[str]:
    return sorted({one.reviewer for one in given if not one.elsewhere})


def owner(project: Project, batch: Batch) -> str:
    """Whom a saved file goes to."""
    own = project.config.judges.get(batch.judge)
    return (own and own.review.send_to) or f"whoever owns {batch.title}"


def _sheet(project: Project, sample: Sample, reviewer: str, only: Collection[Assignment] | None) -> Sheet:
    is_direct = project.config.destinations.direct(sample.batch.judge, reviewer)
    send_to = "judgewatch, as a reply to its direct message in Slack" if is_direct else None
    return sheet_for(sample, reviewer, send_to or owner(project, sample.batch), only)


def _write_page(project: Project, sample: Sample, reviewer: str) -> None:
    path = project.root / sample.batch.folder / f"{reviewer}.html"
    write_whole(path, page(_sheet(project, sample, reviewer, None)))
    links.keep(project.root, sample, reviewer, project.config.review.url)


def _add_workbook(folder: Path, reviewer: str, content: bytes) -> None:
    """A run that was cut short may have written the very same one."""
    paths = (folder / (f"{reviewer}.xlsx" if n == 1 else f"{reviewer} ({n}).xlsx") for n in count(1))
    write_whole(next(path for path in paths if not path.exists() or path.read_bytes() == content), content)
