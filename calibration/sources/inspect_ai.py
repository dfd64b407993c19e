"""Inspect: its logs, as .json or .eval. A scorer's name is its score's."""

import json
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from calibration.errors import DataError
from calibration.inputs.labels import SOMEONE
from calibration.inputs.paths import follow
from calibration.inputs.tables import MAX_FILE_BYTES
from calibration.sources.records import Found, Record, Score, Tool, Trace
from calibration.text import digest, file_name

_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")


def parse(record: Record) -> Found:
    for sample in record.get("samples") or ():
        yield from parse({**sample, "eval": record.get("eval")})
    if not ("epoch" in record and "scores" in record):
        return
    own_id = str(record["id"]) if record["epoch"] == 1 else f"{record['id']}#{record['epoch']}"
    log, output = record.get("eval") or {}, record.get("output") or {}
    # A sample's id is unique only within its log.
    key = record.get("uuid") or f"{own_id}@{log.get('eval_id') or digest(log, 8)}"
    texts = {
        "input": record["input"],
        "output": _reply(output),
        "reference": record.get("target"),
    }
    about = {name: log.get(name) for name in ("task", "model", "eval_id")}
    time = record.get("completed_at") or log.get("created")
    yield Trace(key, time, {**texts, "metadata": record.get("metadata"), "eval": about}, id=own_id)
    scorers = record["scores"] or {}
    for scorer, score in scorers.items():
        # An edit replaces `value`, and the history keeps the judge's.
        first, *edits = score.get("history") or [score]
        yield from _scores(key, scorer, first, None, None)
        for edit in edits:
            if edit.get("provenance") and edit["value"] != "UNCHANGED":
                who = edit["provenance"]
                yield from _scores(key, scorer, edit, who.get("timestamp"), who.get("author") or SOMEONE)
    people = (record.get("metadata") or {}).get("people")
    for rater, labels in people.items() if isinstance(people, dict) else ():
        for name, label in _by_scorer(labels, list(scorers)).items():
            yield Score(key, name, (label,), rater=rater)


def _reply(output: Record) -> Any:
    """Older logs have no `completion`, and it has no tool calls."""
    message = follow(output, ("choices", 0, "message")) or {}
    return [message] if message.get("tool_calls") else output.get("completion") or message.get("content")


def _scores(key: str, scorer: str, score: Record, time: Any, rater: str | None) -> Found:
    values = score["value"] if isinstance(score["value"], dict) else {scorer: score["value"]}
    return (
        Score(key, name, (value,), time, rater, score.get("explanation")) for name, value in values.items()
    )


def _by_scorer(labels: Any, scorers: list[str]) -> Record:
    """A label belongs to the scorer of its name. One left over belongs to the one scorer left."""
    named = labels if isinstance(labels, dict) else {"": labels}
    spare = [name for name in named if name not in scorers]
    unlabelled = [one for one in scorers if one not in named]
    return {**named, unlabelled[0]: named[spare[0]]} if len(spare) == len(unlabelled) == 1 else named


def samples(path: Path) -> Iterator[Record]:
    """A .eval file is a zip whose members zipfile can't unpack before Python 3.14."""
    import zstandard

    def unpacked(member: zipfile.ZipInfo) -> Any:
        if member.file_size > MAX_FILE_BYTES:
            raise DataError(f"{file_name(path)} has a sample over the limit of {MAX_FILE_BYTES >> 20} MB")
        if member.compress_type != _ZSTANDARD:
            return json.loads(archive.read(member))
        file.seek(member.header_offset)
        file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), 1)
        packed = file.read(member.compress_size)
        frames = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        return json.loads(frames.read(member.file_size))

    try:
        with zipfile.ZipFile(path) as archive, path.open("rb") as file:
            # Of members with one name, the last counts.
            members = {one.filename: one for one in archive.infolist()}
            header = members.get("header.json") or members.get("_journal/start.json")
            log = unpacked(header).get("eval") if header else {"eval_id": path.stem}
            for name, member in members.items():
                if name.startswith("samples/"):
                    yield {**unpacked(member), "eval": log}
    except (zipfile.BadZipFile, zstandard.ZstdError, struct.error, ValueError) as error:
        raise DataError(f"{file_name(path)} is not an Inspect log that can be read ({error})") from None


TOOL = Tool(
    parse,
    "Use a whole log, .eval or .json. A label is an edit of a score, or stands in metadata.people",
    files={".eval": samples},
    marks=(("eval", "task", "status", "version"),),
)
