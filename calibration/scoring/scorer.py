"""Turns a run's replies into a result."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np

from calibration.inputs.items import EDITION, Item
from calibration.judges.calls import Answer, code_of
from calibration.judges.judge import Judge
from calibration.judges.parsing.criteria_reader import reason_in
from calibration.judges.providers import prices
from calibration.periods import Kind
from calibration.scales import INVALID, Answers, Scale
from calibration.scoring.passes import Orders, Pass
from calibration.scoring.result import Asked, Canary, Comparison, Mistake, Result, Score
from calibration.stats import agreement, bias_measures, leniency, raters
from calibration.stats.agreement import Tally
from calibration.stats.measure import Tested, sign_test
from calibration.store.runs import Run

MAX_INVALID = 0.20
MAX_MISSING = 0.05
MISTAKES_KEPT = 200


@dataclass(frozen=True)
class Judged:
    """The items that a run has answers for on one criterion, in the orders that count."""

    criterion: str
    scale: Scale
    run: Run
    orders: Orders
    answered: tuple[tuple[Item, Answers], ...]
    missing: tuple[Item, ...]

    @classmethod
    def of(cls, criterion: str, scale: Scale, run: Run, items: Sequence[Item], orders: Orders) -> "Judged":
        said = [(item, run.answers(item.key, orders(item), criterion)) for item in items]
        answered = tuple((item, answers) for item, answers in said if answers)
        return cls(
            criterion, scale, run, orders, answered, tuple(item for item, answers in said if not answers)
        )

    @classmethod
    def by(cls, asked: Pass, run: Run, orders: Orders | None = None) -> dict[str, "Judged"]:
        """For each criterion."""
        scales = asked.judge.scales.items()
        return {name: cls.of(name, scale, run, asked.items, orders or asked.orders) for name, scale in scales}

    def labels(self, item: Item) -> tuple[str, ...]:
        """None if people gave it none, or found the criterion not applicable."""
        return self.scale.applicable(item.labels(self.criterion))

    @cached_property
    def pairs(self) -> list[tuple[Item, Answers]]:
        """The answered items that have a label on the scale."""
        return [(item, answers) for item, answers in self.answered if self.labels(item)]

    @property
    def reviewed(self) -> list[tuple[Item, Answers]]:
        """The same, with those that people found not applicable."""
        return [(item, answers) for item, answers in self.answered if item.labels(self.criterion)]

    @property
    def labelled(self) -> list[tuple[Answers, tuple[str, ...]]]:
        return [(answers, self.labels(item)) for item, answers in self.pairs]

    @cached_property
    def tally(self) -> Tally:
        cases = ((said, item.labels(self.criterion), item.weight) for item, said in self.reviewed)
        return Tally.weighted(self.scale, cases)

    @property
    def invalid(self) -> list[Item]:
        return [item for item, answers in self.answered if INVALID in answers]

    @property
    def garbled(self) -> bool:
        return len(self.invalid) > MAX_INVALID * len(self.answered)

    @property
    def incomplete(self) -> bool:
        return len(self.missing) > MAX_MISSING * (len(self.answered) + len(self.missing))

    @property
    def answered_well(self) -> bool:
        return bool(self.answered) and not (self.incomplete or self.garbled)

    @property
    def failure(self) -> str | None:
        """Why this run says nothing of the judge's agreement, if that is so."""
        if self.incomplete:
            total = len(self.answered) + len(self.missing)
            return f"no answer for {len(self.missing)} of {total} items: {self._cause(self.missing)}"
        if self.garbled:
            invalid = self.invalid
            return (
                f"no usable verdict for {len(invalid)} of {len(self.answered)} items: {self._cause(invalid)}"
            )
        return agreement.why_undefined(self.tally)

    @property
    def spent(self) -> Answer:
        """The tokens and cost of its answers."""
        return prices.total(
            self.run.answer(item.key, order) for item, _ in self.answered for order in self.orders(item)
        )

    def right(self, item: Item, answers: Answers) -> bool:
        return self.scale.verdict(answers) in item.labels(self.criterion)

    def reason(self, item: Item) -> str:
        """What the judge said of an item, in the order least in line with its label."""
        answers = [self.run.answer(item.key, order) for order in self.orders(item)]
        least = min(answers, key=lambda answer: answer.verdicts.get(self.criterion) in self.labels(item))
        return reason_in(least.text, self.criterion)

    def mistakes(self) -> list[Mistake]:
        """The furthest from their labels first. Their reasons are left to `with_reasons`."""
        wrong = [
            (item, self.scale.verdict(said), item.labels(self.criterion))
            for item, said in self.reviewed
            if not self.right(item, said)
        ]
        wrong.sort(key=lambda one: -self.scale.steps(one[1], one[2][0]))
        return [
            Mistake(item.id, "/".join(labels), verdict, item.fields, item.key)
            for item, verdict, labels in wrong
        ]

    def with_reasons(self, mistakes: Sequence[Mistake]) -> tuple[Mistake, ...]:
        items = {item.key: item for item, _ in self.reviewed}
        return tuple(replace(one, reason=self.reason(items[one.seen_as or ""])) for one in mistakes)

    def _cause(self, items: Sequence[Item]) -> str:
        problems = (self.run.answer(item.key, order).problem for item in items for order in self.orders(item))
        return Counter(filter(None, problems)).most_common(1)[0][0]


