"""Whether the mix of verdicts in traffic has really changed."""

import math
from collections.abc import Mapping

from calibration.stats.measure import normal_p

SIGNIFICANCE = 0.001
SIZE_MATTERS = 0.2
"""Cohen's h: 5% to 10% is about as large as 50% to 60%."""


def shifts(before: Mapping[str, int], after: Mapping[str, int]) -> dict[str, tuple[float, float]]:
    """The old and new share of each verdict that moved beyond noise, and by enough to matter."""
    old_rows, new_rows = sum(before.values()), sum(after.values())
    found = {}
    for verdict in sorted(before.keys() | after.keys()):
        old = before.get(verdict, 0) / old_rows
        new = after.get(verdict, 0) / new_rows
        size = 2 * abs(math.asin(math.sqrt(new)) - math.asin(math.sqrt(old)))
        if size >= SIZE_MATTERS and normal_p(size / math.sqrt(1 / old_rows + 1 / new_rows)) <= SIGNIFICANCE:
            found[verdict] = (old, new)
    return found
