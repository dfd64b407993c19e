"""A version's baseline: which runs make it up, and today's run set against them.

It is derived from the results, so it can't fall out of step with them.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap

from calibration.judges.calls import Run, code_of
from calibration.scales import INVALID, Scale, majority
from calibration.scoring import run_results, scorer
from calibration.scoring.judged import MISTAKES_KEPT, Judged
from calibration.scoring.passes import Pass
from calibration.scoring.result import REPLY_LENGTH, Mistake, Result
from calibration.scoring.series import Series
from calibration.stats import bias_measures, drift_tests
from calibration.stats.measure import Measure
from calibration.stats.reply_lengths import reply_length
from calibration.text import count

MAX_RUNS = 12
JOINING_AGE = 3


@dataclass(frozen=True)
class Reset:
    """A version's baseline starts again with the runs after one."""

    version: str
    after_run: int
    cause: str = ""
    """Why an upgrade did that. It is empty if a person accepted the judge, which also ends its alerts."""

    def parts(self, earlier: Result, later: Result) -> bool:
        """Whether it came between two results."""
        return bool(earlier.asked and later.asked and earlier.asked.run <= self.after_run < later.asked.run)


def drifts(cycles: Sequence[Result]) -> bool:
    return cycles[-1].canary.pooled is not None or unusual_again(cycles)


def unusual_again(cycles: Sequence[Result]) -> bool:
    """Whether the last cycle is unusual, and so is one of the two before it."""
    return cycles[-1].canary.unusual and any(cycle.canary.unusual for cycle in cycles[-3:-1])


def joined(cycles: Sequence[Result], founding_runs: int) -> list[Result]:
    """Of the cycles since a baseline was founded, those that have joined it by the next cycle."""
    growth_ends = next((at for at in range(len(cycles)) if drifts(cycles[: at + 1])), len(cycles))
    old_enough = cycles[: max(0, growth_ends - JOINING_AGE + 1)]
    later = (cycle for cycle in old_enough if cycle.canary.run != cycle.canary.baseline)
    ordinary = [
        cycle
        for cycle in later
        if not (cycle.canary.unusual or cycle.canary.new_models or cycle.length_moved)
    ]
    return ordinary[: max(0, MAX_RUNS - founding_runs)]


def windows(cycles: Sequence[Result]) -> list[list[int]]:
    """For each window, the runs of the cycles to pool with the next one.

    None reaches back into a plain drift, which would then outlast the judge's recovery.
    """
    recent: list[int] = []
    for at in range(len(cycles), max(0, len(cycles) - drift_tests.WINDOWS[-1] + 1), -1):
        canary = cycles[at - 1].canary
        if canary.run == canary.baseline or unusual_again(cycles[:at]):
            break
        recent.insert(0, canary.run)
    return [recent[1 - size :] for size in drift_tests.WINDOWS if len(recent) >= size - 1]


def pooled_drift(
    scale: Scale,
    labels: drift_tests.Labels,
    members: Mapping[int, drift_tests.RunAnswers],
    recent: Sequence[Mapping[int, drift_tests.RunAnswers]],
    criteria: int,
) -> drift_tests.Drift | None:
    """The first window that is unusual against the baseline's runs outside it. Answers are given by run."""
    for window in recent:
        older = [answers for run, answers in members.items() if run not in window]
        tested = drift_tests.compare(scale, labels, older, list(window.values()), criteria)
        if tested and tested.unusual:
            return tested
    return None


