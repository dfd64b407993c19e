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


def write_whole(path: Path, content: bytes) -> None:
    """A reader, or a crash, never meets half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
