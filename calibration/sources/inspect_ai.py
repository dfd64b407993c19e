"""Inspect: its logs, as .json or .eval. A scorer's name is its score's."""

import json
import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from calibration.errors import DataError
from calibration.inputs.labels import SOMEONE
from calibration.inputs.tables import MAX_FILE_BYTES
from calibration.sources.records import Found, Record, Score, Tool, Trace
from calibration.text import file_name

_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")


def parse(record: Record) -> Found:
    for sample in record.get("samples") or ():
        yield from parse(sample)
    if not ("epoch" in record and "scores" in record):
        return
    key = str(record["id"]) if record["epoch"] == 1 else f"{record['id']}#{record['epoch']}"
    texts = {"output": record.get("output", {}).get("completion"), "reference": record.get("target")}
    yield Trace(
        key,
        record.get("completed_at"),
        {"input": record["input"], "metadata": record.get("metadata"), **texts},
    )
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

    try:
        with zipfile.ZipFile(path) as archive, path.open("rb") as file:
            # Of members with one name, the last counts.
            for member in {
                one.filename: one for one in archive.infolist() if one.filename.startswith("samples/")
            }.values():
                if member.file_size > MAX_FILE_BYTES:
                    raise DataError(
                        f"{file_name(path)} has a sample over the limit of {MAX_FILE_BYTES >> 20} MB"
                    )
                if member.compress_type != _ZSTANDARD:
                    yield json.loads(archive.read(member))
                    continue
                file.seek(member.header_offset)
                file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), 1)
                frames = zstandard.ZstdDecompressor().stream_reader(
                    file.read(member.compress_size), read_across_frames=True
                )
                yield json.loads(frames.read(member.file_size))
    except (zipfile.BadZipFile, zstandard.ZstdError, struct.error, ValueError) as error:
        raise DataError(f"{file_name(path)} is not an Inspect log that can be read ({error})") from None


TOOL = Tool(
    parse,
    "Use a whole log, .eval or .json. A label is an edit of a score, or stands in metadata.people",
    files={".eval": samples},
)
