"""Opens a project for a cycle, and sees that whatever stops the cycle is told."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from pathlib import Path

from calibration import project as projects
from calibration.alerts.alert import PROJECT, Part, Rule, Scope
from calibration.alerts.message import Message
from calibration.codec import dump, load
from calibration.config import Destinations
from calibration.cycles import last_resort, renames, statuses
from calibration.cycles.job import describe
from calibration.cycles.ledger import ledger
from calibration.cycles.workspace import Desk, Workspace, log
from calibration.errors import ConfigError, StoreError, UsageError
from calibration.notify import outbox
from calibration.notify.report.stopped import REPORT_FILE, say_stopped
from calibration.store import settings, versions
from calibration.store.database import Store

STORE_POINTER = "store"
"""The state file that names the store of the last run."""


@contextmanager
def guarded(
    work: str, folder: str | Path | None, day: date | None = None, require_history: bool = False
) -> Iterator[Workspace]:
    """A failure that no job turned into an alert is told to the channels directly, then raised."""
    root = projects.find_root(folder)
    space = begin(root, day, require_history)
    with last_resort.noting_a_death(root, work):
        try:
            yield space
        except (UsageError, KeyboardInterrupt):
            raise
        except BaseException as error:
            last_resort.sound(
                root, last_resort.STORE if isinstance(error, StoreError) else work, describe(error)
            )
            raise
    last_resort.stand_down(root, work)


def begin(folder: str | Path | None, day: date | None = None, require_history: bool = False) -> Workspace:
    """A broken config or store is told, then raised."""
    root = projects.find_root(folder)
    try:
        space = Workspace.open(root, day)
    except ConfigError as error:
        cause = f"No judge is being watched: {error}"
        say_stopped(root / REPORT_FILE, cause)
        if not _raised_in_store(root, cause):
            last_resort.sound(root, last_resort.CONFIG, cause)
        raise
    last_resort.stand_down(root, last_resort.CONFIG)
    try:
        last_resort.remember(root, space.destinations)
        if require_history and not _has_history(space):
            raise StoreError(
                f"{space.store.path.name} is missing or empty, and --require-store is set. Restore it, "
                "or run once without the flag to start a history."
            )
        with space.store.held():
            renames.follow_config(space)
            reconcile(space)
            _note_valid_config(space)
    except Exception as error:
        failure = StoreError(str(error)) if isinstance(error, OSError) else error
        last_resort.sound(root, last_resort.STORE, describe(failure))
        raise failure from None
    return space


def open_project(folder: str | Path | None, day: date | None = None) -> Workspace:
    """For a command whose failures the person who typed it is there to see."""
    space = Workspace.open(folder, day)
    renames.follow_config(space)
    return space


def reconcile(space: Workspace) -> None:
    """Bring the alerts into line with today's config. What that changes waits for the run's messages."""
    with space.store.reading() as db:
        names = statuses.outdated(space, db)
    for name in names:
        with ledger(space, name, announce=False) as book:
            book.reconcile_all()


def lost_history(space: Workspace) -> str | None:
    """What to say if the project has run before, but its store knows nothing of that."""
    last = projects.kept_state(space.root, STORE_POINTER)
    with space.store.reading() as db:
        if last is None or settings.get(db, "slack"):
            return None
    return (
        f"This project kept its history in {last}, but {space.project.config.store} holds none. Earlier "
        "results, baselines and open alerts are not in it. Restore the store from a backup, if you have one."
    )


def _has_history(space: Workspace) -> bool:
    if not space.store.path.exists():
        return False
    with space.store.reading() as db:
        return bool(versions.all_uses(db))


def _note_valid_config(space: Workspace) -> None:
    lost, destinations = lost_history(space), dump(space.destinations)
    with ledger(space, PROJECT) as book:
        book.succeeded(Scope(Part.CONFIG))
        for name in renames.no_longer_watched(space, book.db):
            book.news.append(Message(f"{name}: no longer watched", summary=f"{name} {projects.IDLE}."))
        renames.note_config(space, book.db)
        if lost:
            log.warning("%s", lost)
            book.raise_(Rule.BAD_DATA, Scope(Part.HISTORY), f"A new history has begun. {lost}")
        book.resolve(
            lambda alert: alert.scope.part is Part.HISTORY and alert.opened < space.today,
            "The new history goes on.",
        )
        before = settings.get(book.db, "slack")
    if before != destinations:
        if before:
            _tell_new_audiences(space, load(Destinations, before))
        with space.store.writing() as db:
            settings.keep(db, "slack", destinations)
    projects.keep_state(space.root, STORE_POINTER, space.project.config.store)


def _tell_new_audiences(space: Workspace, before: Destinations) -> None:
    """Open alerts are news to a channel that was set up, or changed to, since they were told."""
    for name in (PROJECT, *space.project.judges()):
        old = {channel.audience for channel in before.of(name).values()}
        if new := [
            key for key, channel in space.destinations.of(name).items() if channel.audience not in old
        ]:
            with ledger(space, name) as book:
                book.retell(new)


def _raised_in_store(root: Path, cause: str) -> bool:
    """Raise `bad_config` through the last valid channels, if the project has a store that works."""
    name = projects.kept_state(root, STORE_POINTER) or "judgewatch.duckdb"
    store = Store(root / Path(name).expanduser(), wait_seconds=30)
    with suppress(StoreError, OSError, ValueError):
        if store.path.exists():
            with store.reading() as db:
                destinations = load(Destinations, settings.get(db, "slack") or "")
            projects.salvage_env(root)
            desk = Desk(root, store, destinations, datetime.now())
            with ledger(desk, PROJECT) as book:
                book.raise_(Rule.BAD_CONFIG, Scope(Part.CONFIG), cause)
            for failure in outbox.send(desk) if destinations.of(PROJECT) else ():
                log.warning("%s", failure)
            return True
    return False
