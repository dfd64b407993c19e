"""The right to change the state in a bucket. It needs no two clocks to agree.

Its holder rewrites it every few seconds. One that stays as it is for a whole term has lost its holder.
"""

import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field

from calibration.errors import AlreadyRunning, StoreError
from calibration.store.bucket import Bucket, Overtaken, Stamp

NAME = "lease"
TERM_SECONDS = 60.0
RENEWALS_A_TERM = 6
_FREE = "free"


@dataclass(frozen=True)
class Lease:
    bucket: Bucket
    holder: str = field(default_factory=lambda: uuid.uuid4().hex)

    def take(self, wait_seconds: float) -> None:
        """Waits for a live holder for so long, and for a dead one's term to end."""
        first = last = self.bucket.read(NAME)
        began = changed = time.monotonic()
        while True:
            is_free = not last or _holder(last[0]) in (_FREE, self.holder)
            with suppress(Overtaken):
                if is_free or time.monotonic() - changed >= TERM_SECONDS:
                    self._write(self.holder, last[1] if last else None)
                    return self._refuse_if_unconditional()
            if last != first and time.monotonic() - began >= wait_seconds:
                raise AlreadyRunning(f"another run holds {self.bucket.address}; this one did nothing")
            time.sleep(TERM_SECONDS / 60)
            if (now := self.bucket.read(NAME)) != last:
                last, changed = now, time.monotonic()

    def renew(self) -> None:
        """Raises Overtaken if another run has taken it."""
        self._hand_to(self.holder)

    def release(self) -> None:
        with suppress(Overtaken, StoreError):
            self._hand_to(_FREE)

    def _hand_to(self, holder: str) -> None:
        # It is read each time, since the answer to the last write may have been lost.
        now = self.bucket.read(NAME)
        if not now or _holder(now[0]) != self.holder:
            raise Overtaken
        self._write(holder, now[1])

    def _write(self, holder: str, over: Stamp | None) -> None:
        self.bucket.write(NAME, f"{holder} {uuid.uuid4().hex}".encode(), over)

    def _refuse_if_unconditional(self) -> None:
        for stale in (None, Stamp('"0"', "1")):
            with suppress(Overtaken):
                self._write(_FREE, stale)
                raise StoreError(
                    f"{self.bucket.address} ignores conditions on writes, so two runs could overwrite each "
                    "other's history. Nothing was changed. Use a bucket that honours "
                    "If-Match and If-None-Match."
                )


def _holder(content: bytes) -> str:
    return content.decode(errors="replace").partition(" ")[0]