@dataclass(frozen=True)
class Baseline:
    founder: Result | None
    """The result whose run founded it; None if today's is to."""
    founding: Sequence[int]
    """The runs that it started with. They are completed when items are added."""
    cycles: Sequence[Result]
    """Those since it was founded. All criteria share the founding runs, but each has cycles of its own."""
    models: tuple[str, ...] = ()
    """Those that were served when it was first tested, or last accepted."""

    @classmethod
    def of(cls, canaries: Series, resets: Sequence[Reset]) -> "Baseline":
        """From one version's results and resets. Its founding runs are not known yet."""
        last_reset = max((one.after_run for one in resets), default=0)
        accepted = max((one.after_run for one in resets if not one.cause), default=0)
        founders = [
            one
            for one in canaries.sound
            if one.canary.run == one.canary.baseline and one.canary.run > accepted
        ]
        founder = next((one for one in reversed(founders) if one.canary.run > last_reset), None)
        cycles = canaries.on_baseline(founder.canary.run) if founder else []
        return cls(founder, (), cycles, founders[0].canary.models if founders else ())

    def on(self, criterion: str) -> "Baseline":
        return replace(self, cycles=[cycle for cycle in self.cycles if cycle.criterion == criterion])

    @property
    def last_cycles(self) -> list[int]:
        return [cycle.canary.run for cycle in self.cycles[1 - drift_tests.WINDOWS[-1] :]]

    @property
    def members(self) -> list[int]:
        return [*self.founding, *(cycle.canary.run for cycle in joined(self.cycles, len(self.founding)))]

    def runs_needed(self, criteria: Iterable[str]) -> set[int]:
        """Its members and last cycles. While the founding runs are not known, a few more may be named."""
        return {run for own in map(self.on, criteria) for run in [*own.members, *own.last_cycles]}

    def new_models(self, today: Run) -> tuple[str, ...]:
        return tuple(model for model in today.models if self.models and model not in self.models)

    def test(
        self, result: Result, asked: Pass, today: Judged, loaded: Mapping[int, Run], is_cycle: bool
    ) -> Result:
        """Of one criterion's baseline. `loaded` has the runs of its members and its last cycles."""
        scale = today.scale
        criterion = today.criterion
        labels = list(map(today.labels, asked.items))

        answers = {
            run.id: [run.answers(item.key, asked.orders(item), criterion) for item in asked.items]
            for run in [*(loaded[number] for number in {*self.members, *self.last_cycles}), today.run]
        }
        members = [loaded[run] for run in self.members]
        sound = [
            run for run in members if not Judged.of(criterion, scale, run, asked.items, asked.orders).garbled
        ]
        usual = {run.id: answers[run.id] for run in sound or members[:1]}
        base = list(usual.values())
        last_three = [answers[run] for run in [*self.last_cycles[-2:], today.run.id]]
        verdicts = [tuple(scale.verdict(said) for said in item if said) for item in zip(*base, strict=True)]
        tested = (
            drift_tests.compare(scale, labels, base, last_three[-1:], result.criteria)
            if self.founder
            else None
        )
        counts = is_cycle and tested is not None
        recent = [{run: answers[run] for run in [*own, today.run.id]} for own in windows(self.cycles)]
        lost = 0
        if self.cycles:
            lost = _changes_lost(asked, criterion, loaded[next(iter(usual))], loaded[self.last_cycles[-1]])
        measures = (run_results.free_measures(today) if result.kappa else {}) | {
            "rerun_agreement": bias_measures.rerun_agreement(Counter(verdicts))
        }
        usually = {item.id: majority(said) for item, said in zip(asked.items, verdicts, strict=True)}
        mistakes = _broken_first(today, usually if self.founder else {})
        knows_noise = result.kappa and len(base) >= drift_tests.MIN_BASELINE_RUNS
        fall = (
            drift_tests.smallest_fall(scale, labels, base, MAX_RUNS, result.criteria) if knows_noise else None
        )
        notes = _notes(sum(map(any, base)), lost)
        result = result.with_detail(
            baseline=self.founding[0],
            drift=tested,
            changes_lost=lost,
            pooled=pooled_drift(scale, labels, usual, recent, result.criteria) if counts else None,
            smallest_fall=fall,
            declining=counts and drift_tests.declines(scale, labels, base, last_three, result.criteria),
            new_models=self.new_models(today.run),
        )
        result = scorer.with_measures(result, measures)
        lengths = {REPLY_LENGTH: _reply_length(asked, sound, today.run)} if self.founder else {}
        return replace(result, measures=result.measures | lengths, mistakes=mistakes).with_notes(*notes)


def _reply_length(asked: Pass, baseline: Sequence[Run], today: Run) -> Measure:
    """An edit of a Python judge may change its replies, so only runs of the same code count.

    Nor does a reply that lacks a verdict, which is told of in its own right.
    """
    calls = [(item.key, order) for item in asked.items for order in asked.orders(item)]
    code = code_of(today.replies.values())

    def has_same_code(run: Run) -> bool:
        return all(code.get(name, own) == own for name, own in code_of(run.replies.values()).items())

    def lengths(run: Run) -> list[int]:
        return [
            answer.length if answer.verdicts and INVALID not in answer.verdicts.values() else 0
            for answer in starmap(run.answer, calls)
        ]

    return reply_length([lengths(run) for run in baseline if has_same_code(run)], lengths(today))


def _notes(runs_had: int, lost: int) -> Iterator[str]:
    needed = drift_tests.MIN_BASELINE_RUNS
    if runs_had < needed:
        yield f"drift is not measurable: the baseline has {runs_had} of the {needed} runs it needs"
    if lost >= drift_tests.MIN_EFFECT:
        yield (
            f"{count(lost, 'item')} whose verdicts had changed were edited or removed, so the canary can no "
            "longer see whether they change back"
        )


def _changes_lost(asked: Pass, criterion: str, first: Run, last: Run) -> int:
    """Of the items on which the last cycle differed from the baseline, how many are not asked any more."""
    changed = {
        key
        for (key, order), answer in last.replies.items()
        if answer.verdicts
        and first.answer(key, order).verdicts.get(criterion) not in (None, answer.verdicts[criterion])
    }
    return len(changed - {item.key for item in asked.items})


def _broken_first(today: Judged, usually: Mapping[str, tuple[str, ...]]) -> tuple[Mistake, ...]:
    """Today's mistakes, those that the baseline mostly had right coming first."""
    labels = {item.id: item.labels(today.criterion) for item, _ in today.reviewed}

    def with_past(mistake: Mistake) -> Mistake:
        usual = usually.get(mistake.id, ())
        return (
            replace(mistake, was=usual[0]) if len(usual) == 1 and usual[0] in labels[mistake.id] else mistake
        )

    return today.with_reasons(
        sorted(map(with_past, today.mistakes()), key=lambda one: not one.was)[:MISTAKES_KEPT]
    )
