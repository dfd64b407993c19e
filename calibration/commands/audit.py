"""Agreement and bias from verdicts that a team already has. It needs no project and calls no judge."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from calibration.alerts import rules
from calibration.alerts.alert import Alert, Scope, worst_level
from calibration.alerts.rules.base import Evidence
from calibration.config import Origin, Thresholds, VerdictConfig
from calibration.errors import DataError, NoTraffic, UsageError
from calibration.inputs.items import MAX_SLICES
from calibration.inputs.verdict_table import Case, Layout, Verdicts, read_verdicts
from calibration.judges import rewrite
from calibration.judges.parsing.reader import read_verdict
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scales import INVALID, NOT_APPLICABLE, Answers, Scale, majority
from calibration.scoring import scorer
from calibration.scoring.bias_audit import written_by
from calibration.scoring.judged import MAX_INVALID, MAX_MISSING
from calibration.scoring.result import Result
from calibration.sources.as_tables import to_audit
from calibration.sources.reading import Source
from calibration.stats import bias_measures, raters
from calibration.stats.agreement import Floats, Tally
from calibration.stats.measure import Tested, kappa_measure, unmeasurable
from calibration.stats.win_rates import Comparisons, win_rates
from calibration.text import count, fold, shorten

_YES = ("true", "yes", "y", "t", "1", "1.0")
_NO = ("false", "no", "n", "f", "0", "0.0")


@dataclass(frozen=True)
class Audit:
    result: Result
    alerts: tuple[Alert, ...]
    """What the rules make of it, taken as one recalibration."""


@dataclass(frozen=True)
class _Reading:
    answers: Answers | None
    votes: tuple[str, ...]
    rerun: str | None
    count: int

    @property
    def labels(self) -> tuple[str, ...]:
        return majority([vote for vote in self.votes if vote])


def audit(
    source: Any, scale: Scale, layout: Layout, judge_model: str | None, thresholds: Thresholds
) -> Audit:
    if layout.swapped and not scale.pairwise:
        raise UsageError("a swapped column needs a pairwise scale")
    if layout.lengths and len(layout.lengths) != len(scale.form.outputs):
        raise UsageError("give one length column for each output: one, or for pairs A's and then B's")
    if layout.rater and len(layout.humans) != 1:
        raise UsageError("with a rater column, give one human column")
    verdicts = read_verdicts(source, scale, layout)
    scale = _with_usual_not_applicable(scale, verdicts.cases)
    readings = _read(verdicts.cases, scale, layout)
    answered = [one for one in readings if one.answers and one.labels]
    tally = Tally.of_counts(scale, _counts(answered, lambda one: (one.answers, one.labels)))
    scored = [one for one in answered if scale.applicable(one.labels)]
    invalid = sum(one.count for one in scored if INVALID in (one.answers or ()))
    missing = sum(one.count for one in readings if scale.applicable(one.labels) and not one.answers)
    unlabelled = sum(one.count for one in readings if not one.labels)

    reason = None
    if missing > MAX_MISSING * (tally.n + missing):
        reason = f"{missing:,} of {tally.n + missing:,} labelled rows have no verdict; fill or remove them"
    elif invalid > MAX_INVALID * tally.n:
        odd = next(
            c.judge for c, r in zip(verdicts.cases, readings, strict=True) if INVALID in (r.answers or ())
        )
        reason = f'{invalid:,} of {tally.n:,} verdicts, such as "{shorten(odd, 40)}", are not {scale.choices}'
        reason += "; give aliases for other words, or cuts for scores"
    notes = [f"left out {count(unlabelled, 'row')} with no label" if unlabelled else None, scale.doubt]
    if set_aside := sum(one.count for one in answered) - tally.n:
        notes.append(
            f"people found {count(set_aside, 'row')} not applicable, and kappa is taken over the rest"
        )
    notes += [*verdicts.notes, *_oddities(scale, verdicts)]
    subject = scorer.Subject(layout.judge, "", Kind.RECALIBRATION, date.today())
    result = scorer.score(subject, scale, tally, invalid, missing, reason, list(filter(None, notes)))
    if not result.kappa:
        return Audit(result, ())

    family = rewrite.family(judge_model) if judge_model else None
    found = raters.rater_measures(
        scale, verdicts.raters, _counts(scored, lambda one: (one.answers, one.votes))
    )
    if layout.swapped:
        found |= bias_measures.position_both_orders(
            _counts(scored, lambda one: scale.on_scale(one.answers or ()))
        )
    found |= _by_row(scale, layout, verdicts, readings, family)
    found |= _kappas_by_group(scale, layout, verdicts.cases, readings)
    repeats = _counts(
        [one for one in readings if one.answers and one.rerun],
        lambda one: ((one.answers or "?")[0], one.rerun),
    )
    found["rerun_agreement"] = bias_measures.rerun_agreement(repeats)
    return _judged(replace(scorer.with_measures(result, found), cycle=True), thresholds)


def thresholds_of(given: Sequence[object]) -> Thresholds:
    """From none, one or two numbers. With one, the second is two thirds of it, as 0.40 is of 0.60."""
    try:
        lines = [float(str(one)) for one in given]
        lines += [round(lines[0] * 2 / 3, 2)] if len(lines) == 1 else []
        recalibrate, rebuild = sorted(lines, reverse=True) or dict(Thresholds()).values()
        return Thresholds(recalibrate=recalibrate, rebuild=rebuild)
    except ValueError:
        raise UsageError(
            "thresholds are one or two different kappas between 0 and 1, such as 0.6,0.4"
        ) from None


def audit_source(
    origin: Origin, scale: Scale, layout: Layout, judge_model: str | None, thresholds: Thresholds
) -> Audit:
    """Any column options point into the tool's own records."""
    if len(layout.humans) > 1:
        raise UsageError("with --source, give one human column at most")
    given = {"verdict": layout.judge, "label": "".join(layout.humans), "rater": layout.rater}
    origin = origin.model_copy(update={"columns": {ours: theirs for ours, theirs in given.items() if theirs}})
    layout = replace(layout, judge="verdict", humans=("label",), rater="rater", time=layout.time or "time")
    try:
        found = audit(to_audit(Source(origin, Path())), scale, layout, judge_model, thresholds)
    except NoTraffic as error:
        raise DataError(str(error)) from None
    return replace(found, result=replace(found.result, judge=str(origin.score or given["verdict"])))


