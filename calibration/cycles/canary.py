"""The weekly canary: plan, ask, assess."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from calibration.cycles import rereading, retirement, spot_check
from calibration.cycles.caller import Caller
from calibration.cycles.golden_set import checked_golden
from calibration.cycles.job import Job
from calibration.cycles.ledger import ledger
from calibration.cycles.steps import Engine, cleared_to_run, may_be_called
from calibration.cycles.workspace import Workspace
from calibration.judges.judge import Judge
from calibration.periods import Kind
from calibration.scoring import baseline, passes, scorer
from calibration.scoring.baseline import Baseline
from calibration.scoring.passes import Pass
from calibration.scoring.result import Canary, Result
from calibration.scoring.scorer import Judged
from calibration.store import results, runs
from calibration.store.database import Db
from calibration.store.runs import Run

KIND = Kind.CANARY
CACHED = (
    "the provider returned the very responses of an earlier run, so a gateway is answering from its cache. "
    "Turn caching off for this judge, through headers or params"
)


@dataclass(frozen=True)
class Plan:
    asked: Pass
    golden_version: str
    golden_file: str
    run: int
    begun: Mapping[int, Run]
    """Today's run and the baseline's founding ones, as far as they have come."""
    baseline: Baseline
    have_cycle: frozenset[str]
    """The criteria for which today's run is an extra one."""
    last_result: int | None
    """The version's last conclusive one. What was spent since then is today's."""


def run(job: Job, engine: Engine, if_due: bool = False) -> None:
    space, name = job.space, job.name
    if not may_be_called(job, by_hand=not if_due):
        return
    job.lock_calls()
    spot_check.draw_first(job, engine)
    if planned := engine.step(plan, name)(space, name, if_due):
        engine.step(ask, name)(Caller(space, name, engine.cluster), planned)
        job.results += engine.step(assess, name)(space, planned)


def plan(space: Workspace, name: str, if_due: bool = False) -> Plan | None:
    """Check the judge and its golden set, and work out what to ask. None if nothing is due."""
    today = space.today
    if not cleared_to_run(space, name, KIND, if_due):
        return None
    judge = space.judge(name)
    golden = checked_golden(space, judge, record=True)
    asked = passes.canary(judge, golden)
    with space.store.writing() as db:
        series = results.series(db, name, KIND).of(judge.version)
        run = runs.resume_or_start(db, name, judge.version, KIND, today, KIND.start(today))
        founder = series.founder(after_run=runs.baseline_resets(db, name).get(judge.version, 0))
        if founder and judge.examples_shown_anew(since=founder.canary.rendering):
            founder = None
        first, cycles = (founder.canary.run, series.on_baseline(founder.canary.run)) if founder else (run, [])
        repeats = runs.children(db, first)
        rereading.bring_up_to_date(db, asked, [first, *repeats, *baseline.may_join(cycles), run])
        *made, todays = runs.load(db, [first, *repeats, run])
        founding = _founding_runs(db, asked, made, today)
        begun = {one.id: one for one in [*founding, todays]}
        passes.within_budget(judge, sum(map(asked.requests, begun.values())))
    usual = Baseline(founder, [one.id for one in founding], cycles)
    last = max((result.id for result in series.sound), default=None)
    have_cycle = frozenset(name for name in judge.criteria if series.on(name).has_cycle(KIND.period(today)))
    return Plan(asked, golden.version, golden.file_version, run, begun, usual, have_cycle, last)


def ask(caller: Caller, plan: Plan) -> None:
    """Today's run first, so that a judge that is down costs no baseline and spoils none."""
    caller.complete(plan.asked, [plan.begun[plan.run]])
    (today,) = caller.load([plan.run])
    usable = any(_can_be_tested(plan.asked.judge, one) for one in Judged.by(plan.asked, today).values())
    if usable and not plan.baseline.new_models(today):
        caller.complete(plan.asked, [run for run in plan.begun.values() if run.id != plan.run], "baseline")
    if any(answer.verdicts for answer in today.replies.values()):
        retirement.check(caller.space, plan.asked.judge)


def assess(space: Workspace, plan: Plan) -> list[Result]:
    """Score today's run on each criterion, test it against the baseline, and store all with its alerts."""
    judge, first = plan.asked.judge, plan.baseline.founding[0]
    baselines = {criterion: plan.baseline.on(criterion) for criterion in judge.criteria}
    needed = {run for own in baselines.values() for run in [*own.members, *own.last_cycles]}
    with ledger(space, judge.name) as book:
        (today,) = runs.load(book.db, [plan.run], with_text=True)
        loaded = {run.id: run for run in runs.load(book.db, list(needed))}
        cached = any(_repeats_responses(today, run) for run in loaded.values() if run.id != plan.run)
        detail = Canary(plan.run, plan.golden_version, golden_file=plan.golden_file)
        scored = []
        unread = [] if plan.last_result else judge.on_unread_columns(plan.asked.items)
        for criterion, judged in Judged.by(plan.asked, today).items():
            result = scorer.result_of(space.today, judge, judged, detail)
            if _can_be_tested(judge, judged) and cached:
                result = scorer.inconclusive(result, CACHED)
            elif _can_be_tested(judge, judged):
                result = result if result.kappa else scorer.inconclusive(result, _awaiting_labels(judged))
                result = baselines[criterion].test(
                    result, plan.asked, judged, loaded, criterion not in plan.have_cycle
                )
            scored.append(result.with_notes(*unread))
        spent = runs.spent_since(book.db, [plan.run, first, *runs.children(book.db, first)], plan.last_result)
        book.note_run(scored)
        return book.record(scorer.with_spending(scored, spent))


def _can_be_tested(judge: Judge, judged: Judged) -> bool:
    """A first batch is watched for changed verdicts while it awaits its labels."""
    return not judged.failure if judge.config.golden_set else judged.answered_well


def _awaiting_labels(judged: Judged) -> str:
    why = f"have too few labels ({judged.failure})" if judged.pairs else "await their labels"
    return f"its {len(judged.answered)} items {why}, and are watched for changed verdicts meanwhile"


def _founding_runs(db: Db, asked: Pass, made: Sequence[Run], today: date) -> list[Run]:
    """The first run and its repeats, with a new one in place of any that came out more garbled than it."""
    (first, *repeats), judge = made, asked.judge

    def garbled(run: Run) -> set[str]:
        return {criterion for criterion, judged in Judged.by(asked, run).items() if judged.garbled}

    excused = garbled(first)
    usable = [first, *(run for run in repeats if garbled(run) <= excused)]
    while len(usable) < judge.config.baseline_runs:
        usable.append(Run(runs.start(db, judge.name, judge.version, "baseline", today, first.id)))
    return usable


def _repeats_responses(today: Run, other: Run) -> bool:
    ids = {key: answer.response_id for key, answer in today.replies.items() if answer.response_id}
    repeated = {name for key, name in ids.items() if other.answer(*key).response_id == name}
    # Counted by distinct id, since some servers give every response the same one.
    return len(repeated) > 0.9 * len(today.replies)
