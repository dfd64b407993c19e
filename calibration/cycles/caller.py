"""Makes a pass's calls, and stores each reply."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace

from calibration.cycles.workspace import Workspace
from calibration.inputs.items import seen
from calibration.judges import runner
from calibration.judges.calls import Answer, Call, Reply, Run
from calibration.judges.cluster import Cluster
from calibration.judges.pace import paces
from calibration.judges.providers import prices, truncation
from calibration.scoring.passes import Pass
from calibration.store import runs

Answers = dict[tuple[str, str], Answer]
"""A run's, by item key and order."""


@dataclass(frozen=True)
class Caller:
    """The right to call one judge. Only the holder of its lock may have one."""

    space: Workspace
    name: str
    cluster: Cluster = field(default_factory=Cluster)
    paid: list[Answer] = field(default_factory=list)
    """The tokens and cost of each reply that it has had."""

    def complete(
        self, one: Pass, begun: Sequence[Run], title: str | None = None, with_text: bool = False
    ) -> list[Run]:
        """These runs, with whatever they lacked of a pass."""
        runs_now = {run.id: Run(run.id, dict(run.replies)) for run in begun}

        def take(reply: Reply) -> None:
            answer = reply.answer if with_text else replace(reply.answer, text="")
            runs_now[reply.run].replies[reply.item, reply.order] = answer

        if calls := [call for run in begun for call in one.lacking(run)]:
            self._ask(one, calls, title or one.purpose, take)
        for run in runs_now.values():
            if cut := _cut_short(one, run.replies):
                run.replies.update(cut)
                with self.space.store.writing() as db:
                    runs.void(db, run.id, {call: answer.problem for call, answer in cut.items()})
        return list(runs_now.values())

    @contextmanager
    def keeping(self) -> Iterator[Callable[[Reply], None]]:
        with self.space.journal(self.name).keeping() as store:

            def keep(reply: Reply) -> None:
                store(reply)
                self.paid.append(prices.total([reply.answer]))

            yield keep

    def _ask(self, one: Pass, calls: Sequence[Call], title: str, take: Callable[[Reply], None]) -> None:
        self.space.outbox.send_early()
        project = self.space.project
        if scheduler := project.config.dask_address:
            replies = self.cluster.run(scheduler, one.judge, calls, paces(project))
        else:
            replies = runner.run(one.judge, calls, paces(project))
        with closing(replies), self.keeping() as keep:
            for reply in _with_progress(replies, len(calls), f"{self.name}: {title}"):
                keep(reply)
                take(reply)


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
        (key, order): replace(answer, verdicts={}, problem=truncation.cause(tokens[key]))
        for (key, order), answer in answers.items()
        if key in cut and answer.verdicts
    }


def _with_progress(replies: Iterator[Reply], total: int, title: str) -> Iterable[Reply]:
    if not sys.stderr.isatty() or threading.current_thread() is not threading.main_thread():
        return replies
    from rich.console import Console
    from rich.progress import track

    return track(replies, title, total, console=Console(stderr=True), transient=True)
