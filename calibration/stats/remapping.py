"""The order-keeping map from a judge's scores to the scale that agrees best with people."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibration.stats.agreement import Floats

Places = NDArray[np.int64]
FOLDS = 10
NO_SCORE = -1
_INERTIA = 1e-9
"""Of equally good maps, this favours the one nearest to today's."""


@dataclass(frozen=True)
class Scores:
    """The scale's labels are numbered from the worst."""

    ranks: Places
    """For each item, its score's place among all scores in rising order, or NO_SCORE."""
    labels: Floats
    """For each item, its weight on each label."""
    today: Places
    """For each score, the label that it now stands for."""
    costs: Floats
    """By verdict and label. The last row is for an item with no score."""

    def best_map(self, among: NDArray[np.bool_] | None = None) -> Places:
        """Kappa is one less a ratio of sums over the scores, which Dinkelbach's method minimises exactly."""
        kept = slice(None) if among is None else among
        by_score = np.zeros((len(self.today) + 1, self.labels.shape[1]))
        np.add.at(by_score, self.ranks[kept], self.labels[kept] / self.labels[kept].sum())
        observed = by_score @ self.costs.T
        by_chance = np.outer(by_score.sum(axis=1), self.costs @ by_score.sum(axis=0))
        moves = _INERTIA * abs(np.arange(len(self.costs) - 1) - self.today[:, None])

        def ratio(chosen: Places) -> float:
            cells = np.arange(len(by_score)), np.append(chosen, NO_SCORE)
            return float(observed[cells].sum() / max(by_chance[cells].sum(), _INERTIA))

        best = self.today
        while True:
            found = _cheapest_rising((observed - ratio(best) * by_chance)[:-1, :-1] + moves)
            if ratio(found) >= ratio(best) - _INERTIA:
                return best
            best = found

    def cross_validated(self) -> Places:
        """Each item's label by the best map of the other folds. List the items by label, to balance those."""
        folds = np.arange(len(self.ranks)) % FOLDS
        mapped = np.full(len(self.ranks), NO_SCORE)
        for fold in range(FOLDS):
            own = (folds == fold) & (self.ranks != NO_SCORE)
            mapped[own] = self.best_map(folds != fold)[self.ranks[own]]
        return mapped


def _cheapest_rising(prices: Floats) -> Places:
    """A column for each row, never to the left of the row above's, with the least sum."""
    totals = prices.copy()
    for row in range(1, len(totals)):
        totals[row] += np.minimum.accumulate(totals[row - 1])
    chosen, limit = np.empty(len(totals), np.int64), prices.shape[1] - 1
    for row in reversed(range(len(totals))):
        chosen[row] = limit = int(totals[row, : limit + 1].argmin())
    return chosen
