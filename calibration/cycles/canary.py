"""The weekly canary: plan, ask, assess."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from calibration.cycles.calendar import should_run
from calibration.data.items import Item
from calibration.grading import asking, baseline, rereading, scoring
from calibration.grading.scoring import Judged
from calibration.jobs.job import Job
from calibration.judges.judge import Judge
from calibration.periods import Kind
from calibration.records.alerts import Rule
from calibration.records.results import Mistake, Result
from calibration.scales import majority
from calibration.stats import bias, drift
from calibration.stats.measure import flag
from calibration.store import runs
from calibration.store.database import Db
from calibration.store.runs import Run
from calibration.text import count

MISTAKES_KEPT = 25
CACHED = (
    "the provider returned the very responses of an earlier run, so a gateway is answering from its cache. "
    "Turn caching off for this judge, through headers or params"
)


@dataclass(frozen=True)
class Plan:
    job: Job
    judge: Judge
    golden_version: str
    items: Sequence[Item]
    run: int
    founder: Result | None
    """The result whose run founded the baseline; None if today's is to."""
    founding_runs: Sequence[int]
    """The runs that the baseline started with. They are completed when items are added."""
    cycles: Sequence[Result]
    """Those since the baseline was founded."""
    repeats_period: bool
    last_result: int | None
    """The version's last conclusive one. What was spent since then is today's."""

    def judged(self, run: Run) -> Judged:
        return Judged.of(self.judge.scale, run, self.items, self.judge.orders)


def plan(job: Job, if_due: bool = False) -> Plan | None:
    """Check the judge and its golden set, and work out what to ask. None if nothing is due."""
    job.lock_calls()
    judge = asking.current_judge(job)
    calendar = should_run(job, Kind.CANARY, judge.version, if_due)
    if calendar is None:
        return None
    golden = asking.checked_golden(job.space, judge, record=True)
    items = [item for item in judge.scored(golden) if not item.holdout]
    series = [result for result in calendar.history if result.version == judge.version and result.kappa]
    today = job.space.today
    with job.space.store.writing() as db:
        run = runs.resume_or_start(
            db, judge.name, judge.version, Kind.CANARY, today, Kind.CANARY.start(today)
        )
        reset = runs.baseline_reset(db, judge.name, judge.version)
        founders = [
            result for result in series if result.run == result.baseline and (result.run or 0) > reset
        ]
        founder = founders[-1] if founders else None
        cycles = [result for result in series if founder and result.cycle and result.baseline == founder.run]
        first = founder.run if founder and founder.run else run
        compared = [*baseline.joined(cycles, 0), *cycles[-baseline.JOINING_AGE :]]
        used = {first, *runs.children(db, first), *(cycle.run or 0 for cycle in compared), run}
        rereading.bring_up_to_date(db, judge, items, sorted(used))
        founding = _founding_runs(db, judge, items, first, today)
        needed = {one.id: one for one in [*founding, *runs.load(db, [run])]}.values()
        calls = sum(len(asking.lacking(one, items, judge.orders)) for one in needed)
        asking.within_budget(judge, calls * judge.requests_per_call)
    repeats = any(result.cycle and result.period == calendar.period for result in series)
    last = max((result.id for result in series), default=None)
    founding_runs = [one.id for one in founding]
    return Plan(job, judge, golden.version, items, run, founder, founding_runs, cycles, repeats, last)


def ask(plan: Plan) -> Plan:
    """Today's run first, so that a judge that is down costs no baseline and spoils none."""
    job, judge = plan.job, plan.judge
    asking.ask(job, judge, asking.lacking(asking.load(job, plan.run), plan.items, judge.orders), "canary")
    today = asking.load(job, plan.run)
    if not plan.judged(today).failure and not _new_models(plan, today):
        with job.space.store.reading() as db:
            founding = runs.load(db, [run for run in plan.founding_runs if run != plan.run])
        calls = [call for run in founding for call in asking.lacking(run, plan.items, judge.orders)]
        asking.ask(job, judge, calls, "baseline")
    if any(answer.verdict for answer in today.replies.values()):
        asking.check_retirement(job, judge)
    return plan


