"""The two designs of a draw. Each gives every row a share, and picks from the rows that are fetched."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from calibration.data.items import Item

Mix = Mapping[str, Mapping[str, int]]
"""By criterion, the rows with each readable verdict."""

EVEN_PART = 0.3
"""Of a shared batch, the part that is spread over all rows alike."""


@dataclass(frozen=True)
class Shares:
    """A row's share is the base, plus a term for each of its verdicts."""

    base: float
    terms: Mapping[str, Mapping[str, float]]

    def of(self, verdicts: Mapping[str, str]) -> float:
        return self.base + sum(self.terms[criterion][verdict] for criterion, verdict in verdicts.items())


@dataclass(frozen=True)
class Candidate:
    luck: float
    """Between 0 and 1, from the seeded hash of its id."""
    content: str
    item: Item
    verdicts: dict[str, str]


@dataclass(frozen=True)
class Drawn:
    item: Item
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


def design(mix: Mix, rows: int, size: int, reach: int) -> Design:
    if len(mix) > 1:
        return _Shared(_shared_shares(mix, rows), size, reach)
    ((criterion, own),) = mix.items()
    return _EqualStrata(criterion, own, size, reach)


def allocate(available: Mapping[str, int], size: int) -> dict[str, int]:
    """Equal shares of `size`; a short stratum gives all it has, and the rest is shared out."""
    quotas = {}
    for done, stratum in enumerate(sorted(available, key=lambda name: (available[name], name))):
        quotas[stratum] = min(available[stratum], size // (len(available) - done))
        size -= quotas[stratum]
    return dict(sorted(quotas.items()))


@dataclass
class _EqualStrata:
    """For one criterion: equally many items for each verdict. Only rows that may be drawn are kept."""

    criterion: str
    rows: Mapping[str, int]
    size: int
    reach: int
    luckiest: defaultdict[str, list[Candidate]] = field(default_factory=lambda: defaultdict(list))

    @property
    def shares(self) -> Shares:
        return Shares(0, {self.criterion: {verdict: 1 / rows for verdict, rows in self.rows.items()}})

    def offer(self, candidate: Candidate) -> None:
        own = self.luckiest[candidate.verdicts[self.criterion]]
        own[:] = sorted([*own, candidate], key=lambda one: (one.luck, one.content))[: self.size]

    def withdraw(self, share: float) -> None:
        """A stratum's rows all have one chance, whichever are left."""

    def has_enough(self) -> bool:
        """Whether each verdict could fill a batch alone, or has given all that it has."""
        return all(self.reach >= rows or len(self.luckiest[v]) == self.size for v, rows in self.rows.items())

    def drawn(self) -> list[Drawn]:
        quotas = allocate({verdict: len(self.luckiest[verdict]) for verdict in self.rows}, self.size)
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
        if self.reach * self.shares.base >= 1:
            return True
        if len(self.offered) < self.size or self.whole <= 0:
            return False
        last_rank, *_ = self._ranked()[self.size - 1]
        return max(1, last_rank) * self._factor() <= self.reach

    def drawn(self) -> list[Drawn]:
        """Grouped by their verdicts, as reviewers are dealt them."""
        chosen = [Drawn(one.item, one.verdicts, chance) for _, chance, one in self._ranked()[: self.size]]
        return sorted(chosen, key=lambda one: sorted(one.verdicts.items()))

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


def _shared_shares(mix: Mix, rows: int) -> Shares:
    part = (1 - EVEN_PART) / len(mix)
    terms = {name: {verdict: part / len(own) / n for verdict, n in own.items()} for name, own in mix.items()}
    return Shares(EVEN_PART / rows, terms)


def _odds(chance: float) -> float:
    return chance / (1 - chance)