def _with_usual_not_applicable(scale: Scale, cases: Sequence[Case]) -> Scale:
    """N/A from people can mean nothing else, unless it is on the scale."""
    cells = {cell for case in cases for cell in case.humans}
    usual = any(fold(cell) in NOT_APPLICABLE and not scale.read(cell) for cell in cells)
    return replace(scale, not_applicable="N/A") if usual and not scale.not_applicable else scale


def _oddities(scale: Scale, verdicts: Verdicts) -> Iterator[str]:
    if verdicts.repeated_ids:
        yield (
            f"ids repeat in {count(verdicts.repeated_ids, 'row')}, and each row is counted as an item; "
            "if there is a row for each rater, give --rater-column"
        )
    said = Counter[str]()
    for case in verdicts.cases:
        said[case.judge] += case.count
    if outliers := scale.for_column(said).outliers(said):
        yield (
            f"outliers in {count(sum(said[cell] for cell in outliers), 'row')} are taken as scores "
            f"({shorten(', '.join(outliers), 80)}); give --range to count them as invalid"
        )


def _counts(readings: Sequence[_Reading], key: Callable[[_Reading], Any]) -> Counter[Any]:
    counts = Counter[Any]()
    for one in readings:
        counts[key(one)] += one.count
    return counts


def _read(cases: Sequence[Case], scale: Scale, layout: Layout) -> list[_Reading]:
    for_judge = scale.for_column({case.judge for case in cases})
    for_people = scale.for_people.for_column({cell for case in cases for cell in case.humans})

    @cache
    def verdict(cell: str) -> str:
        return for_judge.read(cell) or read_verdict(cell, for_judge, VerdictConfig())

    odd = Counter[tuple[str, str]]()
    for case in cases:
        for column, cell in zip(cycle(layout.humans), case.humans):
            odd[column, cell] += 0 if for_people.read(cell) or for_people.blank(cell) else case.count
    if odd := +odd:
        problems = [
            f'{column} "{shorten(cell, 40)}" in {count(n, "row")}' for (column, cell), n in odd.most_common()
        ]
        raise DataError.listing(
            f"these labels are not {scale.choices}. Correct them, or add an alias:", problems
        )

    def reading(case: Case) -> _Reading:
        said = (case.judge, case.swapped) if layout.swapped else (case.judge,)
        votes = tuple(for_people.read(cell) or "" for cell in case.humans)
        answers = None if any(map(for_judge.blank, said)) else tuple(map(verdict, said))
        return _Reading(
            answers, votes, None if for_judge.blank(case.rerun) else verdict(case.rerun), case.count
        )

    return list(map(reading, cases))


