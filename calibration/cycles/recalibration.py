"""The quarterly recalibration: plan, ask, measure, look for a fix, decide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from calibration.alerts import decision
from calibration.cycles import experts
from calibration.cycles.steps import Engine, cleared_to_run
from calibration.grading import bias_audit, passes, past, scoring
from calibration.grading.asking import Caller
from calibration.grading.golden import checked_golden
from calibration.grading.passes import Pass
from calibration.grading.scoring import Judged
from calibration.jobs import standings
from calibration.jobs.job import Job, Problem
from calibration.jobs.ledger import ledger
from calibration.jobs.workspace import Workspace
from calibration.judges.judge import Judge
from calibration.notify import messages
from calibration.periods import Kind
from calibration.records.alerts import Rule, Scope
from calibration.records.batches import Batch, Sample
from calibration.records.results import Comparison, Decision, Recalibration, Result
from calibration.repair.finder import Finder, Search
from calibration.review import sampling
from calibration.stats.measure import flag
from calibration.store import results, runs, versions
from calibration.store.database import Db
from calibration.store.runs import Run

KIND = Kind.RECALIBRATION
MISTAKES_KEPT = 200
RESUMABLE_FOR = timedelta(days=7)


@dataclass(frozen=True)
class Plan:
    passes: Sequence[Pass]
    """The whole golden set comes first."""
    runs: Sequence[int]
    """One for each pass."""
    golden_version: str
    requests: int

    @property
    def judge(self) -> Judge:
        return self.passes[0].judge

    def judged(self, whole: Run) -> Judged:
        """In the order that production uses."""
        return Judged.of(self.judge.scale, whole, self.passes[0].items, self.judge.orders)


def run(
    job: Job, engine: Engine, if_due: bool = False, try_fixes: bool = False, automatic: bool = False
) -> None:
    """If it is `automatic`, nobody is watching the terminal for its decision."""
    space, name = job.space, job.name
    job.lock_calls()
    if planned := engine.step(plan, name)(space, name, if_due):
        caller = Caller(space, name, engine.cluster)
        engine.step(ask, name)(caller, planned)
        result = engine.step(measure, name)(space, planned)
        search = engine.step(find_fix, name)(caller, planned, result) if try_fixes and result.kappa else None
        result, batch = engine.step(decide, name)(space, planned, result, search, automatic)
        job.results.append(result)
        job.batches += [batch] if batch else []
        job.problems += [Problem(name, search.note, 4)] if search and not search.tried else []


def plan(space: Workspace, name: str, if_due: bool = False) -> Plan | None:
    judge, today = space.judge(name), space.today
    if not (standing := cleared_to_run(space, name, KIND, if_due)):
        return None
    golden = checked_golden(space, judge, record=True)
    whole, *audit = passes.recalibration(judge, golden)
    # Replies from before a red flag say nothing of the judge that raised it.
    flagged = [alert.opened for alert in standing.alerts if alert.is_red_flag]
    since = min(today, max(KIND.start(today), today - RESUMABLE_FOR, *flagged))
    with space.store.writing() as db:
        first = runs.resume_or_start(db, name, judge.version, KIND, today, since)
        ids = [first, *(runs.child(db, first, one.purpose, one.judge.version) for one in audit)]
        needed = sum(map(Pass.requests, [whole, *audit], runs.load(db, ids)))
    passes.within_budget(judge, needed)
    return Plan([whole, *audit], ids, golden.version, needed)


def ask(caller: Caller, plan: Plan) -> None:
    (whole, *audit), (first, *others) = plan.passes, plan.runs
    if not plan.judged(caller.completed(whole, first)).failure:
        for one, run in zip(audit, caller.load(others), strict=True):
            caller.complete(one, [run])


def measure(space: Workspace, plan: Plan) -> Result:
    """Kappa, the bias audit, and the comparison with the version before. Nothing is stored yet."""
    judge, (first, *others) = plan.judge, plan.runs
    with space.store.reading() as db:
        judged = plan.judged(runs.load(db, [first], with_text=True)[0])
        audit = list(zip(plan.passes[1:], runs.load(db, others), strict=True))
        last_canary = results.series(db, judge.name, Kind.CANARY).of(judge.version).newest
        comparison = (
            None if judged.failure else _against_last_version(db, plan, judged, KIND.period(space.today))
        )
    result = scoring.result_of(space.today, judge, judged, Recalibration(first, plan.golden_version))
    if not result.kappa:
        return result
    if outage := bias_audit.outage(audit):
        return scoring.inconclusive(result, outage).with_detail(resumable=True)
    found = bias_audit.all_measures(plan.passes[0], judged, audit, last_canary)
    result = replace(result, measures=flag(found), mistakes=tuple(judged.mistakes()[:MISTAKES_KEPT]))
    return result.with_detail(comparison=comparison)


def find_fix(caller: Caller, plan: Plan, result: Result) -> Search:
    return Finder(caller, plan.judge, plan.judged(caller.load(plan.runs[:1])[0]), result).search(
        plan.requests
    )


def decide(
    space: Workspace, plan: Plan, result: Result, search: Search | None, automatic: bool
) -> tuple[Result, Batch | None]:
    """Ask the experts if it is their turn, and store the result with its decision and alerts."""
    sample = None
    if result.kappa:
        sample, verdict = _with_experts(space, result, search)
        result = result.with_detail(decision=verdict).with_notes(*([search.note] if search else []))
    with ledger(space, result.judge) as book:
        if result.kappa:
            book.succeeded(Scope.of(KIND))
            for alert in book.open:
                book.save(replace(alert, recalibrated=True))
        else:
            detail = f"The recalibration is inconclusive: {result.score.reason}"
            book.raise_(Rule.JUDGE_FAILED, Scope.of(KIND), detail)
        given, made = runs.tokens_since(book.db, [plan.runs[0], *runs.children(book.db, plan.runs[0])], None)
        result = book.record(result.with_detail(input_tokens=given, output_tokens=made))
        if result.kappa and (automatic or sample):
            book.news.append(messages.about_result(result, book.series, book.terms.thresholds))
        return result, sampling.hand_out(book, sample) if sample else None


def _against_last_version(db: Db, plan: Plan, judged: Judged, period: str) -> Comparison | None:
    """In a version's first quarter."""
    judge = plan.judge
    if any(one.period != period for one in results.series(db, judge.name, KIND).of(judge.version).conclusive):
        return None
    older = [use.version for use in reversed(versions.uses(db, judge.name)) if use.version != judge.version]
    for version in older:
        before = past.judged_by(db, judge.name, version, plan.passes[0].items)
        if before and before.scale.labels == judge.scale.labels:
            return scoring.comparison((version, judge.version), before, judged)
    return None


def _with_experts(space: Workspace, result: Result, search: Search | None) -> tuple[Sample | None, Decision]:
    """Experts get one batch a quarter, and another after a red flag unless one is still out."""
    standing = standings.one(space, result.judge)
    batch, red_flag = experts.this_quarters(standing), any(alert.is_red_flag for alert in standing.alerts)
    sample, why_not = None, "the judge has no traffic configured"
    if standing.terms.has_traffic and (not batch or (red_flag and batch.scored_through is not None)):
        drawn = experts.draw(space, result.judge)
        if isinstance(drawn, str):
            why_not = drawn
        else:
            sample, batch = drawn, drawn.batch
            sampling.write_files(space.root, sample)
    ours = batch is not None and batch.version == result.version
    back = standing.series(experts.KIND).of_batch(batch.id) if batch and ours else None
    labelled = back if back and back.kappa else None
    fix, tried = (search.fix, search.tried) if search else (None, False)
    verdict = decision.decide(result, standing.thresholds, labelled, fix, tried)
    why_not = "the experts' batch holds another version's verdicts" if batch else why_not
    return sample, verdict if labelled else decision.resting_on(verdict, ours, why_not)
