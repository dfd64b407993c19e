"""Each month's results from the labels that people left in the traffic. Pure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from calibration.alerts.wording import OUTSIDE_CAVEAT
from calibration.inputs.items import Item
from calibration.inputs.labels import Label, by_criterion
from calibration.inputs.traffic_labels import LabelledRow, TrafficLabels
from calibration.judges.judge import Judge
from calibration.periods import Kind
from calibration.scoring import weighting
from calibration.scoring.batch import Question
from calibration.scoring.result import Result
from calibration.scoring.scorer import Subject
from calibration.scoring.series import Series

KIND = Kind.OUTSIDE


def with_imported(
    found: TrafficLabels, judge: Judge, stored: Sequence[Label], new: Sequence[Label]
) -> TrafficLabels:
    """Imported labels overrule their raters' in the traffic. A new one is for its id's latest month."""
    months = {row.id: row.month.period for row in found.items}
    imported = defaultdict[tuple[str, str], list[Label]](list)
    for one in [*stored, *(replace(one, period=months.get(one.item, "")) for one in new)]:
        if scale := judge.scales.get(one.criterion):
            imported[one.item, one.period].append(
                one if one.label in scale.options else replace(one, label=None)
            )
    last = {(row.id, row.month.period): row for row in found.items}

    def merged(row: LabelledRow) -> LabelledRow:
        key = row.id, row.month.period
        standing = {one.key: one for one in [*row.labels, *(imported[key] if last[key] is row else ())]}
        return replace(row, labels=[one for one in standing.values() if one.label])

    return replace(found, items=list(map(merged, found.items)))


def results_of(
    today: date, judge: Judge, found: TrafficLabels, rows: Sequence[LabelledRow]
) -> Iterator[Result]:
    """For each month, of the version with the most labels in it."""
    by_month = defaultdict(list)
    for row in (row for row in rows if row.labels):
        item = Item(row.id, {}, by_criterion(row.labels))
        by_month[row.month].append(weighting.Reviewed(item, row.verdicts, chance=1.0))
    by_size = sorted(found.mixes, key=lambda one: (len(by_month[one]), one.version))
    for period, month in sorted({month.period: month for month in by_size}.items()):
        day = date.fromisoformat(f"{period}-01") if period else KIND.previous_start(today)
        notes = [OUTSIDE_CAVEAT, *found.notes]
        if not period:
            notes.append("the rows have no time, so they count for last month")
        for criterion, scale in judge.scales.items():
            question = Question(criterion, scale, "", found.mixes[month][criterion])
            subject = Subject(judge.name, month.version, KIND, day, criterion, len(judge.criteria))
            yield weighting.result_of(
                subject, question, weighting.counting(question, by_month[month]), 0, notes
            )


def against(stored: Series, scored: Sequence[Result], timed: bool) -> tuple[list[Result], list[Result]]:
    """The stored results that still stand, and the new ones. Rows with no time count once, not each month.

    One with no kappa is new only if it takes the place of one whose labels were withdrawn.
    """
    same, changed = [], []
    for result in scored:
        rivals = [
            one for one in stored.on(result.criterion).conclusive if one.period == result.period or not timed
        ]
        if earlier := next((one for one in rivals if one.score.tally == result.score.tally), None):
            same.append(earlier)
        elif result.kappa or any(one.period == result.period for one in rivals):
            changed.append(result)
    return same, changed
