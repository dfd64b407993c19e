"""Why a judge's agreement is in doubt, with the evidence. It names no cause that it can't show. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean

from calibration.alerts.alert import Alert, Rule
from calibration.alerts.rules import BASELINE_RULES
from calibration.alerts.rules.model_changed import LENGTHS
from calibration.alerts.rules.unusual_run import is_plainly_another_judge
from calibration.alerts.status import Status
from calibration.alerts.trend import CLEAR_FALL, Trend
from calibration.alerts.wording import month
from calibration.levels import Level
from calibration.periods import SERIES, Kind
from calibration.scoring.result import Result, edit_of
from calibration.stats.raters import CLEAR_RUBRIC

POOLED_BATCHES = 3
MAY_BE_FINE = 0.80
"""People whose interval reaches this are not yet shown to disagree."""
LOOKS_BACK = 3
"""The cycles that open `drift` or `decline`, unless more were pooled."""


class Cause(StrEnum):
    JUDGE_CHANGED = "judge_changed"
    TEAM_CHANGED = "team_changed"
    REVIEWERS_DISAGREE = "reviewers_disagree"
    RUBRIC_UNCLEAR = "rubric_unclear"
    TRAFFIC_CHANGED = "traffic_changed"
    UNKNOWN = "unknown"


ABOUT_PEOPLE = (Cause.RUBRIC_UNCLEAR, Cause.REVIEWERS_DISAGREE)
_PEOPLE = {
    Kind.SPOT_CHECK: "the reviewers",
    Kind.EXPERT_REVIEW: "the experts",
    Kind.OUTSIDE: "the people who labelled",
}
_HEADLINES = {
    Cause.JUDGE_CHANGED: "The judge changed",
    Cause.TEAM_CHANGED: "The team changed something",
    Cause.REVIEWERS_DISAGREE: "The reviewers disagree",
    Cause.RUBRIC_UNCLEAR: "The rubric is unclear",
    Cause.TRAFFIC_CHANGED: "Live traffic differs from the golden set",
    Cause.UNKNOWN: "Can't tell yet",
}


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    evidence: str
    criterion: str

    def __str__(self) -> str:
        return f"{_HEADLINES[self.cause]}: {self.evidence}."


@dataclass(frozen=True)
class Accord:
    """How well the people behind a series agree with each other, over its last few results."""

    kind: Kind
    alpha: float
    low: float
    high: float

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Accord | None":
        measures = [one.measures.get("rater_alpha") for one in results]
        known = [(m.value, m.low, m.high, m.n) for m in measures if m and m.value is not None]
        if not known:
            return None
        *figures, sizes = zip(*known, strict=True)
        alpha, low, high = (fmean(own, sizes) for own in figures)
        narrowing = len(known) ** 0.5
        return cls(
            results[-1].kind, alpha, alpha - (alpha - low) / narrowing, alpha + (high - alpha) / narrowing
        )

    @property
    def is_poor(self) -> bool:
        return self.alpha < CLEAR_RUBRIC

    def __str__(self) -> str:
        who = _PEOPLE.get(self.kind, "the golden set's raters")
        if not self.is_poor:
            return f"{who} agree with each other at {self.alpha:.2f}"
        scale = f"1 is perfect, 0 is chance, and {CLEAR_RUBRIC:.2f} is needed"
        return f"{who} agree with each other at only {self.alpha:.2f} ({scale})"


def diagnose(judge: Status) -> Diagnosis | None:
    """Of the criterion that most needs attention. None while no alert puts its agreement in doubt."""
    status = judge.worst_first[0]
    doubts = [alert for alert in status.alerts if alert.level and alert.rule is not Rule.BIAS]
    if not doubts:
        return None
    tests = {
        Cause.JUDGE_CHANGED: _judge_changed,
        Cause.TEAM_CHANGED: _team_changed,
        Cause.REVIEWERS_DISAGREE: _reviewers_disagree,
        Cause.RUBRIC_UNCLEAR: _rubric_unclear,
        Cause.TRAFFIC_CHANGED: _traffic_changed,
    }
    found = ((cause, evidence) for cause, test in tests.items() if (evidence := test(status, doubts)))
    cause, evidence = next(found, None) or (Cause.UNKNOWN, _what_would_settle_it(status, doubts))
    return Diagnosis(cause, evidence, max(alert.criterion for alert in doubts))


def accords(status: Status) -> list[Accord]:
    """For each group of people that has labelled some items twice."""
    golden = status.shown(Kind.CANARY).conclusive or status.shown(Kind.RECALIBRATION).conclusive
    groups = [golden[-1:], *(_of_late(status, kind) for kind in SERIES if kind.on_traffic)]
    return list(filter(None, map(Accord.of, groups)))


def _of_late(status: Status, kind: Kind) -> Sequence[Result]:
    """A batch has few items that two people saw, so the last few are pooled, but none from before a fall."""
    trend = Trend.of(status.shown(kind), status.version)
    return trend.lately[-1 if kind.quarterly else -POOLED_BATCHES :] if trend else ()


def _judge_changed(status: Status, doubts: Sequence[Alert]) -> str | None:
    if _edit_behind(status, doubts):
        return None
    opened = {alert.rule: alert for alert in doubts if alert.kind is Kind.CANARY}
    if model := opened.get(Rule.MODEL_CHANGED):
        if model.subject in LENGTHS:
            return (
                f"the same items now get {model.subject}, {_unedited(status.series(Kind.CANARY).sound[-1:])}"
            )
        return f"its provider now serves {model.subject or 'a model'}, which is not what it was tested with"
    last = status.series(Kind.CANARY).of(status.version).sound[-1:]
    if opened.keys() & {Rule.DRIFT, Rule.DECLINE} or any(map(is_plainly_another_judge, last)):
        return f"the same items now get other verdicts, {_unedited(last)}"
    # Accepting a baseline ends those alerts, but not their cause.
    if opened and (moved := _moved_at_the_fall(status)):
        began = month(moved.date, status.today)
        return f"in {began} the same items began to get other verdicts, {_unedited(last)}"
    return None


def _unedited(last: Sequence[Result]) -> str:
    if any(one.canary.code for one in last):
        return "though its config and code are the same. A model or a file that it uses may have changed"
    return "though its config is the same. Its provider may have changed the model"


def _moved_at_the_fall(status: Status) -> Result | None:
    trend = Trend.of(status.series(Kind.CANARY).of(status.version), status.version)
    return next(filter(_has_moved, trend.lately), None) if trend and trend.before else None


def _edit_behind(status: Status, doubts: Sequence[Alert]) -> Result | None:
    """The canary that first ran edited code, if the verdicts moved with it. A later edit caused nothing."""
    canaries = status.series(Kind.CANARY).of(status.version).sound
    on_canary = [alert for alert in doubts if alert.kind is Kind.CANARY]
    days = [alert.opened for alert in on_canary if alert.rule in BASELINE_RULES]
    if on_canary and (moved := _moved_at_the_fall(status)):
        days.append(moved.date)
    until_then = [one for one in canaries if days and one.date <= min(days)]
    if not until_then:
        return None
    last = until_then[-1].canary
    is_sudden = last.unusual or last.new_models
    weeks = LOOKS_BACK if is_sudden or not last.pooled else max(LOOKS_BACK, last.pooled.runs)
    lately = [one for one in until_then if (until_then[-1].date - one.date).days < 7 * weeks]
    # An edit that left the next check as it was is no cause of a sudden change.
    suspects = (one for one in lately if one.canary.edited and (not is_sudden or _is_unusual(one)))
    return next(suspects, None)


def _is_unusual(result: Result) -> bool:
    return result.canary.unusual or bool(result.canary.new_models)


def _has_moved(result: Result) -> bool:
    canary = result.canary
    return bool(
        is_plainly_another_judge(result)
        or canary.pooled
        or canary.declining
        or canary.new_models
        or result.length_moved
    )


def _team_changed(status: Status, doubts: Sequence[Alert]) -> str | None:
    """Only the golden set can show it, since two batches of traffic share no item."""
    if edit := _edit_behind(status, doubts):
        return (
            f"the same items get other verdicts since {edit_of(edit.canary.edited)}, first run on {edit.date}"
        )
    for kind in (Kind.CANARY, Kind.RECALIBRATION):
        trend = Trend.of(status.series(kind), status.version)
        if not trend or not trend.before:
            continue
        needed = max(CLEAR_FALL, (trend.before.value - trend.now.value) / 2)
        steps = [
            (before, after) for before, after in trend.steps if after.changes and _bears_on(after, doubts)
        ]
        falls = [(before.value - after.value, after) for before, after in steps]
        if sum(fall for fall, _ in falls) >= needed:
            _, most = max(falls, key=lambda one: one[0])
            several = f"with {len(falls)} changes, and most " if len(falls) > 1 else ""
            return f"it fell on the same items {several}on {most.date}, with {'; '.join(most.changes)}"
    return None


def _bears_on(change: Result, doubts: Sequence[Alert]) -> bool:
    """Whether an alert can follow from it. On traffic, only an edit can, and only from then on."""
    edited = change.changes[0].startswith("new version") or bool(change.asked and change.asked.edited)
    return any(not a.kind.on_traffic or (edited and a.opened >= change.date) for a in doubts)


def _at_odds(status: Status, doubts: Sequence[Alert]) -> tuple[list[Accord], list[Accord]]:
    """The people behind the alerts, if they surely disagree among themselves, and all the other people."""
    kinds = {alert.kind if alert.kind.on_traffic else Kind.CANARY for alert in doubts}
    kinds |= {Kind.RECALIBRATION} if Kind.CANARY in kinds else set()
    every = accords(status)
    poor = [one for one in every if one.kind in kinds and one.is_poor and one.high < MAY_BE_FINE]
    return poor, [one for one in every if one not in poor]


def _may_be_the_labels(status: Status) -> bool:
    return any(one.alpha < (CLEAR_RUBRIC + MAY_BE_FINE) / 2 for one in accords(status))


def _reviewers_disagree(status: Status, doubts: Sequence[Alert]) -> str | None:
    poor, others = _at_odds(status, doubts)
    if (
        [one.kind for one in poor] != [Kind.SPOT_CHECK]
        or not others
        or any(one.low < CLEAR_RUBRIC for one in others)
    ):
        return None
    return f"{poor[0]}. With the same rubric, {others[-1]}, so the labels are in doubt, more than the judge"


def _rubric_unclear(status: Status, doubts: Sequence[Alert]) -> str | None:
    poor, _ = _at_odds(status, doubts)
    alone = ". Or else one of them reads it in their own way" if len(poor) == 1 else ""
    if poor:
        return f"{poor[0]}, and no judge can agree with all of them{alone}"
    return (
        "people differ from each other about as much as the judge does from them"
        if status.as_good_as_people
        else None
    )


def _traffic_changed(status: Status, doubts: Sequence[Alert]) -> str | None:
    canary = status.series(Kind.CANARY).of(status.version).newest
    people = status.shown(doubts[-1].kind).newest
    if not (canary and people and status.is_recent(canary)) or people.version != canary.version:
        return None
    if not all(alert.kind.on_traffic for alert in doubts) or _may_be_the_labels(status):
        return None
    if canary.value - people.value < CLEAR_FALL:
        return None
    unsure = ", which may still be chance" if all(alert.level is Level.WATCH for alert in doubts) else ""
    return f"the judge still does well on the golden set, and falls short only in production{unsure}"


def _what_would_settle_it(status: Status, doubts: Sequence[Alert]) -> str:
    canary = status.series(Kind.CANARY).of(status.version).newest
    if all(alert.version != status.version for alert in doubts):
        return "the trouble was in an earlier version. The new one's next results will show if it remains"
    if _may_be_the_labels(status):
        return "it may be the labels or the judge. More items that two people label would show which"
    if not status.setup.can_be_called:
        return "the judge runs elsewhere, so no canary can show whether it or the traffic changed"
    if all(alert.kind.on_traffic for alert in doubts) and not (canary and status.is_recent(canary)):
        return "a fresh canary would show whether the judge or the traffic changed"
    if all(alert.level is Level.WATCH for alert in doubts):
        return "it may be chance. The next two results, or more labels, would settle it"
    newest = [status.shown(alert.kind).newest for alert in doubts]
    if all(one and one.value >= status.thresholds.recalibrate for one in newest):
        return "its last result was good, and the next ones will show whether that holds"
    if not status.decision:
        return "nothing shows that the judge changed. A recalibration would show what it gets wrong"
    never = "nothing shows that the judge changed, so it may never have suited these items"
    if status.decision.fix:
        return f"{never}. The fix that was found may be all that it needs"
    how = "Reading its mistakes in the report" if status.decision.fixes_tried else "Trying fixes"
    return f"{never}. {how} may show why"
