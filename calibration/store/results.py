"""Results: appended, never changed."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from calibration.codec import build, dump, load, plain
from calibration.judges.parsing.criteria_reader import reason_in
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scales import Scale
from calibration.scoring.result import (
    Asked,
    Canary,
    Mistake,
    Recalibration,
    Release,
    Result,
    Review,
    Score,
    as_seen,
    reviewers_note,
)
from calibration.stats.agreement import Interval, Tally
from calibration.stats.measure import Measure
from calibration.store import item_texts
from calibration.store.connection import Db, real_time

RECENT_CYCLES = 6
RECENT_FAILURES = 3

_DETAILS: dict[Kind, type[Asked | Review]] = {
    Kind.CANARY: Canary,
    Kind.RECALIBRATION: Recalibration,
    Kind.RELEASE: Release,
}
_OWN_COLUMNS = ("id", "judge", "criterion", "criteria", "version", "kind", "date", "cycle", "level")
_DETAIL_COLUMNS = ("run", "resumable", "golden_version", "input_tokens", "output_tokens", "baseline", "batch")
_SCORE_COLUMNS = ("n", "invalid", "missing", "reason", "plain_kappa", "agreement")


def add(db: Db, results: Sequence[Result]) -> None:
    db.insert("results", (_row(result) | {"recorded_at": real_time()} for result in results))
    db.insert(
        "measures",
        (
            plain(one) | {"result": result.id, "name": name, "position": at}
            for result in results
            for at, (name, one) in enumerate(result.measures.items())
        ),
    )
    db.insert(
        "mistakes",
        (_mistake_row(result.id, at, one) for result in results for at, one in enumerate(result.mistakes)),
    )


def every(db: Db, judges: Sequence[str]) -> list[Result]:
    """Those that nothing supersedes, in period order."""
    return _loaded(db, db.records("all_results", judges=json.dumps(judges)))


def recent(db: Db, judges: Sequence[str], versions: Iterable[str]) -> list[Result]:
    """The last few of each kind, and the last few of these versions."""
    limits = {"cycles": RECENT_CYCLES, "failures": RECENT_FAILURES}
    rows = db.records("recent_results", judges=json.dumps(judges), versions=" ".join(versions), **limits)
    return _loaded(db, rows)


def numbered(db: Db, number: int) -> list[Result]:
    """None, if its judge has been dropped."""
    return _loaded(db, db.dicts("from results where id = $id", {"id": number}))


def measured_batches(db: Db, judge: str) -> dict[int, set[str]]:
    """By batch, the criteria that have a kappa. The batch that first had one comes first."""
    return {batch: set(criteria) for batch, criteria in db.query("measured_batches", judge=judge)}


def mistakes(db: Db, ids: Sequence[int]) -> dict[int, list[Mistake]]:
    found: dict[int, list[Mistake]] = defaultdict(list)
    for result, criterion, name, label, verdict, was, *rest in _of(db, "mistakes", ids):
        text, fields, seen_as, criteria, said, then, drawn, notes = rest
        logged = {key: json.loads(cell) for key, cell in (drawn or {}).items() if cell}
        judges = logged.get("reasons", {}).get(criterion) or reason_in(said or "", criterion, criteria or ())
        reason = "\n".join(filter(None, [judges, *(reviewers_note(as_seen(*one)) for one in notes or ())]))
        found[result].append(
            Mistake(
                name,
                label,
                verdict,
                text if fields else "",
                item_texts.joined(fields),
                seen_as,
                reason,
                was,
                reason_in(then or "", criterion, criteria or ()),
                tuple(logged.get("slices", ())),
            )
        )
    return found


def _of(db: Db, query: str, ids: Sequence[int]) -> list[tuple[Any, ...]]:
    return db.query(query, results=json.dumps(ids), first=min(ids), last=max(ids)) if ids else []


def _row(result: Result) -> dict[str, object]:
    score, kappa = result.score, result.kappa
    detail = plain(result.detail) if result.detail else {}
    return {
        **{name: getattr(result, name) for name in (*_OWN_COLUMNS, "period")},
        **{name: getattr(score, name) for name in _SCORE_COLUMNS},
        **{name: detail.pop(name, None) for name in _DETAIL_COLUMNS},
        "kappa": kappa and kappa.value,
        "kappa_low": kappa and kappa.low,
        "kappa_high": kappa and kappa.high,
        "scale": dump(score.scale),
        "tally": dump(score.tally),
        "notes": json.dumps(result.notes),
        "changes": json.dumps(result.changes),
        "detail": json.dumps(detail),
    }


def _mistake_row(result: int, position: int, one: Mistake) -> dict[str, object]:
    own = {name: getattr(one, name) for name in ("id", "seen_as", "label", "verdict", "was")}
    return own | {"result": result, "position": position, "item": one.text or None}


def _loaded(db: Db, rows: Sequence[Mapping[str, Any]]) -> list[Result]:
    measures: dict[int, dict[str, Measure]] = defaultdict(dict)
    ids = [row["id"] for row in rows]
    for result, name, value, low, high, n, flagged, reason, parts in _of(db, "measures", ids):
        measures[result][name] = Measure(value, low, high, n, flagged, reason, json.loads(parts))
    return [_result(row, measures[row["id"]]) for row in rows]


def _result(row: Mapping[str, Any], measures: dict[str, Measure]) -> Result:
    kind, level = Kind(row["kind"]), row["level"] and Level(row["level"])
    kappa = None if row["kappa"] is None else Interval(row["kappa"], row["kappa_low"], row["kappa_high"])
    figures = {name: row[name] for name in _SCORE_COLUMNS}
    detail = json.loads(row["detail"]) | {name: row[name] for name in _DETAIL_COLUMNS}
    own: dict[str, Any] = {name: row[name] for name in _OWN_COLUMNS} | {"kind": kind, "level": level}
    return Result(
        **own,
        score=Score(_scale(row["scale"]), tally=load(Tally, row["tally"]), kappa=kappa, **figures),
        detail=None if kind is Kind.OUTSIDE else build(_DETAILS.get(kind, Review), detail),
        measures=measures,
        notes=tuple(json.loads(row["notes"])),
        changes=tuple(json.loads(row["changes"])),
    )


@cache
def _scale(text: str) -> Scale:
    return load(Scale, text)
