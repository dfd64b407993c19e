"""The folder in which files of labels come back."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

from calibration.alerts.alert import PROJECT, Alert, Part, Scope
from calibration.cycles.job import Job, watch
from calibration.cycles.label_import import import_file
from calibration.cycles.steps import Engine
from calibration.cycles.workspace import Workspace
from calibration.errors import DataError
from calibration.files import write_whole
from calibration.inputs.formats import readable
from calibration.inputs.label_files import hash_of
from calibration.review import answers, links
from calibration.review.clearing import IMPORTED, INBOX
from calibration.store import batches
from calibration.text import file_name


def read_inbox(space: Workspace, engine: Engine) -> list[Job]:
    """Import each file and move it to inbox/imported. A bad one stays, with an alert of its own."""
    folder, jobs = space.root / INBOX, []
    with watch(space, PROJECT, Scope(Part.INBOX)) as whole:
        engine.step(bring_in_answers, INBOX)(space)
        for path in engine.step(list_files, INBOX)(folder):
            with watch(space, PROJECT, Scope(Part.INBOX, file=file_name(path))) as job:
                engine.step(import_file, INBOX)(job, path)
                _put_away(path, space.today)
            jobs.append(job)
        left = set(map(file_name, list_files(folder)))

        def is_gone(alert: Alert) -> bool:
            return alert.scope.part is Part.INBOX and alert.scope.file not in left

        space.decide(PROJECT, lambda ledger: ledger.resolve(is_gone, "The file was imported or removed."))
    return [*jobs, whole]


def bring_in_answers(space: Workspace) -> None:
    """What came through links goes to the inbox as a copy, so that the server can go on writing."""
    for name, content in new_answers(space):
        write_whole(space.root / INBOX / name, content)


def new_answers(space: Workspace) -> Iterator[tuple[str, bytes]]:
    """The files of answers that are not yet imported, by name. Those of dead links go once they are."""
    links.drop_dead(space.root, space.today)
    if not (found := sorted(space.root.glob(f"reviews/*/*/*{answers.SUFFIX}"))):
        return
    with space.store.reading() as db:
        imported = batches.imported_files(db)
    for path in found:
        group, period, name = path.parts[-3:]
        link = links.of_folder(space.root, f"reviews/{group}/{period}").get(name.removesuffix(answers.SUFFIX))
        if link and link.erased:
            # They may have been erased on another machine.
            answers.clear_notes(path, link.erased)
        content = path.read_bytes()
        if hash_of(content) not in imported and answers.has_any(answers.read(path)):
            yield f"{group}-{period}-{name}", content
        elif not link:
            path.unlink()


def list_files(folder: Path) -> list[Path]:
    with readable(folder):
        found = folder.iterdir() if folder.exists() else ()
        files = [path for path in found if path.is_file() and not path.name.startswith((".", "~$"))]
        return sorted(files, key=lambda path: (path.stat().st_mtime, path.name))


def _put_away(path: Path, today: date) -> None:
    imported = path.parent / IMPORTED
    try:
        imported.mkdir(exist_ok=True)
        path.replace(imported / f"{today}-{path.stat().st_mtime_ns:x}-{path.name[-100:]}")
    except OSError as error:
        raise DataError(
            f"{file_name(path)} was imported, but can't be moved to {INBOX}/{IMPORTED} ({error.strerror}). "
            "Make the inbox writable, or remove the file."
        ) from None
