"""Tells a criterion that was renamed from one that was replaced."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from calibration.data.items import Item
from calibration.errors import JudgewatchError
from calibration.jobs.workspace import Workspace
from calibration.judges.definitions import Definition, criteria_of, following_name
from calibration.judges.judge import Judge
from calibration.stats.agreement import MIN_ITEMS
from calibration.store import golden_sets, versions
from calibration.store.database import Db

SAME_LABELS = 0.9


def best_pairs(fits: Mapping[tuple[str, str], Any]) -> dict[str, str]:
    """By old name, the new one, where each fits the other better than it fits any rival."""

    def is_best(old: str, new: str) -> bool:
        rivals = [fit for pair, fit in fits.items() if pair != (old, new) and {old, new} & set(pair)]
        return all(fit < fits[old, new] for fit in rivals)

    return {old: new for old, new in fits if is_best(old, new)}


def renames(space: Workspace, db: Db, judge: Judge) -> dict[str, str]:
    """A name with no history takes that of one that has left the config, by its definition or its labels."""
    stored = versions.definitions(db, judge.name)
    newest_last = (criteria_of(stored[use.version]) for use in versions.uses(db, judge.name))
    had = {name: own for criteria in newest_last for name, own in criteria.items()}
    has = criteria_of(judge.definition)
    pairs = [
        (old, new)
        for old in had.keys() - has.keys()
        for new in has.keys() - had.keys()
        if had[old]["scale"] == has[new]["scale"]
    ]
    labelled = _then_and_now(space, db, judge) if pairs else []
    fits = {(old, new): _likeness(old, new, had[old], has[new], labelled) for old, new in pairs}
    return best_pairs({pair: fit for pair, fit in fits.items() if fit})


def _likeness(
    old: str, new: str, then: Definition, now: Definition, items: Sequence[tuple[Item, Item]]
) -> tuple[bool, float] | None:
    labels = [(one.labels(old), other.labels(new)) for one, other in items]
    alike = [before == after for before, after in labels if before and after]
    share = sum(alike) / len(alike) if len(alike) >= MIN_ITEMS else None
    is_unedited = following_name(then, old, new, now) == now
    # With no rubric of its own, any two criteria on one scale are defined alike.
    known_by_definition = is_unedited and (share is None or "rubric" in now)
    return (is_unedited, share or 0) if known_by_definition or (share or 0) >= SAME_LABELS else None


def _then_and_now(space: Workspace, db: Db, judge: Judge) -> list[tuple[Item, Item]]:
    """The golden items as they were last used, and as they are."""
    former = versions.former_names(db, judge.name)
    last = golden_sets.uses(db, judge.name)[-1:]
    then = {
        item.id: item.under_new_names(former) for use in last for item in golden_sets.items(db, use.version)
    }
    with suppress(JudgewatchError):
        return [(then[item.id], item) for item in space.golden(judge).items if item.id in then]
    return []
