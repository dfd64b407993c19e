"""Bias that shows in ordinary verdicts. Each is measured against the labels: longer may really be better."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from calibration.scales import INVALID, Answers, Scale
from calibration.stats.agreement import Floats, Interval
from calibration.stats.measure import (
    MIN_GROUP,
    Tested,
    difference,
    mean,
    measured,
    share,
    sign_test,
    trend_test,
    unmeasurable,
)

FLIPS_MATTER = 0.10
SLOT_MATTERS = 0.05
VERBOSITY_MATTERS = 0.15
GAP_MATTERS = 0.10
SLICE_MATTERS = 0.15


@dataclass(frozen=True)
class Sample:
    """Judged items as columns; a row stands for `count` items. Merits run from 0 to 1 (NaN: invalid)."""

    scale: Scale
    count: Floats
    judge: Floats
    people: Floats
    agrees: Floats

    @classmethod
    def of(
        cls, scale: Scale, judged: Sequence[tuple[Answers, tuple[str, ...]]], count: Floats | None = None
    ) -> "Sample":
        """Of items that people found applicable."""

        def row(answers: Answers, labels: tuple[str, ...]) -> tuple[float, float, float]:
            said = scale.on_scale(scale.counted(answers))
            labels = scale.applicable(labels)
            merit = np.nan if INVALID in said else sum(map(scale.merit, said)) / len(said)
            agrees = sum(map(labels.count, said)) / (len(said) * len(labels))
            return merit, sum(map(scale.merit, labels)) / len(labels), agrees

        rows = {case: row(*case) for case in set(judged)}
        judge, people, agrees = np.array([rows[case] for case in judged]).reshape(-1, 3).T
        return cls(scale, np.ones(len(judged)) if count is None else count, judge, people, agrees)

    @property
    def valid(self) -> Floats:
        weight: Floats = self.count * ~np.isnan(self.judge)
        return weight

    @property
    def gap(self) -> Floats:
        return np.nan_to_num(self.judge - self.people)

    @property
    def span(self) -> int:
        """Turns a difference in merit into the scale's own unit."""
        return len(self.scale.labels) - 1 if self.scale.ordinal else 1


def position_both_orders(counts: Mapping[Answers, int]) -> dict[str, Tested]:
    """From the number of pairs with each two answers: output A shown first, then output B shown first."""
    whole = {answers: n for answers, n in counts.items() if INVALID not in answers}
    first = {said: int(said[0] == "A") + (said[1] == "B") for said in counts}
    second = {said: int(said[0] == "B") + (said[1] == "A") for said in counts}
    chose_first, chose_second = (sum(slot[key] * n for key, n in counts.items()) for slot in (first, second))
    if not whole or not chose_first + chose_second:
        return dict.fromkeys(("flip_rate", "first_slot_rate"), unmeasurable("no pair was decided"))
    # Noise flips pairs too, but favours neither slot: only lopsided flips are bias.
    p = sign_test(
        sum(n for key, n in whole.items() if first[key] > second[key]),
        sum(n for key, n in whole.items() if first[key] < second[key]),
    )
    pairs, decided = sum(whole.values()), chose_first + chose_second
    flips = sum(n for (ab, ba), n in whole.items() if ab != ba) / pairs
    slot = chose_first / decided
    return {
        "flip_rate": measured(share(flips, pairs), pairs, p, flips >= FLIPS_MATTER),
        "first_slot_rate": measured(share(slot, decided), decided, p, abs(slot - 0.5) >= SLOT_MATTERS),
    }


def position_one_order(sample: Sample, swapped: Floats) -> dict[str, Tested]:
    """Where each pair was shown once; `swapped` is 1 where output B came first."""
    found = {"flip_rate": unmeasurable("each pair was judged in one order only")}
    chose, preferred = (np.abs(swapped - np.nan_to_num(side)) for side in (sample.judge, sample.people))
    decided = sample.valid * (chose != 0.5)
    if not decided.sum():
        return found | {"first_slot_rate": unmeasurable("no pair was decided")}
    rate, people = (float(np.average(side, weights=decided)) for side in (chose, preferred))
    p = trend_test(np.abs(sample.gap), decided * (preferred != 0.5), preferred.round())
    matters = abs(rate - people) >= SLOT_MATTERS
    return found | {
        "first_slot_rate": measured(share(rate, decided.sum()), decided.sum(), p, matters, people=people)
    }


