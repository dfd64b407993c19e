"""Which runs make up a version's baseline. Derived from the results, so it can't fall out of step."""

from collections.abc import Sequence

from calibration.alerts.rules import drifts
from calibration.records.results import Result

MAX_RUNS = 12
JOINING_AGE = 3


def joined(cycles: Sequence[Result], founding_runs: int) -> list[Result]:
    """Of the cycles since a baseline was founded, those that have joined it by the next cycle."""
    growth_ends = next((at for at in range(len(cycles)) if drifts(cycles[: at + 1])), len(cycles))
    old_enough = cycles[: max(0, growth_ends - JOINING_AGE + 1)]
    ordinary = [c for c in old_enough if c.run != c.baseline and not c.unusual and not c.new_models]
    return ordinary[: max(0, MAX_RUNS - founding_runs)]
