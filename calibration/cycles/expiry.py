"""Erases text from all that judgewatch wrote, once the store's tables no longer have it.

The store notes that an erasure is unfinished, so that the next follow-up ends one that was cut short.
"""

from datetime import timedelta

from calibration.cycles.ledger import Ledger
from calibration.cycles.workspace import Workspace
from calibration.logs import log
from calibration.review import clearing
from calibration.review.group_batch import joined
from calibration.store import batches, erase
from calibration.text import count


def expire_text(space: Workspace) -> None:
    """Apply `keep_text_days`, and end any erasure that was cut short."""
    if days := space.project.config.keep_text_days:
        with space.rewriting() as db:
            erased = erase.expire(db, space.today - timedelta(days=days))
        if erased.items or erased.replies:
            log.info(
                "erased the text of %s and %d replies", count(erased.items, "reviewed item"), erased.replies
            )
    finish_erasure(space)


def finish_erasure(space: Workspace) -> list[str]:
    """Returns the names of the backups that had to go."""
    with space.store.reading() as db:
        if (touched := erase.unfinished(db)) is None:
            return []
        shared = batches.in_folders(db, {batch.folder for batch in batches.numbered(db, touched)})
    for name in sorted({sample.batch.judge for samples in shared for sample in samples}):
        space.decide_quietly(name, Ledger.reconcile_all)
    clearing.clear(space.project, list(map(joined, shared)))
    backups = space.store.backups
    for backup in backups:
        backup.unlink()
    space.store.rewrite()
    with space.store.writing() as db:
        erase.finish(db)
    return [backup.name for backup in backups]
