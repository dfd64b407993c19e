"""Review batches, who was given which item, and the labels that came back."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from calibration.codec import load, plain
from calibration.inputs.labels import Label, Untimed
from calibration.inputs.untimed import Sighting
from calibration.review.sampling import EarlierDraws
from calibration.scoring.batch import Assignment, Batch, BatchItem, Note, Sample
from calibration.store import item_texts
from calibration.store.connection import Db, real_time
from calibration.text import digest


def add(db: Db, batch: Batch) -> None:
    db.add("batches", **_row(batch))


def add_items(db: Db, batch: int, items: Sequence[BatchItem], stored: int) -> None:
    """The first few are `stored` already, and only their chances and verdicts may have changed."""
    item_texts.keep(db, (item.fields for item in items[stored:]))
    rows = (
        {"batch": batch, "position": at, "id": item.id, "content": item.content}
        | {"verdicts": json.dumps(item.verdicts), "chance": item.chance}
        | {"slices": json.dumps(item.slices), "reasons": json.dumps(item.reasons)}
        | {"labelled_before": json.dumps(item.labelled_before)}
        | item_texts.pointer(item.fields)
        for at, item in enumerate(items[stored:], stored)
    )
    db.insert("batch_items", rows)
    if earlier := items[:stored]:
        sql = """update batch_items set chance = (?::double[])[position + 1],
                verdicts = (?::varchar[])[position + 1]
            where batch = ? and position < ?"""
        places = [(item.chance, json.dumps(item.verdicts)) for item in earlier]
        db.rows(sql, *map(list, zip(*places, strict=True)), batch, stored)


def save_progress(db: Db, old: Batch, new: Batch) -> None:
    before = _row(old)
    db.update("batches", new.id, **{name: cell for name, cell in _row(new).items() if cell != before[name]})


def _row(batch: Batch) -> dict[str, Any]:
    row = plain(batch)
    return row | {name: json.dumps(row[name]) for name in ("questions", "sides") if row[name]}


def numbered(db: Db, numbers: Collection[int] | None = None) -> list[Batch]:
    """Of any judge. None stands for all."""
    every = (load(Batch, text) for (text,) in db.rows("select to_json(batches) from batches order by id"))
    return [batch for batch in every if numbers is None or batch.id in numbers]


def samples(db: Db, batches: Sequence[Batch], with_text: bool = False) -> list[Sample]:
    """Assignments are in the order of their ids, which is random, and is how reviewers see them."""
    if not batches:
        return []
    ids = json.dumps([batch.id for batch in batches])
    items, given = defaultdict[int, list[BatchItem]](list), defaultdict[int, list[Assignment]](list)
    for batch, name, content, *rest in db.query("batch_items", batches=ids, with_text=with_text):
        verdicts, text, chance, slices, reasons, labelled_before, marks, fields = rest
        items[batch].append(
            BatchItem(
                name,
                content,
                json.loads(verdicts),
                item_texts.joined(fields, marks),
                text,
                chance,
                tuple(json.loads(slices)),
                json.loads(reasons),
                json.loads(labelled_before),
            )
        )
    for batch, *row in db.query("batch_labels", batches=ids):
        row[-1] = Untimed(*row[-1])
        given[batch].append(Assignment(*row))
    return [Sample(batch, items[batch.id], given[batch.id]) for batch in batches]


def in_folders(db: Db, folders: Collection[str], with_text: bool = True) -> list[list[Sample]]:
    """For each folder, the batches of all the judges that share it."""
    found = defaultdict[str, list[Sample]](list)
    for sample in samples(db, [one for one in numbered(db) if one.folder in folders], with_text):
        found[sample.batch.folder].append(sample)
    return list(found.values())


def with_text(db: Db, judge: str) -> set[int]:
    """The batches whose items still have their text, if only as the judge's last golden set."""
    return {batch for (batch,) in db.query("batches_with_text", judge=judge)}


def earlier_draws(db: Db, judge: str, todays_version: str) -> EarlierDraws:
    drawn = db.query("drawn_items", judge=judge)
    imported = "select id, criterion, rater, label, null, period from outside_labels where judge = ?"
    return EarlierDraws(
        [Sighting(batch, of, name, content, json.loads(said)) for batch, of, name, content, said, _ in drawn],
        {own_id for _, _, own_id, _, _, is_labelled_elsewhere in drawn if is_labelled_elsewhere},
        [Label(*row) for row in db.rows(imported, judge)],
        db.query("in_use_until", judge=judge, version=todays_version),
        {folder for (folder,) in db.rows("select folder from batches")},
    )


def of_review_ids(db: Db, review_ids: Sequence[str]) -> dict[int, str]:
    """The batches in the folders that have any of these, as reviewers see them; each with its judge."""
    return dict(db.query("batches_of_review_ids", ids=json.dumps(review_ids)))


def assign(db: Db, batch: int, assignments: Sequence[Assignment]) -> None:
    columns = ("review_id", "item", "reviewer", "swapped", "adjudicates", "criterion", "elsewhere")
    db.insert(
        "assignments", [{"batch": batch} | {name: vars(one)[name] for name in columns} for one in assignments]
    )


def add_labels(db: Db, batch: Batch, answers: Sequence[Assignment]) -> None:
    common = {"rubric": digest(batch.rubric, 8), "recorded_at": real_time()}
    columns = ("review_id", "criterion", "label", "saved_at", "withdrawn")
    db.insert(
        "labels",
        [{"id": one.answer_id} | {name: vars(one)[name] for name in columns} | common for one in answers],
    )


def confirm_labels(db: Db, answers: Sequence[Assignment]) -> None:
    """Note that stored labels were saved again, so that no file from before then can change them."""
    if rows := [{"id": one.answer_id, "saved_at": str(one.saved_at)} for one in answers]:
        db.query("confirm_labels", rows=json.dumps(rows))


def keep_untimed(db: Db, answers: Sequence[Assignment]) -> None:
    rows = (
        {"review_id": one.review_id, "criterion": one.criterion, **one.untimed._asdict()} for one in answers
    )
    db.insert("untimed_labels", rows, "or replace")


def add_notes(db: Db, notes: Sequence[Note]) -> None:
    db.insert("notes", ({"id": at} | vars(note) for at, note in enumerate(notes, db.next_id("notes"))))


def timed_entries(db: Db, review_ids: Sequence[str]) -> set[tuple[object, ...]]:
    """Each label or note that has a time: its review id, criterion (None for a note), text and time."""
    sql = """select * from (
            select review_id, criterion, label, saved_at from labels
            union select review_id, null, note, saved_at from notes
        ) where saved_at is not null and review_id in (select unnest(?::json::varchar[]))"""
    return set(db.rows(sql, json.dumps(review_ids)))


def keep_outside_labels(db: Db, judge: str, labels: Sequence[Label]) -> None:
    columns = ("criterion", "rater", "label", "period")
    rows = ({"judge": judge, "id": one.item} | {name: vars(one)[name] for name in columns} for one in labels)
    db.insert("outside_labels", rows, "or replace")


def imported_files(db: Db) -> set[str]:
    """Their hashes."""
    return {own for (own,) in db.rows("select hash from label_files")}


def first_import(db: Db, file_hash: str, name: str) -> bool:
    """Note a labels file, and say whether it is new."""
    if db.value("select count(*) from label_files where hash = ?", file_hash):
        return False
    db.add("label_files", hash=file_hash, name=name)
    return True
