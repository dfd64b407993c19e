"""The mitigations and orders that fit what a recalibration flagged, each alone and all together."""

from collections.abc import Iterator
from functools import partial

from calibration.config import Endpoint
from calibration.repair.case import Candidate, Case, Trial
from calibration.repair.config_changes import Settings, merged
from calibration.repair.models import other_families
from calibration.scoring import passes, probes
from calibration.scoring.judged import Judged
from calibration.stats.measure import flag

MAX_EXAMPLES = 4
POSITION = {"flip_rate", "first_slot_rate"}
LENGTH = {"longer_worse_win_rate", "verbosity_bias", "length_gap", "padding_win_rate"}
GRADING = {"leniency_gap", "fail_recall", "score_concentration"}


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
    prompter = case.judge.prompter
    switches = {
        "reason_first": prompter
        and prompter.template
        and (flagged & (POSITION | GRADING) or case.is_unexplained),
        "length_neutral": prompter and flagged & LENGTH,
        "format_neutral": prompter and "style_bias" in flagged,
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
    if "length_neutral" not in switched:
        return case.asking(name, settings)
    guard = passes.probing(probes.TRUNCATION, asked.judge, asked.items)
    return Candidate(name, passes.requests([asked, guard]), partial(_guarded, case, settings, asked, guard))


def _guarded(case: Case, settings: Settings, asked: passes.Pass, guard: passes.Pass) -> Trial:
    """Telling a judge not to reward length may teach it to reward brevity."""
    probe = probes.TRUNCATION
    today = case.today
    judged = case.answers(asked)
    tried = probes.trials(probe, case.judge.scales, asked.items)
    tested = probes.measure(probe, tried, case.trials.run(guard), today.criterion, today.scale)
    before = case.result.measures.get(probe.measure)
    after = flag({probe.measure: tested})[probe.measure]
    change = (before and before.value) or 0.0, after.value or 0.0
    return Trial(settings, judged, {probe.measure: change} if after.flagged else {})
