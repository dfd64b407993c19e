"""Where judges stand. Their alerts follow today's config, even if no run has seen it yet."""

from collections.abc import Sequence
from dataclasses import replace

from calibration.alerts.account import telling_result
from calibration.alerts.alert import PROJECT, Alert
from calibration.alerts.history import Depth
from calibration.alerts.status import Status
from calibration.cycles.bare_workspace import BareWorkspace
from calibration.cycles.ledger import RECONCILED, Ledger
from calibration.store import graded_items, snapshot
from calibration.store.connection import Db
from calibration.store.snapshot import Snapshot


def reconcile(space: BareWorkspace) -> None:
    """Bring the stored alerts into line with the config. What that changes waits for the run's messages."""
    for name in _outdated(space, space.known):
        space.decide_quietly(name, Ledger.reconcile_all)


def as_of_today(space: BareWorkspace, db: Db, names: Sequence[str]) -> tuple[list[Status], list[Alert]]:
    """It changes nothing. It also gives every alert there has been."""
    known = space.load_from(db)
    outdated = _outdated(space, known)
    troubled = [name for name in names if any(alert.level for alert in known.history(name).open_alerts)]
    space.load_from(db, *outdated, *troubled)
    known = space.load_from(db, *names, depth=Depth.RECENT)
    every = {alert.id: alert for alert in snapshot.closed_alerts(db)}
    for name in outdated:
        changes = space.draft_on(known, name, Ledger.reconcile_all).ledger.changes
        every |= {alert.id: alert for alert in changes.history.alerts}
        known = changes.applied_to(known)
    every |= {alert.id: alert for history in known.histories.values() for alert in history.alerts}
    return [space.status_of(known.history(name)) for name in names], [every[key] for key in sorted(every)]


def with_patterns(db: Db, status: Status) -> Status:
    told_of = filter(None, map(telling_result, status.parts))
    return replace(
        status, patterns=tuple(one for result in told_of for one in graded_items.patterns_in(db, result))
    )


def _outdated(space: BareWorkspace, known: Snapshot) -> list[str]:
    """The judges whose config has changed since their alerts were last worked out."""
    seen = (one for one in known.histories.values() if one.judge != PROJECT and (one.uses or one.open_alerts))
    return sorted(
        one.judge
        for one in seen
        if known.settings.get(RECONCILED + one.judge) != space.setup(one.judge, one.version).stamp
    )
