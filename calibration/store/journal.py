"""Replies go to a file as they arrive, and into the store every few seconds.

So neither a killed process nor a store held by a notebook loses a reply that was paid for.
"""

import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calibration.errors import StoreBusy, StoreError
from calibration.judges.calls import Reply
from calibration.store.connection import as_json, real_time
from calibration.store.database import Store

FLUSH_SECONDS = 5.0

Row = dict[str, Any]


@dataclass(frozen=True)
class Journal:
    store: Store
    path: Path

    @contextmanager
    def keeping(self) -> Iterator[Callable[[Reply], None]]:
        """The store is visited from another thread, so that no reply waits for it in memory alone."""
        self.recover()
        unstored: list[Row] = []
        visit: Future[None] | None = None
        visited = time.monotonic()

        def store_so_far() -> None:
            with suppress(StoreBusy):
                self._store(rows := unstored[:], wait=False)
                del unstored[: len(rows)]

        def keep(reply: Reply) -> None:
            nonlocal visit, visited
            call = {"run": reply.run, "item": reply.item, "shown": reply.order, "seconds": reply.seconds}
            row = (
                call
                | vars(reply.answer)
                | {"verdicts": json.dumps(reply.answer.verdicts), "recorded_at": str(real_time())}
            )
            file.write(json.dumps(row) + "\n")
            unstored.append(row)
            if visit and visit.done():
                visit.result()
                visit, visited = None, time.monotonic()
            if not visit and time.monotonic() - visited >= FLUSH_SECONDS:
                visit = thread.submit(store_so_far)

        try:
            with self.path.open("a", buffering=1, encoding="ascii") as file, ThreadPoolExecutor(1) as thread:
                yield keep
        except OSError as error:
            raise StoreError(f"replies can't be kept in {self.path.parent}: {error.strerror}") from None
        self._store(unstored)
        self.path.write_bytes(b"")

    def recover(self) -> None:
        """Store what a run that was cut short left behind."""
        if self.path.exists() and self.path.stat().st_size:
            # A crash can cut a line off, and a power cut can leave NULs. Those replies are asked for again.
            lines = re.split(rb"[\n\0]+", self.path.read_bytes())
            self._store([row for line in lines if (row := _whole_row(line))])
            self.path.write_bytes(b"")

    def _store(self, rows: Sequence[Row], wait: bool = True) -> None:
        if rows:
            runs, (text, shape) = [row["run"] for row in rows], as_json(rows)
            with self.store.writing(wait) as db:
                db.query("add_replies", rows=text, shape=shape, first=min(runs), last=max(runs))
                db.script("keep_replies")


def _whole_row(line: bytes) -> Row | None:
    try:
        row = json.loads(line)
    except ValueError:
        return None
    return row if isinstance(row, dict) and row.keys() >= {"verdicts", "recorded_at"} else None
