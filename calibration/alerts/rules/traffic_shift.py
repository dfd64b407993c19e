"""The judge's mix of verdicts in production moved from one month to the next."""

from collections.abc import Iterator

from calibration.alerts.alert import Alert, Part, Rule, Scope
from calibration.alerts.history import History
from calibration.alerts.rules.bad_data import lack_of_verdicts
from calibration.alerts.rules.base import (
    Finding,
    PipelineRule,
    Step,
)
from calibration.alerts.setup import Setup
from calibration.periods import Kind
from calibration.stats.mix import shifts


class TrafficShift(PipelineRule):
    name, headline = Rule.TRAFFIC_SHIFT, "production looks different this month"
    is_only_news = True

    def find(self, history: History, kind: Kind, setup: Setup) -> Iterator[Finding]:
        drawn = history.batches_of(kind)
        if kind is not Kind.SPOT_CHECK or len(drawn) < 2 or drawn[-2].version != drawn[-1].version:
            return
        before, last = drawn[-2:]
        for criterion in setup.thresholds:
            then, now = before.question(criterion), last.question(criterion)
            moved = shifts(then.traffic, now.traffic) if then and now else None
            if moved and not lack_of_verdicts(last, criterion, setup):
                mix = ", ".join(f"{verdict} {old:.0%} → {new:.0%}" for verdict, (old, new) in moved.items())
                detail = f"The mix of verdicts moved since {before.period}: {mix}."
                yield Finding(self.name, Scope(Part.MIX, kind), detail, criterion=criterion)

    def advice(self, alert: Alert) -> Step:
        return Step(
            "Wait for this month's labels, which will show whether the judge or the product "
            "moved. If you shipped "
            "a release, ask whether it is better or worse with: judgewatch release OLD NEW --by COLUMN"
        )
