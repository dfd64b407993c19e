"""The results of a run: the scorer's, with what only asking the judge can tell."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from calibration.judges.calls import Answer, code_of
from calibration.judges.judge import Judge
from calibration.periods import Kind
from calibration.scoring import scorer
from calibration.scoring.judged import Judged
from calibration.scoring.result import Asked, Canary, Result
from calibration.stats import bias_measures, raters
from calibration.stats.measure import Tested


def result_of(today: date, judge: Judge, judged: Judged, detail: Asked) -> Result:
    kind = Kind.CANARY if isinstance(detail, Canary) else Kind.RECALIBRATION
    subject = scorer.Subject(judge.name, judge.version, kind, today, judged.criterion, len(judge.criteria))
    invalid, missing = (
        sum(bool(judged.labels(item)) for item in own) for own in (judged.invalid, judged.missing)
    )
    notes = list(filter(None, [judged.scale.doubt]))
    result = scorer.score(subject, judged.scale, judged.tally, invalid, missing, judged.fault, notes)
    detail = replace(
        detail,
        resumable=judged.incomplete and not judged.garbled,
        models=judged.run.models,
        code=code_of(judged.run.replies.values()),
        lacks_labels=judged.answered_well and not result.kappa,
    )
    return replace(result, detail=detail)


def all_fail(judged: Mapping[str, Judged]) -> bool:
    return all(one.failure for one in judged.values())


def fault_of(judged: Mapping[str, Judged]) -> str | None:
    """Why a run's answers can't be trusted on some criterion."""
    return next((one.fault for one in judged.values() if one.fault), None)


def with_spending(results: Sequence[Result], spent: Answer) -> list[Result]:
    """Shared out evenly, so that a run's results add up to what it cost."""

    def share(total: int, place: int) -> int:
        return total // len(results) + (place < total % len(results))

    return [
        one.with_detail(
            input_tokens=share(spent.input_tokens, at),
            output_tokens=share(spent.output_tokens, at),
            cost=spent.cost and spent.cost / len(results),
        )
        for at, one in enumerate(results)
    ]


def free_measures(judged: Judged) -> dict[str, Tested]:
    """The measures that cost no extra call, beyond the scorer's own."""
    scale, criterion = judged.scale, judged.criterion
    voted = [(said, item.on(criterion).votes) for item, said in judged.pairs]
    names = sorted({rater for _, own in voted for rater in own})
    votes = Counter((said, tuple(own.get(name, "") for name in names)) for said, own in voted)
    found = raters.rater_measures(scale, names, votes)
    if not scale.pairwise:
        return found
    answers = (judged.run.answers(item.key, scale.form.orders, criterion) for item, _ in judged.pairs)
    both = Counter(map(scale.on_scale, filter(None, answers)))
    if both:
        return found | bias_measures.position_both_orders(both)
    swapped = np.array([judged.orders(item) == ("ba",) for item, _ in judged.pairs], float)
    return found | bias_measures.position_one_order(bias_measures.Sample.of(scale, judged.labelled), swapped)
