"""There is nothing recent to draw from, or far less than usual."""

from collections.abc import Iterator, Sequence
from statistics import median

from calibration.alerts.alert import Alert, Part, Rule, Scope
from calibration.alerts.history import History
from calibration.alerts.rules.base import (
    Finding,
    PipelineRule,
    Step,
)
from calibration.alerts.setup import Setup
from calibration.inputs.suites import MOSTLY
from calibration.inputs.traffic_counts import ends_early
from calibration.periods import Kind
from calibration.scoring.batch import Batch

FAR_FEWER = 1 / 3
MONTHS_REMEMBERED = 13


class NoTraffic(PipelineRule):
    name, headline = Rule.NO_TRAFFIC, "there is too little new traffic to review"

    def find(self, history: History, kind: Kind, setup: Setup) -> Iterator[Finding]:
        drawn = history.batches_of(kind)
        if kind is Kind.SPOT_CHECK and drawn and (shortfall := _shortfall(drawn)):
            yield Finding(self.name, Scope(Part.MIX, kind), shortfall)

    def advice(self, alert: Alert) -> Step:
        if alert.scope.part is Part.MIX:
            return Step(
                "See whether the export stopped. This month's batch speaks only of the rows that came."
            )
        return Step.rerun("Restore the traffic export, then draw again.", alert.judge, alert.scope.kind)


def _shortfall(batches: Sequence[Batch]) -> str | None:
    """Whether the last batch's month has far fewer rows than usual, or fewer and an early end."""
    *earlier, last = batches[-MONTHS_REMEMBERED:]
    # An export that stays dead must not become what is usual.
    whole = [batch.month_rows or 0 for batch in earlier if batch.last_row and not _ends_early(batch)]
    whole = whole or [batch.rows_before for batch in (*earlier, last) if batch.rows_before]
    sizes = whole or [batch.month_rows or batch.rows for batch in earlier]
    if not (sizes and last.month_rows):
        return None
    usual = round(median(sizes[-3:]))
    if last.month_rows > usual * (MOSTLY if whole and _ends_early(last) else FAR_FEWER):
        return None
    end = f", and none after {last.last_row}" if _ends_early(last) else ""
    found = f"The traffic for the batch of {last.period} has {last.month_rows:,} rows{end}"
    return f"{found}. {usual:,} are usual."


def _ends_early(batch: Batch) -> bool:
    return batch.last_row is not None and ends_early(batch.last_row, batch.kind.start(batch.date))