def result_of(today: date, judge: Judge, judged: Judged, detail: Asked) -> Result:
    invalid, missing = (
        sum(bool(judged.labels(item)) for item in own) for own in (judged.invalid, judged.missing)
    )
    score = Score(judged.scale, len(judged.pairs), invalid, missing, judged.failure)
    result = Result(
        judge.name,
        judge.version,
        Kind.CANARY if isinstance(detail, Canary) else Kind.RECALIBRATION,
        today,
        score,
        replace(
            detail,
            resumable=judged.incomplete and not judged.garbled,
            models=judged.run.models,
            code=code_of(judged.run.replies.values()),
            rendering=EDITION,
            lacks_labels=judged.answered_well and bool(score.reason),
        ),
        notes=tuple(filter(None, [judged.scale.doubt])),
        criterion=judged.criterion,
        criteria=len(judge.criteria),
    )
    return result if score.reason else with_kappa(result, judged.tally)


def all_fail(judged: Mapping[str, Judged]) -> bool:
    return all(one.failure for one in judged.values())


def with_spending(results: Sequence[Result], spent: Answer) -> list[Result]:
    """Shared out evenly, so that a run's results add up to what it cost."""

    def share(total: int, place: int) -> int:
        return total // len(results) + (place < total % len(results))

    return [
        one.with_detail(
            input_tokens=share(spent.input_tokens, at),
            output_tokens=share(spent.output_tokens, at),
            cost=spent.cost and spent.cost / len(results),
        )
        for at, one in enumerate(results)
    ]


def inconclusive(result: Result, reason: str) -> Result:
    score = result.score
    return replace(result, score=Score(score.scale, score.n, score.invalid, score.missing, reason))


def with_kappa(result: Result, tally: Tally) -> Result:
    scale = result.score.scale
    kappa = agreement.kappa_interval(scale, tally)
    verdicts = {verdict for cell in tally.cells for verdict in cell.verdicts if verdict in scale.labels}
    one_class = bool(scale.cuts) and len(verdicts) == 1
    slips = {
        "kappa is surely under zero: are the labels, aliases or cuts the wrong way round?": kappa.high < 0,
        "every score falls in one class: do the cuts fit the range of the scores?": one_class,
    }
    score = replace(
        result.score,
        tally=tally,
        kappa=kappa,
        plain_kappa=agreement.kappa(scale, tally, weighted=False) if scale.ordinal else None,
        agreement=round(float(np.trace(agreement.table(scale, tally))), 9),
    )
    return replace(result, score=score).with_notes(*(slip for slip, likely in slips.items() if likely))


def free_measures(judged: Judged) -> dict[str, Tested]:
    """The measures that cost no extra call."""
    scale, criterion = judged.scale, judged.criterion
    voted = [(said, item.on(criterion).votes) for item, said in judged.pairs]
    names = sorted({rater for _, own in voted for rater in own})
    votes = Counter((said, tuple(own.get(name, "") for name in names)) for said, own in voted)
    found = leniency.table_measures(scale, judged.tally) | raters.rater_measures(scale, names, votes)
    if not scale.pairwise:
        return found
    answers = (judged.run.answers(item.key, scale.form.orders, criterion) for item, _ in judged.pairs)
    both = Counter(map(scale.on_scale, filter(None, answers)))
    if both:
        return found | bias_measures.position_both_orders(both)
    swapped = np.array([judged.orders(item) == ("ba",) for item, _ in judged.pairs], float)
    return found | bias_measures.position_one_order(bias_measures.Sample.of(scale, judged.labelled), swapped)


def comparison(names: Sequence[str], first: Judged, second: Judged, criteria: int = 1) -> Comparison | None:
    """Paired on the items that both answered. None if kappa would mean nothing on those."""
    before: Mapping[str, Answers] = {item.id: answers for item, answers in first.pairs}
    shared = [(item, before[item.id], answers) for item, answers in second.pairs if item.id in before]
    if agreement.why_undefined(
        Tally.of(second.scale, ((now, second.labels(item)) for item, _, now in shared))
    ):
        return None
    moves = [(item.id, first.right(item, then), second.right(item, now)) for item, then, now in shared]
    broken = tuple(name for name, then, now in moves if then and not now)
    fixed = tuple(name for name, then, now in moves if now and not then)
    cases = [(then, now, item.labels(second.criterion), item.weight) for item, then, now in shared]
    gain = agreement.kappa_gain(second.scale, cases)
    # Counting what broke tests kappa's change only where every mistake costs the same.
    alike = not second.scale.ordinal and len({item.weight for item, _, _ in shared}) == 1
    p = sign_test(len(broken), len(fixed)) if alike else gain.p
    worsens = leniency.worsened(
        second.scale,
        Tally.weighted(second.scale, ((then, labels, weight) for then, _, labels, weight in cases)),
        Tally.weighted(second.scale, (case[1:] for case in cases)),
    )
    return Comparison(
        first=names[0],
        second=names[1],
        n=len(shared),
        gain=gain.interval,
        broken=broken,
        fixed=fixed,
        p=p,
        criterion=second.criterion,
        criteria=criteria,
        worsens=worsens,
        catches={
            "fail_recall": _catches(first, second, second.scale.fails),
            "applicability": _catches(first, second, lambda word: word == second.scale.not_applicable),
        },
    )


def _catches(first: Judged, second: Judged, is_sought: Callable[[str], bool]) -> tuple[int, int]:
    """Of the items with some labels, how many only the first gave such a verdict, and only the second."""
    before = {item.id: answers for item, answers in first.answered}
    caught = Counter(
        (is_sought(first.scale.verdict(before[item.id])), is_sought(second.scale.verdict(answers)))
        for item, answers in second.reviewed
        if item.id in before and all(map(is_sought, item.labels(second.criterion)))
    )
    return caught[True, False], caught[False, True]