def assess(plan: Plan) -> Result:
    """Score today's run, test it against the baseline, and store the result with its alerts."""
    job = plan.job
    members = [
        *plan.founding_runs,
        *(c.run or 0 for c in baseline.joined(plan.cycles, len(plan.founding_runs))),
    ]
    with job.space.store.reading() as db:
        first, today = runs.load(db, [members[0], plan.run], with_text=True)
        usual = [first, *(run for run in runs.load(db, members[1:]) if not plan.judged(run).garbled)]
        earlier = runs.load(db, [cycle.run or 0 for cycle in plan.cycles[-2:]])
        paid_for = [plan.run, members[0], *runs.children(db, members[0])]
        given, made = runs.tokens_since(db, paid_for, plan.last_result)
    judged = plan.judged(today)
    result = scoring.result_of(job.space.today, plan.judge, Kind.CANARY, judged, plan.golden_version)
    result = replace(result, input_tokens=given, output_tokens=made)
    if result.kappa and any(
        _repeats_responses(today, run) for run in [*usual, *earlier] if run.id != today.id
    ):
        result = scoring.inconclusive(result, CACHED)
    if result.kappa:
        result = _against_baseline(plan, result, judged, usual, earlier)
    with job.ledger() as book:
        if result.reason:
            book.raise_(Rule.JUDGE_FAILED, Kind.CANARY, f"The canary is inconclusive: {result.reason}")
        else:
            book.succeeded(Kind.CANARY)
        result = book.record(result)
    job.results.append(result)
    return result


def run(job: Job, if_due: bool = False) -> None:
    if planned := plan(job, if_due):
        assess(ask(planned))


def _founding_runs(db: Db, judge: Judge, items: Sequence[Item], first: int, today: date) -> list[Run]:
    """The first run and its repeats, with a new one in place of any that came out garbled."""
    founder, *repeats = runs.load(db, [first, *runs.children(db, first)])
    usable = [
        founder,
        *(run for run in repeats if not Judged.of(judge.scale, run, items, judge.orders).garbled),
    ]
    while len(usable) < judge.config.baseline_runs:
        usable.append(Run(runs.start(db, judge.name, judge.version, "baseline", today, first)))
    return usable


def _new_models(plan: Plan, today: Run) -> tuple[str, ...]:
    known = plan.founder.models if plan.founder else ()
    return tuple(model for model in today.models if known and model not in known)


def _repeats_responses(today: Run, other: Run) -> bool:
    ids = {key: answer.response_id for key, answer in today.replies.items() if answer.response_id}
    repeated = {name for key, name in ids.items() if other.answer(*key).response_id == name}
    # Counted by distinct id, since some servers give every response the same one.
    return len(repeated) > 0.9 * len(today.replies)


def _against_baseline(
    plan: Plan, result: Result, judged: Judged, usual: list[Run], earlier: list[Run]
) -> Result:
    scale, labels = plan.judge.scale, [item.labels for item in plan.items]

    def answers(run: Run) -> drift.RunAnswers:
        return [run.answers(item.key, plan.judge.orders(item)) for item in plan.items]

    base, today = list(map(answers, usual)), answers(judged.run)
    verdicts = [tuple(scale.verdict(said) for said in item if said) for item in zip(*base, strict=True)]
    tested = drift.compare(scale, labels, base, today) if plan.founder else None
    lost = _changes_lost(plan, usual[0], earlier[-1]) if earlier else 0
    cycles = [*map(answers, earlier), today]
    runs_had = sum(map(any, base))
    needed = drift.MIN_BASELINE_RUNS
    notes = {
        f"drift is not measurable: the baseline has {runs_had} of the {needed} runs it needs": runs_had
        < needed,
        f"{count(lost, 'item')} whose verdicts had changed were edited or removed, so the canary can no "
        "longer see whether they change back": lost >= drift.MIN_EFFECT,
    }
    return replace(
        result,
        baseline=plan.founding_runs[0],
        drift=tested,
        changes_lost=lost,
        declining=bool(tested) and not plan.repeats_period and drift.declines(scale, labels, base, cycles),
        new_models=_new_models(plan, judged.run),
        measures=flag(
            scoring.free_measures(judged) | {"rerun_agreement": bias.rerun_agreement(Counter(verdicts))}
        ),
        mistakes=_mistakes(plan, judged, plan.judged(usual[0]), verdicts),
        notes=(*result.notes, *(note for note, applies in notes.items() if applies)),
    )


def _changes_lost(plan: Plan, first: Run, last: Run) -> int:
    """Of the items on which the last cycle differed from the baseline, how many are not asked any more."""
    changed = {
        key
        for (key, order), answer in last.replies.items()
        if answer.verdict and first.answer(key, order).verdict not in (None, answer.verdict)
    }
    return len(changed - {item.key for item in plan.items})


def _mistakes(
    plan: Plan, today: Judged, then: Judged, verdicts: Sequence[tuple[str, ...]]
) -> tuple[Mistake, ...]:
    """Today's mistakes, those that the baseline mostly had right coming first."""
    usually = {item.id: (item, majority(said)) for item, said in zip(plan.items, verdicts, strict=True)}

    def with_past(mistake: Mistake) -> Mistake:
        item, usual = usually[mistake.id]
        broke = plan.founder and len(usual) == 1 and usual[0] in item.labels
        return replace(mistake, was=usual[0], reason_then=then.reason(item)) if broke else mistake

    return tuple(sorted(map(with_past, today.mistakes()), key=lambda one: not one.was)[:MISTAKES_KEPT])
