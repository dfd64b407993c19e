"""Loads a judge's history, has a decision made on it, and commits that."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Generic, TypeVar

from calibration.alerts.alert import PROJECT
from calibration.alerts.history import Depth, History
from calibration.alerts.setup import Setup
from calibration.alerts.status import Status
from calibration.config import Destinations
from calibration.cycles.announcing import announce
from calibration.cycles.ledger import Ledger
from calibration.logs import log
from calibration.notify.outbox import Outbox
from calibration.store import commit, snapshot
from calibration.store.connection import Db
from calibration.store.database import Store
from calibration.store.snapshot import Snapshot

T = TypeVar("T")


@dataclass(frozen=True)
class Draft(Generic[T]):
    """A decision that has been made, and not yet stored."""

    decide: Callable[[Ledger], T]
    before: Snapshot
    ledger: Ledger
    value: T


class BareWorkspace:
    """All that it takes to raise an alert and send it. One can be had even when the config is broken."""

    def __init__(self, root: Path, store: Store, destinations: Destinations, now: datetime) -> None:
        self.root, self.store, self.destinations, self.now = root, store, destinations, now
        self.outbox = Outbox(root, store, destinations)
        self._known: Snapshot | None = None

    @property
    def today(self) -> date:
        return self.now.date()

    def setup(self, name: str, last_version: str | None) -> Setup:
        return Setup(last_version, watched=name == PROJECT)

    @property
    def known(self) -> Snapshot:
        """What has been loaded so far."""
        return self._known or self.load()

    def load(self, *judges: str, depth: Depth = Depth.WHOLE, batches: Collection[int] = ()) -> Snapshot:
        """One visit, which reads only what has changed or was not known. `batches` are the first judge's."""
        with self.store.reading() as db:
            return self.load_from(db, *judges, depth=depth, batches=batches)

    def load_from(
        self, db: Db, *judges: str, depth: Depth = Depth.WHOLE, batches: Collection[int] = ()
    ) -> Snapshot:
        """The same, in a visit that reads more. Threads take turns at the store, and so here."""
        known = snapshot.current(db, self._known)
        versions = (self.setup(name, known.history(name).version).version for name in judges)
        found = snapshot.deepened(db, known, judges, depth, filter(None, versions))
        self._known = snapshot.with_samples(db, found, judges[0], batches) if batches else found
        return self._known

    def forget_what_was_loaded(self) -> None:
        """Once the store's file has been replaced."""
        self.store.replaced()
        self._known = None

    def history(self, name: str, batches: Collection[int] = ()) -> History:
        """As it was last loaded or committed."""
        return self._with_whole(name, batches).history(name)

    def status(self, name: str) -> Status:
        return self.status_of(self.history(name))

    def status_of(self, history: History) -> Status:
        return Status.of(history, self.setup(history.judge, history.version), self.now)

    def draft(self, name: str, decide: Callable[[Ledger], T], batches: Collection[int] = ()) -> Draft[T]:
        """`batches` are those whose labels it needs, beyond the ones that are in play."""
        return self.draft_on(self._with_whole(name, batches), name, decide)

    def draft_on(self, before: Snapshot, name: str, decide: Callable[[Ledger], T]) -> Draft[T]:
        history = before.history(name)
        setup, channels = self.setup(name, history.version), self.destinations.of(name)
        ledger = Ledger(history, setup, self.now, channels, before.ids, before.settings)
        return Draft(decide, before, ledger, decide(ledger))

    def commit(self, draft: Draft[T]) -> T:
        return self.commit_all([draft])[0]

    def commit_all(self, drafts: Sequence[Draft[T]]) -> list[T]:
        """One transaction, or none if nothing changed. If the store has moved on, each is decided again."""
        if not all(draft.ledger.changes.are_none(draft.before) for draft in drafts):
            with self.store.held():
                try:
                    with self.store.writing() as db:
                        drafts = [self._written(db, draft) for draft in drafts]
                except BaseException:
                    self._known = None
                    raise
        for draft in drafts:
            self.outbox.note(draft.ledger.messages)
            for level, remark in draft.ledger.remarks:
                log.log(level, "%s", remark)
        return [draft.value for draft in drafts]

    def decide(self, name: str, decide: Callable[[Ledger], T], batches: Collection[int] = ()) -> T:
        """Draft and commit, with the message that follows."""
        return self.commit(self.draft(name, announced(decide), batches))

    def decide_quietly(self, name: str, decide: Callable[[Ledger], T], batches: Collection[int] = ()) -> T:
        """The same, but what it changes waits for the run's later message."""
        return self.commit(self.draft(name, decide, batches))

    @contextmanager
    def rewriting(self) -> Iterator[Db]:
        """A transaction that changes histories by other means than a decision, so they are loaded again."""
        with self.store.writing() as db:
            yield db
            commit.mark_changed(db)
            self._known = None

    def _written(self, db: Db, draft: Draft[T]) -> Draft[T]:
        name = draft.ledger.judge
        now = self.load_from(db, name, batches=draft.before.history(name).samples)
        if now.revision != draft.before.revision:
            draft = self.draft_on(now, name, draft.decide)
        self._known = commit.write(db, now, draft.ledger.changes)
        return draft

    def _with_whole(self, name: str, batches: Collection[int]) -> Snapshot:
        known = self._known
        return known if known and known.has(name, batches) else self.load(name, batches=batches)


def announced(decide: Callable[[Ledger], T]) -> Callable[[Ledger], T]:
    def with_its_message(ledger: Ledger) -> T:
        value = decide(ledger)
        announce(ledger)
        return value

    return with_its_message
