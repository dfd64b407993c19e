"""All that a project must keep between runs, as one file."""

import gzip
import io
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path

from calibration.errors import StoreError
from calibration.logs import log
from calibration.project import STATE_FOLDER
from calibration.review import answers
from calibration.review.clearing import IMPORTED, INBOX
from calibration.store.database import Store

STORE, LOG = "store.duckdb", "store.duckdb.wal"
GUIDANCE = "guidance"
_FOLDERS = ("reviews", f"{INBOX}/{IMPORTED}", GUIDANCE, STATE_FOLDER)
_OF_THIS_MACHINE = tuple(
    f"{STATE_FOLDER}/{name}" for name in ("bucket", "locks", "pace", "prefect", "running")
)

Hashes = Mapping[str, str]
"""By each file's name in the archive."""


@dataclass(frozen=True)
class Archive:
    root: Path
    store: Store

    @property
    def outline(self) -> list[tuple[str, int, int]]:
        """Changes when any file does."""
        found = ((name, path.stat()) for name, path in self._files())
        return [(name, own.st_size, own.st_mtime_ns) for name, own in found]

    def store_hash(self) -> str | None:
        with self.store.at_rest():
            return _hash(self.store.path)

    def pack(self, target: Path) -> Hashes:
        """The store waits only while it is copied."""
        with tempfile.TemporaryDirectory(prefix="judgewatch-") as scratch:
            with self.store.at_rest():
                copies = {
                    name: Path(shutil.copy2(path, Path(scratch, str(at))))
                    for at, (name, path) in enumerate(self._files())
                }
            with tarfile.open(target, "w:gz", compresslevel=1) as packed:
                for name, copy in copies.items():
                    packed.add(copy, name)
            return {name: _hash(copy) or "" for name, copy in copies.items()}

    def unpack(self, content: bytes, before: Hashes) -> Hashes:
        """Nothing is touched unless it is whole. `before` is what this machine last had of it."""
        with tempfile.TemporaryDirectory(prefix="judgewatch-") as scratch:
            fresh = _extracted(content, Path(scratch))
            hashes = {name: _hash(path) or "" for name, path in fresh.items()}
            with self.store.at_rest():
                self._set_aside_own_work(before, hashes)
                for name in {*before, LOG} - fresh.keys():
                    if not name.startswith(GUIDANCE):
                        self._path(name).unlink(missing_ok=True)
                for name, path in fresh.items():
                    if not self._stays(name, before.get(name) == hashes[name]):
                        _move(path, self._path(name))
        return hashes

    def _stays(self, name: str, is_as_before: bool) -> bool:
        """Guidance may be the team's own by now, and a workbook may be being filled in."""
        return self._path(name).exists() and (
            name.startswith(GUIDANCE) or (is_as_before and name.endswith(".xlsx"))
        )

    def _set_aside_own_work(self, before: Hashes, after: Hashes) -> None:
        """What this machine has that the bucket never got. Labels go to the inbox again."""
        if self.store_hash() not in (None, before.get(STORE)):
            backup = self.store.back_up("unsent")
            log.warning(
                "The bucket has moved on. What this machine never sent it is kept in %s.", backup.name
            )
        for name, path in list(self._files()):
            is_unsent = name.startswith(INBOX) and name not in {*before, *after}
            is_filled_in = name.endswith(".xlsx") and before.get(name) not in (
                None,
                after.get(name),
                _hash(path),
            )
            if is_unsent or is_filled_in:
                _move(path, self.root / INBOX / f"{path.parent.name}-{path.name}")

    def _files(self) -> Iterator[tuple[str, Path]]:
        inside = (path for folder in _FOLDERS for path in (self.root / folder).rglob("*"))
        for name in [STORE, LOG, *sorted(path.relative_to(self.root).as_posix() for path in inside)]:
            if _belongs(name) and self._path(name).is_file():
                yield name, self._path(name)

    def _path(self, name: str) -> Path:
        return {STORE: self.store.path, LOG: Path(f"{self.store.path}.wal")}.get(name, self.root / name)


def _belongs(name: str) -> bool:
    """Not what the labels server is writing, nor a lock, nor a file that is half written."""
    is_inside = name in (STORE, LOG) or name.startswith(tuple(f"{folder}/" for folder in _FOLDERS))
    is_passing = name.endswith((".lock", answers.SUFFIX)) or name.rpartition("/")[2].startswith((".", "~$"))
    return is_inside and not is_passing and not name.startswith(_OF_THIS_MACHINE)


def _extracted(content: bytes, folder: Path) -> dict[str, Path]:
    try:
        with gzip.open(io.BytesIO(content)) as plain, tarfile.open(fileobj=plain, mode="r|") as packed:
            packed.extractall(folder, filter="data")
            # Its checksum is tested only at its very end.
            plain.read()
    except (tarfile.TarError, EOFError, zlib.error, OSError) as error:
        raise StoreError(
            f"the state in the bucket can't be unpacked ({error}). Nothing was changed."
        ) from None
    names = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    if STORE not in names:
        raise StoreError("the state in the bucket holds no store. Nothing was changed.")
    return {name: path for name, path in names.items() if _belongs(name)}


def _move(source: Path, target: Path) -> None:
    """Whole, even from another disk."""
    target.parent.mkdir(parents=True, exist_ok=True)
    Path(shutil.move(source, target.with_name(f".{target.name}.arriving"))).replace(target)


def _hash(path: Path) -> str | None:
    if not path.exists():
        return None
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
