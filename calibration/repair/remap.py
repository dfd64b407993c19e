"""Another map from the judge's scores to the scale. Stored replies show its effect, for no call."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from calibration.errors import JudgewatchError
from calibration.judges.judge import golden_of
from calibration.judges.parsing.criteria_reader import read_verdicts
from calibration.judges.providers.function import BEFORE_VERDICT, read_returned
from calibration.repair.case import Candidate, Case, Trial, by_label
from calibration.repair.config_changes import Settings
from calibration.scales import INVALID, Scale, as_number
from calibration.scoring.judged import Judged
from calibration.stats.agreement import costs
from calibration.stats.remapping import NO_SCORE, Scores
from calibration.text import fold

LEAST_GAIN = 0.03


@dataclass(frozen=True)
class Fitted:
    labels: dict[float, str]
    """By score, in rising order, under the map that is best on all items."""
    unseen: Judged
    """Each item under the map that is best on the other folds."""


def candidates(case: Case) -> list[Candidate]:
    today = case.today
    criterion = case.judge.criteria[case.result.criterion]
    if today.scale.cuts and not (case.judge.members or criterion.remap):
        if not (scores := _raw_scores(case)):
            return []
        name = "cuts"
        fitted = fit(today, scores, {score: today.scale.read(repr(score)) or "" for score in scores.values()})
        settings = _with_cuts(case, fitted.labels)
    elif today.scale.ordinal:
        name, fitted = "remap", fit_verdicts(today)
        settings = _with_remap(case, fitted.labels)
        if settings and not any(map(today.scale.fails, fitted.labels.values())):
            why = "every score would become a pass. Add items that people fail to the golden set"
            return [Candidate(name, 0, lambda: why)]
    else:
        return []
    trial = Trial(settings, {today.criterion: fitted.unseen}, least_gain=LEAST_GAIN)
    return [Candidate(name, 0, lambda: trial)] if settings else []


def fit_verdicts(judged: Judged) -> Fitted:
    scores = {item.key: float(said) for item, (said,) in judged.pairs if said in judged.scale.labels}
    return fit(judged, scores, {float(label): label for label in judged.scale.labels})


def fit(judged: Judged, scores: Mapping[str, float], today: Mapping[float, str]) -> Fitted:
    """`scores` are by item key, and `today` has the label that each score now stands for."""
    scale, items, rising = judged.scale, by_label(judged), sorted(today)
    order = scale.worst_first
    ranks = {score: rank for rank, score in enumerate(rising)}
    votes = np.array([[label in judged.labels(item) for label in order] for item in items], float)
    weights = np.array([[item.weight] for item in items]) / votes.sum(axis=1, keepdims=True)
    search = Scores(
        np.array([ranks[scores[item.key]] if item.key in scores else NO_SCORE for item in items]),
        votes * weights,
        np.array([order.index(today[score]) for score in rising], np.int64),
        costs(scale),
    )
    mapped = {
        item.key: order[at] for item, at in zip(items, search.cross_validated(), strict=True) if at >= 0
    }
    answered = tuple(
        (item, (mapped[item.key],) if item.key in mapped else said) for item, said in judged.answered
    )
    best = dict(zip(rising, (order[at] for at in search.best_map()), strict=True))
    return Fitted(best, replace(judged, answered=answered))


def _with_remap(case: Case, labels: Mapping[float, str]) -> Settings:
    """The new map follows the one that the judge has."""
    name = case.result.criterion
    now = case.judge.criteria[name]
    whole = {said: labels[float(now.remapped(said))] for said in now.scale.labels}
    if all(whole[said] == now.remapped(said) for said in whole):
        return {}
    remap = {said: meant for said, meant in whole.items() if said != meant or said in now.remap}
    return {"mitigations": {"remap": {name: remap} if name else remap}}


def _with_cuts(case: Case, labels: Mapping[float, str]) -> Settings:
    """None if they are today's, or if they would also move labels that people gave as scores."""
    scale, name = case.today.scale, case.result.criterion
    if all(scale.read(repr(score)) == label for score, label in labels.items()):
        return {}
    verdict = {"verdict": {"cuts": _cuts(scale, labels)}}
    settings: Settings = {"criteria": {name: verdict}} if name else verdict
    try:
        judges = case.judge, case.judge_with(settings)
        versions = {golden_of(case.project, one).version for one in judges if one.config.golden_set}
    except (JudgewatchError, ValueError):
        return {}
    return settings if len(versions) <= 1 else {}


def _cuts(scale: Scale, labels: Mapping[float, str]) -> list[float]:
    """Each lies between the scores on its two sides. Those around a label with no score share the gap."""
    low, high = scale.bounds
    places = {score: scale.worst_first.index(one) for score, one in labels.items()}
    gaps = [
        (
            max((score for score in places if places[score] < above), default=max(low, min(places) - 1)),
            min((score for score in places if places[score] >= above), default=min(high, max(places) + 1)),
        )
        for above in range(1, len(scale.labels))
    ]
    cuts = []
    for (start, end), sharing in Counter(gaps).items():
        step = (end - start) / (sharing + 1)
        cuts += [_round_within(start + step * turn, step / 3) for turn in range(1, sharing + 1)]
    return cuts


def _round_within(number: float, slack: float) -> float:
    return next(
        (round(number, digits) for digits in range(12) if abs(round(number, digits) - number) <= slack),
        number,
    )


class _Uncut(Scale):
    """Reads a score as itself."""

    def read(self, text: str) -> str | None:
        number = as_number(fold(text))
        return repr(number) if number is not None and super().read(text) else super().read(text)


def _raw_scores(case: Case) -> dict[str, float]:
    """By item key, where the verdict came from a number."""
    judge, today, name = case.judge, case.today, case.result.criterion
    uncut = _Uncut(*(getattr(today.scale, one.name) for one in fields(Scale)))
    reader = replace(judge, criteria=judge.criteria | {name: replace(judge.criteria[name], scale=uncut)})
    found = {}
    for item, (verdict,) in today.pairs:
        outputs = [item.text(key) for key in judge.form.outputs]
        text = today.run.answer(item.key, "ab").text
        if judge.prompter:
            said = read_verdicts(text, reader.criteria, outputs)[name]
        else:
            said = read_returned(reader, text.rpartition(BEFORE_VERDICT)[2])[name]
        if (
            verdict != INVALID
            and today.scale.read(said) == verdict
            and (score := as_number(said)) is not None
        ):
            found[item.key] = score
    return found
