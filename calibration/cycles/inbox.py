"""Takes files of labels back, by hand or from the inbox."""

from datetime import date
from pathlib import Path

from calibration.alerts.alert import PROJECT, Part, Scope
from calibration.cycles import outside_labels
from calibration.cycles.job import Job, watch
from calibration.cycles.ledger import ledger
from calibration.cycles.workspace import Workspace, log
from calibration.errors import DataError, NoTraffic, UsageError
from calibration.inputs.formats import readable
from calibration.review import own_ids, returns
from calibration.review.returns import Imported, Return
from calibration.scales import Scale
from calibration.scoring.batch import Batch
from calibration.store import versions
from calibration.text import count, file_name

INBOX, IMPORTED = "inbox", "imported"


def import_file(job: Job, path: Path, judge: str | None = None) -> set[str]:
    """Returns the judges that its labels are for. `judge` says whose they are if the file has only `id`."""
    space, returned = job.space, returns.read_return(path)
    if "review_id" in returned.table.columns:
        return {batch.judge for batch in _by_review_id(space, returned).batches}
    name = space.project.one_judge(judge) if judge else own_ids.whose(space, returned.table)
    with space.store.reading() as db:
        former = versions.former_names(db, name)
    labels = own_ids.labels_in(returned.table, space.judge(name).scales, former)
    try:
        job.results += outside_labels.import_by_id(space, name, labels)
    except (DataError, NoTraffic) as error:
        raise DataError(f"nothing was imported from {file_name(path)}: {error}") from None
    log.info("%s: %s for %s", file_name(path), count(len(labels), "label"), name)
    return {name}


def _by_review_id(space: Workspace, returned: Return) -> Imported:
    def scales_of(batch: Batch) -> dict[str, Scale]:
        if batch.judge not in space.project.judges():
            raise DataError(
                f"nothing was imported from {returned.table.name}: its labels are for {batch.judge}, which "
                "is not in the config. Put that judge back, and import it again."
            )
        todays, found = space.project.config.judges[batch.judge].scales, {}
        for question in batch.questions:
            today = todays.get(question.name, question.scale)
            found[question.name] = (
                today if today.options == question.scale.options else question.scale
            ).for_people
        return found

    with space.store.writing() as db:
        imported = returns.take(db, returned, scales_of)
        if late := next((batch for batch in imported.batches if batch.date > space.today), None):
            raise UsageError(f"the date {space.today} is before the batch was drawn, on {late.date}")
    log.info(
        "%s: %s new, %d corrected, %d unchanged, %d blank",
        imported.file, count(imported.new, "label"), imported.corrected, imported.unchanged, imported.blank,
    )  # fmt: skip
    if imported.notes:
        log.info("%s: %s added, changed or deleted", imported.file, count(imported.notes, "note"))
    if imported.outdated:
        log.info("%s: %s passed over for later ones", imported.file, count(imported.outdated, "label"))
    if imported.unasked:
        log.warning(
            "%s: %s passed over, on criteria that were settled already",
            imported.file,
            count(imported.unasked, "label"),
        )
    if imported.untimed:
        log.warning("%s: saved_at can't be read, so its labels count as the newest", imported.file)
    return imported


def read_inbox(space: Workspace) -> list[Job]:
    """Import each file and move it to inbox/imported. A bad one stays, with an alert of its own."""
    folder, jobs = space.root / INBOX, []
    with watch(space, PROJECT, Scope(Part.INBOX)) as whole:
        for path in _waiting(folder):
            with watch(space, PROJECT, Scope(Part.INBOX, file=file_name(path))) as job:
                import_file(job, path)
                _put_away(path, space.today)
            jobs.append(job)
        left = set(map(file_name, _waiting(folder)))
        with ledger(space, PROJECT) as book:
            book.resolve(
                lambda alert: alert.scope.part is Part.INBOX and alert.scope.file not in left,
                "The file was imported or removed.",
            )
    return [*jobs, whole]


def _waiting(folder: Path) -> list[Path]:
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
