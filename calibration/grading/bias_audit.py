"""The measures of bias that ordinary verdicts on labelled items allow."""

from collections.abc import Sequence

import numpy as np

from calibration.data.items import TEXT_FIELDS, Item, hidden
from calibration.grading import scoring
from calibration.grading.scoring import Judged
from calibration.judges import rewrite
from calibration.stats import bias
from calibration.stats.measure import Tested

MAX_SLICES = 12


def natural_measures(judged: Judged, family: str | None) -> dict[str, Tested]:
    scale, items = judged.scale, [item for item, _ in judged.pairs]
    sample = bias.Sample.of(scale, judged.labelled)
    lengths = np.array([[len(item.text(name)) for name in scale.outputs] for item in items], float)
    found = scoring.free_measures(judged) | bias.length(sample, lengths)
    own = np.array([[written_by(family, item.text(name)) for name in scale.authors] for item in items])
    found["self_preference_gap"] = bias.self_preference(sample, None if np.isnan(own).all() else own)
    for column in _slice_columns(items):
        found |= bias.slices(sample, column, [item.text(column).strip() for item in items])
    return found


def written_by(family: str | None, model: str | None) -> float:
    """1 if a model is of the family, 0 if not, NaN if either is unknown."""
    return float(rewrite.family(model.strip()) == family) if family and model else np.nan


def _slice_columns(items: Sequence[Item]) -> list[str]:
    """Any other column with a handful of short values."""
    columns = {name for item in items for name in item.fields if name not in TEXT_FIELDS and not hidden(name)}
    values = {name: {item.text(name).strip() for item in items} for name in sorted(columns)}
    return [
        name for name, seen in values.items() if 2 <= len(seen) <= MAX_SLICES and max(map(len, seen)) <= 60
    ]
