"""When a kappa is surely under a threshold, and when it has surely recovered."""

from collections.abc import Sequence
from functools import reduce
from operator import add

from calibration.config import Thresholds
from calibration.scoring.result import Result
from calibration.stats.agreement import kappa_but_for_one, kappa_draws, weakest

CLEAR_MARGIN = 0.05
CANARY_MEMORY = 8
POOLS = (1, 2, 3, 6)
"""How many of the last batches are taken together."""
SURE_OF_BATCHES = 0.95
SURE_OF_RECALIBRATION = 0.90
COARSE_STEP = 0.10
UNEVEN_WEIGHTS = 2


def sure(alone: float, result: Result) -> float:
    """How sure a rule must be. Criteria share the doubt that one alone may leave."""
    return 1 - (1 - alone) / result.criteria


def is_surely_under(thresholds: Thresholds, result: Result, earlier: Sequence[Result] = ()) -> bool:
    """Whether a kappa is under the threshold beyond bad luck. Only on traffic do `earlier` ones count."""
    line, scale = thresholds.recalibrate, result.score.scale
    if result.value >= line:
        return False
    if result.kind.on_traffic or _is_a_batch(result):
        alike = [one for one in earlier if one.kind.on_traffic and one.score.scale.options == scale.options]
        batches = [*alike, result]
        sizes = sorted({min(size, len(batches)) for size in POOLS})
        return any(_are_under(line, batches[-size:], sure(SURE_OF_BATCHES, result)) for size in sizes)
    if result.estimate.high < line or (result.value < thresholds.rebuild and is_telling(result)):
        return True
    return result.kind.quarterly and _are_under(line, [result], sure(SURE_OF_RECALIBRATION, result))


def _are_under(line: float, results: Sequence[Result], how_sure: float) -> bool:
    """Of their items, taken together. No one label settles it."""
    pooled = weakest(results[-1].score.scale, reduce(add, (result.score.tally for result in results)))
    return bool((kappa_draws(*pooled) < line).mean() >= how_sure) and kappa_but_for_one(*pooled) < line


def _is_a_batch(result: Result) -> bool:
    """Whether a golden set is a weighted sample of traffic."""
    weights = [cell.weight for cell in result.score.tally.cells]
    return max(weights) >= UNEVEN_WEIGHTS * min(weights)


def is_telling(result: Result) -> bool:
    """Whether a golden set's kappa says much as it stands. With few failures, one mistake moves it far."""
    score = result.score.weakest
    return (
        not _is_a_batch(result) and kappa_but_for_one(score.scale, score.tally) - result.value <= COARSE_STEP
    )


def held(series: Sequence[Result], cycles: int, line: float) -> bool:
    return len(series) >= cycles and all(cycle.value >= round(line, 9) for cycle in series[-cycles:])


def recovered(result: Result, series: Sequence[Result], line: float) -> bool:
    if result.kind.quarterly:
        return result.value >= line
    return held(series, 2, line + CLEAR_MARGIN) or held(series, 4, line)
