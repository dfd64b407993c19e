"""Each judge as it is, against the same judge at a git revision. It needs no store, and changes none."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from calibration.commands.compare import Compared, side_by_side
from calibration.commands.revision import Revision, check_out
from calibration.cycles import renamed_criteria
from calibration.cycles.workspace import Workspace
from calibration.errors import ConfigError, JudgewatchError, gravest
from calibration.inputs.items import Item
from calibration.judges.judge import Judge, golden_of
from calibration.project import Project
from calibration.store.database import Store
from calibration.store.journal import Journal


@dataclass(frozen=True)
class Gate:
    base: str
    compared: dict[str, Compared]
    skipped: dict[str, str]
    """By judge, why."""
    golden_changed: list[str]
    """The judges whose golden set is not the revision's."""

    @property
    def exit_status(self) -> int:
        return gravest(one.exit_status for one in self.compared.values())


class _Scratch(Workspace):
    """With a store that is thrown away. It starts from the project's, if any, which knows what was erased."""

    def __init__(self, project: Project, folder: Path) -> None:
        super().__init__(project)
        own, self.store = self.store, Store(folder / "scratch.duckdb", 0)
        if own.path.exists():
            with own.at_rest():
                shutil.copy(own.path, self.store.path)
        self.outbox = replace(self.outbox, store=self.store, may_have_untried=False)

    def journal(self, name: str) -> Journal:
        return Journal(self.store, self.store.path.with_name(f"{name}.jsonl"))


@dataclass(frozen=True)
class _Edit:
    then: Judge
    now: Judge
    renamed: dict[str, str]
    """By a criterion's old name, its new one."""

    def compared(self, space: Workspace, edits: int) -> Compared:
        both = [self.then, self.now]
        return side_by_side(space, both, [self.now.name] * 2, self.now, edits, self.renamed)


def gate(project: Project, reference: str, names: Sequence[str]) -> Gate:
    with tempfile.TemporaryDirectory(prefix="judgewatch-") as scratch:
        revision = check_out(project.root, reference, Path(scratch).resolve())
        space, skipped, edited, golden_changed = _Scratch(project, Path(scratch)), {}, {}, []
        old_names = _old_names(revision, project)
        for name in project.judges(list(names)):
            if name not in old_names:
                skipped[name] = "it is new, so there is nothing to compare it with"
                continue
            now, then = (
                space.judge(name),
                replace(_as_it_was(revision, old_names[name], reference), name=name),
            )
            if now.config.golden_set and _has_other_golden_set(revision, then, project, now):
                golden_changed.append(name)
            edit = _Edit(then, now, _renamed_criteria(revision, then, project, now))
            if why := _why_skipped(revision, edit):
                skipped[name] = why
            else:
                edited[name] = edit
        compared = {name: edit.compared(space, len(edited)) for name, edit in edited.items()}
    return Gate(reference, compared, skipped, golden_changed)


def _old_names(revision: Revision, project: Project) -> dict[str, str]:
    """For each judge that is not new. One under a new name is held to the one whose golden set it took."""
    had, has = revision.project.config.judges if revision.project else {}, project.config.judges
    fits = {
        (old, new): (had[old] == has[new], had[old].rubric == has[new].rubric)
        for old in had.keys() - has.keys()
        for new in has.keys() - had.keys()
        if has[new].golden_set and had[old].golden_set == has[new].golden_set
    }
    renamed = {new: old for old, new in renamed_criteria.best_pairs(fits).items()}
    return {name: name for name in had} | renamed


def _as_it_was(revision: Revision, name: str, reference: str) -> Judge:
    try:
        return revision.judge(name)
    except JudgewatchError as error:
        raise ConfigError(f"at {reference}, {error}") from None


def _renamed_criteria(revision: Revision, then: Judge, project: Project, now: Judge) -> dict[str, str]:
    def then_and_now() -> list[tuple[Item, Item]]:
        assert revision.project
        with suppress(JudgewatchError):
            before = {item.id: item for item in golden_of(revision.project, then).items}
            return [(before[item.id], item) for item in golden_of(project, now).items if item.id in before]
        return []

    return renamed_criteria.since([then.definition], now, set(then.criteria), then_and_now)


def _why_skipped(revision: Revision, edit: _Edit) -> str | None:
    then, now = edit.then, edit.now
    if not revision.has_changed(then, now):
        return "it did not change"
    if not (then.config.can_be_called and now.config.can_be_called):
        return "it runs elsewhere, so it can't be called"
    if not now.config.golden_set:
        return "it has no golden_set to compare on"
    labels = {edit.renamed.get(name, name): own.labels for name, own in then.scales.items()}
    is_alike = any(labels.get(name) == own.labels for name, own in now.scales.items())
    return None if is_alike else "its scale or its criteria are new, so the two can't be compared"


def _has_other_golden_set(revision: Revision, then: Judge, project: Project, now: Judge) -> bool:
    """A set that git doesn't hold has changed only if its place has."""
    origin = then.config.golden_set
    if not (revision.project and origin and origin.path and revision.project.path(origin.path).exists()):
        return origin != now.config.golden_set
    try:
        return golden_of(revision.project, then).version != golden_of(project, now).version
    except JudgewatchError:
        return True
