"""Whether a judge's replies to the same items are longer or shorter than its baseline's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from calibration.stats.agreement import MIN_ITEMS, Interval
from calibration.stats.measure import Measure, Z, measured, normal_p

SIGNIFICANCE = 1e-4
MIN_MOVE = 0.10
MIN_CHARACTERS = 30
"""The length of a shorter reply says little more than its verdict does."""
TOO_SHORT = "its replies hold little more than a verdict"


def reply_length(baseline: Sequence[Sequence[int]], today: Sequence[int]) -> Measure:
    """The mean change in log length. Each run has a length for each call, or 0 if that had no reply.

    If nothing changed, any of a call's lengths is as likely to be today's, which gives the change's variance.
    """
    lengths = np.array([*baseline, today], float).T
    lengths[lengths == 0] = np.nan
    lengths = lengths[~np.isnan(lengths[:, -1]) & ((~np.isnan(lengths[:, :-1])).sum(axis=1) >= 2)]
    if (n := len(lengths)) < MIN_ITEMS:
        return Measure(reason=f"needs {MIN_ITEMS} items with replies in the baseline, from the same code")
    if max(np.nanmedian(lengths[:, :-1]), np.median(lengths[:, -1])) < MIN_CHARACTERS:
        return Measure(reason=TOO_SHORT)
    logs = np.log(lengths)
    moves, earlier = logs[:, -1] - np.nanmean(logs[:, :-1], axis=1), (~np.isnan(logs[:, :-1])).sum(axis=1)
    noise = float(np.sqrt((np.nanvar(logs, axis=1, ddof=1) * (1 + 1 / earlier)).sum()))
    move, half = round(float(moves.mean()), 9) + 0.0, Z * float(moves.std(ddof=1)) / n**0.5
    is_unusual = abs(move) >= MIN_MOVE and normal_p(abs(move) * n / noise) <= SIGNIFICANCE
    return replace(measured(Interval(move, move - half, move + half), n).measure, flagged=is_unusual)
