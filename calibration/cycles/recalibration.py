"""The quarterly recalibration: the whole golden set, the bias audit, a search for a fix, and a decision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from calibration.alerts import decision
from calibration.alerts.history import History
from calibration.alerts.status import Status
from calibration.cycles import drawing, earlier_versions, experts
from calibration.cycles.bare_workspace import Draft, announced
from calibration.cycles.caller import Caller
from calibration.cycles.golden_set import checked_golden, edits_since
from calibration.cycles.job import Job, Problem
from calibration.cycles.ledger import Ledger
from calibration.cycles.steps import Engine, cleared_to_run, may_be_called
from calibration.cycles.trials import StoredTrials
from calibration.cycles.workspace import Workspace
from calibration.errors import UsageError
from calibration.judges.calls import Answer, Run
from calibration.judges.providers import prices
from calibration.periods import Kind
from calibration.repair import finder
from calibration.repair.case import Case
from calibration.repair.finder import Search
from calibration.scales import about
from calibration.scoring import bias_audit, passes
from calibration.scoring.batch import Batch
from calibration.scoring.changes import GoldenEdit
from calibration.scoring.passes import Pass
from calibration.scoring.recalibration_results import Earlier, Plan, results_of
from calibration.scoring.result import Recalibration, Result
from calibration.scoring.run_results import all_fail, fault_of, with_spending
from calibration.scoring.series import Series
from calibration.store import runs
from calibration.store.connection import Db

KIND = Kind.RECALIBRATION
RESUMABLE_FOR = timedelta(days=7)

Stored = tuple[list[Result], list[Batch]]


@dataclass(frozen=True)
class Loaded:
    plan: Plan
    runs: Sequence[Run]
    """One for each pass, as far as it has come."""
    calls_left: int
    """For fixes."""
    spent: Answer
    edits: Mapping[str, GoldenEdit]


@dataclass(frozen=True)
class Gathered:
    runs: Sequence[Run]
    failure: str | None


@dataclass(frozen=True)
class Searched:
    by_criterion: Mapping[str, Search]

    @property
    def untried(self) -> list[str]:
        return [about(name, why) for name, search in self.by_criterion.items() for why in search.untried]

    @property
    def failure(self) -> str | None:
        return "; ".join(self.untried) or None


def run(
    job: Job, engine: Engine, if_due: bool = False, try_fixes: bool = False, automatic: bool = False
) -> None:
    """If it is `automatic`, nobody is watching the terminal for its decision."""
    space, name = job.space, job.name
    if not may_be_called(job, by_hand=not if_due):
        experts.catch_up(job, engine, even_if_early=True)
        return
    job.lock_calls()
    if not (loaded := engine.step(load, KIND)(space, name, if_due)):
        return
    caller = Caller(space, name, engine.cluster)
    gathered = engine.step(ask, KIND)(caller, loaded)
    scored = engine.step(measure, KIND)(space, loaded, gathered)
    searched = engine.step(find_fixes, KIND)(caller, loaded, gathered, scored, try_fixes)
    scored = with_spending(scored, prices.spent([loaded.spent, *caller.paid]))
    with drawing.one_at_a_time(space, name):
        asked = (
            engine.step(experts.ask_experts, KIND)(space, name) if searched.by_criterion else experts.Asked()
        )
        drafts = engine.step(decide, KIND)(space, loaded, scored, searched, asked, automatic)
        engine.step(commit, KIND)(job, drafts)
    job.problems += [Problem(name, why, 4) for why in searched.untried]


def load(space: Workspace, name: str, if_due: bool = False) -> Loaded | None:
    judge, today = space.judge(name), space.today
    if not (status := cleared_to_run(space, name, KIND, if_due)) or (status.awaits_labels and if_due):
        return None
    if status.awaits_labels:
        raise UsageError(
            f"{name} has no golden set, and its first batch has no kappa yet. Have that labelled first."
        )
    golden = checked_golden(space, judge, record=True)
    every, history = passes.recalibration(judge, golden), space.history(name)
    # Replies from before a red flag say nothing of the judge that raised it.
    flagged = [alert.opened for alert in status.alerts if alert.is_red_flag]
    since = min(today, max(KIND.start(today), today - RESUMABLE_FOR, *flagged))
    with space.store.writing() as db:
        first = runs.resume_or_start(db, name, judge.version, KIND, today, since)
        ids = [first, *(runs.child(db, first, one.purpose, one.judge.version) for one in every[1:])]
        begun = runs.load(db, ids, with_text=True)
        spent = runs.spent_since(db, [first, *runs.children(db, first)], None)
        earlier, edits = (
            _last_version(db, history, every[0], KIND.period(today)),
            edits_since(db, history, KIND, golden),
        )
    needed = sum(map(Pass.requests, every, begun))
    passes.within_budget(judge, needed)
    detail = Recalibration(first, golden.version, golden_file=golden.file_version)
    plan = Plan(every, detail, history.series(Kind.CANARY).of(judge.version), earlier)
    return Loaded(plan, begun, judge.config.max_calls - needed, spent, edits)


def ask(caller: Caller, loaded: Loaded) -> Gathered:
    """The bias audit is not paid for if the golden set gives no kappa."""
    (whole, begun), *audit = zip(loaded.plan.passes, loaded.runs, strict=True)
    (run,) = caller.complete(whole, [begun], with_text=True)
    judged = loaded.plan.judged(run)
    if all_fail(judged):
        return Gathered([run, *loaded.runs[1:]], fault_of(judged))
    audit = [(one, caller.complete(one, [own])[0]) for one, own in audit]
    return Gathered([run, *(own for _, own in audit)], fault_of(judged) or bias_audit.outage(audit))


def measure(space: Workspace, loaded: Loaded, gathered: Gathered) -> list[Result]:
    return results_of(loaded.plan, gathered.runs, space.today)


def find_fixes(
    caller: Caller, loaded: Loaded, gathered: Gathered, scored: Sequence[Result], paid: bool
) -> Searched:
    """The criteria share max_calls. Unless `paid`, only the fixes that cost no call are tried."""
    whole = gathered.runs[0]
    trials, today = StoredTrials(caller, whole.id), loaded.plan.judged(whole)
    left, found = loaded.calls_left, {}
    for result in (result for result in scored if result.kappa):
        case = Case(caller.space.project, trials, loaded.plan.judge, today, result, left)
        found[result.criterion], left = finder.search(case, paid), case.calls_left
    return Searched(found)


def decide(
    space: Workspace,
    loaded: Loaded,
    scored: Sequence[Result],
    searched: Searched,
    asked: experts.Asked,
    automatic: bool,
) -> list[Draft[Stored]]:
    """The results with their decisions and alerts, and each judge's part of a new batch for experts."""
    name, is_conclusive = loaded.plan.judge.name, any(result.kappa for result in scored)

    def record(ledger: Ledger) -> Stored:
        status, searches = ledger.status, searched.by_criterion
        decided = [
            _decided(one, searches[one.criterion], asked, status) if one.kappa else one for one in scored
        ]
        for alert in ledger.open if is_conclusive else ():
            ledger.save(replace(alert, recalibrated=True))
        ledger.note_run(decided)
        stored = ledger.record(decided, loaded.edits)
        if is_conclusive and (automatic or asked.new.samples):
            ledger.untold.awaited = stored
        return stored, drawing.hand_out(asked.new, ledger)

    def hand_out(ledger: Ledger) -> Stored:
        return [], drawing.hand_out(asked.new, ledger)

    others = [sample.batch.judge for sample in asked.new.samples if sample.batch.judge != name]
    return [space.draft(name, announced(record)), *(space.draft(one, announced(hand_out)) for one in others)]