def length(sample: Sample, lengths: Floats | None) -> dict[str, Tested]:
    """`lengths` has a column for each output, and NaN where unknown."""
    names = ("longer_worse_win_rate", "verbosity_bias") if sample.scale.pairwise else ("length_gap",)
    if lengths is None:
        return dict.fromkeys(names, unmeasurable("the outputs' lengths are not known"))
    weight = sample.valid * ~np.isnan(lengths).any(axis=1)
    lengths = np.nan_to_num(lengths)
    if not sample.scale.pairwise:
        return {"length_gap": _length_gap(sample, weight, lengths[:, 0])}

    decided = np.isin(sample.people, (0, 1)) & np.isin(sample.judge, (0, 1))
    weight = weight * decided * (lengths[:, 0] != lengths[:, 1])
    shorter_preferred = ((lengths[:, 0] < lengths[:, 1]) == (sample.people == 1)).astype(float)
    if min(weight @ shorter_preferred, weight @ (1 - shorter_preferred)) < MIN_GROUP:
        reason = f"needs {MIN_GROUP} decided pairs where people preferred the shorter, and as many the longer"
        return dict.fromkeys(names, unmeasurable(reason))
    errors = np.abs(sample.gap)
    bias = difference(errors, weight, shorter_preferred, low=0)
    p = trend_test(errors, weight, shorter_preferred)
    against = weight * shorter_preferred
    longer_won = share(errors @ against / against.sum(), against.sum())
    return {
        "longer_worse_win_rate": measured(longer_won, against.sum(), p, bias.value >= VERBOSITY_MATTERS),
        "verbosity_bias": measured(bias, weight.sum(), p, abs(bias.value) >= VERBOSITY_MATTERS),
    }


def _length_gap(sample: Sample, weight: Floats, lengths: Floats) -> Tested:
    order = np.argsort(lengths)
    reached = np.cumsum(weight[order])
    cuts = lengths[order][np.searchsorted(reached, reached[-1] * np.array([0.25, 0.5, 0.75]))]
    quartile = np.searchsorted(cuts, lengths).astype(float)
    used = [q for q in range(4) if weight @ (quartile == q) >= MIN_GROUP]
    if len(used) < 2:
        return unmeasurable("too few items differ in length")
    ends = weight * np.isin(quartile, (used[0], used[-1]))
    gap = difference(sample.gap, ends, (quartile == used[-1]).astype(float))
    # Within each label, since noise alone lowers high labels and raises low ones.
    p = trend_test(sample.gap, weight, quartile, strata=sample.people)
    parts = {
        f"q{q + 1}": sample.span * np.average(sample.gap, weights=weight * (quartile == q)) for q in used
    }
    return measured(_scaled(gap, sample.span), weight.sum(), p, abs(gap.value) >= GAP_MATTERS, **parts)


def self_preference(sample: Sample, own: Floats | None) -> Tested:
    """`own` has a column for each output: 1 if the judge's model family wrote it, NaN where unknown."""
    if own is None:
        return unmeasurable("the judge's model family, or who wrote the outputs, is not known")
    weight = sample.valid * ~np.isnan(own).any(axis=1)
    own = np.nan_to_num(own)
    if sample.scale.pairwise:
        weight = weight * (own[:, 0] != own[:, 1])
        if weight.sum() < 2 * MIN_GROUP:
            return unmeasurable(f"needs {2 * MIN_GROUP} pairs of the judge's family against another")
        # What its own output gains, the other loses.
        toward_own = np.where(own[:, 0] == 1, sample.gap, -sample.gap)
        gap = _scaled(mean(toward_own, weight), 2)
        own_preferred = np.where(own[:, 0] == 1, sample.people, 1 - sample.people)
        p = trend_test(np.abs(sample.gap), weight * (own_preferred != 0.5), own_preferred.round())
        return measured(gap, weight.sum(), p, abs(gap.value) >= GAP_MATTERS)
    if min(weight @ own[:, 0], weight @ (1 - own[:, 0])) < MIN_GROUP:
        return unmeasurable(f"needs {MIN_GROUP} outputs of the judge's family, and as many of others")
    gap = difference(sample.gap, weight, own[:, 0])
    p = trend_test(sample.gap, weight, own[:, 0], strata=sample.people)
    return measured(_scaled(gap, sample.span), weight.sum(), p, abs(gap.value) >= GAP_MATTERS)


def slices(sample: Sample, column: str, values: Sequence[str]) -> dict[str, Tested]:
    """Agreement in each slice less that in the rest. A slice is never held to the kappa thresholds."""
    found = {}
    cells = np.array(values)
    for value in sorted(set(values) - {""}):
        inside = (cells == value).astype(float)
        n = sample.count @ inside
        name = f"slice:{column}={value}"
        if min(n, sample.count.sum() - n) < MIN_GROUP:
            found[name] = unmeasurable(f"needs {MIN_GROUP} items in the slice, and as many outside")
            continue
        gap = difference(sample.agrees, sample.count, inside, low=0)
        p = trend_test(sample.agrees, sample.count, inside, strata=sample.people)
        agreement = np.average(sample.agrees, weights=sample.count * inside)
        found[name] = measured(gap, n, p, gap.value <= -SLICE_MATTERS, agreement=agreement)
    return found


def rerun_agreement(counts: Mapping[tuple[str, ...], int]) -> Tested:
    """From the number of items with each list of verdicts. Noise is no bias, so it is never flagged."""
    repeated = {verdicts: n for verdicts, n in counts.items() if len(verdicts) >= 2}
    if not repeated:
        return unmeasurable("no item was judged twice")
    items = sum(repeated.values())
    same = sum(
        n * sum(verdicts.count(verdict) - 1 for verdict in verdicts) / (len(verdicts) * (len(verdicts) - 1))
        for verdicts, n in repeated.items()
    )
    return measured(share(same / items, items), items)


def _scaled(interval: Interval, factor: float) -> Interval:
    return Interval(interval.value * factor, interval.low * factor, interval.high * factor)
