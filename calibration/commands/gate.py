"""Each judge as it is, against the same judge at a git revision. It needs no store, and changes none."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from calibration.commands.compare import Compared, side_by_side
from calibration.commands.revision import Revision, check_out
from calibration.cycles.workspace import Workspace
from calibration.errors import ConfigError, JudgewatchError
from calibration.judges.judge import Judge, build_judge, golden_of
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
        return min((one.exit_status for one in self.compared.values() if one.exit_status), default=0)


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


def gate(project: Project, reference: str, names: Sequence[str]) -> Gate:
    with tempfile.TemporaryDirectory(prefix="judgewatch-") as scratch:
        revision = check_out(project.root, reference, Path(scratch).resolve())
        space, skipped, edited, golden_changed = _Scratch(project, Path(scratch)), {}, {}, []
        for name in project.judges(list(names)):
            now, then = space.judge(name), _as_it_was(revision, name, reference)
            if then and now.config.golden_set and _has_other_golden_set(revision, then, project, now):
                golden_changed.append(name)
            if why := _why_skipped(revision, then, now):
                skipped[name] = why
            elif then:
                edited[name] = then
        compared = {
            name: side_by_side(space, [then, space.judge(name)], [name, name], space.judge(name), len(edited))
            for name, then in edited.items()
        }
    return Gate(reference, compared, skipped, golden_changed)


def _as_it_was(revision: Revision, name: str, reference: str) -> Judge | None:
    if not revision.project or name not in revision.project.config.judges:
        return None
    try:
        return build_judge(revision.project, name)
    except JudgewatchError as error:
        raise ConfigError(f"at {reference}, {error}") from None


def _why_skipped(revision: Revision, then: Judge | None, now: Judge) -> str | None:
    if not then:
        return "it is new, so there is nothing to compare it with"
    if not revision.has_changed(then, now):
        return "it did not change"
    if not (then.config.can_be_called and now.config.can_be_called):
        return "it runs elsewhere, so it can't be called"
    if not now.config.golden_set:
        return "it has no golden_set to compare on"
    is_alike = any(
        name in then.scales and then.scales[name].labels == own.labels for name, own in now.scales.items()
    )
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
