"""Makes a pass's calls, and stores each reply."""

import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from calibration.grading.passes import Pass
from calibration.jobs import outbox
from calibration.jobs.workspace import Workspace
from calibration.judges import runner
from calibration.judges.calls import Reply
from calibration.judges.cluster import Cluster
from calibration.judges.pace import paces
from calibration.store import runs
from calibration.store.runs import Run


@dataclass(frozen=True)
class Caller:
    """The right to call one judge. Only the holder of its lock may have one."""

    space: Workspace
    name: str
    cluster: Cluster = field(default_factory=Cluster)

    def load(self, ids: Sequence[int], with_text: bool = False) -> list[Run]:
        with self.space.store.reading() as db:
            return runs.load(db, ids, with_text)

    def complete(self, one: Pass, begun: Sequence[Run], title: str | None = None) -> None:
        """Ask for whatever these runs lack of a pass."""
        calls = [call for run in begun for call in one.lacking(run)]
        if not calls:
            return
        outbox.send_early(self.space)
        project = self.space.project
        if scheduler := project.config.dask_address:
            replies = self.cluster.run(scheduler, one.judge, calls, paces(project))
        else:
            replies = runner.run(one.judge, calls, paces(project))
        with closing(replies), self.space.journal(self.name).keeping() as keep:
            for reply in _with_progress(replies, len(calls), f"{self.name}: {title or one.purpose}"):
                keep(reply)

    def completed(self, one: Pass, run: int, title: str | None = None) -> Run:
        self.complete(one, self.load([run]), title)
        return self.load([run])[0]


def _with_progress(replies: Iterator[Reply], total: int, title: str) -> Iterable[Reply]:
    if not sys.stderr.isatty() or threading.current_thread() is not threading.main_thread():
        return replies
    from rich.console import Console
    from rich.progress import track

    return track(replies, title, total, console=Console(stderr=True), transient=True)