def commit(job: Job, drafts: Sequence[Draft[Stored]]) -> None:
    for results, batches in job.space.commit_all(drafts):
        job.results += results
        job.batches += batches


def _last_version(db: Db, history: History, whole: Pass, period: str) -> Earlier | None:
    """To compare with, in a version's first quarter."""
    judge = whole.judge
    if any(one.period != period for one in history.series(KIND).of(judge.version).conclusive):
        return None
    for version in (use.version for use in reversed(history.uses) if use.version != judge.version):
        before = earlier_versions.judged_by(db, history, version, whole.items)
        alike = {
            name: before[name]
            for name, scale in judge.scales.items()
            if name in before and before[name].scale.labels == scale.labels
        }
        if alike:
            return Earlier(version, alike)
    return None


def _decided(result: Result, search: Search, asked: experts.Asked, status: Status) -> Result:
    """With no experts, the version's latest spot-check serves."""
    part, batch = status.on(result.criterion), asked.batch
    is_ours = batch is not None and batch.version == result.version and bool(batch.question(result.criterion))
    back = part.series(experts.KIND).of_batch(batch.id) if batch and is_ours else None
    if status.setup.has_traffic and not status.setup.has_experts:
        back = Series(tuple(one for one in part.own_results if one.kind is Kind.SPOT_CHECK)).newest
    labelled = back if back and back.kappa else None
    fixes, best, is_thorough = search.fixes, search.best, search.thorough
    if not search.paid and (earlier := _last_search(part, result)) and earlier.decision:
        fixes, best, is_thorough = earlier.fixes, earlier.decision.fix or best, earlier.decision.fixes_tried
        fixes += tuple(one for one in search.fixes if one.name not in {other.name for other in fixes})
        result = result.with_detail(fixes_from=earlier.fixes_date)
    verdict = decision.decide(result, part.thresholds, labelled, best, is_thorough)
    if not labelled:
        why_not = asked.why_none or "the experts' batch holds another version's verdicts"
        verdict = decision.resting_on(verdict, is_ours, why_not)
    return result.with_detail(decision=verdict, fixes=fixes).with_notes(*search.untried, *search.notes)


def _last_search(part: Status, result: Result) -> Result | None:
    """A search that was thorough or found a fix stands while its version and its golden set do."""
    own = part.series(KIND).of(result.version).conclusive
    alike = [
        one
        for one in own
        if one.asked and result.asked and one.asked.golden_version == result.asked.golden_version
    ]
    last = max(alike, key=lambda one: one.id, default=None)
    return last if last and last.decision and (last.decision.fixes_tried or last.decision.fix) else None
