"""How well people agree with each other."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from calibration.scales import Answers, Scale
from calibration.stats.agreement import DRAWS, Interval, Tally, costs, kappa_interval, why_undefined
from calibration.stats.measure import Measure, Tested, measured, unmeasurable
from calibration.stats.stand_in import as_good_as_people

MIN_SHARED_ITEMS = 10
CLEAR_RUBRIC = 0.60
"""An alpha under this points at the rubric."""


def rater_measures(
    scale: Scale, raters: Sequence[str], counts: Mapping[tuple[Answers, tuple[str, ...]], int]
) -> dict[str, Tested]:
    """From the number of items with each verdict and row of votes; a rater who gave none has "".

    Without the raters' names, a place in the row is no one person's, so there is only alpha.
    """
    if all(len(votes) < 2 for _, votes in counts):
        return {}

    def tally(first: int | None, second: int) -> Tally:
        pairs = Counter[tuple[Answers, tuple[str, ...]]]()
        for (answers, votes), n in counts.items():
            if votes[second] and (first is None or votes[first] in scale.labels):
                pairs[answers if first is None else (votes[first],), (votes[second],)] += n
        return Tally.of_counts(scale, pairs)

    units = Counter[tuple[tuple[str, ...], float]]()
    for (_, votes), n in counts.items():
        units[tuple(sorted(filter(None, votes))), 1.0] += n
    found = {"rater_alpha": alpha_measure(scale, units)}
    if raters:
        found["judge_rater_kappa"] = mean_kappa(
            scale, {name: tally(None, at) for at, name in enumerate(raters)}
        )
    if len(raters) > 1:
        rows = Counter[tuple[str, tuple[str, ...], float]]()
        for (answers, votes), n in counts.items():
            rows[scale.verdict(answers), votes, 1.0] += n
        found["as_good_as_people"] = as_good_as_people(scale, rows)
    for first, second in combinations(range(len(raters)), 2):
        if not why_undefined(between := tally(first, second)):
            name = f"rater_kappa:{raters[first]}~{raters[second]}"
            found[name] = measured(kappa_interval(scale, between), between.n)
    return found


def mean_kappa(scale: Scale, tallies: Mapping[str, Tally]) -> Tested:
    """The judge's mean kappa with each rater. The bounds are the means of theirs, which errs wide."""
    each = {name: kappa_interval(scale, tally) for name, tally in tallies.items() if not why_undefined(tally)}
    if not each:
        return unmeasurable("no rater has labelled enough items alone")
    value, low, high = np.mean([(own.value, own.low, own.high) for own in each.values()], axis=0).tolist()
    parts = {name: own.value for name, own in each.items()}
    return Tested(Measure(value, low, high, max(tallies[name].n for name in each), parts=parts))


def alpha_measure(scale: Scale, counts: Mapping[tuple[tuple[str, ...], float], int]) -> Tested:
    applicable = Counter[tuple[tuple[str, ...], float]]()
    for (votes, weight), n in counts.items():
        applicable[scale.applicable(votes), weight] += n
    interval = alpha(scale, applicable)
    if interval is None:
        return unmeasurable(f"needs {MIN_SHARED_ITEMS} items labelled by two people, with varied labels")
    return measured(interval, sum(n for (votes, _), n in applicable.items() if len(votes) >= 2))


def alpha(scale: Scale, counts: Mapping[tuple[tuple[str, ...], float], int]) -> Interval | None:
    """Krippendorff's alpha, from the number of items with each set of votes and sampling weight.

    Nominal, or interval on an ordinal scale to match quadratic kappa. None if it can't be told.
    """
    shared = {key: n for key, n in sorted(counts.items()) if len(key[0]) >= 2}
    sizes = np.array(list(shared.values()), float)
    if sizes.sum() < MIN_SHARED_ITEMS or len({vote for votes, _ in shared for vote in votes}) < 2:
        return None
    votes = np.array([[votes.count(label) for label in scale.labels] for votes, _ in shared], float)
    cost = costs(scale)[:-1]
    within = ((votes @ cost) * votes).sum(axis=1) / (votes.sum(axis=1) - 1)

    weight = np.array([weight for _, weight in shared])
    draws = np.random.default_rng(0).gamma(sizes, size=(DRAWS, len(sizes)))
    units = np.vstack([sizes, draws]) * weight
    units *= sizes.sum() / units.sum(axis=1, keepdims=True)
    totals = units @ votes
    between = ((totals @ cost) * totals).sum(axis=1) / (totals.sum(axis=1) - 1)
    alphas = 1 - units @ within / between
    # One imagined item on which people agree by chance alone: full agreement on a few items isn't certainty.
    chance = np.random.default_rng(1).beta(1, sizes.sum(), size=DRAWS)
    return Interval.around(alphas[0], alphas[1:] * (1 - chance))
