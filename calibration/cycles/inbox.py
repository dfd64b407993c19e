"""The folder in which files of labels come back."""

from datetime import date
from pathlib import Path

from calibration.alerts.alert import PROJECT, Alert, Part, Scope
from calibration.cycles.job import Job, watch
from calibration.cycles.label_import import import_file
from calibration.cycles.steps import Engine
from calibration.cycles.workspace import Workspace
from calibration.errors import DataError
from calibration.inputs.formats import readable
from calibration.review.clearing import IMPORTED, INBOX
from calibration.text import file_name


def read_inbox(space: Workspace, engine: Engine) -> list[Job]:
    """Import each file and move it to inbox/imported. A bad one stays, with an alert of its own."""
    folder, jobs = space.root / INBOX, []
    with watch(space, PROJECT, Scope(Part.INBOX)) as whole:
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
