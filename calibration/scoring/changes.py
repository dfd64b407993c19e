"""Says what the team, or an upgrade, changed between one result and the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from calibration.inputs.golden import Changes
from calibration.inputs.items import Item
from calibration.judges.definitions import Definition, describe_change, former_names
from calibration.scoring.baseline import Reset
from calibration.scoring.result import Result, edit_of
from calibration.scoring.series import Series


@dataclass(frozen=True)
class GoldenEdit:
    """From an earlier version of a golden set to today's."""

    changes: Changes
    has_same_items: bool
    """Whether it is still mostly the same set, so that the two kappas compare."""

    @classmethod
    def between(cls, old: Sequence[Item], new: Sequence[Item]) -> "GoldenEdit":
        changes = Changes.between(old, new)
        strangers = len(changes.edited) + max(len(changes.added), len(changes.removed))
        return cls(changes, strangers <= max(len(old), len(new)) / 2)


def with_changes(
    result: Result,
    before: Result,
    definitions: Mapping[str, Definition],
    resets: Sequence[Reset],
    edits: Mapping[str, GoldenEdit],
) -> Result:
    """`edits` are by the earlier version of the golden set."""
    found = []
    if before.version != result.version:
        old, new = definitions.get(before.version), definitions.get(result.version)
        what = f" ({describe_change(old, new)})" if old and new else ""
        found.append(f"new version {result.version}{what}")
    own = (one for one in resets if one.version == result.version)
    upgrades = [
        f"{one.cause}, so its baseline was made again"
        for one in own
        if one.cause and one.parts(before, result)
    ]
    if result.asked and before.asked and (edit := edits.get(before.asked.golden_version)):
        # A rename or an upgrade gives the same items another hash.
        if edit.changes.listed or not (upgrades or former_names(definitions.values())):
            found.append(f"new golden set {result.asked.golden_version} ({edit.changes})")
        result = result.with_detail(same_items=edit.has_same_items and not upgrades)
    return replace(result, changes=(*found, *upgrades))


def with_edited_files(result: Result, earlier: Series, canaries: Series) -> Result:
    """Names a Python judge's files that were edited since its version's last result."""
    if not (result.asked and result.asked.code):
        return result
    before = earlier.of(result.version).sound[-1:] or canaries.of(result.version).sound[:1]
    edited = tuple(name for one in before for name in result.files_edited_since(one))
    said = [edit_of(edited)] if edited else []
    return replace(result.with_detail(edited=edited), changes=(*said, *result.changes))
