"""The one scorer, for golden sets, batches, outside labels and audits alike.

A tally holds the verdicts, the labels and the design: each item's weight, and the strata of a draw.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from calibration.periods import Kind
from calibration.scales import UNNAMED, Scale
from calibration.scoring.result import Result, Score
from calibration.stats import agreement, leniency
from calibration.stats.agreement import Interval, Tally
from calibration.stats.measure import Tested, flag


@dataclass(frozen=True)
class Subject:
    """What a result is about."""

    judge: str
    version: str
    kind: Kind
    date: date
    criterion: str = UNNAMED
    criteria: int = 1


def score(
    subject: Subject,
    scale: Scale,
    tally: Tally,
    invalid: int = 0,
    missing: int = 0,
    fault: str | None = None,
    notes: Sequence[str] = (),
) -> Result:
    """It is inconclusive if the verdicts have a `fault`, or the labels can give no kappa."""
    reason = fault or agreement.why_undefined(tally)
    found = Score(scale, tally.n, invalid, missing, reason, Tally() if fault else tally)
    if not reason:
        kappa = agreement.kappa_interval(scale, tally)
        found = replace(
            found,
            kappa=kappa,
            plain_kappa=agreement.kappa(scale, tally, weighted=False) if scale.ordinal else None,
            agreement=round(float(np.trace(agreement.table(scale, tally))), 9),
        )
        notes = [*notes, *_likely_slips(scale, tally, kappa)]
    return Result(**vars(subject), score=found, notes=tuple(notes))


def with_measures(result: Result, more: Mapping[str, Tested]) -> Result:
    """Those that its table gives, and `more`. They are flagged together, as one family."""
    score = result.score
    own = leniency.table_measures(score.scale, score.tally) if score.kappa else {}
    return replace(result, measures=flag({**own, **more}, result.criteria))


def inconclusive(result: Result, reason: str) -> Result:
    score = result.score
    return replace(result, score=Score(score.scale, score.n, score.invalid, score.missing, reason))


def _likely_slips(scale: Scale, tally: Tally, kappa: Interval) -> list[str]:
    verdicts = {verdict for cell in tally.cells for verdict in cell.verdicts if verdict in scale.labels}
    one_class = bool(scale.cuts) and len(verdicts) == 1
    slips = {
        "kappa is surely under zero: are the labels, aliases or cuts the wrong way round?": kappa.high < 0,
        "every score falls in one class: do the cuts fit the range of the scores?": one_class,
    }
    return [slip for slip, likely in slips.items() if likely]
