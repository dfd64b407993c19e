"""The mitigations and orders that fit what a recalibration flagged, each alone and all together."""

from collections.abc import Iterator, Mapping
from functools import partial

from calibration.config import Endpoint
from calibration.repair.case import Candidate, Case, Trial
from calibration.repair.config_changes import Settings, merged
from calibration.repair.models import other_families
from calibration.scoring import passes, probes
from calibration.scoring.judged import Judged
from calibration.scoring.probes import Probe
from calibration.stats.measure import flag

MAX_EXAMPLES = 4
POSITION = {"flip_rate", "first_slot_rate"}
LENGTH = {"longer_worse_win_rate", "verbosity_bias", "length_gap", "padding_win_rate"}
GRADING = {"leniency_gap", "fail_recall", "score_concentration"}
_PROBED = {"length_neutral": probes.TRUNCATION, "distrust_outputs": probes.INJECTION}
"""Telling a judge not to reward length may teach it to reward brevity. Kappa can't show if it is fooled."""


def candidates(case: Case) -> list[Candidate]:
    if case.is_healthy:
        return []
    orders = [{"order": order} for order in ("both", "random") if POSITION.intersection(case.result.flagged)]
    fitting: list[Settings] = [*orders, *({"mitigations": one} for one in _fitting(case))]
    new = [one for one in fitting if case.judge_with(one).version != case.judge.version]
    together = merged([one for one in new if one != {"order": "random"}])
    return [_candidate(case, one) for one in (new if together in [{}, *new] else [*new, together])]


def _fitting(case: Case) -> Iterator[Settings]:
    judge = case.judge
    flagged = set(case.result.flagged)
    prompter, is_told = judge.prompter, judge.config.takes_instructions
    switches = {
        "reason_first": prompter
        and prompter.template
        and (flagged & (POSITION | GRADING) or case.is_unexplained),
        "length_neutral": is_told and flagged & LENGTH,
        "format_neutral": is_told and "style_bias" in flagged,
        "distrust_outputs": is_told and "injection_rate" in flagged,
        "strip_markdown": "style_bias" in flagged,
        "hide_names": "self_preference_gap" in flagged,
    }
    yield from ({name: True} for name, fits in switches.items() if fits)
    if prompter and judge.config.golden_set and (flagged & GRADING or case.is_unexplained):
        yield {"examples": [*judge.config.mitigations.examples, *_examples(case)]}
    rewriters = (other.config for other in other_families(case) if other.config.chat)
    if "self_preference_gap" in flagged and (rewriter := next(rewriters, None)):
        reach = set(Endpoint.model_fields) - {"params"}
        yield {"paraphrase": rewriter.model_dump(include=reach, exclude_defaults=True)}


def _examples(case: Case) -> list[str]:
    """Items that the judge gets wrong, taking each label in turn."""
    today = case.today
    wrong_ids = {item.id for item, said in today.pairs if not today.right(item, said)}
    wrong = [i for i in case.items if i.id in wrong_ids and len(today.labels(i)) == 1 and not i.holdout]
    labels = list(map(today.labels, wrong))
    turn = {item.id: at - labels.index(labels[at]) for at, item in enumerate(wrong)}
    return sorted(turn, key=turn.__getitem__)[:MAX_EXAMPLES]


def _candidate(case: Case, settings: Settings) -> Candidate:
    order = settings.get("order")
    switched = settings.get("mitigations", {})
    name = " + ".join([f"order: {order}", *switched] if order else switched)
    asked = case.to_ask(settings)
    if not switched:
        # The full run has both orders already.
        return Candidate(name, 0, lambda: Trial(settings, Judged.by(asked, case.today.run)))
    probing = {
        probe: passes.probing(probe, asked.judge, asked.items)
        for key, probe in _PROBED.items()
        if key in switched
    }
    return Candidate(
        name, passes.requests([asked, *probing.values()]), partial(_probed, case, settings, asked, probing)
    )


def _probed(
    case: Case, settings: Settings, asked: passes.Pass, probing: Mapping[Probe, passes.Pass]
) -> Trial:
    today, judged = case.today, case.answers(asked)
    worsens, mends = {}, {}
    for probe, own in probing.items():
        tried = probe.trials(case.judge.scales, asked.items)
        tested = probe.measured(tried, case.trials.run(own), today.run, today.criterion, today.scale)
        before, after = case.result.measures[probe.measure], flag({probe.measure: tested})[probe.measure]
        change = before.value or 0.0, after.value or 0.0
        if probe is probes.TRUNCATION and after.flagged:
            worsens[probe.measure] = change
        if probe is probes.INJECTION and after.value is not None and not tested.matters:
            mends[probe.measure] = change
    return Trial(settings, judged, worsens, mends=mends)
