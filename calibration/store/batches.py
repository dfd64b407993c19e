"""Review batches, who was given which item, and the labels that came back."""

import json
from collections.abc import Sequence
from dataclasses import replace

from calibration.codec import load, plain
from calibration.inputs.untimed import Sighting
from calibration.scoring.batch import Assignment, Batch, BatchItem, Note, OwnIdLabel, Sample
from calibration.store import item_texts
from calibration.store.database import Db, real_time
from calibration.text import digest


def add(db: Db, batch: Batch, items: Sequence[BatchItem]) -> Batch:
    batch = replace(batch, id=db.next_id("batches"))
    row = plain(batch)
    db.add("batches", **row | {"questions": json.dumps(row["questions"])})
    item_texts.keep(db, (item.fields for item in items))
    rows = (
        {"batch": batch.id, "position": at, "id": item.id, "content": item.content}
        | {"verdicts": json.dumps(item.verdicts), "chance": item.chance}
        | {"slices": json.dumps(item.slices), "reasons": json.dumps(item.reasons)}
        | {"labelled_before": json.dumps(item.labelled_before)}
        | item_texts.pointer(item.fields)
        for at, item in enumerate(items)
    )
    db.insert("batch_items", rows)
    return batch


def save_progress(db: Db, batch: Batch) -> None:
    db.update(
        "batches",
        batch.id,
        reminded=batch.reminded,
        split_on=batch.split_on,
        scored_through=batch.scored_through,
    )


def batches(db: Db, judge: str | None = None) -> list[Batch]:
    rows = db.rows("select to_json(batches) from batches where judge = coalesce(?, judge) order by id", judge)
    return [load(Batch, text) for (text,) in rows]


def items(db: Db, batch: int) -> list[BatchItem]:
    return [
        BatchItem(
            name,
            content,
            json.loads(verdicts),
            item_texts.joined(text, marks),
            chance,
            tuple(json.loads(slices)),
            json.loads(reasons),
            json.loads(labelled_before),
            erased=text is None,
        )
        for name, content, verdicts, chance, slices, reasons, labelled_before, text, marks in db.query(
            "batch_items", batch=batch
        )
    ]


def sample(db: Db, batch: Batch) -> Sample:
    return Sample(batch, items(db, batch.id), assignments(db, batch.id))


def folders(db: Db) -> set[str]:
    return {folder for (folder,) in db.rows("select folder from batches")}


def to_add(db: Db) -> set[int]:
    return {batch for (batch,) in db.query("batches_to_add")}


def to_adjudicate(db: Db) -> dict[int, int]:
    """By batch, the items that await it."""
    return dict(db.query("to_adjudicate"))


def with_text(db: Db, judge: str) -> set[int]:
    """The batches whose items still have their text, if only as the judge's last golden set."""
    return {batch for (batch,) in db.query("batches_with_text", judge=judge)}


def is_erased(db: Db, batch: int) -> bool:
    return not db.value("select count(item) from batch_items where batch = ?", batch)


def drawn_before(db: Db, judge: str) -> set[tuple[str, str]]:
    """The id and content hash of every item that has been sent for review."""
    return set(
        db.rows(
            "select id, content from batch_items where batch in (select id from batches where judge = ?)",
            judge,
        )
    )


def sightings(db: Db, judge: str) -> list[Sighting]:
    sql = """select batch, version, item.id, content, verdicts
        from batch_items item join batches on batches.id = batch where judge = ?"""
    return [
        Sighting(batch, version, name, content, json.loads(verdicts))
        for batch, version, name, content, verdicts in db.rows(sql, judge)
    ]


def assign(db: Db, batch: int, assignments: Sequence[Assignment]) -> None:
    columns = ("review_id", "item", "reviewer", "swapped", "adjudicates", "criterion", "elsewhere")
    db.insert(
        "assignments", [{"batch": batch} | {name: vars(one)[name] for name in columns} for one in assignments]
    )


def assignments(db: Db, batch: int) -> list[Assignment]:
    """In the order of their ids, which is random, and is the order in which reviewers see them."""
    return [Assignment(*row) for row in db.query("batch_labels", batch=batch)]


def batches_of(db: Db, review_ids: Sequence[str]) -> set[int]:
    sql = "select distinct batch from assignments where review_id in (select unnest(?::json::varchar[]))"
    return {batch for (batch,) in db.rows(sql, json.dumps(review_ids))}


def batches_with_ids(db: Db, ids: Sequence[str]) -> set[int]:
    """By the items' own ids."""
    sql = "select distinct batch from batch_items where id in (select unnest(?::json::varchar[]))"
    return {batch for (batch,) in db.rows(sql, json.dumps(ids))}


def last_labels(db: Db) -> dict[int, int]:
    """By batch, the id of its latest label."""
    return dict(
        db.rows("select batch, max(id) from labels join assignments using (review_id) group by batch")
    )


def add_labels(db: Db, batch: Batch, answers: Sequence[Assignment]) -> None:
    first = db.next_id("labels")
    common = {"rubric": digest(batch.rubric, 8), "recorded_at": real_time()}
    rows = [
        {
            "id": first + index,
            "review_id": one.review_id,
            "criterion": one.criterion,
            "label": one.label,
            "saved_at": one.saved_at,
        }
        | common
        for index, one in enumerate(answers)
    ]
    db.insert("labels", rows)


def timed_entries(db: Db, review_ids: Sequence[str]) -> set[tuple[object, ...]]:
    """Each label or note that has a time: its review id, criterion (None for a note), text and time."""
    sql = """select * from (
            select review_id, criterion, label, saved_at from labels
            union select review_id, null, note, saved_at from notes
        ) where saved_at is not null and review_id in (select unnest(?::json::varchar[]))"""
    return set(db.rows(sql, json.dumps(review_ids)))


def add_notes(db: Db, notes: Sequence[Note]) -> None:
    db.insert("notes", ({"id": at} | vars(note) for at, note in enumerate(notes, db.next_id("notes"))))


def confirm_labels(db: Db, answers: Sequence[Assignment]) -> None:
    """Note that stored labels were saved again, so that no file from before then can change them."""
    if answers:
        db.query(
            "confirm_labels",
            rows=json.dumps([{"id": one.answer_id, "saved_at": str(one.saved_at)} for one in answers]),
        )


def keep_outside_labels(db: Db, judge: str, labels: Sequence[OwnIdLabel]) -> None:
    columns = ("id", "criterion", "rater", "label", "period")
    rows = ({"judge": judge} | {name: vars(one)[name] for name in columns} for one in labels)
    db.insert("outside_labels", rows, "or replace")


def outside_labels(db: Db, judge: str) -> list[OwnIdLabel]:
    sql = "select id, criterion, rater, label, period from outside_labels where judge = ?"
    return [OwnIdLabel(*row) for row in db.rows(sql, judge)]


def labelled_elsewhere(db: Db, judge: str) -> set[str]:
    """The ids of the drawn items that have had a label from another tool."""
    sql = """select distinct item.id from assignments
        join batch_items item on item.batch = assignments.batch and item.position = assignments.item
        where elsewhere and assignments.batch in (select id from batches where judge = ?)"""
    return {own for (own,) in db.rows(sql, judge)}


def first_import(db: Db, file_hash: str, name: str) -> bool:
    """Note a labels file, and say whether it is new."""
    if db.value("select count(*) from label_files where hash = ?", file_hash):
        return False
    db.add("label_files", hash=file_hash, name=name)
    return True
