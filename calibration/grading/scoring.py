"""Turns a run's replies into a result."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from calibration.data.items import Item
from calibration.grading.passes import Orders, Pass
from calibration.judges.judge import Judge
from calibration.periods import Kind
from calibration.records.results import Asked, Canary, Comparison, Mistake, Result, Score
from calibration.scales import INVALID, Answers, Scale
from calibration.stats import agreement, bias, leniency, raters
from calibration.stats.agreement import Tally
from calibration.stats.measure import Tested, sign_test
from calibration.store.runs import Run
from calibration.text import ending

MAX_INVALID = 0.20
MAX_MISSING = 0.05


@dataclass(frozen=True)
class Judged:
    """The items that a run has answers for, in the orders that count."""

    scale: Scale
    run: Run
    orders: Orders
    pairs: tuple[tuple[Item, Answers], ...]
    missing: tuple[Item, ...]

    @classmethod
    def of(cls, scale: Scale, run: Run, items: Sequence[Item], orders: Orders) -> "Judged":
        said = [(item, run.answers(item.key, orders(item))) for item in items]
        pairs = tuple((item, answers) for item, answers in said if answers)
        return cls(scale, run, orders, pairs, tuple(item for item, answers in said if not answers))

    @classmethod
    def by(cls, asked: Pass, run: Run) -> "Judged":
        return cls.of(asked.judge.scale, run, asked.items, asked.orders)

    @property
    def labelled(self) -> list[tuple[Answers, tuple[str, ...]]]:
        return [(answers, item.labels) for item, answers in self.pairs]

    @property
    def tally(self) -> Tally:
        return Tally.weighted(self.scale, ((said, item.labels, item.weight) for item, said in self.pairs))

    @property
    def invalid(self) -> list[Item]:
        return [item for item, answers in self.pairs if INVALID in answers]

    @property
    def garbled(self) -> bool:
        return len(self.invalid) > MAX_INVALID * len(self.pairs)

    @property
    def incomplete(self) -> bool:
        return len(self.missing) > MAX_MISSING * (len(self.pairs) + len(self.missing))

    @property
    def failure(self) -> str | None:
        """Why this run says nothing of the judge's agreement, if that is so."""
        if self.incomplete:
            total = len(self.pairs) + len(self.missing)
            return f"no answer for {len(self.missing)} of {total} items: {self._cause(self.missing)}"
        if self.garbled:
            invalid = self.invalid
            return f"no usable verdict for {len(invalid)} of {len(self.pairs)} items: {self._cause(invalid)}"
        return agreement.why_undefined(self.tally)

    def right(self, item: Item, answers: Answers) -> bool:
        return self.scale.verdict(answers) in item.labels

    def reason(self, item: Item) -> str:
        """The end of what the judge said of an item, in the order least in line with its label."""
        answers = [self.run.answer(item.key, order) for order in self.orders(item)]
        return ending(min(answers, key=lambda answer: answer.verdict in item.labels).text)

    def mistakes(self) -> list[Mistake]:
        """The furthest from their labels first."""
        wrong = [(item, self.scale.verdict(said)) for item, said in self.pairs if not self.right(item, said)]
        wrong.sort(key=lambda one: -self.scale.steps(one[1], one[0].labels[0]))
        return [
            Mistake(item.id, "/".join(item.labels), verdict, item.fields, item.key, self.reason(item))
            for item, verdict in wrong
        ]

    def _cause(self, items: Sequence[Item]) -> str:
        problems = (self.run.answer(item.key, order).problem for item in items for order in self.orders(item))
        return Counter(filter(None, problems)).most_common(1)[0][0]


def result_of(today: date, judge: Judge, judged: Judged, detail: Asked) -> Result:
    score = Score(judge.scale, len(judged.pairs), len(judged.invalid), len(judged.missing), judged.failure)
    result = Result(
        judge.name,
        judge.version,
        Kind.CANARY if isinstance(detail, Canary) else Kind.RECALIBRATION,
        today,
        score,
        replace(detail, resumable=judged.incomplete and not judged.garbled, models=judged.run.models),
        notes=tuple(filter(None, [judge.scale.doubt])),
    )
    return result if score.reason else with_kappa(result, judged.tally)


def inconclusive(result: Result, reason: str) -> Result:
    score = result.score
    return replace(result, score=Score(score.scale, score.n, score.invalid, score.missing, reason))


def with_kappa(result: Result, tally: Tally) -> Result:
    scale = result.score.scale
    kappa = agreement.kappa_interval(scale, tally)
    verdicts = {verdict for cell in tally.cells for verdict in cell.verdicts} - {INVALID}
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
    scale = judged.scale
    names = sorted({rater for item, _ in judged.pairs for rater in item.votes})
    votes = Counter((said, tuple(item.votes.get(name, "") for name in names)) for item, said in judged.pairs)
    found = leniency.table_measures(scale, judged.tally) | raters.rater_measures(scale, names, votes)
    if not scale.pairwise:
        return found
    both = Counter(filter(None, (judged.run.answers(item.key, ("ab", "ba")) for item, _ in judged.pairs)))
    if both:
        return found | bias.position_both_orders(both)
    swapped = np.array([judged.orders(item) == ("ba",) for item, _ in judged.pairs], float)
    return found | bias.position_one_order(bias.Sample.of(scale, judged.labelled), swapped)


def comparison(names: Sequence[str], first: Judged, second: Judged) -> Comparison | None:
    """Paired on the items that both answered. None if kappa would mean nothing on those."""
    before: Mapping[str, Answers] = {item.id: answers for item, answers in first.pairs}
    shared = [(item, before[item.id], answers) for item, answers in second.pairs if item.id in before]
    if agreement.why_undefined(Tally.of(second.scale, ((now, item.labels) for item, _, now in shared))):
        return None
    moves = [(item.id, first.right(item, then), second.right(item, now)) for item, then, now in shared]
    broken = tuple(name for name, then, now in moves if then and not now)
    fixed = tuple(name for name, then, now in moves if now and not then)
    gain = agreement.kappa_gain(second.scale, ((then, now, i.labels, i.weight) for i, then, now in shared))
    # Counting what broke tests kappa's change only where every mistake costs the same.
    alike = not second.scale.ordinal and len({item.weight for item, _, _ in shared}) == 1
    p = sign_test(len(broken), len(fixed)) if alike else gain.p
    return Comparison(names[0], names[1], len(shared), gain.interval, broken, fixed, p)
