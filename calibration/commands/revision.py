"""A project as it was at a git revision, and whether a judge has changed since."""

import os
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from calibration.commands.function_code import Code
from calibration.errors import ConfigError, UsageError
from calibration.judges.judge import Judge, Surroundings, build_judge
from calibration.judges.providers.host import INSTALLED
from calibration.project import CONFIG_FILE, Project, read_config
from calibration.text import shorten


@dataclass(frozen=True)
class Revision:
    project: Project | None
    """None if it had no config yet."""
    top: Path
    """Today's checkout of the repository."""
    tree: Path
    """The revision's."""
    changed: frozenset[Path]
    """The files that differ today, from the top."""

    def judge(self, name: str) -> Judge:
        """Its functions see the revision's files where today's would see today's."""
        assert self.project
        folder = self._then(Path.cwd())
        surroundings = Surroundings(
            str(folder if folder.is_dir() else self.project.root),
            (*map(str, _own_folders(self.top, self.tree)), *sys.path),
            tuple(str(self.top / path) for path in self.changed),
        )

        def placed(judge: Judge) -> Judge:
            return replace(judge, surroundings=surroundings, members=tuple(map(placed, judge.members)))

        return placed(build_judge(self.project, name))

    def has_changed(self, then: Judge, now: Judge) -> bool:
        """In its version, in its server, or in the code that it runs."""
        ways = [(one.version, one.config.address, one.config.cloud, one.config.region) for one in (then, now)]
        if ways[0] != ways[1] or any(map(self.has_changed, then.members, now.members)):
            return True
        if not now.config.function:
            return False
        module = now.config.function.partition(":")[0]
        before = Code.of(module, [then.root, *_own_folders(self.top, self.tree)])
        after = Code.of(module, [now.root, *_own_folders(self.top, self.top)])
        is_edited = before.files != {self._then(file): text for file, text in after.files.items()}
        return is_edited or any(map(after.may_read, self.changed))

    def _then(self, path: Path) -> Path:
        return self.tree / path.relative_to(self.top) if path.is_relative_to(self.top) else path


def _own_folders(top: Path, checkout: Path) -> list[Path]:
    """Where a checkout has code to import: as Python's path says, and where a package is installed from."""
    entries = [*(Path(entry).resolve() for entry in sys.path), top, top / "src"]
    own = [one.relative_to(top) for one in entries if one.is_relative_to(top)]
    return [checkout / one for one in dict.fromkeys(own) if INSTALLED.isdisjoint(one.parts)]


def check_out(root: Path, reference: str, folder: Path) -> Revision:
    """Into a folder, with no change to the repository."""
    top = Path(_git(root, "rev-parse", "--show-toplevel")).resolve()
    try:
        commit = _git(top, "rev-parse", "--verify", "--end-of-options", f"{reference}^{{commit}}")
    except UsageError:
        raise UsageError(
            f'git has no revision "{reference}". In CI, check out with fetch-depth: 0.'
        ) from None
    _git(top, "read-tree", commit, index=folder / "index")
    tree = folder / "tree"
    _git(top, "checkout-index", "--all", f"--prefix={tree}/", index=folder / "index")
    _lend_ignored(top, tree)
    then = tree / root.relative_to(top)
    try:
        project = Project(then, read_config(then)) if (then / CONFIG_FILE).exists() else None
    except ConfigError as error:
        raise ConfigError(f"at {reference}, {error}") from None
    names = _git(top, "diff", "--name-only", "--no-renames", "-z", commit, "--").split("\0")
    return Revision(project, top, tree, frozenset(Path(name) for name in names if name))


def _lend_ignored(top: Path, tree: Path) -> None:
    """What git ignores, such as a .env file, serves both sides. Compiled code belongs to its own."""
    ignored = _git(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    for name in filter(None, ignored.split("\0")):
        link = tree / name
        if "__pycache__" not in link.parts and link.parent.is_dir() and not os.path.lexists(link):
            link.symlink_to(top / name)


def _git(folder: Path, *arguments: str, index: Path | None = None) -> str:
    environment = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        ran = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True)
    except FileNotFoundError:
        raise UsageError("--base needs git, which is not on the PATH") from None
    if ran.returncode:
        raise UsageError(f"--base needs a git repository: {shorten(os.fsdecode(ran.stderr), 300)}")
    return os.fsdecode(ran.stdout).rstrip("\n")
