"""People's labels are past their day, and the batch has no result without them."""

from collections.abc import Iterator

from calibration.alerts.alert import Alert, Part, Rule, Scope
from calibration.alerts.history import History
from calibration.alerts.rules.base import (
    Finding,
    PipelineRule,
    Step,
)
from calibration.alerts.setup import Setup
from calibration.periods import Kind
from calibration.scales import UNNAMED
from calibration.scoring.batch import Assignment, Batch, is_complete, still_owed
from calibration.scoring.result import failures


class ReviewOverdue(PipelineRule):
    name, headline = Rule.REVIEW_OVERDUE, "people's labels are overdue"

    def find(self, history: History, kind: Kind, setup: Setup) -> Iterator[Finding]:
        for batch, criterion, reason, given in inconclusive_batch(history, kind, setup):
            if not is_complete(given):
                late = f"The {kind.words} of {batch.period} was due on {batch.due}"
                detail = f"{late}, and is inconclusive: {reason}. Still owed: {still_owed(given)}."
                scope = Scope(Part.LABELS, kind)
                yield Finding(self.name, scope, detail, subject=str(batch.id), criterion=criterion)

    def advice(self, alert: Alert) -> Step:
        return Step.run("Get the missing labels into the project's inbox folder.", "follow-up")


def inconclusive_batch(
    history: History, kind: Kind, setup: Setup
) -> Iterator[tuple[Batch, str, str, list[Assignment]]]:
    """Of the last that was scored: each criterion with no kappa, why, and who was asked about it.

    One whose text is erased can't be labelled any more.
    """
    results = history.series(kind).results
    sample = history.samples.get(results[-1].batch or 0) if results else None
    if not sample or sample.is_erased:
        return
    at_fault = [one for one in results if one.batch == sample.batch.id and not one.had_nothing_to_show]
    for criterion, reason in failures(at_fault):
        if not criterion or criterion in setup.thresholds:
            given = [one for one in sample.assignments if criterion in (UNNAMED, one.criterion)]
            yield sample.batch, criterion, reason, given
