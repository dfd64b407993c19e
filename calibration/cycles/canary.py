"""The weekly canary: the judge grades its golden set, and is tested against its baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from calibration.cycles import retirement, spot_check
from calibration.cycles.bare_workspace import Draft, announced
from calibration.cycles.caller import Caller
from calibration.cycles.golden_set import checked_golden, edits_since
from calibration.cycles.job import Job
from calibration.cycles.ledger import Ledger
from calibration.cycles.steps import Engine, cleared_to_run, may_be_called
from calibration.cycles.workspace import Workspace
from calibration.judges.calls import Answer, Run
from calibration.judges.providers import prices
from calibration.periods import Kind
from calibration.scoring import passes
from calibration.scoring.baseline import Baseline
from calibration.scoring.canary_results import Plan, can_be_tested, results_of
from calibration.scoring.changes import GoldenEdit
from calibration.scoring.judged import Judged
from calibration.scoring.passes import Pass
from calibration.scoring.result import Canary, Result
from calibration.scoring.run_results import fault_of, with_spending
from calibration.store import runs
from calibration.store.connection import Db

KIND = Kind.CANARY


@dataclass(frozen=True)
class Loaded:
    plan: Plan
    runs: Mapping[int, Run]
    """Today's and the baseline's, as far as they have come."""
    spent: Answer
    """On those, since the version's last result."""
    edits: Mapping[str, GoldenEdit]


@dataclass(frozen=True)
class Gathered:
    runs: Mapping[int, Run]
    spent: Answer
    retiring: retirement.Notice | None
    failure: str | None


def run(job: Job, engine: Engine, if_due: bool = False) -> None:
    space, name = job.space, job.name
    if not may_be_called(job, by_hand=not if_due):
        return
    job.lock_calls()
    if spot_check.draw_first(job, engine) and (loaded := engine.step(load, KIND)(space, name, if_due)):
        gathered = engine.step(ask, KIND)(Caller(space, name, engine.cluster), loaded)
        draft = engine.step(decide, KIND)(space, loaded, gathered)
        job.results += engine.step(space.commit, KIND)(draft)


def load(space: Workspace, name: str, if_due: bool = False) -> Loaded | None:
    """Check the judge and its golden set, and work out what to ask. None if nothing is due."""
    if not cleared_to_run(space, name, KIND, if_due):
        return None
    judge, today = space.judge(name), space.today
    golden = checked_golden(space, judge, record=True)
    asked, history = passes.canary(judge, golden), space.history(name)
    series = history.series(KIND).of(judge.version)
    baseline = Baseline.of(series, [one for one in history.resets if one.version == judge.version])
    last = max((result.id for result in series.sound), default=None)
    with space.store.writing() as db:
        todays = runs.resume_or_start(db, name, judge.version, KIND, today, KIND.start(today))
        first = baseline.founder.canary.run if baseline.founder else todays
        made = [first, *runs.children(db, first)]
        earlier = baseline.runs_needed(judge.criteria)
        loaded = {run.id: run for run in runs.load(db, list({*made, *earlier} - {todays}))}
        (loaded[todays],) = runs.load(db, [todays], with_text=True)
        founding = _founding_runs(db, asked, [loaded[number] for number in made], today)
        loaded |= {run.id: run for run in founding}
        begun = {todays, *(run.id for run in founding)}
        passes.within_budget(judge, sum(asked.requests(loaded[number]) for number in begun))
        spent, edits = runs.spent_since(db, [todays, *made], last), edits_since(db, history, KIND, golden)
    plan = Plan(
        asked,
        Canary(todays, golden.version, golden_file=golden.file_version),
        replace(baseline, founding=[run.id for run in founding]),
        have_cycle=frozenset(one for one in judge.criteria if series.on(one).has_cycle(KIND.period(today))),
        is_first=last is None,
    )
    return Loaded(plan, loaded, spent, edits)


def ask(caller: Caller, loaded: Loaded) -> Gathered:
    """Today's run first, so that a judge that is down costs no baseline and spoils none."""
    plan, judge = loaded.plan, loaded.plan.asked.judge
    (today,) = caller.complete(plan.asked, [loaded.runs[plan.detail.run]], with_text=True)
    judged, completed = Judged.by(plan.asked, today), [today]
    if any(can_be_tested(judge, one) for one in judged.values()) and not plan.baseline.new_models(today):
        repeats = [loaded.runs[number] for number in plan.baseline.founding if number != today.id]
        completed += caller.complete(plan.asked, repeats, "baseline")
    has_answered = any(answer.verdicts for answer in today.replies.values())
    return Gathered(
        {**loaded.runs, **{run.id: run for run in completed}},
        prices.spent([loaded.spent, *caller.paid]),
        retirement.notice(judge, caller.space.today) if has_answered else None,
        fault_of(judged),
    )


def decide(space: Workspace, loaded: Loaded, gathered: Gathered) -> Draft[list[Result]]:
    """Each criterion's result, with the alerts and the message that follow."""
    scored = with_spending(results_of(loaded.plan, gathered.runs, space.today), gathered.spent)

    def record(ledger: Ledger) -> list[Result]:
        retirement.note(ledger, gathered.retiring)
        ledger.note_run(scored)
        return ledger.record(scored, loaded.edits)

    return space.draft(loaded.plan.asked.judge.name, announced(record))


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
