"""Opens the store for moments at a time, and brings its format up to date."""

import glob
import shutil
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from calibration.errors import StoreBusy, StoreError
from calibration.store import migrations
from calibration.store.connection import Db
from calibration.text import literal, shorten

# Older DuckDB clients can read this format. Small row groups and blocks keep an append from rewriting much.
_WRITE_OPTIONS = "storage_version 'v1.2.0', row_group_size 2048"
_NEW_FILE_OPTIONS = f"{_WRITE_OPTIONS}, block_size 16384"
_OWN_PROCESSES_WAIT = 120
_in_process = threading.RLock()
_open: set[Path] = set()
"""The store that the holder of `_in_process` has attached, if any."""


class Store:
    def __init__(self, path: Path, wait_seconds: float) -> None:
        self.path = path
        self.wait_seconds = wait_seconds
        self._current = False

    @contextmanager
    def reading(self) -> Iterator[Db]:
        with self._attached(write=False, wait=self.wait_seconds) as db:
            yield db

    @contextmanager
    def writing(self, wait: bool = True) -> Iterator[Db]:
        """One transaction."""
        with self._attached(write=True, wait=self.wait_seconds if wait else 0) as db, _transaction(db):
            yield db

    def held(self) -> AbstractContextManager[Db]:
        """Keeps the file open for the visits inside, to spare each its start. Wait on nothing in there."""
        return self._attached(write=True, wait=self.wait_seconds)

    def at_rest(self) -> AbstractContextManager[None]:
        """Keeps the file closed, so that it can be copied or replaced."""
        return self._turn()

    def replaced(self) -> None:
        """Another file may be of another format."""
        self._current = False

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """The same for all threads, waits included. Only for a store that no other process uses."""
        with ExitStack() as stack:
            with self._turn():
                self._bring_up_to_date(self.wait_seconds)
                stack.enter_context(_attach(self.path, True, self.wait_seconds))
            yield

    @property
    def backups(self) -> list[Path]:
        return sorted(self.path.parent.glob(f"{glob.escape(self.path.name)}.*.bak"))

    def back_up(self, occasion: str) -> Path:
        backup = self.path.with_name(f"{self.path.name}.{occasion}.bak")
        with self._turn():
            self._copy_to_spare()
            return self._spare.replace(backup)

    def rewrite(self) -> None:
        """Copy every row to a new file, since DuckDB leaves what was deleted in the old one's free space."""
        with self._turn():
            self._copy_to_spare()
            self._spare.replace(self.path)

    @property
    def _spare(self) -> Path:
        """Files are made under this name first, so that a crash never leaves half of one."""
        return self.path.with_name(f".{self.path.name}.new")

    def _copy_to_spare(self) -> None:
        self._clear_spare()
        with _attach(self.path, True, self.wait_seconds) as db:
            db.rows(f"attach {literal(str(self._spare))} as fresh ({_NEW_FILE_OPTIONS})")
            db.rows("copy from database store to fresh; detach fresh")
        shutil.copymode(self.path, self._spare)

    def _clear_spare(self) -> None:
        for leftover in (self._spare, Path(f"{self._spare}.wal")):
            leftover.unlink(missing_ok=True)

    @contextmanager
    def _attached(self, write: bool, wait: float) -> Iterator[Db]:
        with self._turn():
            if not self._current:
                self._bring_up_to_date(wait)
            with _attach(self.path, write, wait) as db:
                yield db

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Our own processes queue on the lock file; only other programs make us wait for DuckDB's lock."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            queue = FileLock(self.path.with_name(f".{self.path.name}.lock"), is_singleton=True)
            with _in_process, queue.acquire(_OWN_PROCESSES_WAIT, poll_interval=0.005):
                yield
        except Timeout:
            raise StoreBusy(f"another judgewatch process has held {self.path.name} for too long") from None
        except (duckdb.Error, OSError) as error:
            raise StoreError(
                f"{self.path.name} can't be read or written: {shorten(str(error), 300)}"
            ) from None

    def _bring_up_to_date(self, wait: float) -> None:
        if not self.path.exists():
            self._clear_spare()
            Path(f"{self.path}.wal").unlink(missing_ok=True)
            _migrate(self._spare, 0, wait)
            self._spare.replace(self.path)
        with _attach(self.path, False, wait) as db:
            try:
                applied = db.value("select max(number) from migrations")
            except (duckdb.CatalogException, duckdb.BinderException):
                raise StoreError(f"{self.path} is a DuckDB file, but not a judgewatch store") from None
        if applied > store_format():
            raise StoreError(
                f"{self.path.name} has format {applied}, and this judgewatch reads up to {store_format()}. "
                "It was left untouched. Upgrade judgewatch."
            )
        if applied < store_format():
            self.back_up(f"format-{applied}")
            _migrate(self.path, applied, wait)
        self._current = True


def store_format() -> int:
    """The one that this release writes."""
    return migrations.latest()


def _migrate(path: Path, applied: int, wait: float) -> None:
    with _attach(path, True, wait) as db, _transaction(db):
        migrations.apply(db, applied)


@contextmanager
def _transaction(db: Db) -> Iterator[None]:
    db.rows("begin")
    try:
        yield
    except BaseException:
        with suppress(duckdb.Error):
            db.rows("rollback")
        raise
    db.rows("commit")


@contextmanager
def _attach(path: Path, write: bool, wait: float) -> Iterator[Db]:
    # Attaching to one long-lived engine takes a tenth of the time of starting an engine for each visit.
    engine = _engine()
    if path in _open:
        yield Db(engine)
        return
    options = "read_only" if not write else _WRITE_OPTIONS if path.exists() else _NEW_FILE_OPTIONS
    attach = f"attach {literal(str(path))} as store ({options}); use store"
    patient = Retrying(
        retry=retry_if_exception(_is_held), stop=stop_after_delay(wait), wait=wait_fixed(0.2), reraise=True
    )
    try:
        patient(engine.execute, attach)
    except duckdb.Error as error:
        if _is_held(error):
            raise StoreBusy(
                f"{path.name} is held by another program, such as a notebook. Close it there, or work on a "
                f"copy. ({shorten(str(error), 250)})"
            ) from None
        raise
    _open.add(path)
    sound = False
    try:
        yield Db(engine)
        # What was committed is safe in the write-ahead log, even if a full disk stops it being folded in now.
        with suppress(duckdb.Error):
            engine.execute("use memory; detach store")
            sound = True
    finally:
        _open.discard(path)
        if not sound:
            # After a failed write the engine may be unusable.
            _engine.cache_clear()
            engine.close()


def _is_held(error: BaseException) -> bool:
    # DuckDB has no error code or class for a held file.
    marks = ("Could not set lock", "already open", "being used by another", "file handle conflict")
    return isinstance(error, duckdb.Error) and any(mark in str(error) for mark in marks)


@cache
def _engine() -> duckdb.DuckDBPyConnection:
    # The queries are so small that handing them to other threads takes longer than they do.
    engine = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    return engine.execute("set enable_progress_bar = false")
