"""Patterns in a result's mistakes, and people's splits. They are worked out when shown, and never stored."""

import json
from dataclasses import replace

from calibration.inputs.items import key_of, seen
from calibration.judges.definitions import former_names, may_have_read
from calibration.scoring import patterns, weighting
from calibration.scoring.batch import Question
from calibration.scoring.patterns import MIN_MISTAKES, Pattern
from calibration.scoring.result import Mistake, Result
from calibration.store import batches, golden_sets
from calibration.store.connection import Db

MAX_ITEMS = 2000


def patterns_in(db: Db, result: Result) -> list[Pattern]:
    if result.score.wrong < MIN_MISTAKES or result.score.labelled > MAX_ITEMS:
        return []
    found = _in_batch(db, result) if result.batch else _in_golden_set(db, result)
    check = f"the {result.kind.one} of {result.period}"
    return [replace(one, check=check, lacks_some=one.mistakes < result.score.wrong) for one in found]


def splits_in(db: Db, result: Result) -> list[Mistake]:
    """The items of a batch that people labelled differently, with the judge's verdict, right or wrong."""
    found = []
    for one in _counted(db, result)[1]:
        votes = one.item.on(result.criterion).votes
        if len(set(votes.values())) > 1:
            labels = " and ".join(f"{label} ({name})" for name, label in sorted(votes.items()))
            notes = one.reason_and_notes(result.criterion)
            verdict = one.verdicts[result.criterion]
            found.append(Mistake(one.item.id, labels, verdict, one.text, one.item.fields, reason=notes))
    return found


def _counted(db: Db, result: Result) -> tuple[Question | None, list[weighting.Reviewed]]:
    (sample,) = batches.samples(db, batches.numbered(db, [result.batch or 0]), with_text=True)
    question = sample.batch.question(result.criterion)
    return question, weighting.counting(question, weighting.reviewed(sample)) if question else []


def _in_batch(db: Db, result: Result) -> list[Pattern]:
    question, counted = _counted(db, result)
    return patterns.in_batch(question, counted, result.criteria) if question else []


def _in_golden_set(db: Db, result: Result) -> list[Pattern]:
    """A result with more mistakes than it keeps has none."""
    wrong = {name for (name,) in db.rows("select id from mistakes where result = ?", result.id)}
    if not result.asked or len(wrong) < result.score.wrong:
        return []
    stored = db.rows("select version, definition from versions where judge = ?", result.judge)
    definitions = {version: json.loads(text) for version, text in stored}
    answered = "select item[:16] from replies join verdicts on reply = replies.id where run = ?"
    keys, former = {key for (key,) in db.rows(answered, result.asked.run)}, former_names(definitions.values())
    every_reads = may_have_read(definitions.get(result.version, {}))
    items = (item.under_new_names(former) for item in golden_sets.items(db, result.asked.golden_version))
    labelled = [
        item
        for item in items
        if item.labels(result.criterion) and seen(item.fields, None)
        if any(key_of(item.fields, reads) in keys for reads in every_reads)
    ]
    return patterns.in_golden_set(labelled, wrong, result.criterion, result.criteria)