def _by_row(
    scale: Scale, layout: Layout, verdicts: Verdicts, readings: list[_Reading], family: str | None
) -> dict[str, Tested]:
    """The measures that need each row's lengths, authors or slices."""
    cases = verdicts.cases
    usable = np.array([bool(one.answers and scale.applicable(one.labels)) for one in readings])
    each = bias_measures.Sample.of(
        scale, [(one.answers or (INVALID,), scale.applicable(one.labels) or scale.labels) for one in readings]
    )
    at = verdicts.case
    sample = bias_measures.Sample(
        scale, verdicts.count * usable[at], each.judge[at], each.people[at], each.agrees[at]
    )
    own = np.array([_own(scale, case, family) for case in cases])[at]
    found = bias_measures.length(sample, verdicts.lengths)
    found["self_preference_gap"] = bias_measures.self_preference(sample, None if np.isnan(own).all() else own)
    if scale.pairwise and not layout.swapped:
        found |= bias_measures.position_one_order(sample, np.zeros(len(at)))
    for place, column in enumerate(layout.slices):
        if len({case.slices[place] for case in cases}) > 10 * MAX_SLICES:
            raise UsageError(f"{column} has over {10 * MAX_SLICES} values, too many to slice by")
        found |= bias_measures.slices(sample, column, [cases[index].slices[place] for index in at])
    if scale.pairwise and any(all(case.authors) for case in cases):
        found |= _win_rates(verdicts, each.judge[at])
    return found


def _kappas_by_group(
    scale: Scale, layout: Layout, cases: Sequence[Case], readings: Sequence[_Reading]
) -> dict[str, Tested]:
    """For each month, and for each slice."""
    groups = defaultdict(list)
    for case, one in zip(cases, readings, strict=True):
        slices = (
            f"{column}={value}" for column, value in zip(layout.slices, case.slices, strict=True) if value
        )
        for group in filter(None, [case.month, *slices]) if one.answers and one.labels else ():
            groups[group].append(one)
    tallies = {
        name: Tally.of_counts(scale, _counts(own, lambda one: (one.answers, one.labels)))
        for name, own in groups.items()
    }
    return {f"kappa:{name}": kappa_measure(scale, tallies[name]) for name in sorted(tallies)}


def _own(scale: Scale, case: Case, family: str | None) -> list[float]:
    """For each output, whether the judge's family wrote it."""
    said = fold(case.same_family)
    if not said:
        return [written_by(family, author) for author in case.authors]
    if scale.pairwise and said in ("a", "b", "both", "neither", *_NO):
        return [float(said in (side, "both")) for side in "ab"]
    if not scale.pairwise and said in (*_YES, *_NO):
        return [float(said in _YES)]
    expected = "A, B, both or neither" if scale.pairwise else "true or false"
    raise DataError(f'the same-family value "{shorten(case.same_family, 40)}" is not {expected}')


def _win_rates(verdicts: Verdicts, a_wins: Floats) -> dict[str, Tested]:
    if verdicts.lengths is None:
        return {"win_rate": unmeasurable("the outputs' lengths are not known")}
    difference = verdicts.lengths[:, 0] - verdicts.lengths[:, 1]
    named = np.array([all(case.authors) and len(set(case.authors)) == 2 for case in verdicts.cases])
    keep = named[verdicts.case] & ~np.isnan(a_wins + difference)
    systems = [verdicts.cases[index].authors for index in verdicts.case[keep]]
    pairs = Comparisons(
        [a for a, _ in systems],
        [b for _, b in systems],
        verdicts.prompt[keep].tolist(),
        difference[keep],
        a_wins[keep],
        verdicts.count[keep],
    )
    return win_rates(pairs)


def _judged(result: Result, thresholds: Thresholds) -> Audit:
    alerts = tuple(
        Alert(
            result.judge,
            rule,
            Scope.of(result.kind),
            rules.QUALITY[rule].detail(Evidence(result, result, thresholds)),
            result.date,
            rules.level_of(rule, result.kind),
            id=number,
        )
        for number, (_, rule) in enumerate(rules.Watch(thresholds).replay([result]), 1)
    )
    return Audit(replace(result, level=worst_level(alerts) or Level.OK), alerts)
