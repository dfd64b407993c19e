"""What an earlier version of a judge said of today's items."""

from collections.abc import Sequence

from calibration.alerts.history import History
from calibration.inputs.items import Item, keyed
from calibration.judges.calls import Run
from calibration.judges.definitions import may_have_read
from calibration.judges.judge import orders
from calibration.scales import Scale
from calibration.scoring.judged import Judged
from calibration.store import runs
from calibration.store.connection import Db


def judged_by(db: Db, history: History, version: str, items: Sequence[Item]) -> dict[str, Judged]:
    """By criterion, from the version's last conclusive run: what it said then, set against today's labels."""
    asked = [one for one in history.results if one.version == version and one.asked and one.kappa]
    last = {result.criterion: result for result in sorted(asked, key=lambda result: result.id)}
    definition = history.definitions.get(version, {})
    order = definition.get("order", "fixed")
    used = {run.id: run for run in runs.load(db, list({one.asked.run for one in last.values() if one.asked}))}
    keyings = [keyed(items, reads) for reads in may_have_read(definition)]

    def judged(criterion: str, scale: Scale, run: Run) -> Judged:
        each = (
            Judged.of(criterion, scale, run, then, lambda item: orders(order, item.key)) for then in keyings
        )
        return max(each, key=lambda one: len(one.answered))

    return {
        name: judged(name, one.score.scale, used[one.asked.run]) for name, one in last.items() if one.asked
    }
