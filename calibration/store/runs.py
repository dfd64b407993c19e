"""Runs and their replies."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from calibration.judges.calls import EDITION, Answer
from calibration.scales import Answers
from calibration.store.database import Db


@dataclass(frozen=True)
class Run:
    id: int
    replies: dict[tuple[str, str], Answer] = field(default_factory=dict)
    """By item key and order."""

    def answer(self, item: str, order: str) -> Answer:
        return self.replies.get((item, order)) or Answer(problem="never asked")

    def answers(self, item: str, orders: Iterable[str], criterion: str) -> Answers | None:
        """None unless every order was answered."""
        said = [self.answer(item, order).verdicts.get(criterion) for order in orders]
        return None if None in said else tuple(filter(None, said))

    @property
    def models(self) -> tuple[str, ...]:
        return tuple(sorted({answer.model for answer in self.replies.values() if answer.model}))


def start(db: Db, judge: str, version: str, purpose: str, day: date, parent: int | None = None) -> int:
    # Ids follow the clock, so a journal left by another store can never pass for this one's replies.
    run = max(db.next_id("runs"), time.time_ns() // 1000)
    db.add(
        "runs", id=run, judge=judge, version=version, purpose=purpose, date=day, parent=parent, reader=EDITION
    )
    return run


def resume_or_start(db: Db, judge: str, version: str, purpose: str, today: date, since: date) -> int:
    """A run that began before `since` is too old to stand for today."""
    found = db.query(
        "unfinished_run", judge=judge, version=version, purpose=purpose, since=since, today=today
    )
    return found[0][0] if found and found[0][0] else start(db, judge, version, purpose, today)


def children(db: Db, parent: int, purpose: str | None = None) -> list[int]:
    sql = "select id from runs where parent = ? and purpose = coalesce(?, purpose) order by id"
    return [run for (run,) in db.rows(sql, parent, purpose)]


def child(db: Db, parent: int, purpose: str, version: str) -> int:
    """The run made for a purpose on behalf of another; started if there is none yet."""
    found = db.value(
        "select id from runs where parent = ? and purpose = ? and version = ?", parent, purpose, version
    )
    ((judge, day),) = db.rows("select judge, date from runs where id = ?", parent)
    return int(found or start(db, judge, version, purpose, day, parent))


def load(db: Db, ids: Sequence[int], with_text: bool = False) -> list[Run]:
    runs = {run: Run(run) for run in ids}
    if ids:
        rows = db.query("replies", runs=list(ids), first=min(ids), last=max(ids), with_text=with_text)
        for run, item, order, criteria, verdicts, *rest in rows:
            runs[run].replies[item, order] = Answer(
                dict(zip(criteria or (), verdicts or (), strict=True)), *rest
            )
    return [runs[run] for run in ids]


def read_by_older(db: Db, ids: Sequence[int]) -> list[int]:
    """Those whose replies an earlier edition of the reader read."""
    sql = "select id from runs where reader < ? and list_contains(?, id) order by id"
    return [run for (run,) in db.rows(sql, EDITION, list(ids))]


def correct(db: Db, run: int, answers: Mapping[tuple[str, str], Answer]) -> None:
    """Keep how today's reader reads a run's replies, by item key and order. Their text stays."""
    call = "select id from replies where run = ? and item = ? and shown = ?"
    for (item, order), answer in answers.items():
        for criterion, verdict in answer.verdicts.items():
            sql = f"update verdicts set verdict = ? where criterion = ? and reply in ({call})"
            db.rows(sql, verdict, criterion, run, item, order)
        if not answer.verdicts:
            db.rows(f"delete from verdicts where reply in ({call})", run, item, order)
        db.rows(f"update replies set problem = ? where id in ({call})", answer.problem, run, item, order)
    db.update("runs", run, reader=EDITION)


def spent_since(db: Db, ids: Sequence[int], result: int | None) -> Answer:
    """The tokens and cost of the runs' replies that came after a result was stored."""
    ((given, made, cost),) = db.query("tokens_since", runs=list(ids), first=min(ids), result=result)
    return Answer(input_tokens=given, output_tokens=made, cost=cost)


def reset_baseline(db: Db, judge: str, version: str) -> None:
    reset = {"judge": judge, "version": version, "after_run": db.next_id("runs") - 1}
    db.add("baseline_resets", id=db.next_id("baseline_resets"), **reset)


def baseline_resets(db: Db, judge: str) -> dict[str, int]:
    """By version, the last run that its baseline must not use."""
    sql = "select version, max(after_run) from baseline_resets where judge = ? group by version"
    return dict(db.rows(sql, judge))
