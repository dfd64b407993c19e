"""What an earlier version of a judge said of today's items."""

from collections.abc import Sequence

from calibration.data.items import Item, keyed
from calibration.grading.scoring import Judged
from calibration.judges.judge import orders
from calibration.periods import Kind
from calibration.store import results, runs, versions
from calibration.store.database import Db


def judged_by(db: Db, name: str, version: str, items: Sequence[Item]) -> Judged | None:
    """From the version's last conclusive run: what it said then, set against today's labels."""
    history = [r for kind in (Kind.CANARY, Kind.RECALIBRATION) for r in results.history(db, name, kind)]
    last = max((r for r in history if r.version == version and r.kappa), key=lambda r: r.id, default=None)
    if last is None or last.run is None:
        return None
    definition = versions.definition(db, name, version)
    order = definition.get("order", "fixed")
    (run,) = runs.load(db, [last.run])
    then = keyed(items, tuple(definition.get("fields", ())) or None)
    return Judged.of(last.scale, run, then, lambda item: orders(order, item.key))
