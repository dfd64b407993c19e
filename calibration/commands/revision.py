"""A project as it was at a git revision, and whether a judge has changed since."""

import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from modulefinder import ModuleFinder
from pathlib import Path

from calibration.errors import ConfigError, UsageError
from calibration.judges.judge import Judge
from calibration.project import CONFIG_FILE, Project, read_config
from calibration.text import shorten


@dataclass(frozen=True)
class Revision:
    project: Project | None
    """None if it had no config yet."""
    changed: frozenset[Path]
    """The repository's files that differ today."""

    def has_changed(self, then: Judge, now: Judge) -> bool:
        """In its version, in its server, or in the code that it runs."""
        ways = [(one.version, one.config.address, one.config.cloud, one.config.region) for one in (then, now)]
        if ways[0] != ways[1] or any(map(self.has_changed, then.members, now.members)):
            return True
        code = _code(now)
        # A file that the code reads, such as a prompt, is most likely named in it.
        named = (path for path in self.changed if any(path.name.encode() in text for text in code.values()))
        return code != _code(then) or any(named)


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
    _git(top, "checkout-index", "--all", f"--prefix={folder / 'tree'}/", index=folder / "index")
    then = folder / "tree" / root.relative_to(top)
    try:
        project = Project(then, read_config(then)) if (then / CONFIG_FILE).exists() else None
    except ConfigError as error:
        raise ConfigError(f"at {reference}, {error}") from None
    names = _git(top, "diff", "--name-only", "-z", commit, "--").split("\0")
    return Revision(project, frozenset(top / name for name in names if name))


def _git(folder: Path, *arguments: str, index: Path | None = None) -> str:
    environment = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        ran = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True)
    except FileNotFoundError:
        raise UsageError("--base needs git, which is not on the PATH") from None
    if ran.returncode:
        raise UsageError(f"--base needs a git repository: {shorten(os.fsdecode(ran.stderr), 300)}")
    return os.fsdecode(ran.stdout).rstrip("\n")


def _code(judge: Judge) -> dict[str, bytes]:
    """By module, the project's own files that a function imports. None of them is run."""
    if not judge.config.function:
        return {}
    finder = ModuleFinder([str(judge.root)])
    # What can't be followed is for the run to report.
    with suppress(ImportError, SyntaxError, AttributeError):
        finder.import_hook(judge.config.function.partition(":")[0])
    files = {name: vars(module).get("__file__") for name, module in finder.modules.items()}
    return {name: Path(file).read_bytes().replace(b"\r\n", b"\n") for name, file in files.items() if file}
