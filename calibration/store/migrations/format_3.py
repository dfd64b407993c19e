"""The part of the move to format 3 that looks at items: which baselines restart, and items' first keys."""

import json
import re
from collections.abc import Iterator
from typing import Any

from calibration.codec import load
from calibration.config import VerdictConfig
from calibration.inputs.items import render
from calibration.judges.calls import Answer
from calibration.judges.example_hashes import spelled
from calibration.judges.parsing.reader import read_verdict
from calibration.judges.providers.faults import broken_off
from calibration.scales import Scale, other_slot
from calibration.store.connection import Db, real_time, scripts
from calibration.store.migrations import first_keys

_CONTEXTS = ("context", "contexts", "retrieved_contexts", "retrieval_context")
_MEMBER = re.compile(r"(?s)(?:^|\n\n)[\w.-]+ \((\S+)\): (.*?)(?=\n\n[\w.-]+ \(\S+\): |\Z)")
"""A member's verdict and reply, in a panel's text."""
_GOLDEN_TEXTS = "select fields from golden_items join items on items.hash = item where version = ?"


def finish(db: Db) -> None:
    for baseline in db.dicts(scripts("migration_steps")["003_baselines.sql"]):
        if causes := list(_causes(db, baseline)):
            restart = {name: baseline[name] for name in ("judge", "version", "after_run")}
            restart |= {"id": db.next_id("baseline_resets"), "recorded_at": real_time()}
            db.insert("baseline_resets", [restart | {"cause": f"judgewatch now {' and '.join(causes)}"}])
    db.insert("former_keys", list(_former_keys(db)), "or ignore")
    db.rows(scripts("migration_steps")["003_editions.sql"])


def _causes(db: Db, baseline: dict[str, Any]) -> Iterator[str]:
    items = [json.loads(text) for (text,) in db.rows(_GOLDEN_TEXTS, baseline["golden_version"])]
    if baseline["is_of_format_1"] and (n := sum(map(_is_shown_otherwise, items))):
        yield f"shows the judge more of the transcripts of {n:,} of its items"
    if baseline["gains_context"] and (n := sum(any(map(item.get, _CONTEXTS)) for item in items)):
        yield f"shows the judge the context of {n:,} of its items"
    if baseline["is_of_format_1"] and _is_read_otherwise(db, baseline):
        yield "reads the judge's replies more carefully"


def _is_read_otherwise(db: Db, baseline: dict[str, Any]) -> bool:
    definition, scale = json.loads(baseline["definition"]), load(Scale, baseline["scale"])
    config = VerdictConfig.model_validate(definition.get("verdict", {}))

    def differs(text: str, said: str) -> bool:
        """A function's reason and what it returned are stored as one text."""
        readings = [read_verdict(text, scale, config), scale.read(text.rpartition("\nVerdict: ")[2])]
        return said not in readings[: 2 if "function" in definition else 1]

    runs = {name: baseline[name] for name in ("baseline", "run")}
    for reply in db.dicts(scripts("migration_steps")["003_replies.sql"], runs):
        said = other_slot(reply["verdict"]) if reply["shown"] == "ba" else reply["verdict"]
        parts = _MEMBER.findall(reply["text"]) if "members" in definition else [(said, reply["text"])]
        if broken_off(Answer(finish_reason=reply["finish_reason"])) or any(
            differs(text, verdict) for verdict, text in parts if verdict != "None"
        ):
            return True
    return False


def _is_shown_otherwise(fields: dict[str, Any]) -> bool:
    return any(render(cell) != spelled(cell) for cell in fields.values())


def _former_keys(db: Db) -> Iterator[dict[str, str]]:
    """Erasure finds an item's replies by its key, which for a transcript has changed since format 1."""
    every_reads = [
        reads for (reads,) in db.rows("select distinct definition ->> '$.fields[*]' from versions")
    ]
    judged = "select hash, fields from items where hash in (select item from golden_items)"
    for name, text in db.rows(judged):
        if first_keys.may_hold_a_transcript(fields := json.loads(text)):
            yield from ({"key": first_keys.key(fields, reads), "item": name} for reads in every_reads)
