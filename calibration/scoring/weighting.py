"""A batch's labels, weighted back to the traffic that it was drawn from."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from calibration.inputs.items import WEIGHT, Item
from calibration.inputs.labels import FINAL, Label, by_criterion
from calibration.scoring import scorer
from calibration.scoring.batch import Assignment, Batch, Question, Sample, at_random
from calibration.scoring.result import Result, as_seen, reviewers_note
from calibration.stats import leniency, raters, stand_in
from calibration.stats.agreement import Tally, why_unweighable
from calibration.stats.measure import Tested, unmeasurable

SLICE_BATCHES = 3
MIN_SLICE_LABELS = 30
MIN_MONTHS_LABELS = 10


@dataclass(frozen=True)
class Reviewed:
    item: Item
    verdicts: dict[str, str]
    chance: float
    notes: tuple[str, ...] = ()
    slices: tuple[str, ...] = ()
    reasons: dict[str, str] = field(default_factory=dict)
    text: str = ""
    """The hash under which the store has its text."""

    @property
    def clear_labels(self) -> dict[str, str]:
        """By criterion, where the vote is not split."""
        return {name: own.standing[0] for name, own in self.item.labelled.items() if len(own.standing) == 1}

    def reason_and_notes(self, criterion: str) -> str:
        return "\n".join(filter(None, [self.reasons.get(criterion), *map(reviewers_note, self.notes)]))


def reviewed(sample: Sample) -> list[Reviewed]:
    """The items that have a label on some criterion. An adjudicator's overrules the others."""
    given = defaultdict[int, list[Assignment]](list)
    for one in at_random(sample.in_force):
        given[one.item].append(one)
    found = []
    for index, item in enumerate(sample.items):
        labelled = by_criterion(
            Label(item.id, one.criterion, FINAL if one.adjudicates else one.reviewer, one.label)
            for one in given[index]
            if one.label
        )
        notes = {one.review_id: as_seen(one.note, one.swapped) for one in given[index] if one.note}
        if labelled:
            found.append(
                Reviewed(
                    Item(item.id, item.fields, labelled),
                    item.verdicts,
                    item.chance,
                    tuple(notes.values()),
                    item.slices,
                    item.reasons,
                    item.text,
                )
            )
    return found


def counting(question: Question, labelled: Sequence[Reviewed]) -> list[Reviewed]:
    """Those that have both a label and a verdict on one criterion."""
    return [one for one in labelled if question.name in one.verdicts and one.item.labels(question.name)]


def weights(question: Question, counted: Sequence[Reviewed]) -> list[float]:
    """For each item, the inverse of its chance, with a mean of 1 among those with its verdict."""
    strata = defaultdict[str, list[float]](list)
    for one in counted:
        strata[one.verdicts[question.name]].append(1 / one.chance)
    means = {verdict: fmean(own) for verdict, own in strata.items()}
    return [round(1 / one.chance / means[one.verdicts[question.name]], 9) for one in counted]


def rows_each(question: Question, counted: Sequence[Reviewed]) -> list[float]:
    """For each item, how many rows of traffic it stands for."""
    verdicts = [one.verdicts[question.name] for one in counted]
    sizes = Counter(verdicts)
    return [
        weight * question.traffic.get(v, 0) / sizes[v]
        for v, weight in zip(verdicts, weights(question, counted), strict=True)
    ]


def golden_weights(batch: Batch, labelled: Sequence[Reviewed]) -> list[dict[str, float]]:
    """For each item, the field that undoes the draw's taste for rare verdicts. A weight of 1 goes unsaid."""
    estimates: list[list[float]] = [[] for _ in labelled]
    for question in batch.questions:
        places = [at for at, one in enumerate(labelled) if question.name in one.verdicts]
        for at, rows in zip(places, rows_each(question, [labelled[at] for at in places]), strict=True):
            estimates[at].append(rows)
    stands_for = list(map(fmean, estimates))
    scaled = [float(f"{rows / fmean(stands_for):.6g}") for rows in stands_for]
    return [{} if weight == 1 else {WEIGHT: weight} for weight in scaled]


