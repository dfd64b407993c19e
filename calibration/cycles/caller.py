"""Makes a pass's calls, and stores each reply."""

import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from calibration.cycles.workspace import Workspace
from calibration.inputs.items import seen
from calibration.judges import runner
from calibration.judges.calls import Answer, Call, Reply
from calibration.judges.cluster import Cluster
from calibration.judges.pace import paces
from calibration.judges.providers import truncation
from calibration.notify import outbox
from calibration.scoring.passes import Pass
from calibration.store import runs
from calibration.store.runs import Run

Answers = dict[tuple[str, str], Answer]
"""A run's, by item key and order."""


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
        answers = {run.id: dict(run.replies) for run in begun}
        if calls:
            self._ask(one, calls, answers, title)
        for run, own in answers.items():
            if cut := _cut_short(one, own):
                with self.space.store.writing() as db:
                    runs.correct(db, run, cut)

    def _ask(self, one: Pass, calls: Sequence[Call], answers: dict[int, Answers], title: str | None) -> None:
        """Each reply is added to its run's `answers`."""
        outbox.send_early(self.space)
        project = self.space.project
        if scheduler := project.config.dask_address:
            replies = self.cluster.run(scheduler, one.judge, calls, paces(project))
        else:
            replies = runner.run(one.judge, calls, paces(project))
        with closing(replies), self.space.journal(self.name).keeping() as keep:
            for reply in _with_progress(replies, len(calls), f"{self.name}: {title or one.purpose}"):
                keep(reply)
                answers[reply.run][reply.item, reply.order] = replace(reply.answer, text="")

    def completed(self, one: Pass, run: int, title: str | None = None) -> Run:
        self.complete(one, self.load([run]), title)
        return self.load([run])[0]


def _cut_short(one: Pass, answers: Answers) -> Answers:
    """The answers to prompts that the server did not read whole, each as a call that got none."""
    judge, prompter = one.judge, one.judge.prompter
    # A paraphrase's tokens are counted with the judge's own.
    if not prompter or judge.config.is_providers_own or judge.config.mitigations.paraphrase:
        return {}
    fields = {item.key: item.fields for item in one.items}
    tokens = {key: answer.input_tokens for (key, _), answer in answers.items() if key in fields}
    cut = set(truncation.at_the_ceiling(tokens, lambda key: prompter(seen(fields[key], judge.reads))))
    return {
        (key, order): Answer(problem=truncation.cause(tokens[key]))
        for (key, order), answer in answers.items()
        if key in cut and answer.verdicts
    }


def _with_progress(replies: Iterator[Reply], total: int, title: str) -> Iterable[Reply]:
    if not sys.stderr.isatty() or threading.current_thread() is not threading.main_thread():
        return replies
    from rich.console import Console
    from rich.progress import track

    return track(replies, title, total, console=Console(stderr=True), transient=True)
