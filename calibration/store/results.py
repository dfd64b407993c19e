"""Results: appended, never changed."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from calibration.alerts.alert import Level
from calibration.codec import build, dump, load, plain
from calibration.inputs.items import text_hash
from calibration.judges.parsing.criteria_reader import reason_in
from calibration.periods import Kind
from calibration.scales import Scale
from calibration.scoring.result import (
    Asked,
    Canary,
    Mistake,
    Recalibration,
    Result,
    Review,
    Score,
    as_seen,
    reviewers_note,
)
from calibration.scoring.series import Series
from calibration.stats.agreement import Interval, Tally
from calibration.stats.measure import Measure
from calibration.store import item_texts
from calibration.store.database import Db

RECENT_CYCLES = 6
RECENT_FAILURES = 3
STORY_CYCLES = 78

_DETAILS: dict[Kind, type[Asked | Review]] = {Kind.CANARY: Canary, Kind.RECALIBRATION: Recalibration}
_DETAIL_COLUMNS = ("run", "resumable", "golden_version", "input_tokens", "output_tokens", "baseline", "batch")
_SCORE_COLUMNS = ("n", "invalid", "missing", "reason", "plain_kappa", "agreement")


def add(db: Db, result: Result) -> Result:
    result = replace(result, id=db.next_id("results"))
    score = result.score
    kappa = result.kappa
    detail = plain(result.detail) if result.detail else {}
    columns = {name: detail.pop(name, None) for name in _DETAIL_COLUMNS}
    columns |= {name: getattr(score, name) for name in _SCORE_COLUMNS}
    columns |= {
        name: getattr(result, name)
        for name in (
            "id",
            "judge",
            "criterion",
            "criteria",
            "version",
            "kind",
            "period",
            "date",
            "cycle",
            "level",
        )
    }
    db.add(
        "results",
        **columns,
        kappa=kappa and kappa.value,
        kappa_low=kappa and kappa.low,
        kappa_high=kappa and kappa.high,
        scale=dump(score.scale),
        tally=dump(score.tally),
        notes=json.dumps(result.notes),
        changes=json.dumps(result.changes),
        detail=json.dumps(detail),
    )
    measures = enumerate(result.measures.items())
    db.insert(
        "measures",
        (plain(one) | {"result": result.id, "name": name, "position": at} for at, (name, one) in measures),
    )
    db.insert("mistakes", (_mistake_row(result.id, at, one) for at, one in enumerate(result.mistakes)))
    return result


def series(db: Db, judge: str, kind: Kind) -> Series:
    """The results of every version and criterion that nothing supersedes."""
    return Series(tuple(_loaded(db, db.records("series", judge=judge, kind=kind))))


def recent(
    db: Db, judge: str | None, versions: Iterable[str], troubled: Iterable[str]
) -> dict[str, list[Result]]:
    """By judge, in period order: the last few results of each kind, and the last few of these versions.

    The `troubled` judges get enough to tell when and how their trouble began.
    """
    limits = {"cycles": RECENT_CYCLES, "failures": RECENT_FAILURES, "story": STORY_CYCLES}
    rows = db.records(
        "recent_results", judge=judge, versions=" ".join(versions), troubled=json.dumps([*troubled]), **limits
    )
    found = defaultdict(list)
    for result in _loaded(db, rows):
        found[result.judge].append(result)
    return found


def measured_batches(db: Db, judge: str) -> dict[int, set[str]]:
    """By batch, the criteria that have a kappa. The batch that first had one comes first."""
    return {batch: set(criteria) for batch, criteria in db.query("measured_batches", judge=judge)}


def mistakes(db: Db, ids: Sequence[int]) -> dict[int, list[Mistake]]:
    found: dict[int, list[Mistake]] = defaultdict(list)
    for result, criterion, name, label, verdict, was, text, seen_as, said, then, drawn, notes in _of(
        db, "mistakes", ids
    ):
        logged = {key: json.loads(cell) for key, cell in (drawn or {}).items() if cell}
        judges = logged.get("reasons", {}).get(criterion) or reason_in(said or "", criterion)
        reason = "\n".join(filter(None, [judges, *(reviewers_note(as_seen(*one)) for one in notes or ())]))
        found[result].append(
            Mistake(
                name,
                label,
                verdict,
                item_texts.joined(text),
                seen_as,
                reason,
                was,
                reason_in(then or "", criterion),
                tuple(logged.get("slices", ())),
            )
        )
    return found


def _of(db: Db, query: str, ids: Sequence[int]) -> list[tuple[Any, ...]]:
    return db.query(query, results=json.dumps(ids), first=min(ids), last=max(ids)) if ids else []


def _mistake_row(result: int, position: int, one: Mistake) -> dict[str, object]:
    own = {name: getattr(one, name) for name in ("id", "seen_as", "label", "verdict", "was")}
    return own | {"result": result, "position": position, "item": text_hash(one.fields)}


def _loaded(db: Db, rows: Sequence[Mapping[str, Any]]) -> list[Result]:
    measures: dict[int, dict[str, Measure]] = defaultdict(dict)
    for result, name, *figures, parts in _of(db, "measures", [row["id"] for row in rows]):
        measures[result][name] = replace(Measure(*figures), parts=json.loads(parts))
    return [_result(row, measures[row["id"]]) for row in rows]


def _result(row: Mapping[str, Any], measures: dict[str, Measure]) -> Result:
    kind = Kind(row["kind"])
    kappa = None if row["kappa"] is None else Interval(row["kappa"], row["kappa_low"], row["kappa_high"])
    figures = {name: row[name] for name in _SCORE_COLUMNS}
    detail = json.loads(row["detail"]) | {name: row[name] for name in _DETAIL_COLUMNS}
    return Result(
        judge=row["judge"],
        version=row["version"],
        kind=kind,
        date=row["date"],
        score=Score(_scale(row["scale"]), tally=load(Tally, row["tally"]), kappa=kappa, **figures),
        detail=None if kind is Kind.OUTSIDE else build(_DETAILS.get(kind, Review), detail),
        measures=measures,
        notes=tuple(json.loads(row["notes"])),
        changes=tuple(json.loads(row["changes"])),
        id=row["id"],
        cycle=row["cycle"],
        level=row["level"] and Level(row["level"]),
        criterion=row["criterion"],
        criteria=row["criteria"],
    )


@cache
def _scale(text: str) -> Scale:
    return load(Scale, text)
