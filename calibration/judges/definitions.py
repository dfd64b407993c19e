"""What can be told from the definitions of a judge's versions, as they are stored."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from calibration.judges.prompts import reads_of
from calibration.scales import UNNAMED
from calibration.text import digest, shorten

Definition = Mapping[str, Any]

CALLED = "called"
"""The key under which a stored definition has, for each criterion that was renamed since, its name then."""
_OF_THE_ONE_SCALE = ("scale", "verdict", "remap")


def criteria_of(definition: Definition) -> dict[str, Definition]:
    unnamed = {key: definition[key] for key in _OF_THE_ONE_SCALE if key in definition}
    return dict(definition.get("criteria") or ({UNNAMED: unnamed} if unnamed else {}))


def without_text(definition: Definition) -> Definition:
    """As it is stored. Examples are golden items, whose text stands elsewhere."""
    if "examples" not in definition:
        return definition
    return {**definition, "examples": digest(definition["examples"])}


def former_names(every: Collection[Definition]) -> dict[str, str]:
    """Today's name for each name that a criterion has lost, and no other has taken."""
    in_use = {name for one in every for name in criteria_of(one)}
    return {then: now for one in every for now, then in one.get(CALLED, {}).items() if then not in in_use}


def called(definition: Definition) -> list[Any]:
    """What answers for it."""
    return [definition.get(key) for key in ("model", "function", "members")]


def renamed(definition: Definition, old: str, new: str, todays: Definition) -> dict[str, Any]:
    """As if a criterion had always had its new name. `todays` is the definition of today's version."""
    criteria, names = criteria_of(definition), dict(definition.get(CALLED, {}))
    if old not in criteria:
        return dict(definition)
    criteria[new] = following_name(criteria.pop(old), old, new, criteria_of(todays)[new])
    names[new] = names.pop(old, old)
    shared = following_name(_shared(definition), old, new, _shared(todays))
    return {
        **shared,
        "criteria": criteria,
        CALLED: {now: then for now, then in names.items() if now != then},
    }


def following_name(part: Definition, old: str, new: str, todays: Definition) -> Definition:
    """A rubric, or where a reply's verdict is found, may change with the name. That is no edit."""

    def has_followed(key: str) -> bool:
        then, now = (json.dumps(one[key], sort_keys=True).casefold() for one in (part, todays))
        return bool(old) and then != now and then.replace(old.casefold(), new.casefold()) == now

    both = part.keys() & todays.keys() & {"rubric", "verdict"}
    return {**part, **{key: todays[key] for key in filter(has_followed, both)}}


def may_have_read(definition: Definition) -> list[tuple[str, ...] | None]:
    """The fields that a version was given: with the context that a built-in prompt adds, or without."""
    declared = tuple(definition.get("fields", ()))
    return [reads_of(declared, is_built_in=True), declared] if declared else [None]


def describe_change(old: Definition, new: Definition) -> str:
    """What differs between two versions, in a line."""
    had, has = criteria_of(old), criteria_of(new)
    kept = sorted(had.keys() & has.keys())

    def flat(definition: Definition) -> dict[str, Any]:
        shared = _shared(definition)
        params = {f"params.{key}": value for key, value in shared.pop("params", {}).items()}
        criteria = {
            f"{key} of {name}" if name else key: value
            for name in kept
            for key, value in criteria_of(definition)[name].items()
        }
        return shared | params | criteria

    added_or_removed = sorted(filter(None, had.keys() ^ has.keys()))
    changes = [f"criterion {name} {'added' if name in has else 'removed'}" for name in added_or_removed]
    for name in kept:
        was, now = (side.get(CALLED, {}).get(name, name) or "the one scale" for side in (old, new))
        changes += [f"{was} renamed to {now}"] if was != now else []
    before, after = flat(old), flat(new)
    for key in sorted(before.keys() | after.keys()):
        if before.get(key) != after.get(key):
            brief = key in ("provider", "model", "api", "order", "function") or key.startswith("params.")
            was, now = (shorten(str(side.get(key, "unset")), 60) for side in (before, after))
            changes.append(f"{key} {was} → {now}" if brief else f"{key} changed")
    return ", ".join(changes)


def _shared(definition: Definition) -> dict[str, Any]:
    return {
        key: one for key, one in definition.items() if key not in (*_OF_THE_ONE_SCALE, "criteria", CALLED)
    }
