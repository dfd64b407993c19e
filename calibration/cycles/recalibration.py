"""The quarterly recalibration: plan, ask, measure, look for a fix, decide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from calibration.alerts import decision
from calibration.alerts.status import Status
from calibration.cycles import earlier_versions, experts, statuses
from calibration.cycles.caller import Caller
from calibration.cycles.golden_set import checked_golden
from calibration.cycles.job import Job, Problem
from calibration.cycles.ledger import ledger
from calibration.cycles.steps import Engine, cleared_to_run, may_be_called
from calibration.cycles.workspace import Workspace
from calibration.errors import UsageError
from calibration.judges.judge import Judge
from calibration.periods import Kind
from calibration.repair import finder
from calibration.repair.case import Case
from calibration.repair.finder import Search
from calibration.review import sampling
from calibration.scales import about
from calibration.scoring import bias_audit, passes, scorer
from calibration.scoring.batch import Batch, Sample
from calibration.scoring.passes import Pass
from calibration.scoring.result import Comparison, Recalibration, Result
from calibration.scoring.scorer import Judged
from calibration.stats.measure import flag
from calibration.store import results, runs, versions
from calibration.store.database import Db
from calibration.store.runs import Run

KIND = Kind.RECALIBRATION
RESUMABLE_FOR = timedelta(days=7)


@dataclass(frozen=True)
class Plan:
    passes: Sequence[Pass]
    """The whole golden set comes first."""
    runs: Sequence[int]
    """One for each pass."""
    golden_version: str
    golden_file: str
    requests: int

    @property
    def judge(self) -> Judge:
        return self.passes[0].judge

    def judged(self, whole: Run) -> dict[str, Judged]:
        """By criterion, in the order that production uses."""
        return Judged.by(self.passes[0], whole, self.judge.orders)


def run(
    job: Job, engine: Engine, if_due: bool = False, try_fixes: bool = False, automatic: bool = False
) -> None:
    """If it is `automatic`, nobody is watching the terminal for its decision."""
    space, name = job.space, job.name
    if not may_be_called(job, by_hand=not if_due):
        experts.catch_up(job, even_if_early=True)
        return
    job.lock_calls()
    if planned := engine.step(plan, name)(space, name, if_due):
        caller = Caller(space, name, engine.cluster)
        engine.step(ask, name)(caller, planned)
        scored = engine.step(measure, name)(space, planned)
        searches = engine.step(find_fixes, name)(caller, planned, scored, try_fixes)
        scored, batch = engine.step(decide, name)(space, planned, scored, searches, automatic)
        job.results += scored
        job.batches += [batch] if batch else []
        job.problems += [
            Problem(name, about(one, why), 4) for one, own in searches.items() for why in own.untried
        ]


def plan(space: Workspace, name: str, if_due: bool = False) -> Plan | None:
    judge, today = space.judge(name), space.today
    if not (status := cleared_to_run(space, name, KIND, if_due)):
        return None
    if status.awaits_labels:
        if if_due:
            return None
        raise UsageError(
            f"{name} has no golden set, and its first batch has no kappa yet. Have that labelled first."
        )
    golden = checked_golden(space, judge, record=True)
    whole, *audit = passes.recalibration(judge, golden)
    # Replies from before a red flag say nothing of the judge that raised it.
    flagged = [alert.opened for alert in status.alerts if alert.is_red_flag]
    since = min(today, max(KIND.start(today), today - RESUMABLE_FOR, *flagged))
    with space.store.writing() as db:
        first = runs.resume_or_start(db, name, judge.version, KIND, today, since)
        ids = [first, *(runs.child(db, first, one.purpose, one.judge.version) for one in audit)]
        needed = sum(map(Pass.requests, [whole, *audit], runs.load(db, ids)))
    passes.within_budget(judge, needed)
    return Plan([whole, *audit], ids, golden.version, golden.file_version, needed)


def ask(caller: Caller, plan: Plan) -> None:
    (whole, *audit), (first, *others) = plan.passes, plan.runs
    if not scorer.all_fail(plan.judged(caller.completed(whole, first))):
        for one, run in zip(audit, caller.load(others), strict=True):
            caller.complete(one, [run])


def measure(space: Workspace, plan: Plan) -> list[Result]:
    """Each criterion's kappa, bias audit and comparison with the version before. Nothing is stored yet."""
    judge, (first, *others) = plan.judge, plan.runs
    with space.store.reading() as db:
        every = plan.judged(runs.load(db, [first], with_text=True)[0])
        audit = list(zip(plan.passes[1:], runs.load(db, others), strict=True))
        canaries = results.series(db, judge.name, Kind.CANARY).of(judge.version)
        comparisons = _against_last_version(db, plan, every, KIND.period(space.today))
    outage = bias_audit.outage(audit)
    detail = Recalibration(first, plan.golden_version, golden_file=plan.golden_file)
    unread = judge.on_unread_columns(plan.passes[0].items)

    def measured(judged: Judged) -> Result:
        result = scorer.result_of(space.today, judge, judged, detail)
        if not result.kappa:
            return result
        if outage:
            return scorer.inconclusive(result, outage).with_detail(resumable=True)
        found = bias_audit.all_measures(plan.passes[0], judged, audit, canaries.on(judged.criterion).newest)
        mistakes = judged.with_reasons(judged.mistakes()[: scorer.MISTAKES_KEPT])
        result = replace(result, measures=flag(found, result.criteria), mistakes=mistakes)
        return result.with_detail(comparison=comparisons.get(judged.criterion)).with_notes(*unread)

    return list(map(measured, every.values()))


