"""Looking after a golden set: its versions, and labels that deserve a second look."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import pairwise

from calibration.cycles.golden_set import checked_golden
from calibration.cycles.workspace import Workspace
from calibration.errors import UsageError, suggest
from calibration.inputs.golden import Changes
from calibration.inputs.items import Item, excerpt
from calibration.periods import Kind
from calibration.scales import INVALID, majority
from calibration.scoring.judged import Judged
from calibration.store import golden_sets, runs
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
class Difference:
    old: Version
    new: Version
    changes: Changes


@dataclass(frozen=True)
class Suspect:
    id: str
    label: str
    doubt: float
    """The share of verdicts against the label, plus the share of raters against it."""
    why: str
    excerpt: str
    reason: str
    criterion: str | None


def history(space: Workspace, name: str) -> list[Version]:
    """Oldest first, ending with the file as it is now."""
    checked_golden(space, space.judge(name), record=True)
    uses = space.history(name).golden_uses
    with space.store.reading() as db:
        sets = [golden_sets.items(db, use.version) for use in uses]
    changes = ["first version", *(str(Changes.between(*pair)) for pair in pairwise(sets))]
    return [
        Version(name, use.version, use.since, use.items, what)
        for use, what in zip(uses, changes, strict=True)
    ]


def difference(space: Workspace, name: str, old: str | None, new: str | None) -> Difference:
    """By default, between the last two versions."""
    versions = history(space, name)
    known = {one.version: one for one in versions}
    chosen = [old or versions[-2:][0].version, new or versions[-1].version]
    if unknown := next((version for version in chosen if version not in known), None):
        raise UsageError(f'{name} has no golden version "{unknown}"; {suggest(unknown, list(known))}')
    with space.store.reading() as db:
        changes = Changes.between(*(golden_sets.items(db, version) for version in chosen))
    return Difference(known[chosen[0]], known[chosen[1]], changes)


def suspects(space: Workspace, name: str) -> list[Suspect]:
    """Labels that raters split on, or that the judge keeps contradicting: today's version, if it has run."""
    judge = space.judge(name)
    items = checked_golden(space, judge, record=True).items
    found: list[Suspect | None] = []
    with space.store.reading() as db:
        past = [space.history(name).series(kind) for kind in (Kind.CANARY, Kind.RECALIBRATION)]
        if any(series.of(judge.version).newest for series in past):
            past = [series.of(judge.version) for series in past]
        load = cache(lambda run: runs.load(db, [run], with_text=True)[0])
        for criterion, scale in judge.scales.items():
            usable = sorted(run for series in past for run in series.on(criterion).runs_on(scale))
            usable = sorted([*usable, *(runs.children(db, usable[0], "baseline") if usable else [])])
            judged = [
                Judged.of(criterion, scale, load(run), items, judge.orders)
                for run in reversed(usable[-RUNS_CONSULTED:])
            ]
            found += [_suspect(criterion, item, judged) for item in items if item.labels(criterion)]
    return sorted(filter(None, found), key=lambda one: -one.doubt)


def _suspect(criterion: str, item: Item, judged: Sequence[Judged]) -> Suspect | None:
    labels, votes = item.labels(criterion), item.on(criterion).votes
    said = [
        (run, run.scale.verdict(answers))
        for run in judged
        if (answers := run.run.answers(item.key, run.orders(item), criterion))
    ]
    against = [verdict for _, verdict in said if verdict not in (*labels, INVALID)]
    dissent = sum(vote != labels[0] for vote in votes.values())
    doubts, reason = {}, ""
    if against:
        rival = majority(against)[0]
        doubts[f"the judge said {rival} in {against.count(rival)} of {len(said)} runs"] = against.count(
            rival
        ) / len(said)
        reason = next(run.reason(item) for run, verdict in said if verdict == rival)
    if dissent:
        doubts[f"{dissent} of {len(votes)} raters differ"] = dissent / len(votes)
    if sum(doubts.values()) < 1 / 3:
        return None
    return Suspect(
        item.id,
        (" or " if "/" in "".join(labels) else "/").join(labels),
        sum(doubts.values()),
        "; ".join(doubts),
        excerpt(item.fields),
        shorten(reason, 400),
        criterion or None,
    )
