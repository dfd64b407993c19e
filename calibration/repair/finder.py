"""The fix finder: tries each kind of fix, and confirms those that gain beyond noise."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from calibration.alerts.wording import dollars
from calibration.judges.judge import Judge
from calibration.logs import log
from calibration.repair import guidance, mitigations, models, remap
from calibration.repair.case import Candidate, Case, Kind, NotTried, Trial
from calibration.repair.config_changes import config_lines
from calibration.scales import dotted
from calibration.scoring.comparison import compare
from calibration.scoring.judged import Judged
from calibration.scoring.passes import Pass
from calibration.scoring.result import Comparison, Fix
from calibration.stats.agreement import Interval, kappa
from calibration.stats.measure import FAMILY_ERROR

FREE: tuple[Kind, ...] = (remap.candidates,)
PAID: tuple[Kind, ...] = (mitigations.candidates, models.candidates, guidance.candidates)
AS_GOOD = 0.05
"""The most kappa that a cheaper judge may lose."""
NEARLY_BEST = 0.02
LOOKS_REAL = 0.03


@dataclass(frozen=True)
class Search:
    fixes: tuple[Fix, ...]
    best: Fix | None
    notes: tuple[str, ...]
    untried: tuple[str, ...]
    """Why some could not be tried."""
    paid: bool

    @property
    def thorough(self) -> bool:
        return self.paid and not self.untried


def search(case: Case, paid: bool) -> Search:
    chosen, too_dear = _within_budget(case, (*FREE, *PAID) if paid else FREE)
    untried = [
        f"{one.name} was not tried: it needs up to {one.requests:,} more calls, past max_calls"
        for one in too_dear
    ]
    notes = ["no mitigation fits this judge and these findings"] if paid and not (chosen or too_dear) else []
    notes += (
        [_beyond_reach(case.judge)] if paid and case.judge.config.function and not case.is_healthy else []
    )
    trials = {}
    _state_cost(case, chosen)
    for one in chosen:
        try:
            trial = one.trial()
        except NotTried as failure:
            untried.append(f"fixes could not be tried: {one.name} {failure}")
        else:
            if isinstance(trial, str):
                notes.append(f"{one.name} gave no fix: {trial}")
            else:
                trials[one.name] = trial
    fixes = [fix for name, trial in trials.items() if (fix := _fix(case, name, trial, len(trials)))]
    fixes.sort(key=lambda fix: -fix.gain.value)
    sound = [fix for fix in fixes if fix.confirmed and not _is_ruled_out(fix, trials[fix.name])]
    near = [fix for fix in sound if fix.gain.value >= sound[0].gain.value - NEARLY_BEST]
    best = min(
        near,
        key=lambda fix: (bool(fix.worsens), not fix.mends, fix.extra_calls, fix.name.count("+")),
        default=None,
    )
    return Search(tuple(fixes), best, tuple(notes), tuple(untried), paid)


def is_confirmed(compared: Comparison, tried: int, least_gain: float) -> bool:
    """All that were tried share the doubt that one alone may leave."""
    gain = compared.gain
    return gain.low > 0 and gain.value >= least_gain and compared.p * tried <= FAMILY_ERROR


def _beyond_reach(judge: Judge) -> str:
    cant = "examples, reason_first and other models can't be tried, since the function makes its own calls"
    if judge.config.takes_instructions:
        return cant
    return f'{cant}; for guidance and instructions, set repair.writer and put item["guidance"] in its prompt'


def _within_budget(case: Case, kinds: Sequence[Kind]) -> tuple[list[Candidate], list[Candidate]]:
    chosen, too_dear = list[Candidate](), list[Candidate]()
    for one in (one for kind in kinds for one in kind(case)):
        fits = one.requests <= case.calls_left
        (chosen if fits else too_dear).append(one)
        if fits:
            case.calls_left -= one.requests
    return chosen, too_dear


def _state_cost(case: Case, chosen: Sequence[Candidate]) -> None:
    if calls := sum(one.requests for one in chosen):
        cost, made = case.today.spent.cost, _requests(case.judge, case.today)
        price = "" if cost is None else f", about {dollars(cost * calls / made)} at this judge's price"
        names = ", ".join(one.name for one in chosen)
        log.warning("%s: trying %s will take up to %s calls%s", case.judge.name, names, f"{calls:,}", price)


def _fix(case: Case, name: str, trial: Trial, tried: int) -> Fix | None:
    compared = {
        criterion: compare(("", ""), case.every[criterion], judged)
        for criterion, judged in trial.judged.items()
    }
    if not (own := compared.pop(case.result.criterion)):
        return None
    judged = trial.judged[case.result.criterion]
    is_harmless = not own.worse and own.gain.value > -AS_GOOD
    confirmed = is_confirmed(own, tried, trial.least_gain) or (bool(trial.mends) and is_harmless)
    worsens = {**own.worsens, **trial.worsens, **dict(_harm_to_others(case, compared))}
    before, after = map(_cost_of_a_thousand, (case.today, judged))
    extra = _requests(case.judge_with(trial.settings), judged) - _requests(case.judge, judged)
    is_cheaper = before is not None and after is not None and after < 0.9 * before
    return Fix(
        config_lines(case.judge, trial.settings),
        own.gain,
        own.n,
        extra * 100 // len(judged.answered),
        name,
        trial.settings,
        confirmed,
        worsens,
        after,
        before,
        is_cheaper
        and not worsens
        and all(one and one.gain.low > -AS_GOOD for one in (own, *compared.values())),
        None if confirmed else _more_labels(own.gain, len(case.today.pairs), tried),
        dict(trial.mends),
    )


def _harm_to_others(
    case: Case, compared: dict[str, Comparison | None]
) -> Iterator[tuple[str, tuple[float, float]]]:
    for criterion, one in compared.items():
        if one and one.gain.high < 0:
            was = kappa(case.every[criterion].scale, case.every[criterion].tally)
            yield dotted("kappa", criterion), (was, was + one.gain.value)
        yield from (
            (dotted(name, criterion), change) for name, change in (one.worsens if one else {}).items()
        )


def _is_ruled_out(fix: Fix, trial: Trial) -> bool:
    return bool(trial.worsens) or any(name.startswith("kappa.") for name in fix.worsens)


def _more_labels(gain: Interval, labels: int, tried: int) -> int | None:
    """For four chances in five of confirming a gain of this size. None if it is within one SE of nothing."""
    normal = NormalDist()
    error = (gain.high - gain.low) / (2 * normal.inv_cdf(0.975))
    if gain.value < max(LOOKS_REAL, error):
        return None
    margin = normal.inv_cdf(1 - FAMILY_ERROR / tried / 2) + normal.inv_cdf(0.8)
    return max(10, 10 * math.ceil(labels * ((margin * error / gain.value) ** 2 - 1) / 10))


def _requests(judge: Judge, judged: Judged) -> int:
    return Pass("", judge, [item for item, _ in judged.answered]).requests()


def _cost_of_a_thousand(judged: Judged) -> float | None:
    return (cost := judged.spent.cost) and 1000 * cost / len(judged.answered)