def tally(question: Question, counted: Sequence[Reviewed], rater: str | None = None) -> Tally:
    """By the labels that stand, or by one rater's."""
    name = question.name
    own = [one for one in counted if rater is None or rater in one.item.on(name).votes]
    labels = [(one.item.on(name).votes[rater],) if rater else one.item.labels(name) for one in own]
    cases = zip((one.verdicts[name] for one in own), labels, weights(question, own), strict=True)
    return Tally.stratified(question.scale, cases, question.traffic)


def result_of(
    subject: scorer.Subject,
    question: Question,
    counted: Sequence[Reviewed],
    missing: int,
    notes: Sequence[str],
) -> Result:
    result = scorer.score(subject, question.scale, tally(question, counted), missing=missing, notes=notes)
    return scorer.with_measures(result, _rater_measures(question, counted))


def _rater_measures(question: Question, counted: Sequence[Reviewed]) -> dict[str, Tested]:
    scale, found = question.scale, {}
    shared = [one for one in counted if len(one.item.on(question.name).votes) > 1]
    votes = (tuple(sorted(one.item.on(question.name).votes.values())) for one in shared)
    found["rater_alpha"] = raters.alpha_measure(
        scale, Counter(zip(votes, rows_each(question, shared), strict=True))
    )
    people = sorted({name for one in counted for name in one.item.on(question.name).votes})
    if len(people) > 1:
        found["judge_rater_kappa"] = raters.mean_kappa(
            scale, {name: tally(question, counted, name) for name in people}
        )
    if len(people) >= stand_in.MIN_RATERS:
        rows = Counter(
            (
                one.verdicts[question.name],
                tuple(one.item.on(question.name).votes.get(name, "") for name in people),
                weight,
            )
            for one, weight in zip(shared, rows_each(question, shared), strict=True)
        )
        found["as_good_as_people"] = stand_in.as_good_as_people(scale, rows)
    return found


def slice_rates(months: Sequence[tuple[Question, Sequence[Reviewed]]]) -> dict[str, Tested]:
    """Each slice's pass rate in the last of these months. Where that has few labels, in all of them too."""
    found, (question, _) = {}, months[-1]
    for part in () if question.scale.pairwise else question.slices:
        having = [month for month in months if part in month[0].slices]
        own, pooled = slice_tally(part, months[-1:]), slice_tally(part, having)
        if pooled.n < MIN_SLICE_LABELS:
            too_few = f"it has {pooled.n} labels in the last {SLICE_BATCHES} batches"
            found[f"pass_rate:{part}"] = unmeasurable(f"{too_few}, and needs {MIN_SLICE_LABELS}")
            continue
        found[f"pass_rate:{part}"] = _slice_rate(question, own)
        if own.n < MIN_SLICE_LABELS:
            found[f"pooled_pass_rate:{part}"] = _slice_rate(question, pooled, months=len(having))
    return found


def slice_tally(part: str, months: Sequence[tuple[Question, Sequence[Reviewed]]]) -> Tally:
    """Each label stands for rows of its own month."""
    cases, traffic = [], Counter[str]()
    for question, counted in months:
        inside = [one for one in counted if part in one.slices]
        rows = rows_each(replace(question, traffic=question.slices[part]), inside)
        cases += [
            (one.verdicts[question.name], one.item.labels(question.name), weight)
            for one, weight in zip(inside, rows, strict=True)
        ]
        traffic += question.slices[part]
    return Tally.stratified(months[-1][0].scale, cases, dict(traffic))


def _slice_rate(question: Question, counts: Tally, **parts: float) -> Tested:
    if counts.n < MIN_MONTHS_LABELS:
        return unmeasurable(f"it has {counts.n} labels this month, and needs {MIN_MONTHS_LABELS}")
    reason = why_unweighable(counts)
    return unmeasurable(reason) if reason else leniency.pass_rate(question.scale, counts, **parts)
