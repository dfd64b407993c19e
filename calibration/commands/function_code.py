"""The team's own files that a function may run or read, found without running any of them."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Code:
    files: dict[Path, bytes]
    names: frozenset[str]
    """The parts of its strings that could be paths."""

    @classmethod
    def of(cls, module: str, folders: Sequence[Path]) -> "Code":
        """The module and all that it imports, as far as they are in these folders."""
        files, names = dict[Path, bytes](), set[str]()
        ahead = [*_files(module, folders)]
        while ahead:
            if (file := ahead.pop()) in files:
                continue
            files[file] = file.read_bytes().replace(b"\r\n", b"\n")
            # What can't be parsed is for the run to report.
            with suppress(SyntaxError, ValueError):
                for node in ast.walk(ast.parse(files[file])):
                    ahead += _imported(node, file, folders)
                    names.update(_path_parts(node))
        return cls(files, frozenset(names))

    def may_read(self, path: Path) -> bool:
        """A file such as a prompt is most likely named in the code, or else one of its folders is."""
        return not self.names.isdisjoint([path.name, path.stem, *path.parts[:-1]])


def _files(module: str, folders: Sequence[Path]) -> Iterator[Path]:
    """Its own, and those of the packages above it."""
    for place in folders:
        for part in module.split("."):
            place = place / part
            yield from filter(Path.is_file, [place / "__init__.py", place.parent / f"{place.name}.py"])


def _imported(node: ast.AST, file: Path, folders: Sequence[Path]) -> list[Path]:
    if isinstance(node, ast.Import):
        return [one for alias in node.names for one in _files(alias.name, folders)]
    if isinstance(node, ast.ImportFrom):
        start = file.parents[node.level - 1 : node.level] if node.level else folders
        return [one for alias in node.names for one in _files(f"{node.module or ''}.{alias.name}", start)]
    return []


def _path_parts(node: ast.AST) -> list[str]:
    if not (isinstance(node, ast.Constant) and isinstance(node.value, str)) or "\n" in node.value:
        return []
    return [*re.split(r"[/\\]", node.value), *re.split(r"[/\\.]", node.value)]
