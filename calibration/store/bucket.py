"""A folder in S3, Google Cloud Storage or Azure, with writes that hold only if nothing came between."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from calibration.errors import StoreError
from calibration.secrets import scrub
from calibration.text import shorten


@dataclass(frozen=True)
class Stamp:
    """Names one state of an object. Each service goes by one of the two."""

    e_tag: str | None
    version: str | None


class Overtaken(Exception):
    """The object is not as the writer last saw it."""


class Bucket:
    def __init__(self, address: str) -> None:
        try:
            from obstore.store import from_url
        except ImportError:
            raise StoreError("state needs the extra for buckets: install judgewatch[bucket]") from None
        self.address = address.rstrip("/")
        # Only an endpoint that the environment names can be plain HTTP.
        options: Any = {"allow_http": True, "timeout": timedelta(minutes=10)}
        retries: Any = {"max_retries": 4, "retry_timeout": timedelta(seconds=30)}
        with self._reaching():
            self._store = from_url(self.address, client_options=options, retry_config=retries)

    def stamp(self, name: str) -> Stamp | None:
        """None if there is no such object."""
        with self._reaching(or_none=True):
            return _stamp(self._store.head(name))
        return None

    def read(self, name: str) -> tuple[bytes, Stamp] | None:
        with self._reaching(or_none=True):
            found = self._store.get(name)
            stamp = _stamp(found.meta)
            return bytes(found.bytes()), stamp
        return None

    def write(self, name: str, content: bytes | Path, over: Stamp | None) -> Stamp:
        """Raises Overtaken unless the object is as `over` says; with None, unless there is none."""
        from obstore.exceptions import AlreadyExistsError, PreconditionError

        mode: Any = {key: value for key, value in vars(over).items() if value} if over else "create"
        with self._reaching():
            try:
                return _stamp(self._store.put(name, content, mode=mode, use_multipart=False))
            except (AlreadyExistsError, PreconditionError):
                raise Overtaken from None

    def names_in(self, folder: str) -> list[str]:
        """Oldest first. It fails if there is no such bucket."""
        with self._reaching():
            found = self._store.list_with_delimiter(folder)["objects"]
        return [one["path"] for one in sorted(found, key=lambda one: one["last_modified"]) if one["size"]]

    def delete(self, name: str) -> None:
        with self._reaching(or_none=True):
            self._store.delete(name)

    @contextmanager
    def _reaching(self, or_none: bool = False) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            if not (or_none and isinstance(error, FileNotFoundError)):
                cause = shorten(scrub(str(error).partition("Debug source")[0]), 400)
                raise StoreError(
                    f"{self.address} can't be used. Check the address and the sign-in: {cause}"
                ) from None


def _stamp(meta: Any) -> Stamp:
    return Stamp(meta.get("e_tag"), meta.get("version"))
