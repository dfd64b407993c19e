"""Which of many features are commoner among the wrong items than trying so many would explain."""

import numpy as np
from numpy.typing import NDArray

from calibration.stats.agreement import Floats

Bools = NDArray[np.bool_]

PERMUTATIONS = 2000
AT_ONCE = 50


def beyond_chance(has: Bools, wrong: Bools, groups: NDArray[np.int64], error: float) -> list[int]:
    """The rows of `has`, which is features by items, best first. Wrongness is permuted within each group."""
    parts = [_Group(has[:, groups == group], wrong[groups == group]) for group in np.unique(groups[wrong])]
    observed = np.sum([part.scores(part.wrong[None])[:, 0] for part in parts], axis=0)
    rng, allowed = np.random.default_rng(0), error * (PERMUTATIONS + 1) - 1
    as_good = np.zeros(len(observed))
    for _ in range(PERMUTATIONS // AT_ONCE):
        shuffled = (part.scores(rng.permuted(np.tile(part.wrong, (AT_ONCE, 1)), axis=1)) for part in parts)
        best = np.sum(list(shuffled), axis=0).max(axis=0)
        as_good += (best >= observed[:, None] - 1e-6).sum(axis=1)
        if as_good.min() > allowed:
            return []
    return [int(row) for row in np.argsort(-observed, kind="stable") if as_good[row] <= allowed]


class _Group:
    def __init__(self, has: Bools, wrong: Bools) -> None:
        self.has, self.wrong = has.astype(np.float32), wrong
        sizes, self.size_of = np.unique(has.sum(axis=1), return_inverse=True)
        self.table = _deviances(sizes, len(wrong), int(wrong.sum()))

    def scores(self, wrongs: Bools) -> Floats:
        """For each feature, and each choice of which items are wrong."""
        hits = (self.has @ wrongs.T.astype(np.float32)).astype(int)
        return np.asarray(self.table[self.size_of[:, None], hits])


def _deviances(sizes: NDArray[np.int64], items: int, wrong: int) -> Floats:
    """By a feature's items and its wrong ones: the deviance from independence, negative if it has too few."""
    having, hits = sizes[:, None], np.arange(wrong + 1)

    def term(count: NDArray[np.int64] | int) -> Floats:
        return np.asarray(count * np.log(np.maximum(count, 1)))

    cells = term(hits) + term(having - hits) + term(wrong - hits) + term(items - having - wrong + hits)
    margins = term(having) + term(items - having) + term(wrong) + term(items - wrong)
    return np.asarray((cells - margins + term(items)) * np.sign(hits * items - having * wrong))
