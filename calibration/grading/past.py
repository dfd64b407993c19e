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
    newest = (results.series(db, name, kind).of(version).newest for kind in (Kind.CANARY, Kind.RECALIBRATION))
    last = max(filter(None, newest), key=lambda result: result.id, default=None)
    if last is None or last.asked is None:
        return None
    definition = versions.definition(db, name, version)
    order = definition.get("order", "fixed")
    (run,) = runs.load(db, [last.asked.run])
    then = keyed(items, tuple(definition.get("fields", ())) or None)
    return Judged.of(last.score.scale, run, then, lambda item: orders(order, item.key))
