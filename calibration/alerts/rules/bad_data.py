"""A golden set, traffic or labels can't be used, or give no result."""

from collections.abc import Iterator

from calibration.alerts.alert import Alert, Part, Rule, Scope
from calibration.alerts.history import History
from calibration.alerts.rules.base import (
    Finding,
    PipelineRule,
    Step,
)
from calibration.alerts.rules.review_overdue import inconclusive_batch
from calibration.alerts.setup import Setup
from calibration.inputs.suites import MOSTLY
from calibration.periods import Kind
from calibration.scoring.batch import Batch, is_complete


class BadData(PipelineRule):
    name, headline = Rule.BAD_DATA, "some data can't be used"

    def find(self, history: History, kind: Kind, setup: Setup) -> Iterator[Finding]:
        for batch, criterion, reason, given in inconclusive_batch(history, kind, setup):
            if is_complete(given):
                detail = f"The {kind.words} of {batch.period} is inconclusive: {reason}."
                yield Finding(self.name, Scope(Part.LABELS, kind), detail, criterion=criterion)
        for batch in history.batches_of(kind)[-1:] if kind is Kind.SPOT_CHECK else ():
            for criterion in setup.thresholds:
                if lack := lack_of_verdicts(batch, criterion, setup):
                    yield Finding(self.name, Scope(Part.MIX, kind), lack, criterion=criterion)

    def what_happened(self, alert: Alert) -> str:
        known = {
            Part.HISTORY: "the store with its history is lost",
            Part.INBOX: "a file of labels can't be used",
        }
        return known.get(alert.scope.part, self.headline)

    def advice(self, alert: Alert) -> Step:
        judge, kind = alert.judge, alert.scope.kind
        match alert.scope.part:
            case Part.CYCLE if alert.criterion:
                add = f"Add label.{alert.criterion} to the golden set, with items of each class."
                return Step.rerun(add, judge, kind)
            case Part.HISTORY:
                return Step("Restore the store, or carry on with the new history.")
            case Part.MIX:
                log = "Log its verdicts with the others, or map them in traffic.columns."
                return Step(f"{log} The next batch will tell.")
            case Part.LABELS:
                return Step("Correct any labels that are wrong. If all are right, wait for the next batch.")
            case Part.INBOX:
                return Step.rerun("Correct the labels, and put the file in the inbox folder.", judge, kind)
        return super().advice(alert)


def lack_of_verdicts(batch: Batch, criterion: str, setup: Setup) -> str | None:
    """In the traffic that a batch was drawn from."""
    if question := batch.question(criterion):
        graded = sum(question.traffic.values())
        lacking = (
            f"{batch.rows - graded:,} of the {batch.rows:,} rows for {batch.period} have no verdict on it."
        )
        return lacking if graded < MOSTLY * batch.rows else None
    too_few = f"The traffic for {batch.period} has too few usable verdicts to ask about it."
    return too_few if batch.version == setup.version else None
