"""Brings a store's format up to date. Only the code that opens the store imports this package.

All that is known of earlier releases is here. A migration that changes what a judge is shown, or how its
replies are read, restarts the baselines that it touches, so that an upgrade never looks like drift.
"""

from collections.abc import Callable

from calibration.store.connection import Db, real_time, scripts


def latest() -> int:
    return len(scripts("migrations"))


def apply(db: Db, applied: int) -> None:
    """Those after the first `applied`."""
    for number, (name, script) in list(enumerate(scripts("migrations").items(), 1))[applied:]:
        db.rows(script)
        _python_part(number)(db)
        db.insert("migrations", [{"number": number, "name": name, "applied_at": real_time()}])
    for view in scripts("views").values():
        db.rows(view)


def _python_part(number: int) -> Callable[[Db], object]:
    from calibration.store.migrations import format_2, format_3

    return {2: format_2.finish, 3: format_3.finish}.get(number, lambda _: None)
