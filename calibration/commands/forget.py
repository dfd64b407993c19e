"""Erases items that someone has asked to be forgotten, and says what else still holds them."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from calibration.alerts.alert import Part, Scope
from calibration.config import JudgeConfig, Origin
from calibration.cycles import expiry
from calibration.cycles.job import Job
from calibration.cycles.outcome import write_report
from calibration.cycles.workspace import Workspace
from calibration.errors import JudgewatchError, UsageError, suggest
from calibration.inputs import formats
from calibration.inputs.items import Fields, item_fields
from calibration.inputs.relations import FILE
from calibration.inputs.scan import scan
from calibration.inputs.tables import Columns
from calibration.notify.report.stopped import REPORT_FILE
from calibration.periods import Kind
from calibration.review import answers, clearing
from calibration.review.clearing import INBOX
from calibration.scales import Form
from calibration.store import batches, erase
from calibration.text import column_key


@dataclass(frozen=True)
class Forgot:
    items: int
    replies: int
    unknown: list[str]
    """Ids that the store never had. They will never be drawn all the same."""
    backups_removed: list[str]
    still_in: list[str]
    """The team's own files and settings."""


def forget(space: Workspace, ids: Sequence[str], judge: str | None) -> Forgot:
    ids = list(dict.fromkeys(name.strip() for name in ids))
    every = list(dict.fromkeys([*space.project.config.judges, *(one.judge for one in space.known.judges)]))
    if judge and judge not in every:
        raise UsageError(f'no judge "{judge}"; {suggest(judge, every)}')
    if "" in ids:
        raise UsageError("an id is empty")
    configs = {name: one for name, one in space.project.config.judges.items() if judge in (None, name)}
    in_files = [fields for config in configs.values() for fields in _rows_in_files(space, config, ids)]
    with ExitStack() as locks:
        # No run may be under way, or it would write the text again. This also empties the journals.
        for name in every:
            job = Job(space, name, Scope(Part.CHORES))
            locks.enter_context(job.held)
            job.lock_calls()
            job.lock(Kind.SPOT_CHECK)
        with space.rewriting() as db:
            known = erase.known_ids(db, ids)
            erased = erase.forget(db, ids, judge, in_files)

            def ids_for(name: str) -> list[str]:
                return [*ids, *erased.ids.get(name, ())]

            samples = batches.samples(
                db, [batch for batch in batches.numbered(db) if judge in (None, batch.judge)]
            )
            other_judges = [name for name in every if name in erase.judges_holding(db, ids_for(name))]
        backups = expiry.finish_erasure(space)
    write_report(space, space.root / REPORT_FILE)

    named = [
        sample for sample in samples if any(item.id in ids_for(sample.batch.judge) for item in sample.items)
    ]
    saved = [path for sample in named for path in (space.root / sample.batch.folder).glob("*")]
    generated = {f"{one.reviewer}.xlsx" for sample in named for one in sample.assignments}
    copies = [
        path
        for path in [*saved, *(space.root / INBOX).glob("*")]
        if path.is_file() and path.name not in generated and not path.name.endswith(answers.SUFFIX)
    ]
    still_in = [str(path) for path in clearing.holding(copies, clearing.review_ids(named))]
    for name, config in configs.items():
        still_in += _own_sources(space, name, config, ids_for(name))
    still_in += [f"the store, for the judge {name}" for name in other_judges if name != judge]
    unknown = [name for name in ids if name not in known]
    return Forgot(erased.items, erased.replies, unknown, backups, list(dict.fromkeys(still_in)))


def _own_sources(space: Workspace, name: str, config: JudgeConfig, ids: Sequence[str]) -> Iterator[str]:
    if set(config.mitigations.examples) & set(ids):
        yield f"the prompt of {name}, until you take it out of mitigations.examples"
    golden, traffic = config.golden_set, config.traffic
    path = space.project.path(golden.path if golden and golden.path else f"golden_sets/{name}.jsonl")
    versions_beside = path.parent.glob(f"{glob.escape(path.stem)}-????????.jsonl")
    yield from _files_holding(sorted(versions_beside), None, ids)
    if not (golden and golden.source) and path.exists():
        yield from _files_holding([path], golden, ids)
    yield from (f"perhaps {origin.title}" for origin in (golden, traffic) if origin and origin.source)
    if traffic and traffic.query:
        yield f"perhaps whatever the traffic query of {name} reads"
    elif traffic and not traffic.source:
        yield from _files_holding(formats.files(traffic.title, space.root), traffic, ids)


def _rows_in_files(space: Workspace, config: JudgeConfig, ids: Sequence[str]) -> Iterator[Fields]:
    """An id that the store never had may be there under another, which only its text can show."""
    texts = ("input", *Form.of(config.scales.values()).outputs)
    query = f"select {', '.join(texts)} from source where list_contains(?, trim(id))"
    for origin in (one for one in (config.golden_set, config.traffic) if one and one.path and not one.source):
        # A file that can't be read is named afterwards.
        with (
            suppress(JudgewatchError),
            scan("the files", _columns(origin, texts), texts, forgiving=True) as source,
        ):
            if paths := formats.files(origin.title, space.root):
                source.of_files(paths)
                rows = (row for row in source.rows(query, [list(ids)]) if any(row))
                yield from (item_fields(dict(zip(texts, row, strict=True))) for row in rows)


def _columns(origin: Origin | None, texts: Sequence[str] = ()) -> Columns:
    """Without `where`, since a row that is not watched still holds its text."""
    mapped = origin.columns.items() if origin else ()
    renamed = {ours: theirs for ours, theirs in mapped if column_key(ours) in ("id", *texts)}
    return Columns(("id",), renamed, rows=origin.rows if origin else None)


def _files_holding(paths: Sequence[Path], origin: Origin | None, ids: Sequence[str]) -> list[str]:
    found = f"select distinct {FILE} from source where list_contains(?, trim(id)) order by all"
    try:
        with scan("the files", _columns(origin), (), forgiving=True) as source:
            if not paths:
                return []
            source.of_files(paths)
            holding = [file for (file,) in source.rows(found, [list(ids)])]
            return holding + [
                f"perhaps a file that can't be read: {cause}" for cause in source.left_out.files
            ]
    except JudgewatchError as error:
        return [f"perhaps a file that can't be read: {error}"]
