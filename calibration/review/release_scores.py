"""The answer of a batch that compares two releases: its figures, its decision, and both in words. Pure."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from calibration.scales import Scale
from calibration.scoring import weighting
from calibration.scoring.batch import Question, Sample, Sides, unanswered
from calibration.scoring.result import Decision, Release, Result
from calibration.stats import leniency, release_changes
from calibration.stats.agreement import Tally, table, why_unweighable
from calibration.stats.measure import Measure, Tested, flag, measured, unmeasurable
from calibration.stats.release_changes import MAX_LABELS, Changes
from calibration.text import count

MIN_SIDE_LABELS = 10


def decided(
    result: Result, sample: Sample, sides: Sides, question: Question, counted: Sequence[weighting.Reviewed]
) -> Result:
    scale, owed = question.scale, len({one.item for one in unanswered(sample.assignments)})
    short = short_side(sample, sides)
    detail = Release(sample.batch.id, sides=sides, awaits_labels=bool(owed), short_side=short)
    old, new = tallies = [weighting.slice_tally(part, [(question, counted)]) for part in sides.slices]
    names = [*(f"pass_rate:{part}" for part in sides.slices), "pass_rate_change", "judge_pass_rate_change"]
    if lack := _lack(sides.old, old) or _lack(sides.new, new):
        found = dict.fromkeys(names, unmeasurable(lack))
        decision, more = Decision("undecided", f"{_cant_tell(sides)}: {lack}."), None
    else:
        changes = release_changes.between(scale, old, new, result.criteria)
        rates = [leniency.pass_rate(scale, tally) for tally in tallies]
        found = dict(zip(names, [*rates, *_measures(changes, old.n + new.n)], strict=True))
        if changes.mean_score:
            found["mean_score_change"] = measured(changes.mean_score, old.n + new.n)
        decision, more = _decision(sides, changes, rates[0].measure, rates[1].measure), changes.more_labels
        remarks = [
            _by_the_judge(sides, changes, scale, old, new),
            _on_scores(changes, scale),
            _what_settles_it(changes, result.criteria, owed, short),
        ]
        decision = replace(decision, why=" ".join(filter(None, [decision.why, *remarks])))
    return replace(result, measures=flag(found), detail=replace(detail, decision=decision, more_labels=more))


def short_side(sample: Sample, sides: Sides) -> str:
    """The release that had too few items for its half, if either."""
    drawn = Counter(part for item in sample.items for part in item.slices)
    both = zip((sides.old, sides.new), sides.slices, strict=True)
    return next((name for name, part in both if drawn[part] < sides.labels // 2), "")


def _lack(name: str, tally: Tally) -> str | None:
    if tally.n < MIN_SIDE_LABELS:
        return f"{name} has {tally.n} labels that count, and needs {MIN_SIDE_LABELS}"
    return (why := why_unweighable(tally, needless=())) and f"for {name}, {why}"


def _measures(changes: Changes, n: int) -> list[Tested]:
    return [measured(changes.pass_rate, n), measured(changes.judge_pass_rate, n)]


def _cant_tell(sides: Sides) -> str:
    return f"It is too early to tell whether {sides.new} is better or worse"


def _decision(sides: Sides, changes: Changes, old: Measure, new: Measure) -> Decision:
    change, rates = (
        changes.pass_rate,
        f"people pass {new.value:.0%} of it, against {old.value:.0%} of {sides.old}",
    )
    if not changes.is_settled:
        span = f"It could be anywhere from {_moved(change.low)} to {_moved(change.high)}"
        return Decision(
            "undecided", f"{_cant_tell(sides)}: {rates}. {span}, and a larger change is ruled out."
        )
    action = "better" if change.value > 0 else "worse"
    least, most = sorted(round(100 * abs(end)) for end in (change.low, change.high))
    as_rounded = round(new.value or 0, 2) - round(old.value or 0, 2)
    return Decision(action, f"{sides.new} is {action}: {rates} ({_moved(as_rounded)}; {least} to {most}).")


def _by_the_judge(sides: Sides, changes: Changes, scale: Scale, old: Tally, new: Tally) -> str:
    """With the reason, if it saw something that people's labels rule out."""
    change = changes.judge_pass_rate.value
    saw = f"a {'rise' if change > 0 else 'fall'} of {_points(change)}" if round(100 * change) else "no change"
    if changes.pass_rate.low <= change <= changes.pass_rate.high:
        return f"The judge saw {saw}."
    name, flattered = (sides.new, new) if change > changes.pass_rate.high else (sides.old, old)
    passed, ungraded = _fates_of_failures(scale, flattered)
    why = "its mistakes differ between the two"
    if max(passed, ungraded) > 0.5:
        why = f"it {'passes' if passed > 0.5 else 'gave no verdict on'} most of {name}'s failures"
    return f"The judge saw {saw}, since {why}."


def _fates_of_failures(scale: Scale, tally: Tally) -> tuple[float, float]:
    """The shares of people's failures that the judge passed, and that it gave no verdict on."""
    failing = np.array([scale.fails(label) for label in scale.labels])
    by_verdict = table(scale, tally)[:, failing].sum(axis=1)
    shares = by_verdict / (by_verdict.sum() or 1)
    return float(shares[:-1][~failing].sum()), float(shares[-1])


def _on_scores(changes: Changes, scale: Scale) -> str:
    if not (score := changes.mean_score):
        return ""
    moved = f"People's mean score moved by {score.value:+.2f} ({score.low:+.2f} to {score.high:+.2f})"
    return f"{moved}, and {scale.lowest_pass} or more is a pass."


def _what_settles_it(changes: Changes, criteria: int, owed: int, short: str) -> str:
    if changes.is_settled:
        return ""
    if owed:
        return f"Labels are still owed for {count(owed, 'item')}."
    if short:
        return f"It needs more traffic of {short}, all of whose items were read."
    is_borderline = changes.pass_rate.low * changes.pass_rate.high > 0
    among = f" among {criteria} criteria" if criteria > 1 else ""
    chance = f"Chance alone could still give such a gap{among}. " if is_borderline else ""
    if changes.more_labels:
        return f"{chance}About {changes.more_labels:,} more labels would settle it."
    return f"A change this small would take over {MAX_LABELS:,} labels to settle."


def _moved(change: float) -> str:
    return f"{_points(change)} {'higher' if change > 0 else 'lower'}" if round(100 * change) else "no change"


def _points(change: float) -> str:
    return count(round(100 * abs(change)), "point")
