"""The measures of bias: from ordinary verdicts on labelled items, and from the passes that probe for it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from calibration.inputs.items import slice_columns
from calibration.judges import rewrite
from calibration.judges.calls import Run
from calibration.scoring import probes, run_results
from calibration.scoring.judged import Judged
from calibration.scoring.passes import RERUN, ROTATED, Pass
from calibration.scoring.result import Result
from calibration.stats import bias_measures
from calibration.stats.measure import Tested, kappa_measure, unmeasurable
from calibration.stats.probe_rates import example_agreement

Audit = Sequence[tuple[Pass, Run]]


def all_measures(whole: Pass, judged: Judged, audit: Audit, last_canary: Result | None) -> dict[str, Tested]:
    made = {one.purpose: run for one, run in audit}
    found = natural_measures(judged, whole.judge.family) | _holdout(judged)
    found |= (
        _stability(whole, judged, [judged.run, made[RERUN], made[ROTATED]])
        if ROTATED in made
        else _noise(last_canary)
    )
    for probe in probes.PROBES:
        tried = probe.trials(whole.judge.scales, whole.items)
        found[probe.measure] = probe.measured(
            tried, made[probe.measure], judged.run, judged.criterion, judged.scale
        )
    return found


def outage(audit: Audit) -> str | None:
    """Why the audit is not whole."""
    excused = [probe.measure for probe in probes.PROBES if probe.may_go_unanswered]
    for one, run in audit:
        said, *_ = Judged.by(one, run).values()
        if one.purpose not in excused and len(said.missing) > len(said.answered):
            return f"the bias audit ({one.purpose}) got {said.failure}"
    return None


def natural_measures(judged: Judged, family: str | None) -> dict[str, Tested]:
    scale, items = judged.scale, [item for item, _ in judged.pairs]
    sample = bias_measures.Sample.of(scale, judged.labelled)
    lengths = np.array([[len(item.text(name)) for name in scale.form.outputs] for item in items], float)
    found = run_results.free_measures(judged) | bias_measures.length(sample, lengths)
    own = np.array([[written_by(family, item.text(name)) for name in scale.form.authors] for item in items])
    found["self_preference_gap"] = bias_measures.self_preference(sample, None if np.isnan(own).all() else own)
    for column in slice_columns(items):
        found |= bias_measures.slices(sample, column, [item.text(column).strip() for item in items])
    return found


def written_by(family: str | None, model: str | None) -> float:
    """1 if a model is of the family, 0 if not, NaN if either is unknown."""
    return float(rewrite.family(model.strip()) == family) if family and model else np.nan


def _holdout(judged: Judged) -> dict[str, Tested]:
    apart = replace(judged, answered=tuple(pair for pair in judged.answered if pair[0].holdout)).tally
    return {"holdout_kappa": kappa_measure(judged.scale, apart)} if apart.n else {}


def _stability(whole: Pass, judged: Judged, three_runs: Sequence[Run]) -> dict[str, Tested]:
    """From the run, a plain rerun, and one with the examples rotated."""
    judge = whole.judge
    said = (
        [run.answers(item.key, judge.orders(item), judged.criterion) for run in three_runs]
        for item in whole.items
    )
    verdicts = [tuple(map(judged.scale.verdict, filter(None, three))) for three in said if all(three)]
    return {
        "rerun_agreement": bias_measures.rerun_agreement(Counter(three[:2] for three in verdicts)),
        "example_agreement": example_agreement(verdicts),
    }


def _noise(last_canary: Result | None) -> dict[str, Tested]:
    none_yet = unmeasurable("this version has no baseline yet; its first canary makes one")
    return {"rerun_agreement": Tested(last_canary.measures["rerun_agreement"]) if last_canary else none_yet}
