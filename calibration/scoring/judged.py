"""What one run says of some items on one criterion."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from calibration.inputs.items import Item, text_hash
from calibration.judges.calls import Answer, Run
from calibration.judges.parsing.criteria_reader import reason_in
from calibration.judges.providers import prices
from calibration.scales import INVALID, Answers, Scale
from calibration.scoring.passes import Orders, Pass
from calibration.scoring.result import Mistake
from calibration.stats import agreement
from calibration.stats.agreement import Tally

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
    def fault(self) -> str | None:
        """Why the answers can't be trusted, whatever the labels."""
        if self.incomplete:
            total = len(self.answered) + len(self.missing)
            return f"no answer for {len(self.missing)} of {total} items: {self._cause(self.missing)}"
        if self.garbled:
            invalid = self.invalid
            return (
                f"no usable verdict for {len(invalid)} of {len(self.answered)} items: {self._cause(invalid)}"
            )
        return None

    @property
    def failure(self) -> str | None:
        """Why this run says nothing of the judge's agreement, if that is so."""
        return self.fault or agreement.why_undefined(self.tally)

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
        return reason_in(least.text, self.criterion, least.verdicts)

    def mistakes(self) -> list[Mistake]:
        """The furthest from their labels first. Their reasons are left to `with_reasons`."""
        wrong = [
            (item, self.scale.verdict(said), item.labels(self.criterion))
            for item, said in self.reviewed
            if not self.right(item, said)
        ]
        wrong.sort(key=lambda one: -self.scale.steps(one[1], one[2][0]))
        return [
            Mistake(item.id, "/".join(labels), verdict, text_hash(item.fields), item.fields, item.key)
            for item, verdict, labels in wrong
        ]

    def with_reasons(self, mistakes: Sequence[Mistake]) -> tuple[Mistake, ...]:
        items = {item.key: item for item, _ in self.reviewed}
        return tuple(replace(one, reason=self.reason(items[one.seen_as or ""])) for one in mistakes)

    def _cause(self, items: Sequence[Item]) -> str:
        problems = (self.run.answer(item.key, order).problem for item in items for order in self.orders(item))
        return Counter(filter(None, problems)).most_common(1)[0][0]
