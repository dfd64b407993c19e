"""Opens files that may be gzipped, and writes files whole."""

import gzip
import io
import os
import threading
from pathlib import Path


def suffix_of(path: Path) -> str:
    """That of what it holds: .csv for a.CSV.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def opened(path: Path) -> io.BufferedReader | gzip.GzipFile:
    return gzip.open(path) if is_gzipped(path) else path.open("rb")


def write_whole(path: Path, content: bytes, durably: bool = False) -> None:
    """A reader, or a crash, never meets half of it. `durably` waits until it would outlast a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}")
    try:
        partial.write_bytes(content)
        if durably:
            _sync(partial)
        partial.replace(path)
        if durably and os.name == "posix":
            _sync(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
