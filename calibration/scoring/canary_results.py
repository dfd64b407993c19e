"""A canary's results: today's run on each criterion, set against the baseline."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from calibration.judges.calls import Run
from calibration.judges.judge import Judge
from calibration.scoring import run_results, scorer
from calibration.scoring.baseline import Baseline
from calibration.scoring.judged import Judged
from calibration.scoring.passes import Pass
from calibration.scoring.result import Canary, Result

CACHED = (
    "the provider returned the very responses of an earlier run, so a gateway is answering from its cache. "
    "Turn caching off for this judge, through headers or params"
)


@dataclass(frozen=True)
class Plan:
    asked: Pass
    detail: Canary
    """With today's run and golden set."""
    baseline: Baseline
    have_cycle: frozenset[str]
    """The criteria for which today's run is an extra one."""
    is_first: bool
    """Of its version."""


def results_of(plan: Plan, runs: Mapping[int, Run], day: date) -> list[Result]:
    judge, today = plan.asked.judge, runs[plan.detail.run]
    is_cached = any(_repeats_responses(today, run) for run in runs.values() if run.id != today.id)
    unread = judge.on_unread_columns(plan.asked.items) if plan.is_first else []

    def tested(judged: Judged) -> Result:
        result = run_results.result_of(day, judge, judged, plan.detail)
        if not can_be_tested(judge, judged):
            return result
        if is_cached:
            return scorer.inconclusive(result, CACHED)
        result = result if result.kappa else scorer.inconclusive(result, _awaiting_labels(judged))
        is_cycle = judged.criterion not in plan.have_cycle
        return plan.baseline.on(judged.criterion).test(result, plan.asked, judged, runs, is_cycle)

    return [tested(judged).with_notes(*unread) for judged in Judged.by(plan.asked, today).values()]


def can_be_tested(judge: Judge, judged: Judged) -> bool:
    """A first batch is watched for changed verdicts while it awaits its labels."""
    return not judged.failure if judge.config.golden_set else judged.answered_well


def _awaiting_labels(judged: Judged) -> str:
    why = f"have too few labels ({judged.failure})" if judged.pairs else "await their labels"
    return f"its {len(judged.answered)} items {why}, and are watched for changed verdicts meanwhile"


def _repeats_responses(today: Run, other: Run) -> bool:
    ids = {key: answer.response_id for key, answer in today.replies.items() if answer.response_id}
    repeated = {name for key, name in ids.items() if other.answer(*key).response_id == name}
    # Counted by distinct id, since some servers give every response the same one.
    return len(repeated) > 0.9 * len(today.replies)
