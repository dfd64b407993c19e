"""Loads what is known of judges, in one visit, and no part of it twice."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from calibration.alerts.alert import PROJECT, Alert
from calibration.alerts.history import Depth, History
from calibration.codec import build, load
from calibration.inputs.golden import GoldenUse
from calibration.inputs.items import Forgotten
from calibration.periods import SERIES, Kind, Turn, Use
from calibration.scoring.baseline import Reset
from calibration.scoring.batch import Batch
from calibration.scoring.weighting import SLICE_BATCHES
from calibration.store import batches, results
from calibration.store.connection import Db

REVISION = "revision"
"""The setting that counts the writes that change any judge's history."""
RECENT_BATCHES = 8
ALL_BATCHES = 2**31


@dataclass(frozen=True)
class Ids:
    """The next free one of each."""

    result: int = 1
    alert: int = 1
    message: int = 1
    batch: int = 1
    label: int = 1


@dataclass(frozen=True)
class Snapshot:
    """The store as it was at one revision, as far as it has been loaded."""

    revision: int
    ids: Ids
    settings: Mapping[str, str]
    histories: Mapping[str, History]
    """Every judge that the store knows is here, if only with its versions and alerts."""

    def history(self, judge: str) -> History:
        return self.histories.get(judge) or History(judge, depth=Depth.NAMES)

    @property
    def judges(self) -> list[History]:
        """Those that a run has seen."""
        return [history for history in self.histories.values() if history.uses]

    def has(self, judge: str, batches: Collection[int]) -> bool:
        """Whether it has a judge's whole history, with the labels of some batches."""
        history = self.history(judge)
        return history.depth is Depth.WHOLE and _with_earlier(history, batches) <= history.samples.keys()

    def with_histories(self, histories: Iterable[History]) -> "Snapshot":
        return replace(self, histories={**self.histories, **{one.judge: one for one in histories}})


def current(db: Db, known: Snapshot | None) -> Snapshot:
    """The one that is known, unless the store has changed since."""
    revision = int(db.setting(REVISION) or 0)
    if known and known.revision == revision:
        return known
    (ids,) = db.query("next_ids")
    return Snapshot(revision, Ids(*ids), dict(db.rows("select key, value from settings")), _outlines(db))


def deepened(
    db: Db, snapshot: Snapshot, judges: Collection[str], depth: Depth, versions: Iterable[str] = ()
) -> Snapshot:
    """With these judges' histories at least that deep. `versions` are today's."""
    lacking = [name for name in dict.fromkeys(judges) if snapshot.history(name).depth < depth]
    if not lacking:
        return snapshot
    is_whole = depth is Depth.WHOLE
    scored = results.every(db, lacking) if is_whole else results.recent(db, lacking, versions)
    rows = db.query("batches", judges=json.dumps(lacking), most=ALL_BATCHES if is_whole else RECENT_BATCHES)
    drawn = [load(Batch, text) for text, _, _ in rows]
    pairs = list(zip(drawn, rows, strict=True))
    unsettled = {batch.id for batch, (_, last_label, _) in pairs if batch.scored_through != last_label}
    split = {batch.id for batch, (_, _, is_split) in pairs if is_split}

    by_judge = _by_judge(scored), _by_judge(drawn)
    histories = [
        replace(snapshot.history(name), results=by_judge[0][name], batches=by_judge[1][name], depth=depth)
        for name in lacking
    ]
    if is_whole:
        histories = _with_small_facts(db, histories)
    wanted = {
        number for one in histories for number in _in_play(one, unsettled if is_whole else set(), split)
    }
    return snapshot.with_histories(_with_samples(db, histories, wanted))


def with_samples(db: Db, snapshot: Snapshot, judge: str, numbers: Collection[int]) -> Snapshot:
    """With the items and labels of some more of a judge's batches."""
    history = snapshot.history(judge)
    return snapshot.with_histories(_with_samples(db, [history], _with_earlier(history, numbers)))


def closed_alerts(db: Db) -> list[Alert]:
    return _alerts(db, "closed")


