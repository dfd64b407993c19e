"""Measures that the confusion table alone supports, so that they are weighted as kappa is."""

import numpy as np
from numpy.typing import NDArray

from calibration.scales import Scale
from calibration.stats.agreement import (
    Floats,
    Interval,
    Tally,
    applicability,
    cautious_draws,
    kappa_interval,
    table,
    table_draws,
    why_undefined,
)
from calibration.stats.measure import Tested, measured, normal_p, unmeasurable

LENIENCY_MATTERS = 0.10
RECALL_GAP_MATTERS = 0.15
CONCENTRATION_MATTERS = 0.15
LOSS_MATTERS = 0.10
RARE = 0.10


def table_measures(scale: Scale, tally: Tally) -> dict[str, Tested]:
    return ({} if scale.pairwise else _grading(scale, tally)) | _applicability(scale, tally)


def pass_rate(scale: Scale, tally: Tally, **parts: float) -> Tested:
    """The share of the applicable traffic that people would pass, beside the share that the judge does."""
    estimate, draws = table(scale, tally), cautious_draws(scale, tally)
    passing = np.array([not scale.fails(label) for label in scale.labels])
    judged = estimate[:-1].sum(axis=1)
    rate = Interval.around(estimate.sum(axis=0) @ passing, draws.sum(axis=-2) @ passing)
    return measured(rate, tally.n, None, False, judge=judged @ passing / (judged.sum() or 1), **parts)


def most_missed(scale: Scale, tally: Tally) -> float | None:
    """The 95% bound on the share of the judge's passes that people fail. None unless traffic rarely fails."""
    if scale.pairwise or not tally.traffic:
        return None
    failing = np.array([scale.fails(label) for label in scale.labels])
    tables = _tables(scale, tally)[:, :-1]
    if tables[0, failing].sum() > RARE or tables[0][:, failing].sum() > 2 * RARE:
        return None
    passed = tables[1:, ~failing]
    return float(np.quantile(passed[:, :, failing].sum(axis=(1, 2)) / passed.sum(axis=(1, 2)), 0.95))


def worsened(scale: Scale, before: Tally, after: Tally) -> dict[str, tuple[float, float]]:
    """The measures that a change makes worse by enough to matter, each before and after."""
    if scale.pairwise:
        return {}
    then, now = (_grading(scale, tally) for tally in (before, after))
    span = len(scale.labels) - 1 if scale.ordinal else 1
    found: dict[str, tuple[float, float]] = {}
    for name in ("fail_recall", "leniency_gap"):
        was, is_ = then[name].measure.value, now[name].measure.value
        if was is not None and is_ is not None:
            loss = was - is_ if name == "fail_recall" else (abs(is_) - abs(was)) / span
            found |= {name: (was, is_)} if round(loss, 9) >= LOSS_MATTERS else {}
    return found


def _tables(scale: Scale, tally: Tally) -> Floats:
    """The first is the estimate and the rest are draws, so that each figure is computed once for all."""
    return np.concatenate([table(scale, tally)[None], table_draws(scale, tally)])


def _applicability(scale: Scale, tally: Tally) -> dict[str, Tested]:
    if not scale.not_applicable:
        return {}
    either_way, whole = applicability(scale, tally)
    if why_undefined(whole):
        return {"applicability": unmeasurable("people found that it applies to every item")}
    return {"applicability": measured(kappa_interval(either_way, whole), whole.n)}


def _grading(scale: Scale, tally: Tally) -> dict[str, Tested]:
    tables = _tables(scale, tally)
    if not tables[0, :-1].any():
        return dict.fromkeys(("leniency_gap", "fail_recall"), unmeasurable("no verdict is valid"))
    valid = tables[:, :-1] / tables[:, :-1].sum(axis=(1, 2), keepdims=True)
    judge, people = valid.sum(axis=2), valid.sum(axis=1)
    merit = np.array([scale.merit(label) for label in scale.labels])
    span = len(merit) - 1 if scale.ordinal else 1

    gap = (judge - people) @ merit
    found = {
        "leniency_gap": measured(_interval(gap * span), tally.n, _p(gap), abs(gap[0]) >= LENIENCY_MATTERS),
        "fail_recall": _fail_recall(scale, tally, tables, failing=merit < 0.5),
    }
    if scale.ordinal:
        crowded, spread = (np.sort(side, axis=1)[:, -2:].sum(axis=1) for side in (judge, people))
        excess = crowded - spread
        found["score_concentration"] = measured(
            _interval(crowded), tally.n, _p(excess), excess[0] >= CONCENTRATION_MATTERS, people=spread[0]
        )
    if tally.traffic:
        found["pass_rate"] = pass_rate(scale, tally)
    return found


def _fail_recall(scale: Scale, tally: Tally, tables: Floats, failing: NDArray[np.bool_]) -> Tested:
    """Tested against the recall of passes: a judge that is merely noisy misses both alike."""

    def recall(side: NDArray[np.bool_]) -> Floats:
        given = tables[:, :, side]
        with np.errstate(invalid="ignore"):
            caught: Floats = given[:, :-1][:, side].sum(axis=(1, 2)) / given.sum(axis=(1, 2))
        return caught

    failed = {label for label, fails in zip(scale.labels, failing, strict=True) if fails}
    failures = sum(cell.count for cell in tally.cells if failed.intersection(cell.labels))
    if not failures:
        return unmeasurable("people failed no item")
    caught = recall(failing)
    shortfall = recall(~failing) - caught
    if np.isnan(shortfall[0]):
        return measured(_interval(caught), failures)
    return measured(_interval(caught), failures, _p(shortfall), shortfall[0] >= RECALL_GAP_MATTERS)


def _interval(figures: Floats) -> Interval:
    return Interval.around(figures[0], figures[1:])


def _p(figures: Floats) -> float:
    return normal_p(float(abs(np.nanmean(figures[1:])) / np.nanstd(figures[1:])))
