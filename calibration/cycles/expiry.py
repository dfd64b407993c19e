"""Erases text from all that judgewatch wrote, once the store's tables no longer have it.

The store notes that an erasure is unfinished, so that the next follow-up ends one that was cut short.
"""

from datetime import timedelta

from calibration.cycles.ledger import ledger
from calibration.cycles.workspace import Workspace, log
from calibration.review import clearing
from calibration.store import batches, erase
from calibration.text import count


def expire(space: Workspace) -> None:
    """Apply `keep_text_days`."""
    if days := space.project.config.keep_text_days:
        with space.store.writing() as db:
            erased = erase.expire(db, space.today - timedelta(days=days))
        if erased.items or erased.replies:
            log.info(
                "erased the text of %s and %d replies", count(erased.items, "reviewed item"), erased.replies
            )
    finish(space)


def finish(space: Workspace) -> list[str]:
    """Returns the names of the backups that had to go."""
    with space.store.reading() as db:
        if (touched := erase.unfinished(db)) is None:
            return []
        samples = [batches.sample(db, batch) for batch in batches.batches(db) if batch.id in touched]
    for name in sorted({sample.batch.judge for sample in samples}):
        with ledger(space, name, announce=False) as book:
            book.reconcile_all()
    clearing.clear(space.root, samples)
    backups = space.store.backups
    for backup in backups:
        backup.unlink()
    space.store.rewrite()
    with space.store.writing() as db:
        erase.finish(db)
    return [backup.name for backup in backups]
