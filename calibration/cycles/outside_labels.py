"""Labels made elsewhere. They give each month a result, unless they count for a batch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

from calibration.alerts.alert import Scope
from calibration.alerts.wording import OUTSIDE_CAVEAT
from calibration.cycles.job import Job
from calibration.cycles.ledger import Ledger, ledger
from calibration.cycles.renames import current_judge
from calibration.cycles.workspace import Workspace, log
from calibration.errors import DataError, NoTraffic, UsageError
from calibration.inputs import traffic_labels
from calibration.inputs.items import Item, Labels
from calibration.inputs.traffic_labels import Labelled, Labelling
from calibration.judges.judge import Judge
from calibration.periods import Kind
from calibration.review import adoption, sampling
from calibration.scales import about
from calibration.scoring import scorer, weighting
from calibration.scoring.batch import OwnIdLabel, Question
from calibration.scoring.result import Result, Score
from calibration.secrets import quoted
from calibration.stats.agreement import why_undefined
from calibration.stats.measure import flag
from calibration.store import alerts, batches, erase, results, settings
from calibration.text import count

KIND = Kind.OUTSIDE
RECENT = timedelta(days=62)
PULLED = "pulled "
"""Before a judge's name, the setting that has the day on which its labels were last pulled."""


def pull(job: Job, since: date | None = None) -> None:
    """By hand. It gives the result of every month that has one, changed or not."""
    judge = current_judge(job.space, job.name)
    job.lock(KIND)
    found = _read(job.space, judge, since)
    job.results += _take(job.space, judge, found, by_hand=True) if found else []
    if not (job.results or (found and any(item.votes for item in found.items))):
        causes = "".join(f" {note}." for note in found.notes) if found else ""
        raise UsageError(
            f"the traffic has no labels.{causes} Map them with traffic.columns.label, or check traffic.score."
        )


def pull_lately(job: Job) -> None:
    """Unattended: all that there is at first, and from then on the last months. No labels is no fault."""
    space, judge = job.space, current_judge(job.space, job.name)
    job.lock(KIND)
    with space.store.reading() as db:
        last = settings.get(db, PULLED + judge.name)
        failing = any(
            alert.scope == job.scope and not alert.level for alert in alerts.open_alerts(db, judge.name)
        )
    try:
        found = _read(
            space, judge, KIND.start(min(space.today, date.fromisoformat(last)) - RECENT) if last else None
        )
    except NoTraffic:
        found = None
    except DataError:
        # Broken traffic is for the spot-check to tell, unless labels are expected there.
        if last or (judge.config.traffic and judge.config.traffic.has_labels):
            raise
        found = None
    if found:
        job.results += _take(space, judge, found)
    elif failing:
        with ledger(space, judge.name) as book:
            book.succeeded(job.scope)


def import_by_id(space: Workspace, name: str, labels: Sequence[OwnIdLabel]) -> list[Result]:
    """All or none. An id that several batches or months have belongs to the last."""
    judge = current_judge(space, name)
    with space.store.reading() as db:
        drawn = {id_ for id_, _ in batches.drawn_before(db, name)}
        earlier = {(one.id, one.criterion, one.rater) for one in batches.outside_labels(db, name)}

    def is_for_its_batch(label: OwnIdLabel) -> bool:
        """A rater's label that was imported before the draw stays outside, however often it comes again."""
        return label.id in drawn and (label.id, label.criterion, label.rater) not in earlier

    others = [one for one in labels if not is_for_its_batch(one)]
    found = _read(space, judge, None, others) if others else None
    months = {item.id: item.month.period for item in (found.items if found else ())}
    if unknown := sorted({one.id for one in others} - months.keys()):
        examples = quoted(", ".join(unknown[:5]), 120)
        raise DataError(
            f"{count(len(unknown), 'id')} (such as {examples}) are in no batch of {name}, nor in its traffic"
        )
    with space.store.writing() as db:
        adoption.adopt(db, name, [(one.id, None, [one]) for one in filter(is_for_its_batch, labels)])
        batches.keep_outside_labels(db, name, [replace(one, period=months[one.id]) for one in others])
    return _take(space, judge, found, by_hand=True) if found else []


def _read(
    space: Workspace, judge: Judge, since: date | None, new: Sequence[OwnIdLabel] = ()
) -> Labelling | None:
    """The traffic's own labels, with those that were imported for it."""
    with space.store.reading() as db:
        request = sampling.request_for(space, db, judge)
        stored = batches.outside_labels(db, judge.name)
        # Those that had a label are read even if they have none now, since it may have been withdrawn.
        ids = {one.id for one in (*stored, *new)} | batches.labelled_elsewhere(db, judge.name)
        forgotten = erase.forgotten(db, judge.name).ids
    request = replace(
        request, start=since or sampling.earliest(request, space.today), end=space.today + timedelta(days=1)
    )
    found = traffic_labels.read(request, ids)
    if found is None:
        return None
    by_month = {(item.id, item.month.period): item for item in found.items}
    latest = {item.id: item for item in found.items}
    imported = [(one, by_month.get((one.id, one.period))) for one in stored]
    imported += [(one, latest.get(one.id)) for one in new]
    for one, item in imported:
        if item and one.criterion in judge.scales:
            votes = item.votes.pop(one.criterion, {}) | {one.rater: one.label or ""}
            options = judge.scales[one.criterion].options
            if standing := {rater: label for rater, label in votes.items() if label in options}:
                item.votes[one.criterion] = standing
    return replace(found, items=[item for item in found.items if item.id not in forgotten])


