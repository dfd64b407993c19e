"""With `state`, a command fetches the project's state from a bucket, and one that changes it puts it back.

It is also put back around each message, so that a runner that dies repeats no more than a crash does.
"""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from calibration.codec import dump, load
from calibration.cycles.workspace import Workspace
from calibration.errors import AlreadyRunning, StoreError
from calibration.files import write_whole
from calibration.project import keep_state, kept_state
from calibration.review.clearing import INBOX
from calibration.store import lease as leases
from calibration.store.archive import STORE, Archive
from calibration.store.bucket import Bucket, Overtaken, Stamp
from calibration.store.lease import Lease
from calibration.waiting import repeating

STATE = "state.tar.gz"
LAST_SYNC = "bucket.json"
REST_BETWEEN_SAVES = 10
"""In a long run, as a multiple of the time that the last save took."""


@dataclass(frozen=True)
class _Synced:
    """What this machine last had in common with a bucket."""

    address: str
    stamp: Stamp | None = None
    hashes: dict[str, str] = field(default_factory=dict)


@contextmanager
def synced(space: Workspace, writes: bool) -> Iterator[None]:
    if not (address := space.project.config.state):
        yield
        return
    copy = _Copy(space, Bucket(address))
    with _writing(copy) if writes else _reading(copy):
        yield


@contextmanager
def _reading(copy: "_Copy") -> Iterator[None]:
    """It takes no lease. A run on this machine has the latest state already."""
    with ExitStack() as stack:
        with suppress(Timeout):
            stack.enter_context(copy.lock.acquire(timeout=0))
            copy.fetch()
            if copy.archive.store_hash() == copy.synced.hashes.get(STORE):
                stack.callback(copy.overlook_changes)
        yield


@contextmanager
def _writing(copy: "_Copy") -> Iterator[None]:
    wait, lease = copy.space.project.config.store_wait_seconds, Lease(copy.bucket)
    with ExitStack() as stack:
        try:
            stack.enter_context(copy.lock.acquire(timeout=wait))
        except Timeout:
            raise AlreadyRunning(
                "another command is using this project's state; this one did nothing"
            ) from None
        lease.take(wait)
        stack.callback(lease.release)
        renewing = threading.Lock()

        def renew() -> None:
            with renewing:
                lease.renew()

        stack.enter_context(_now_and_then(renew, rest=0))
        copy.fetch()
        stack.enter_context(_with_its_inbox(copy, lambda: copy.save(renew)))
        stack.enter_context(_now_and_then(lambda: copy.save(renew), REST_BETWEEN_SAVES))

        def before_sending() -> None:
            copy.save(renew, even_if_unchanged=True)

        copy.space.outbox.save_state = before_sending
        yield


class _Copy:
    """This machine's copy of the state."""

    def __init__(self, space: Workspace, bucket: Bucket) -> None:
        self.space, self.bucket, self.archive = space, bucket, Archive(space.root, space.store)
        self.lock = FileLock(space.project.state("bucket.lock"), thread_local=False)
        self.synced = _Synced(bucket.address)
        self._saving = threading.Lock()
        self._saved: object = None

    def fetch(self) -> None:
        """A copy that is of the bucket's latest state stays, with whatever a failed run added to it."""
        text, has_own = kept_state(self.space.root, LAST_SYNC), self.space.store.path.exists()
        last = load(_Synced, text) if text else None
        if not (stamp := self.bucket.stamp(STATE)):
            # A bucket that doesn't exist has no such object either.
            self.bucket.names_in(INBOX)
            if not has_own:
                self._note(self.synced)
        elif has_own and last and (last.address, last.stamp) == (self.bucket.address, stamp):
            self.synced = last
        elif has_own and not last and self.space.known.judges:
            raise StoreError(
                f"{self.bucket.address} has a history, and {self.space.store.path.name} has another. "
                "Move that file away to use the bucket's, or give an empty address to move in with your own."
            )
        elif found := self.bucket.read(STATE):
            hashes = self.archive.unpack(found[0], last.hashes if last else {})
            self.space.forget_what_was_loaded()
            self._note(_Synced(self.bucket.address, found[1], dict(hashes)))
            self._saved = self.archive.outline
        else:
            raise StoreError(f"the state in {self.bucket.address} vanished while it was being fetched")

    def save(self, renew: Callable[[], None], even_if_unchanged: bool = False) -> None:
        """Whole, and only if nobody else has. `even_if_unchanged` at least makes sure of the lease."""
        with self._saving, _worded(self.bucket):
            outline = self.archive.outline
            has_news = outline != self._saved and self.space.store.path.exists()
            if has_news or even_if_unchanged:
                renew()
            if has_news:
                with tempfile.TemporaryDirectory(prefix="judgewatch-") as scratch:
                    hashes = self.archive.pack(packed := Path(scratch, STATE))
                    stamp = self.bucket.write(STATE, packed, self.synced.stamp)
                self._note(_Synced(self.bucket.address, stamp, dict(hashes)))
                self._saved = outline

    def overlook_changes(self) -> None:
        """What a command that only reads has noted in the store is no work to be kept."""
        if (now := self.archive.store_hash()) and kept_state(self.space.root, LAST_SYNC):
            self._note(replace(self.synced, hashes=self.synced.hashes | {STORE: now}))

    def _note(self, now: _Synced) -> None:
        self.synced = now
        keep_state(self.space.root, LAST_SYNC, dump(now))


@contextmanager
def _with_its_inbox(copy: _Copy, save: Callable[[], None]) -> Iterator[None]:
    """A file leaves the bucket's inbox once the saved state has its labels, unless it has been replaced."""
    folder, fetched = copy.space.root / INBOX, {}
    for name in copy.bucket.names_in(INBOX):
        if found := copy.bucket.read(name):
            path = folder / f"bucket-{PurePosixPath(name).name}"
            write_whole(path, found[0])
            fetched[name] = path, found[1]
    try:
        yield
    finally:
        imported = {name: stamp for name, (path, stamp) in fetched.items() if not path.exists()}
        for path, _ in fetched.values():
            path.unlink(missing_ok=True)
        save()
        for name, stamp in imported.items():
            if copy.bucket.stamp(name) == stamp:
                copy.bucket.delete(name)


def _now_and_then(work: Callable[[], None], rest: float) -> AbstractContextManager[None]:
    """In the background. What fails is tried again, and in the end by the run itself."""

    def attempt() -> None:
        with suppress(StoreError, Overtaken):
            work()

    return repeating(attempt, leases.TERM_SECONDS / leases.RENEWALS_A_TERM, rest)


@contextmanager
def _worded(bucket: Bucket) -> Iterator[None]:
    try:
        yield
    except Overtaken:
        raise StoreError(
            f"another run has taken over {bucket.address}, so this one's work was not kept"
        ) from None
    except OSError as error:
        raise StoreError(f"the state can't be packed for {bucket.address}: {error.strerror}") from None
