"""Looking after a golden set: its versions, additions from review, and labels that deserve a second look."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from pathlib import Path

from calibration.cycles import asking, scoring
from calibration.cycles.scoring import Judged
from calibration.cycles.workspace import Workspace, log
from calibration.data.golden import Changes, version_of
from calibration.data.golden_files import add_items
from calibration.data.items import Item
from calibration.errors import UsageError, suggest
from calibration.judges.judge import Judge, build_judge
from calibration.periods import Kind
from calibration.review import tally
from calibration.scales import INVALID, majority
from calibration.store import batches, results, runs, versions
from calibration.text import shorten

RUNS_CONSULTED = 12


@dataclass(frozen=True)
class Version:
    judge: str
    version: str
    since: date
    items: int
    changes: str


@dataclass(frozen=True)
class Added:
    items: int
    version: str
    path: Path
    reason: str | None = None
    """Why the items are in a new file; None if they were added in place."""


@dataclass(frozen=True)
class Suspect:
    id: str
    label: str
    doubt: float
    """The share of verdicts against the label, plus the share of raters against it."""
    why: str
    excerpt: str
    reason: str


def history(space: Workspace, name: str) -> list[Version]:
    """Oldest first, ending with the file as it is now."""
    asking.checked_golden(space, build_judge(space.project, name), record=True)
    with space.store.reading() as db:
        uses = versions.golden_uses(db, name)
        sets = [versions.golden_items(db, use.version) for use in uses]
    changes = ["first version", *(str(Changes.between(*pair)) for pair in pairwise(sets))]
    return [
        Version(name, use.version, use.since, use.items, what)
        for use, what in zip(uses, changes, strict=True)
    ]


def difference(space: Workspace, name: str, old: str | None, new: str | None) -> Changes:
    """By default, between the last two versions."""
    known = [one.version for one in history(space, name)]
    chosen = [old or known[-2:][0], new or known[-1]]
    if unknown := next((version for version in chosen if version not in known), None):
        raise UsageError(f'{name} has no golden version "{unknown}"; {suggest(unknown, known)}')
    with space.store.reading() as db:
        return Changes.between(*(versions.golden_items(db, version) for version in chosen))


def add_reviewed(space: Workspace, name: str, period: str | None, holdout: bool) -> Added:
    """Every reviewed item with one clear label, agreed with or not: only the misses would bias kappa."""
    judge = build_judge(space.project, name)
    golden, source = asking.checked_golden(space, judge, record=True), judge.config.golden_set
    assert source
    contents, ids = {item.content(judge.scale) for item in golden.items}, {item.id for item in golden.items}
    new = []
    for found_in, item in _reviewed(space, judge, period):
        if len(item.labels) == 1 and item.text("input").strip() and item.content(judge.scale) not in contents:
            outputs = dict.fromkeys(judge.scale.outputs, "")
            fields = outputs | item.fields | ({"split": "holdout"} if holdout else {})
            unique = f"{found_in}/{len(ids)}/{item.id}" if item.id in ids else item.id
            new.append(Item(unique, fields, item.labels[0]))
            contents.add(item.content(judge.scale))
            ids.add(unique)
    path = space.project.path(source.path)
    if not new:
        return Added(0, golden.version, path)
    written, reason = add_items(path, source.columns, golden, new)
    if reason:
        return Added(len(new), version_of([*golden.items, *new]), written, reason)
    return Added(len(new), asking.checked_golden(space, judge, record=True).version, path)


def suspects(space: Workspace, name: str) -> list[Suspect]:
    """Labels that the judge keeps contradicting in the same way, or that raters split on."""
    judge = build_judge(space.project, name)
    items = asking.checked_golden(space, judge, record=True).items
    with space.store.reading() as db:
        past = [r for kind in (Kind.CANARY, Kind.RECALIBRATION) for r in results.history(db, name, kind)]
        usable = sorted({r.run for r in past if r.kappa and r.run and r.scale.labels == judge.scale.labels})
        usable = sorted([*usable, *(runs.children(db, usable[0], "baseline") if usable else [])])
        recent = runs.load(db, usable[-RUNS_CONSULTED:], with_text=True)
    judged = [Judged.of(judge.scale, run, items, judge.orders) for run in reversed(recent)]
    found = filter(None, (_suspect(judge, item, judged) for item in items))
    return sorted(found, key=lambda one: -one.doubt)


def _suspect(judge: Judge, item: Item, judged: Sequence[Judged]) -> Suspect | None:
    said = [
        (run, judge.scale.verdict(answers))
        for run in judged
        if (answers := run.run.answers(item.key, judge.orders(item)))
    ]
    against = [verdict for _, verdict in said if verdict not in (*item.labels, INVALID)]
    dissent = sum(vote != item.labels[0] for vote in item.votes.values())
    doubts, reason = {}, ""
    if against:
        rival = majority(against)[0]
        doubts[f"the judge said {rival} in {against.count(rival)} of {len(said)} runs"] = against.count(
            rival
        ) / len(said)
        reason = next(run.reason(item) for run, verdict in said if verdict == rival)
    if dissent:
        doubts[f"{dissent} of {len(item.votes)} raters differ"] = dissent / len(item.votes)
    if sum(doubts.values()) < 1 / 3:
        return None
    excerpt = scoring.excerpt(judge.scale, item)
    return Suspect(
        item.id, "/".join(item.labels), sum(doubts.values()), "; ".join(doubts), excerpt, shorten(reason, 400)
    )


def _reviewed(space: Workspace, judge: Judge, period: str | None) -> list[tuple[str, Item]]:
    found = []
    with space.store.reading() as db:
        drawn = batches.batches(db, judge.name)
        if period and period not in (periods := [batch.period for batch in drawn]):
            raise UsageError(f'{judge.name} has no batch of "{period}"; {suggest(period, periods)}')
        for batch in drawn:
            if period not in (None, batch.period) or batch.scale.labels != judge.scale.labels:
                continue
            if batch.rubric != judge.rubric and not period:
                log.warning("left out %s, labelled under an older rubric; name it to add it", batch.period)
                continue
            labelled = tally.reviewed(batches.items(db, batch.id), batches.assignments(db, batch.id))
            found += [(batch.period, one.item) for one in labelled]
    return found
