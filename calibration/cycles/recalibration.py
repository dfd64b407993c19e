"""The quarterly recalibration: plan, ask, measure, look for a fix, decide."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from calibration.alerts import decision
from calibration.cycles.calendar import should_run
from calibration.data.items import Item
from calibration.errors import DataError, NoTraffic
from calibration.grading import asking, past, probes, scoring
from calibration.grading.bias_audit import natural_measures
from calibration.grading.scoring import Judged
from calibration.jobs.job import Job, Problem, raise_once
from calibration.judges.calls import Call
from calibration.judges.judge import Judge
from calibration.notify import messages
from calibration.periods import Kind
from calibration.records.alerts import Alert, Rule
from calibration.records.results import Comparison, Decision, Result
from calibration.repair.fixes import Finder, Search
from calibration.review import sampling
from calibration.review.sampling import Sample
from calibration.stats import agreement, bias
from calibration.stats import probes as probe_stats
from calibration.stats.measure import Tested, flag, measured, unmeasurable
from calibration.store import alerts, batches, results, runs, versions
from calibration.store.runs import Run

KIND = Kind.RECALIBRATION
MISTAKES_KEPT = 200
RESUMABLE_FOR = timedelta(days=7)
RERUN, ROTATED = "rerun", "rotated examples"


@dataclass(frozen=True)
class Part:
    """One of the runs that a recalibration makes."""

    judge: Judge
    run: int
    items: Sequence[Item]
    orders: asking.Orders

    def lacking(self, job: Job) -> list[Call]:
        return asking.lacking(asking.load(job, self.run), self.items, self.orders)


@dataclass(frozen=True)
class Plan:
    job: Job
    golden_version: str
    full: Part
    extras: dict[str, Part]
    calls: int
    automatic: bool
    """Started by follow-up, so nobody is watching the terminal for its decision."""

    @property
    def judge(self) -> Judge:
        return self.full.judge

    def judged(self, with_text: bool = False) -> Judged:
        """In the order that production uses."""
        run = asking.load(self.job, self.full.run, with_text)
        return Judged.of(self.judge.scale, run, self.full.items, self.judge.orders)


def is_red_flag(alert: Alert) -> bool:
    """Whether an open alert still calls for a recalibration. One that a recalibration raised never does."""
    serious = alert.rule in (Rule.BELOW_RECALIBRATE, Rule.DRIFT)
    return serious and not Kind(alert.scope).quarterly and not alert.recalibrated


def plan(job: Job, if_due: bool = False, automatic: bool = False) -> Plan | None:
    job.lock_calls()
    judge = asking.current_judge(job)
    # A new version is follow-up's to notice; the schedule owes the quarter only one cycle.
    calendar = should_run(job, KIND, None if if_due else judge.version, if_due)
    if calendar is None:
        return None
    golden = asking.checked_golden(job.space, judge, record=True)
    items, scale = judge.scored(golden), judge.scale

    def every_order(_: Item) -> Sequence[str]:
        return probes.both_orders(scale)

    with job.space.store.writing() as db:
        # Replies from before a red flag say nothing of the judge that raised it.
        today, flags = job.space.today, filter(is_red_flag, alerts.open_alerts(db, judge.name))
        since = max(KIND.start(today), today - RESUMABLE_FOR, *(alert.opened for alert in flags))
        run = runs.resume_or_start(db, judge.name, judge.version, KIND, today, min(since, today))

        def part(purpose: str, asked: Judge, shown: Sequence[Item], orders: asking.Orders) -> Part:
            return Part(asked, runs.child(db, run, purpose, asked.version), shown, orders)

        extras = {
            probe.measure: part(
                probe.measure,
                judge,
                [i for trial in probes.trials(probe, scale, items) for i in trial],
                every_order,
            )
            for probe in probes.PROBES
        }
        if rotated := _rotated(judge):
            extras |= {
                name: part(name, asked, items, judge.orders)
                for name, asked in ((RERUN, judge), (ROTATED, rotated))
            }
    full = Part(judge, run, items, every_order)
    calls = sum(len(one.lacking(job)) for one in [full, *extras.values()]) * judge.requests_per_call
    asking.within_budget(judge, calls)
    return Plan(job, golden.version, full, extras, calls, automatic)


def ask(plan: Plan) -> Plan:
    asking.ask(plan.job, plan.judge, plan.full.lacking(plan.job), "recalibration")
    if not plan.judged().failure:
        for title, part in plan.extras.items():
            asking.ask(plan.job, part.judge, part.lacking(plan.job), title)
    return plan


def measure(plan: Plan) -> Result:
    """Kappa, the bias audit, and the comparison with the version before. Nothing is stored yet."""
    judge, judged = plan.judge, plan.judged(with_text=True)
    result = scoring.result_of(plan.job.space.today, judge, KIND, judged, plan.golden_version)
    if result.reason:
        return result
    extras = {name: asking.load(plan.job, part.run) for name, part in plan.extras.items()}
    if outage := _outage(plan, extras):
        return replace(scoring.inconclusive(result, outage), resumable=True)
    found = natural_measures(judged, judge.family) | _holdout(judged) | _stability(plan, judged, extras)
    for probe in probes.PROBES:
        found[probe.measure] = probes.measure(probe, judge.scale, plan.full.items, extras[probe.measure])
    mistakes = tuple(judged.mistakes()[:MISTAKES_KEPT])
    return replace(
        result, measures=flag(found), mistakes=mistakes, comparison=_against_last_version(plan, judged)
    )


def find_fix(plan: Plan, result: Result) -> Search | None:
    return Finder(plan.job, plan.judge, plan.judged(), result).search(plan.calls) if result.kappa else None


def decide(plan: Plan, result: Result, search: Search | None = None) -> Result:
    """Ask the experts if it is their turn, and store the result with its decision and alerts."""
    job, sample = plan.job, None
    if result.kappa:
        sample, verdict = _with_experts(plan, result, search)
        result = replace(result, decision=verdict, notes=(*result.notes, *([search.note] if search else [])))
    if search and not search.tried:
        job.problems.append(Problem(job.name, search.note, 4))
    with job.ledger() as book:
        spent = runs.load(book.db, [plan.full.run, *runs.children(book.db, plan.full.run)])
        if result.reason:
            raise_once(book, Rule.JUDGE_FAILED, KIND, f"The recalibration is inconclusive: {result.reason}")
        else:
            book.succeeded(KIND)
            for alert in book.open:
                book.save(replace(alert, recalibrated=True))
        result = book.record(scoring.with_tokens(result, spent))
        if result.kappa and (plan.automatic or sample):
            book.news.append(messages.about_result(book.standing(), result, book.series))
        if sample:
            job.batches.append(sampling.hand_out(book, sample))
    job.results.append(result)
    return result


def run(job: Job, if_due: bool = False, try_fixes: bool = False, automatic: bool = False) -> None:
    if planned := plan(job, if_due, automatic):
        result = measure(ask(planned))
        decide(planned, result, find_fix(planned, result) if try_fixes else None)


def _outage(plan: Plan, extras: dict[str, Run]) -> str | None:
    """Why the bias audit is not whole. Padding is excused, since it may be too long for a healthy judge."""
    for name, part in plan.extras.items():
        said = Judged.of(part.judge.scale, extras[name], part.items, part.orders)
        if name != probes.PADDING.measure and len(said.missing) > len(said.pairs):
            return f"the bias audit ({name}) got {said.failure}"
    return None


def _rotated(judge: Judge) -> Judge | None:
    if not judge.prompter or len(examples := judge.prompter.examples) < 2:
        return None
    return replace(judge, prompter=replace(judge.prompter, examples=examples[1:] + examples[:1]))


def _holdout(judged: Judged) -> dict[str, Tested]:
    apart = replace(judged, pairs=tuple(pair for pair in judged.pairs if pair[0].holdout)).tally
    if not apart.n:
        return {}
    reason = agreement.why_undefined(apart)
    return {
        "holdout_kappa": unmeasurable(reason)
        if reason
        else measured(agreement.kappa_interval(judged.scale, apart), apart.n)
    }


def _stability(plan: Plan, judged: Judged, extras: dict[str, Run]) -> dict[str, Tested]:
    judge = plan.judge
    if ROTATED in extras:
        said = [
            [run.answers(i.key, judge.orders(i)) for run in (judged.run, extras[RERUN], extras[ROTATED])]
            for i in plan.full.items
        ]
        verdicts = [
            tuple(judge.scale.verdict(answers) for answers in three if answers)
            for three in said
            if all(three)
        ]
        return {
            "rerun_agreement": bias.rerun_agreement(Counter(three[:2] for three in verdicts)),
            "example_agreement": probe_stats.example_agreement(verdicts),
        }
    with plan.job.space.store.reading() as db:
        canaries = [
            r for r in results.history(db, judge.name, Kind.CANARY) if r.version == judge.version and r.kappa
        ]
    if not canaries:
        return {
            "rerun_agreement": unmeasurable("this version has no baseline yet; its first canary makes one")
        }
    return {"rerun_agreement": Tested(canaries[-1].measures["rerun_agreement"])}


def _against_last_version(plan: Plan, judged: Judged) -> Comparison | None:
    judge = plan.judge
    with plan.job.space.store.reading() as db:
        recalibrated = {
            r.period for r in results.history(db, judge.name, KIND) if r.version == judge.version and r.kappa
        }
        if recalibrated - {KIND.period(plan.job.space.today)}:
            return None
        older = [
            use.version for use in reversed(versions.uses(db, judge.name)) if use.version != judge.version
        ]
        for version in older:
            before = past.judged_by(db, judge.name, version, plan.full.items)
            if before and before.scale.labels == judge.scale.labels:
                return scoring.comparison((version, judge.version), before, judged)
    return None


def _with_experts(plan: Plan, result: Result, search: Search | None) -> tuple[Sample | None, Decision]:
    """Experts get one batch a quarter, and another after a red flag unless one is still out."""
    space, judge = plan.job.space, plan.judge
    with space.store.reading() as db:
        sent = [
            b
            for b in batches.batches(db, judge.name)
            if (b.kind, b.period) == (Kind.EXPERT_REVIEW, result.period)
        ]
        back = {r.batch: r for r in results.history(db, judge.name, Kind.EXPERT_REVIEW) if r.kappa}
        red_flag = any(map(is_red_flag, alerts.open_alerts(db, judge.name)))
    sample, why_not = None, "the judge has no traffic configured"
    if judge.config.traffic and (not sent or (red_flag and sent[-1].scored_through is not None)):
        try:
            sample = sampling.draw(space, judge, Kind.EXPERT_REVIEW)
            sampling.write_files(space, sample)
        except (NoTraffic, DataError) as error:
            why_not = str(error).rstrip(".")
    batch = sample.batch if sample else sent[-1] if sent else None
    ours = batch is not None and batch.version == judge.version
    experts = back.get(batch.id) if batch and ours else None
    fix, tried = (search.fix, search.tried) if search else (None, False)
    verdict = decision.decide(result, judge.config.thresholds, experts, fix, tried)
    why_not = "the experts' batch holds another version's verdicts" if batch else why_not
    return sample, verdict if experts else decision.resting_on(verdict, ours, why_not)
