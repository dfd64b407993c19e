"""The two designs of a draw. Each gives every row a share, and picks from the rows that are fetched."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

Mix = Mapping[str, Mapping[str, int]]
"""By criterion, of one judge or of a group, the rows with each readable verdict."""

EVEN_PART = 0.3
"""Of a shared batch, the part that is spread over all rows alike."""
MAX_EQUAL_STRATA = 3
MIN_STRATUM = 2


@dataclass(frozen=True)
class Shares:
    """A row's share is the sum of a term for each of its verdicts."""

    terms: Mapping[str, Mapping[str, float]]

    def of(self, verdicts: Mapping[str, str]) -> float:
        return sum(self.terms[criterion][verdict] for criterion, verdict in verdicts.items())


@dataclass(frozen=True)
class Candidate:
    luck: float
    """Between 0 and 1, from the seeded hash of its id."""
    content: str
    item: Any
    """A design hands it back, and never looks into it."""
    verdicts: dict[str, str]


@dataclass(frozen=True)
class Drawn:
    item: Any
    verdicts: dict[str, str]
    chance: float


class Design(Protocol):
    """It is offered each row whose luck is at most `reach` times its share."""

    @property
    def shares(self) -> Shares: ...

    def offer(self, candidate: Candidate) -> None: ...

    def withdraw(self, share: float) -> None:
        """This much of the shares belongs to rows that can't be drawn."""

    def has_enough(self) -> bool: ...

    def drawn(self) -> list[Drawn]: ...


def design(mix: Mix, size: int, reach: int, is_for_a_rate: bool = False) -> Design:
    if len(mix) > 1:
        return _Shared(_shared_shares(mix, is_for_a_rate), size, reach)
    ((criterion, own),) = mix.items()
    return _Strata(criterion, own, portions(own, is_for_a_rate), size, reach)


def portions(rows: Mapping[str, int], is_for_a_rate: bool = False) -> dict[str, float]:
    """Each verdict's part of a batch. Equal parts suit kappa, unless the commonest gets too few labels."""
    are_equal = len(rows) <= MAX_EQUAL_STRATA and not is_for_a_rate
    parts = {verdict: 1.0 if are_equal else math.sqrt(n) for verdict, n in rows.items()}
    return {verdict: part / sum(parts.values()) for verdict, part in parts.items()}


def allocate(available: Mapping[str, int], size: int, wanted: Mapping[str, float]) -> dict[str, int]:
    """`size` in the wanted portions; a short stratum gives all it has, and the rest is shared out."""
    quotas = dict.fromkeys(sorted(available), 0)

    def claim(stratum: str) -> tuple[bool, float, int]:
        """To the next place, by Sainte-Laguë's method."""
        return quotas[stratum] < MIN_STRATUM, wanted[stratum] / (quotas[stratum] + 0.5), available[stratum]

    for _ in range(min(size, sum(available.values()))):
        quotas[max((one for one in quotas if quotas[one] < available[one]), key=claim)] += 1
    return quotas


@dataclass
class _Strata:
    """For one criterion: a quota of items for each verdict. Only rows that may be drawn are kept."""

    criterion: str
    rows: Mapping[str, int]
    portions: Mapping[str, float]
    size: int
    reach: int
    luckiest: defaultdict[str, list[Candidate]] = field(default_factory=lambda: defaultdict(list))

    @property
    def shares(self) -> Shares:
        return Shares({self.criterion: {verdict: 1 / rows for verdict, rows in self.rows.items()}})

    def offer(self, candidate: Candidate) -> None:
        own = self.luckiest[candidate.verdicts[self.criterion]]
        own[:] = sorted([*own, candidate], key=lambda one: (one.luck, one.content))[: self.size]

    def withdraw(self, share: float) -> None:
        """A stratum's rows all have one chance, whichever are left."""

    def has_enough(self) -> bool:
        """Whether each verdict could fill a batch alone, or has given all that it has."""
        return all(self.reach >= rows or len(self.luckiest[v]) == self.size for v, rows in self.rows.items())

    def drawn(self) -> list[Drawn]:
        available = {verdict: len(self.luckiest[verdict]) for verdict in self.rows}
        quotas = allocate(available, self.size, self.portions)
        return [
            Drawn(one.item, one.verdicts, n / self.rows[verdict])
            for verdict, n in quotas.items()
            for one in self.luckiest[verdict][:n]
        ]


@dataclass
class _Shared:
    """For several: Pareto order sampling, with chances that favour each criterion's rare verdicts."""

    shares: Shares
    size: int
    reach: int
    whole: float = 1.0
    """The sum of the shares of all rows that can be drawn."""
    offered: list[tuple[float, Candidate]] = field(default_factory=list)

    def offer(self, candidate: Candidate) -> None:
        self.offered.append((self.shares.of(candidate.verdicts), candidate))

    def withdraw(self, share: float) -> None:
        self.whole -= share

    def has_enough(self) -> bool:
        """Whether every row was offered, or none of the others could outrank those that are drawn."""
        if all(self.reach * term >= 1 for own in self.shares.terms.values() for term in own.values()):
            return True
        if len(self.offered) < self.size or self.whole <= 0 or self._lacks_a_verdict():
            return False
        last_rank, *_ = self._ranked()[self.size - 1]
        return max(1, last_rank) * self._factor() <= self.reach

    def drawn(self) -> list[Drawn]:
        """Grouped by their verdicts, as reviewers are dealt them."""
        needed, rest = list[Drawn](), list[Drawn]()
        had = Counter[tuple[str, str]]()
        for _, chance, one in self._ranked():
            # Luck alone would often leave a rare verdict out, and its criterion without a kappa.
            is_needed = any(had[cell] < MIN_STRATUM for cell in one.verdicts.items())
            (needed if is_needed else rest).append(Drawn(one.item, one.verdicts, chance))
            had.update(one.verdicts.items())
        return sorted([*needed, *rest][: self.size], key=lambda one: sorted(one.verdicts.items()))

    def _lacks_a_verdict(self) -> bool:
        """Whether too few rows of some verdict were offered, of which there may be more."""
        had = Counter(cell for _, one in self.offered for cell in one.verdicts.items())
        return any(
            had[criterion, verdict] < MIN_STRATUM and self.reach * term < 1
            for criterion, terms in self.shares.terms.items()
            for verdict, term in terms.items()
        )

    def _factor(self) -> float:
        """What turns a share into a chance, once chances are capped at 1 and the excess is shared out."""
        places, rest = self.size, self.whole
        for share in sorted((share for share, _ in self.offered), reverse=True):
            if places * share < rest:
                return places / rest
            places, rest = places - 1, rest - share
        return math.inf

    def _ranked(self) -> list[tuple[float, float, Candidate]]:
        factor = self._factor()
        chances = [(min(1.0, factor * share), one) for share, one in self.offered]
        ranked = [(_odds(one.luck) * _odds(1 - chance), chance, one) for chance, one in chances]
        return sorted(ranked, key=lambda entry: (entry[0], entry[2].luck, entry[2].content))


def _shared_shares(mix: Mix, is_for_a_rate: bool) -> Shares:
    """Each criterion has an equal part, so judges that graded different rows get their due."""

    def terms(rows: Mapping[str, int]) -> dict[str, float]:
        even = EVEN_PART / sum(rows.values())
        return {
            verdict: (even + (1 - EVEN_PART) * portion / rows[verdict]) / len(mix)
            for verdict, portion in portions(rows, is_for_a_rate).items()
        }

    return Shares({name: terms(rows) for name, rows in mix.items()})


def _odds(chance: float) -> float:
    return chance / (1 - chance)