def _alerts(db: Db, which: str) -> list[Alert]:
    return [build(Alert, row | {"scope": row}) for row in db.dicts(f"from alerts where {which} order by id")]


def _outlines(db: Db) -> dict[str, History]:
    uses, definitions = defaultdict[str, list[Use]](list), defaultdict[str, dict[str, Any]](dict)
    for judge, version, since, text in db.rows(
        "select judge, version, since, definition from versions order by id"
    ):
        uses[judge].append(Use(version, since))
        definitions[judge][version] = json.loads(text)
    alerts = _by_judge(_alerts(db, "not closed"))
    turns = defaultdict[str, list[Turn]](list)
    for judge, *turn in db.rows("select judge, period, waited, next, plan from turns order by period"):
        turns[judge].append(Turn(*turn))
    judges = {
        name: History(
            name,
            tuple(uses[name]),
            definitions[name],
            alerts[name],
            turns=tuple(turns[name]),
            depth=Depth.NAMES,
        )
        for name in sorted({*uses, *alerts})
    }
    return judges | {PROJECT: History(PROJECT, alerts=alerts[PROJECT])}


def _by_judge(records: Iterable[Any]) -> Mapping[str, tuple[Any, ...]]:
    found = defaultdict[str, list[Any]](list)
    for one in records:
        found[one.judge].append(one)
    return defaultdict(tuple, {judge: tuple(own) for judge, own in found.items()})


def _with_small_facts(db: Db, histories: Sequence[History]) -> list[History]:
    facts = defaultdict[tuple[str, str], list[Any]](list)
    for part, judge, _, fact in db.query("small_facts"):
        facts[part, judge].append(json.loads(fact))
    drawn = [batch.id for one in histories for batch in one.batches]
    to_add = {batch for (batch,) in db.query("batches_to_add", batches=json.dumps(drawn))} if drawn else set()

    def completed(history: History) -> History:
        name = history.judge
        forgotten = [*facts["forgotten", ""], *facts["forgotten", name]]
        return replace(
            history,
            resets=tuple(Reset(**one) for one in facts["resets", name]),
            golden_uses=tuple(build(GoldenUse, one) for one in facts["golden_uses", name]),
            golden_additions={(content, on): label for content, on, label in facts["golden_additions", name]},
            forgotten=Forgotten(
                frozenset(own_id for own_id, _ in forgotten),
                frozenset(content for _, content in forgotten if content),
            ),
            batches_to_add=frozenset(batch.id for batch in history.batches if batch.id in to_add),
        )

    return list(map(completed, histories))


def _in_play(history: History, unsettled: Collection[int], split: Collection[int]) -> set[int]:
    """The batches whose labels a decision may look at."""
    last_experts = history.batches_of(Kind.EXPERT_REVIEW)[-1:]
    awaited = {batch.id for batch in last_experts if batch.id in split}
    if history.depth < Depth.WHOLE:
        return awaited
    last_scored = (one.batch for kind in SERIES for one in history.series(kind).results[-1:])
    return {*awaited, *filter(None, last_scored), *_with_earlier(history, unsettled)}


def _with_earlier(history: History, numbers: Collection[int]) -> set[int]:
    """A slice's pass rate may need the labels of the months before."""
    chosen = [batch for batch in history.batches if batch.id in numbers]
    sliced = [batch for batch in chosen if any(question.slices for question in batch.questions)]
    earlier = (one for batch in sliced for one in history.batches_before(batch, SLICE_BATCHES - 1))
    return {batch.id for batch in [*chosen, *earlier]}


def _with_samples(db: Db, histories: Sequence[History], wanted: Collection[int]) -> list[History]:
    lacking = [
        batch
        for one in histories
        for batch in one.batches
        if batch.id in wanted and batch.id not in one.samples
    ]
    loaded = {sample.batch.id: sample for sample in batches.samples(db, lacking)}
    return [
        replace(one, samples={**one.samples, **{b.id: loaded[b.id] for b in one.batches if b.id in loaded}})
        for one in histories
    ]
