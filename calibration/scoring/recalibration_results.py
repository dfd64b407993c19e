"""A recalibration's results: each criterion's kappa, bias audit and comparison with the version before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from calibration.judges.calls import Run
from calibration.judges.judge import Judge
from calibration.scoring import bias_audit, run_results, scorer
from calibration.scoring.comparison import compare
from calibration.scoring.judged import MISTAKES_KEPT, Judged
from calibration.scoring.passes import Pass
from calibration.scoring.result import Recalibration, Result
from calibration.scoring.series import Series


@dataclass(frozen=True)
class Earlier:
    """What another version said, on the criteria that it graded alike."""

    version: str
    judged: Mapping[str, Judged]


@dataclass(frozen=True)
class Plan:
    passes: Sequence[Pass]
    """The whole golden set comes first."""
    detail: Recalibration
    canaries: Series
    """Of today's version."""
    earlier: Earlier | None

    @property
    def judge(self) -> Judge:
        return self.passes[0].judge

    def judged(self, whole: Run) -> dict[str, Judged]:
        """By criterion, in the order that production uses."""
        return Judged.by(self.passes[0], whole, self.judge.orders)


def results_of(plan: Plan, runs: Sequence[Run], day: date) -> list[Result]:
    """`runs` has one for each pass."""
    (whole, run), *audit = zip(plan.passes, runs, strict=True)
    judge, earlier, outage = plan.judge, plan.earlier, bias_audit.outage(audit)
    unread = judge.on_unread_columns(whole.items)

    def measured(judged: Judged) -> Result:
        result = run_results.result_of(day, judge, judged, plan.detail)
        if not result.kappa:
            return result
        if outage:
            return scorer.inconclusive(result, outage).with_detail(resumable=True)
        found = bias_audit.all_measures(whole, judged, audit, plan.canaries.on(judged.criterion).newest)
        mistakes = judged.with_reasons(judged.mistakes()[:MISTAKES_KEPT])
        result = replace(scorer.with_measures(result, found), mistakes=mistakes).with_notes(*unread)
        if not earlier or not (before := earlier.judged.get(judged.criterion)):
            return result
        paired = compare((earlier.version, judge.version), before, judged, len(earlier.judged))
        return result.with_detail(comparison=paired)

    return list(map(measured, plan.judged(run).values()))
