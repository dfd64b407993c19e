"""Opens a project for a cycle, and sees that whatever stops the cycle is told."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from functools import partial
from pathlib import Path

from calibration import project as projects
from calibration.alerts.alert import PROJECT, Part, Rule, Scope
from calibration.alerts.message import Message
from calibration.codec import dump, load
from calibration.config import SLACK, Destinations
from calibration.cycles import last_resort, remote_state, renames, statuses
from calibration.cycles.announcing import retell
from calibration.cycles.bare_workspace import BareWorkspace
from calibration.cycles.job import describe
from calibration.cycles.ledger import Ledger
from calibration.cycles.workspace import Workspace
from calibration.errors import ConfigError, StoreError, UsageError
from calibration.logs import log
from calibration.notify.report.stopped import REPORT_FILE, say_stopped
from calibration.store import deliveries
from calibration.store.database import Store

DESTINATIONS = "slack"
"""The setting that has the channels of the last valid config."""
STORE_POINTER = "store"
"""The state file that names the store of the last run."""


@contextmanager
def guarded(
    work: str, folder: str | Path | None, day: date | None = None, require_history: bool = False
) -> Iterator[Workspace]:
    """A failure that no job turned into an alert is told to the channels directly, then raised."""
    root = projects.find_root(folder)
    space = _with_its_config(root, day)
    with _telling_of_the_state(space):
        _settle_in(space, require_history)
        with last_resort.noting_a_death(root, work):
            try:
                yield space
            except (UsageError, KeyboardInterrupt):
                raise
            except BaseException as error:
                topic = last_resort.STORE if isinstance(error, StoreError) else work
                last_resort.sound(root, topic, describe(error))
                raise
        last_resort.stand_down(root, work)


def begin(folder: str | Path | None, day: date | None = None) -> Workspace:
    """Of a project that has no bucket. A broken config or store is told, then raised."""
    _settle_in(space := _with_its_config(projects.find_root(folder), day), require_history=False)
    return space


@contextmanager
def opened(folder: str | Path | None, day: date | None = None, writes: bool = False) -> Iterator[Workspace]:
    """For a command whose failures the person who typed it is there to see."""
    space = Workspace.open(folder, day)
    with remote_state.synced(space, writes):
        renames.follow_config(space)
        yield space


def _with_its_config(root: Path, day: date | None) -> Workspace:
    try:
        space = Workspace.open(root, day)
    except ConfigError as error:
        cause = f"No judge is being watched: {error}"
        say_stopped(root / REPORT_FILE, cause)
        if not _raised_in_store(root, cause):
            last_resort.sound(root, last_resort.CONFIG, cause)
        raise
    last_resort.stand_down(root, last_resort.CONFIG)
    return space


@contextmanager
def _telling_of_the_state(space: Workspace) -> Iterator[None]:
    """People hear once of a failure of the store, wherever it shows."""
    try:
        with remote_state.synced(space, writes=True):
            yield
    except StoreError as error:
        if space.project.config.state:
            last_resort.sound(space.root, last_resort.STORE, describe(error))
        raise


def _settle_in(space: Workspace, require_history: bool) -> None:
    try:
        last_resort.remember(space.root, space.destinations)
        if require_history and not (space.store.path.exists() and space.known.judges):
            raise StoreError(
                f"{space.project.config.state or space.store.path.name} is missing or empty, "
                f"and --require-store "
                "is set. Restore it, or run once without the flag to start a history."
            )
        with space.store.held():
            renames.follow_config(space)
            statuses.reconcile(space)
            _note_valid_config(space)
    except Exception as error:
        failure = StoreError(str(error)) if isinstance(error, OSError) else error
        last_resort.sound(space.root, last_resort.STORE, describe(failure))
        raise failure from None


def lost_history(space: Workspace) -> str | None:
    """What to say if the project has run before, but its store knows nothing of that."""
    last = projects.kept_state(space.root, STORE_POINTER)
    if last is None or DESTINATIONS in space.known.settings:
        return None
    return (
        f"This project kept its history in {last}, but {space.project.config.store} holds none. Earlier "
        "results, baselines and open alerts are not in it. Restore the store from a backup, if you have one."
    )


def _note_valid_config(space: Workspace) -> None:
    lost, before = lost_history(space), space.known.settings.get(DESTINATIONS)
    if lost:
        log.warning("%s", lost)

    def note(ledger: Ledger) -> None:
        ledger.succeeded(Scope(Part.CONFIG))
        for name in renames.note_config(space, ledger):
            ledger.untold.news.append(
                Message(f"{name}: no longer watched", summary=f"{name} {projects.IDLE}.")
            )
        if lost:
            ledger.raise_(Rule.BAD_DATA, Scope(Part.HISTORY), f"A new history has begun. {lost}")
        ledger.resolve(
            lambda alert: alert.scope.part is Part.HISTORY and alert.opened < ledger.today,
            "The new history goes on.",
        )

    space.decide(PROJECT, note)
    if before and before != dump(space.destinations):
        _tell_new_audiences(space, load(Destinations, before))
    space.decide_quietly(PROJECT, lambda ledger: ledger.keep(DESTINATIONS, dump(space.destinations)))
    projects.keep_state(space.root, STORE_POINTER, space.project.config.store)


def _tell_new_audiences(space: Workspace, before: Destinations) -> None:
    """Open alerts are news to a channel that was set up, or changed to, since they were told."""
    for name in (PROJECT, *space.project.judges()):
        old = {channel.audience for channel in before.of(name).values()}
        new = [key for key, channel in space.destinations.of(name).items() if channel.audience not in old]
        if not new:
            continue
        with space.store.writing() as db:
            waiting = {one.id for one in deliveries.unsent(db) if one.channel == SLACK}
            if SLACK in new:
                deliveries.unthread(db, name)
        space.decide(name, partial(retell, names=new, not_yet_in_slack=waiting))


def _raised_in_store(root: Path, cause: str) -> bool:
    """Raise `bad_config` through the last valid channels, if the project has a store that works."""
    name = projects.kept_state(root, STORE_POINTER) or "judgewatch.duckdb"
    store = Store(root / Path(name).expanduser(), wait_seconds=30)
    with suppress(StoreError, OSError, ValueError):
        if store.path.exists():
            with store.reading() as db:
                destinations = load(Destinations, db.setting(DESTINATIONS) or "")
            projects.salvage_env(root)
            space = BareWorkspace(root, store, destinations, datetime.now())
            space.decide(PROJECT, lambda ledger: ledger.raise_(Rule.BAD_CONFIG, Scope(Part.CONFIG), cause))
            for failure in space.outbox.send() if destinations.of(PROJECT) else ():
                log.warning("%s", failure)
            return True
    return False
