"""Labels made elsewhere. They give each month a result, unless they count for a batch."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial

from calibration.alerts.alert import Scope
from calibration.cycles import drawing
from calibration.cycles.job import Job
from calibration.cycles.ledger import Ledger
from calibration.cycles.steps import Engine
from calibration.cycles.versions import current_judge
from calibration.cycles.workspace import Workspace
from calibration.errors import DataError, NoTraffic, UsageError
from calibration.inputs import traffic_labels
from calibration.inputs.labels import Label
from calibration.inputs.traffic_labels import LabelledRow, TrafficLabels
from calibration.periods import Kind
from calibration.review import adoption, outside_scores, sampling
from calibration.review.sampling import Sampler
from calibration.scales import about
from calibration.scoring.result import Result
from calibration.secrets import quoted
from calibration.store import batches
from calibration.store.connection import real_time
from calibration.text import count

KIND = Kind.OUTSIDE
RECENT = timedelta(days=62)
PULLED = "pulled "
"""Before a judge's name, the setting that has the day on which its labels were last pulled."""


@dataclass(frozen=True)
class Read:
    sampler: Sampler
    found: TrafficLabels | None
    """None if the traffic has no place for labels."""


def pull(job: Job, since: date | None = None) -> None:
    """By hand. It gives the result of every month that has one, changed or not."""
    current_judge(job.space, job.name)
    job.lock(KIND)
    sampler = drawing.sampler(job.space, job.name)
    found = _read(sampler, since)
    job.results += record(job.space, Read(sampler, found), by_hand=True) if found else []
    if not (job.results or (found and any(row.labels for row in found.items))):
        causes = "".join(f" {note}." for note in found.notes) if found else ""
        raise UsageError(
            f"the traffic has no labels.{causes} Map them with traffic.columns.label, or check traffic.score."
        )


def pull_lately(job: Job, engine: Engine) -> None:
    """Unattended. No labels is no fault."""
    job.lock(KIND)
    read = engine.step(read_lately, KIND)(job.space, job.name)
    job.results += engine.step(record, KIND)(job.space, read)


def read_lately(space: Workspace, name: str) -> Read:
    """All that there is at first, and from then on the last months."""
    traffic = current_judge(space, name).config.traffic
    sampler, last = drawing.sampler(space, name), space.known.settings.get(PULLED + name)
    since = KIND.start(min(space.today, date.fromisoformat(last)) - RECENT) if last else None
    try:
        return Read(sampler, _read(sampler, since))
    except NoTraffic:
        return Read(sampler, None)
    except DataError:
        # Broken traffic is for the spot-check to tell, unless labels are expected there.
        if last or (traffic and traffic.has_labels):
            raise
        return Read(sampler, None)


def import_by_id(space: Workspace, name: str, labels: Sequence[Label]) -> list[Result]:
    """All or none. An id that several batches or months have belongs to the last."""
    current_judge(space, name)
    sampler = drawing.sampler(space, name)
    drawn, earlier = sampler.earlier.ids, {one.key for one in sampler.earlier.imported}
    # A rater's label that was imported before the draw stays outside, however often it comes again.
    for_batches = [one for one in labels if one.item in drawn and one.key not in earlier]
    others = [one for one in labels if one.item not in drawn or one.key in earlier]
    found = _read(sampler, None, others) if others else None
    months = {row.id: row.month.period for row in (found.items if found else ())}
    if unknown := sorted({one.item for one in others} - months.keys()):
        examples = quoted(", ".join(unknown[:5]), 120)
        raise DataError(
            f"{count(len(unknown), 'id')} (such as {examples}) are in no batch of {name}, nor in its traffic"
        )
    given, now = [(one.item, None, [one]) for one in for_batches], real_time()

    def adopt(ledger: Ledger) -> None:
        _answer(ledger, adoption.adopt(list(ledger.history.samples.values()), given, imported_at=now))

    space.decide_quietly(name, adopt, sampler.earlier.batches_with({one.item for one in for_batches}))
    with space.store.writing() as db:
        batches.keep_outside_labels(db, name, [replace(one, period=months[one.item]) for one in others])
    return record(space, Read(sampler, found), by_hand=True) if found else []


def record(space: Workspace, read: Read, by_hand: bool = False) -> list[Result]:
    holding = read.sampler.earlier.batches_with({row.id for row in read.found.items} if read.found else ())
    return space.decide(read.sampler.judge.name, partial(decide, read, by_hand), holding)


def decide(read: Read, by_hand: bool, ledger: Ledger) -> list[Result]:
    judge, found = read.sampler.judge, read.found
    ledger.succeeded(Scope.of(KIND))
    if not found:
        return []
    given = [(row.id, row.month, row.labels) for row in found.items]
    adopted = adoption.adopt(list(ledger.history.samples.values()), given, judge.config.review.blind_in_tool)
    _answer(ledger, adopted)
    moved = adoption.moved_to_batches(ledger.history.results, adopted.drawn)
    rest = [row for row in found.items if (row.id, row.month) not in moved]
    scored = list(outside_scores.results_of(ledger.today, judge, found, rest))
    if by_hand:
        ledger.remarks += _explained(read.sampler, scored, len(adopted.drawn), rest)
    ledger.keep(PULLED + judge.name, str(ledger.today))
    is_timed = all(month.period for month in found.mixes)
    same, changed = outside_scores.against(ledger.history.series(KIND), scored, is_timed)
    new = ledger.record(changed) if changed else []
    return sorted([*same, *new], key=lambda result: result.period) if by_hand else new


def _read(sampler: Sampler, since: date | None, new: Sequence[Label] = ()) -> TrafficLabels | None:
    """The traffic's own labels, with those that were imported for it."""
    request, stored, today = sampler.request(), sampler.earlier.imported, sampler.today
    request = replace(
        request, start=since or sampling.earliest(request, today), end=today + timedelta(days=1)
    )
    # Those that had a label are read even if they have none now, since it may have been withdrawn.
    ids = {*(one.item for one in (*stored, *new)), *sampler.earlier.labelled_elsewhere}
    if (found := traffic_labels.read(request, ids)) is None:
        return None
    found = outside_scores.with_imported(found, sampler.judge, stored, new)
    return replace(found, items=[row for row in found.items if row.id not in sampler.history.forgotten.ids])


def _answer(ledger: Ledger, adopted: adoption.Adopted) -> None:
    for number, answers in adopted.answers.items():
        ledger.answer(ledger.history.samples[number], answers)


def _explained(
    sampler: Sampler, scored: Sequence[Result], adopted: int, rest: Sequence[LabelledRow]
) -> list[tuple[int, str]]:
    """Where the labels went that gave no result here."""
    name, drawn = sampler.judge.name, sampler.earlier.ids
    remarks = [
        (
            logging.WARNING,
            f"{name} {one.period}: " + about(one.criterion, f"no kappa, since {one.score.reason}"),
        )
        for one in scored
        if one.score.n and not one.kappa
    ]
    if adopted:
        remarks.append(
            (logging.INFO, f"{name}: the labels of {count(adopted, 'drawn item')} count for their batch")
        )
    sighted = sum(row.id in drawn for row in rest if row.labels)
    if sighted and not sampler.judge.config.review.blind_in_tool:
        why = "since the verdicts may have been in sight. If your tool hides them, set review.blind_in_tool"
        which = f"the labels of {count(sighted, 'drawn item')}"
        remarks.append((logging.INFO, f"{name}: {which} don't count for their batch, {why}"))
    return remarks
