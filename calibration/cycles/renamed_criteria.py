"""Tells a criterion that was renamed from one that was replaced."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from calibration.cycles.workspace import Workspace
from calibration.errors import JudgewatchError
from calibration.inputs.items import Item
from calibration.judges.definitions import criteria_of, following_name
from calibration.judges.judge import Judge
from calibration.scales import MAX_LABELS, Scale
from calibration.stats.agreement import MIN_ITEMS, Tally, kappa
from calibration.store import golden_sets
from calibration.store.connection import Db

SAME_LABELS = 0.8
"""As a kappa."""


def best_pairs(fits: Mapping[tuple[str, str], Any]) -> dict[str, str]:
    """By old name, the new one, where each fits the other better than it fits any rival."""

    def is_best(old: str, new: str) -> bool:
        rivals = [fit for pair, fit in fits.items() if pair != (old, new) and {old, new} & set(pair)]
        return all(fit < fits[old, new] for fit in rivals)

    return {old: new for old, new in fits if is_best(old, new)}


def renames(space: Workspace, db: Db, judge: Judge, with_history: set[str]) -> dict[str, str]:
    """A name with no history takes that of one that has left the config."""
    history = space.load_from(db, judge.name).history(judge.name)
    earlier = [history.definitions[use.version] for use in history.uses]
    return since(earlier, judge, with_history, lambda: _then_and_now(space, db, judge))


def since(
    definitions: Sequence[Mapping[str, Any]],
    judge: Judge,
    with_history: set[str],
    then_and_now: Callable[[], Sequence[tuple[Item, Item]]],
) -> dict[str, str]:
    """By old name, the new one. A criterion is known by its definition, or by the golden items' labels."""
    every = list(map(criteria_of, definitions))
    had = {name: own for criteria in every for name, own in criteria.items()}
    has = criteria_of(judge.definition)
    pairs = [
        (old, new)
        for old in (had.keys() & with_history) - has.keys()
        for new in has.keys() - with_history
        if had[old]["scale"] == has[new]["scale"] and not any({old, new} <= one.keys() for one in every)
    ]
    labelled = then_and_now() if pairs else []
    fits = {}
    for old, new in pairs:
        alike = _kappa([(one.labels(old), other.labels(new)) for one, other in labelled])
        is_unedited = following_name(had[old], old, new, has[new]) == has[new]
        # With no rubric of its own, any two criteria on one scale are defined alike.
        is_told_apart = "rubric" in has[new] or (alike is None and old in every[-1])
        if (is_unedited and is_told_apart) or (alike or 0) >= SAME_LABELS:
            fits[old, new] = is_unedited, alike or 0
    return best_pairs(fits)


def _kappa(labels: Sequence[tuple[tuple[str, ...], tuple[str, ...]]]) -> float | None:
    """Of items' labels then and now. Any two criteria that nearly all items pass agree by chance."""
    both = [(then[:1], now[:1]) for then, now in labels if then and now]
    words = tuple(sorted({word for pair in both for (word,) in pair}))
    if len(both) < MIN_ITEMS or not 2 <= len(words) <= MAX_LABELS:
        return None
    scale = Scale("categorical", words)
    return kappa(scale, Tally.of(scale, both))


def _then_and_now(space: Workspace, db: Db, judge: Judge) -> list[tuple[Item, Item]]:
    """The golden items as they were last used, and as they are."""
    history = space.history(judge.name)
    former, last = history.former_names, history.golden_uses[-1:]
    then = {
        item.id: item.under_new_names(former) for use in last for item in golden_sets.items(db, use.version)
    }
    with suppress(JudgewatchError):
        return [(then[item.id], item) for item in space.golden(judge).items if item.id in then]
    return []
