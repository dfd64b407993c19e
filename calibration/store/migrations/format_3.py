"""The part of the move to format 3 that looks at items: which baselines restart, and items' first keys."""

import json
import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any

from calibration.codec import load
from calibration.config import Criterion, Thresholds, VerdictConfig
from calibration.inputs.items import key_of, render
from calibration.judges.calls import Answer
from calibration.judges.definitions import criteria_of, may_have_read
from calibration.judges.example_hashes import spelled
from calibration.judges.parsing.criteria_reader import read_verdicts
from calibration.judges.providers.faults import broken_off
from calibration.scales import UNNAMED, Scale, other_slot
from calibration.store.connection import Db, real_time, scripts
from calibration.store.migrations import first_keys

_CONTEXTS = ("context", "contexts", "retrieved_contexts", "retrieval_context")
_MEMBER = re.compile(r"(?s)(?:^|\n\n)[\w.-]+ \((\S+)\): (.*?)(?=\n\n[\w.-]+ \(\S+\): |\Z)")
"""A member's verdict and reply, in a panel's text."""
_GOLDEN_TEXTS = "select fields from golden_items join items on items.hash = item where version = ?"
_FORGET_GOLDEN_FILE = """update results set detail = json_merge_patch(detail, '{"golden_file": null}')
    where golden_version = ?"""

EveryReads = set[tuple[str, ...] | None]


def finish(db: Db) -> None:
    definitions = [json.loads(text) for (text,) in db.rows("select distinct definition from versions")]
    every_reads = {reads for one in definitions for reads in may_have_read(one)}
    for baseline in db.dicts(scripts("migration_steps")["003_baselines.sql"]):
        if causes := list(_causes(db, baseline, every_reads)):
            restart = {name: baseline[name] for name in ("judge", "version", "after_run")}
            restart |= {"id": db.next_id("baseline_resets"), "recorded_at": real_time()}
            db.insert("baseline_resets", [restart | {"cause": f"judgewatch now {' and '.join(causes)}"}])
    db.insert("former_keys", list(_former_keys(db, definitions, every_reads)), "or ignore")
    db.rows(scripts("migration_steps")["003_editions.sql"])


def _causes(db: Db, baseline: dict[str, Any], every_reads: EveryReads) -> Iterator[str]:
    items = [json.loads(text) for (text,) in db.rows(_GOLDEN_TEXTS, baseline["golden_version"])]
    if baseline["is_of_format_1"]:
        n = sum(map(_is_shown_otherwise, items))
    elif n := _with_another_key(db, baseline["run"], items, every_reads):
        db.rows(_FORGET_GOLDEN_FILE, baseline["golden_version"])
    if n:
        yield f"shows the judge more of the transcripts of {n:,} of its items"
    if baseline["gains_context"] and (n := sum(any(map(item.get, _CONTEXTS)) for item in items)):
        yield f"shows the judge the context of {n:,} of its items"
    if _is_read_otherwise(db, baseline):
        yield "reads the judge's replies more carefully"


def _with_another_key(db: Db, run: int, items: list[dict[str, Any]], every_reads: EveryReads) -> int:
    """A key is the hash of an item as it is shown, so one that no item has now was shown otherwise."""
    if not any(map(first_keys.may_hold_a_transcript, items)):
        return 0
    then = db.rows("select distinct item[:16] from replies where run = ? and text <> ''", run)
    return len({key for (key,) in then} - {key_of(*case) for case in product(items, every_reads)})


def _is_read_otherwise(db: Db, baseline: dict[str, Any]) -> bool:
    definition, is_first = json.loads(baseline["definition"]), baseline["is_of_format_1"]
    declared = criteria_of(definition)
    criteria = {
        name: Criterion(
            name, load(Scale, scale), VerdictConfig(**declared[name].get("verdict", {})), Thresholds()
        )
        for name, scale in db.rows("select criterion, scale from results where run = ?", baseline["run"])
        if name in declared
    }
    # Since format 2, what a function returns is never read out of its text.
    if not is_first and ("function" in definition or ("members" in definition and UNNAMED not in criteria)):
        return False

    @cache
    def readings(text: str) -> dict[str, str]:
        return read_verdicts(text, criteria)

    def differs(text: str, name: str, said: str) -> bool:
        """A function's reason and what it returned are stored as one text."""
        returned = criteria[name].scale.read(text.rpartition("\nVerdict: ")[2])
        return said != readings(text)[name] and not ("function" in definition and said == returned)

    runs = {name: baseline[name] for name in ("baseline", "run")}
    for reply in db.dicts(scripts("migration_steps")["003_replies.sql"], runs):
        said = other_slot(reply["verdict"]) if reply["shown"] == "ba" else reply["verdict"]
        parts = _MEMBER.findall(reply["text"]) if "members" in definition else [(said, reply["text"])]
        known = (one for one in parts if one[0] != "None" and reply["criterion"] in criteria)
        if is_first and broken_off(Answer(finish_reason=reply["finish_reason"])):
            return True
        if any(differs(text, reply["criterion"], verdict) for verdict, text in known):
            return True
    return False


def _is_shown_otherwise(fields: dict[str, Any]) -> bool:
    return any(render(cell) != spelled(cell) for cell in fields.values())


def _former_keys(
    db: Db, definitions: list[dict[str, Any]], every_reads: EveryReads
) -> Iterator[dict[str, str]]:
    """Erasure finds an item's replies by its key, which for a transcript may have changed.

    A key that no item is known to have had is kept with no item, and goes with any transcript.
    """
    judged = "select hash, fields from items where hash in (select item from golden_items)"
    declared, known, has_transcripts = (
        {tuple(one.get("fields", ())) for one in definitions},
        set[str](),
        False,
    )
    for name, text in db.rows(judged):
        fields = json.loads(text)
        known.update(key_of(fields, reads) for reads in every_reads)
        if first_keys.may_hold_a_transcript(fields):
            has_transcripts = True
            known.update(first := [first_keys.key(fields, reads) for reads in declared])
            yield from ({"key": key, "item": name} for key in first)
    asked = db.rows("select distinct item[:16] from replies where text <> ''") if has_transcripts else ()
    yield from ({"key": key, "item": ""} for (key,) in asked if key not in known)