def _take(space: Workspace, judge: Judge, found: Labelling, by_hand: bool = False) -> list[Result]:
    with ledger(space, judge.name) as book:
        given = [(item.id, item.month, _labels_of(item)) for item in found.items]
        drawn = adoption.adopt(book.db, judge.name, given, judge.config.review.blind_in_tool)
        moved = adoption.moved_to_batches(book.db, judge.name, drawn)
        rest = [item for item in found.items if (item.id, item.month) not in moved]
        scored = list(_score(space.today, judge, found, rest))
        if by_hand:
            _explain(judge.name, scored, len(drawn))
            _explain_sighted(book, judge, rest)
        book.succeeded(Scope.of(KIND))
        settings.keep(book.db, PULLED + judge.name, str(space.today))
        same, new = _record(book, scored, timed=all(month.period for month in found.mixes))
    return sorted([*same, *new], key=lambda result: result.period) if by_hand else new


def _explain(name: str, scored: Sequence[Result], drawn: int) -> None:
    """Where the labels went that gave no result here."""
    for result in scored:
        if result.score.n and not result.kappa:
            why = about(result.criterion, f"no kappa, since {result.score.reason}")
            log.warning("%s %s: %s", name, result.period, why)
    if drawn:
        log.info("%s: the labels of %s count for their batch", name, count(drawn, "drawn item"))


def _explain_sighted(book: Ledger, judge: Judge, items: Sequence[Labelled]) -> None:
    drawn = {own_id for own_id, _ in batches.drawn_before(book.db, judge.name)}
    if not judge.config.review.blind_in_tool and (n := sum(one.id in drawn for one in items if one.votes)):
        log.info(
            "%s: the labels of %s don't count for their batch, since the verdicts may have been in sight. "
            "If your tool hides them, set review.blind_in_tool",
            judge.name,
            count(n, "drawn item"),
        )


def _labels_of(item: Labelled) -> list[OwnIdLabel]:
    return [
        OwnIdLabel(item.id, criterion, rater, label, made=item.days.get(rater))
        for criterion, votes in item.votes.items()
        for rater, label in votes.items()
    ]


def _score(today: date, judge: Judge, found: Labelling, items: Sequence[Labelled]) -> Iterator[Result]:
    """For each month, of the version with the most labels in it."""
    by_month = defaultdict(list)
    for item in (item for item in items if item.votes):
        labels = {criterion: Labels(votes=votes) for criterion, votes in item.votes.items()}
        by_month[item.month].append(weighting.Reviewed(Item(item.id, {}, labels), item.verdicts, chance=1.0))
    fullest = {
        month.period: month
        for month in sorted(found.mixes, key=lambda one: (len(by_month[one]), one.version))
    }
    for period, month in sorted(fullest.items()):
        day = date.fromisoformat(f"{period}-01") if period else KIND.previous_start(today)
        notes = (OUTSIDE_CAVEAT, *found.notes)
        if not period:
            notes += ("the rows have no time, so they count for last month",)
        for criterion, scale in judge.scales.items():
            question = Question(criterion, scale, "", found.mixes[month][criterion])
            counted = weighting.counting(question, by_month[month])
            counts = weighting.tally(question, counted)
            score = Score(scale, counts.n, reason=why_undefined(counts))
            result = Result(
                judge.name,
                month.version,
                KIND,
                day,
                score,
                notes=notes,
                criterion=criterion,
                criteria=len(judge.criteria),
            )
            if score.reason:
                yield result
            else:
                yield replace(
                    scorer.with_kappa(result, counts),
                    measures=flag(weighting.measures(question, counted), result.criteria),
                )


def _record(book: Ledger, scored: Sequence[Result], timed: bool) -> tuple[list[Result], list[Result]]:
    """The stored results that still stand, and the new ones. Rows with no time count once, not each month.

    One with no kappa is stored only to take the place of one whose labels were withdrawn.
    """
    same, changed = [], []
    stored = results.series(book.db, book.judge, KIND)
    for result in scored:
        rivals = [
            one for one in stored.on(result.criterion).conclusive if one.period == result.period or not timed
        ]
        if earlier := next((one for one in rivals if one.score.tally == result.score.tally), None):
            same.append(earlier)
        elif result.kappa or any(one.period == result.period for one in rivals):
            changed.append(result)
    return same, book.record(changed) if changed else []