def find_fixes(caller: Caller, plan: Plan, scored: Sequence[Result], paid: bool) -> dict[str, Search]:
    """By criterion. They share max_calls. Unless `paid`, only the fixes that cost no call are tried."""
    today = plan.judged(caller.load(plan.runs[:1], with_text=True)[0])
    left, found = plan.judge.config.max_calls - plan.requests, {}
    for result in (result for result in scored if result.kappa):
        case = Case(caller, plan.judge, today, result, left)
        found[result.criterion], left = finder.search(case, paid), case.calls_left
    return found


def decide(
    space: Workspace, plan: Plan, scored: Sequence[Result], searches: Mapping[str, Search], automatic: bool
) -> tuple[list[Result], Batch | None]:
    """Ask the experts if it is their turn, and store the results with their decisions and alerts."""
    sample, conclusive = None, any(result.kappa for result in scored)
    if conclusive:
        turn = _ask_experts(space, plan.judge.name)
        sample = turn.sample
        scored = [turn.decided(one, searches[one.criterion]) if one.kappa else one for one in scored]
    with ledger(space, plan.judge.name) as book:
        for alert in book.open if conclusive else ():
            book.save(replace(alert, recalibrated=True))
        book.note_run(scored)
        spent = runs.spent_since(book.db, [plan.runs[0], *runs.children(book.db, plan.runs[0])], None)
        stored = book.record(scorer.with_spending(scored, spent))
        if conclusive and (automatic or sample):
            book.to_report = stored
        return stored, sampling.hand_out(book, sample) if sample else None


def _against_last_version(
    db: Db, plan: Plan, judged: Mapping[str, Judged], period: str
) -> dict[str, Comparison | None]:
    """By criterion, in a version's first quarter."""
    judge = plan.judge
    if any(one.period != period for one in results.series(db, judge.name, KIND).of(judge.version).conclusive):
        return {}
    older = [use.version for use in reversed(versions.uses(db, judge.name)) if use.version != judge.version]
    for version in older:
        before = earlier_versions.judged_by(db, judge.name, version, plan.passes[0].items)
        if shared := [
            name
            for name in judged
            if name in before and before[name].scale.labels == judged[name].scale.labels
        ]:
            return {
                name: scorer.comparison((version, judge.version), before[name], judged[name], len(shared))
                for name in shared
            }
    return {}


@dataclass(frozen=True)
class _ExpertsTurn:
    status: Status
    batch: Batch | None
    sample: Sample | None = None
    """If the batch is new."""
    why_none: str = ""

    def decided(self, result: Result, search: Search) -> Result:
        part, batch = self.status.on(result.criterion), self.batch
        ours = (
            batch is not None and batch.version == result.version and bool(batch.question(result.criterion))
        )
        back = part.series(experts.KIND).of_batch(batch.id) if batch and ours else None
        labelled = back if back and back.kappa else None
        verdict = decision.decide(result, part.thresholds, labelled, search.best, search.thorough)
        if not labelled:
            why_not = "the experts' batch holds another version's verdicts" if batch else self.why_none
            verdict = decision.resting_on(verdict, ours, why_not)
        return result.with_detail(decision=verdict, fixes=search.fixes).with_notes(
            *search.untried, *search.notes
        )


def _ask_experts(space: Workspace, name: str) -> _ExpertsTurn:
    """Experts get one batch a quarter, and another after a red flag unless one is still out."""
    status = statuses.one(space, name)
    batch = experts.this_quarters(status)
    red_flag = any(alert.is_red_flag for alert in status.alerts)
    if not status.setup.has_traffic or (batch and not (red_flag and batch.scored_through is not None)):
        return _ExpertsTurn(status, batch, why_none="the judge has no traffic configured")
    drawn = experts.draw(space, name)
    if isinstance(drawn, str):
        return _ExpertsTurn(status, batch, why_none=drawn)
    sampling.write_batch(space, drawn)
    return _ExpertsTurn(status, drawn.batch, drawn)
