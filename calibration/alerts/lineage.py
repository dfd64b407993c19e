"""Tells which versions of a judge are the same as far as one criterion goes. Pure."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from calibration.judges.definitions import CALLED, Definition, criteria_of

_SHARED = ("provider", "model", "params", "function", "rubric")


def lineages(used: Sequence[str], definitions: Mapping[str, Definition], criterion: str) -> dict[str, str]:
    """For each version that only changed other criteria or their names, the version that it carries on from.

    `used` are the versions in the order in which each was the current one, returns included.
    """
    found: dict[str, str] = {}
    for at, (older, version) in enumerate(pairwise(used), 1):
        before = definitions.get(older, {})
        after = definitions.get(version, {})
        if version not in used[:at] and _is_about_others(before, after, criterion):
            found[version] = found.get(older, older)
    return found


def _is_about_others(before: Definition, after: Definition, criterion: str) -> bool:
    """The prompt and the code may change too, since they must ask for the criteria."""
    had, has = criteria_of(before), criteria_of(after)
    differ = had != has or before.get(CALLED, {}) != after.get(CALLED, {})
    untouched = criterion in had and had[criterion] == has.get(criterion)
    return untouched and differ and all(before.get(key) == after.get(key) for key in _SHARED)
