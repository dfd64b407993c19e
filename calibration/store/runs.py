"""Runs and their replies."""

import time
from collections.abc import Mapping, Sequence
from datetime import date

from calibration.judges.calls import Answer, Run
from calibration.store.connection import Db


def start(db: Db, judge: str, version: str, purpose: str, day: date, parent: int | None = None) -> int:
    # Ids follow the clock, so a journal left by another store can never pass for this one's replies.
    run = max(db.next_id("runs"), time.time_ns() // 1000)
    db.add("runs", id=run, judge=judge, version=version, purpose=purpose, date=day, parent=parent)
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


def void(db: Db, run: int, problems: Mapping[tuple[str, str], str | None]) -> None:
    """Takes the verdicts from some replies, by item key and order. Their text and tokens stay."""
    call = "select id from replies where run = ? and item = ? and shown = ?"
    for (item, order), problem in problems.items():
        db.rows(f"delete from verdicts where reply in ({call})", run, item, order)
        db.rows(f"update replies set problem = ? where id in ({call})", problem, run, item, order)


def spent_since(db: Db, ids: Sequence[int], result: int | None) -> Answer:
    """The tokens and cost of the runs' replies that came after a result was stored."""
    ((given, made, cost),) = db.query("tokens_since", runs=list(ids), first=min(ids), result=result)
    return Answer(input_tokens=given, output_tokens=made, cost=cost)
