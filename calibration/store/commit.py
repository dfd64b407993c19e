"""Writes what a decision changed: the difference between two histories, and its messages."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from calibration.alerts.history import History
from calibration.alerts.message import Outgoing
from calibration.codec import plain
from calibration.scoring.batch import Sample
from calibration.store import batches, deliveries, results
from calibration.store.connection import Db, real_time
from calibration.store.snapshot import REVISION, Ids, Snapshot


@dataclass(frozen=True)
class Changes:
    """Of one judge."""

    history: History
    ids: Ids
    settings: Mapping[str, str]
    """Those that were set."""
    messages: Sequence[Outgoing]

    def applied_to(self, before: Snapshot) -> Snapshot:
        unclosed = tuple(alert for alert in self.history.alerts if not alert.closed)
        after = before.with_histories([replace(self.history, alerts=unclosed)])
        return replace(after, ids=self.ids, settings={**before.settings, **self.settings})

    def are_none(self, before: Snapshot) -> bool:
        return self.history is before.history(self.history.judge) and not (self.settings or self.messages)


def write(db: Db, before: Snapshot, changes: Changes) -> Snapshot:
    """`before` is the store as it is."""
    new = changes.history
    old = before.history(new.judge)
    _versions(db, old, new)
    _batches(db, old, new)
    db.insert(
        "turns", ({"judge": new.judge} | vars(one) for one in new.turns if one not in old.turns), "or replace"
    )
    results.add(
        db, sorted((one for one in new.results if one.id >= before.ids.result), key=lambda one: one.id)
    )
    _alerts(db, old, new)
    deliveries.post(db, new.judge, changes.messages)
    db.keep_settings({**changes.settings, REVISION: str(before.revision + 1)})
    return replace(changes.applied_to(before), revision=before.revision + 1)


def mark_changed(db: Db) -> None:
    """After any other write to a history, so that whoever has loaded it loads it again."""
    db.keep_settings({REVISION: str(int(db.setting(REVISION) or 0) + 1)})


def _versions(db: Db, old: History, new: History) -> None:
    for use in new.uses[len(old.uses) :]:
        definition = json.dumps(new.definitions[use.version])
        db.add("versions", id=db.next_id("versions"), judge=new.judge, definition=definition, **vars(use))
    for reset in new.resets[len(old.resets) :]:
        db.add("baseline_resets", id=db.next_id("baseline_resets"), judge=new.judge, **vars(reset))


def _alerts(db: Db, old: History, new: History) -> None:
    stored = {alert.id for alert in old.alerts}
    added = []
    for alert in (alert for alert in new.alerts if alert not in old.alerts):
        row = plain(alert)
        row |= row.pop("scope")
        if alert.id in stored:
            db.update("alerts", row.pop("id"), **row)
        else:
            added.append(row | {"recorded_at": real_time()})
    db.insert("alerts", added)


def _batches(db: Db, old: History, new: History) -> None:
    stored = {batch.id: batch for batch in old.batches}
    for batch in new.batches:
        if batch.id not in stored:
            batches.add(db, batch)
        elif batch != stored[batch.id]:
            batches.save_progress(db, stored[batch.id], batch)
    for number, sample in new.samples.items():
        if sample is not (before := old.samples.get(number)):
            if not before or sample.items is not before.items:
                batches.add_items(db, number, sample.items, len(before.items) if before else 0)
            _labels(db, before, sample)


def _labels(db: Db, old: Sample | None, new: Sample) -> None:
    answers = {one.key: one.answer_id for one in old.assignments} if old else {}
    batches.assign(db, new.batch.id, [one for one in new.assignments if one.key not in answers])
    batches.add_labels(
        db, new.batch, [one for one in new.assignments if one.answer_id != answers.get(one.key)]
    )
