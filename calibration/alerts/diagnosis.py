"""Why a judge's agreement is in doubt, with the evidence. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from calibration.alerts import life
from calibration.alerts.standing import Standing
from calibration.alerts.wording import figure
from calibration.periods import Kind
from calibration.records.alerts import Alert, Level, Rule
from calibration.stats.raters import CLEAR_RUBRIC


class Cause(StrEnum):
    JUDGE_CHANGED = "judge_changed"
    TEAM_CHANGED = "team_changed"
    RUBRIC_UNCLEAR = "rubric_unclear"
    TRAFFIC_CHANGED = "traffic_changed"
    UNKNOWN = "unknown"


_HEADLINES = {
    Cause.JUDGE_CHANGED: "The judge changed",
    Cause.TEAM_CHANGED: "The team changed something",
    Cause.RUBRIC_UNCLEAR: "The rubric is unclear",
    Cause.TRAFFIC_CHANGED: "The traffic changed",
    Cause.UNKNOWN: "Can't tell yet",
}
_SIGNS = {
    Rule.MODEL_CHANGED: "the provider serves another model",
    Rule.DRIFT: "the canary's verdicts drifted",
    Rule.DECLINE: "its kappa declined",
}


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause
    evidence: str
    criterion: str

    def __str__(self) -> str:
        where = f" ({self.criterion})" if self.criterion else ""
        return f"{_HEADLINES[self.cause]}{where}: {self.evidence}."


def diagnose(judge: Standing) -> Diagnosis | None:
    """Of the criterion that most needs attention. None while no alert puts its agreement in doubt."""
    standing = judge.worst_first[0]
    doubts = [alert for alert in standing.alerts if alert.level and alert.rule is not Rule.BIAS]
    tests = {
        Cause.JUDGE_CHANGED: _judge_changed,
        Cause.TEAM_CHANGED: _team_changed,
        Cause.RUBRIC_UNCLEAR: _rubric_unclear,
        Cause.TRAFFIC_CHANGED: _traffic_changed,
        Cause.UNKNOWN: _what_would_settle_it,
    }
    for cause, test in tests.items():
        if doubts and (evidence := test(standing, doubts)):
            return Diagnosis(cause, evidence, max(alert.criterion for alert in doubts))
    return None


def _judge_changed(standing: Standing, doubts: Sequence[Alert]) -> str | None:
    opened = {alert.rule for alert in doubts if alert.kind is Kind.CANARY}
    seen = [sign for rule, sign in _SIGNS.items() if rule in opened]
    return f"{' and '.join(seen)}, with the same items and the same version" if seen else None


def _team_changed(standing: Standing, doubts: Sequence[Alert]) -> str | None:
    for alert in doubts:
        for before, after in reversed(list(pairwise(standing.series(alert.kind).conclusive))):
            if after.changes and before.value >= standing.thresholds.recalibrate > after.value:
                fall = f"from {before.value:.2f} to {figure(after.value, standing.thresholds)}"
                return f"kappa went {fall} in {after.period}, with {'; '.join(after.changes)}"
    return None


def _rubric_unclear(standing: Standing, doubts: Sequence[Alert]) -> str | None:
    for result in standing.latest:
        alpha = result.measures["rater_alpha"].value if "rater_alpha" in result.measures else None
        if alpha is not None and alpha < CLEAR_RUBRIC and any(alert.kind is result.kind for alert in doubts):
            return (
                f"people disagree with each other (alpha {alpha:.2f} in {result.kind.words} {result.period})"
            )
    return None


def _traffic_changed(standing: Standing, doubts: Sequence[Alert]) -> str | None:
    canary, people = standing.shown(Kind.CANARY).cycles[-1:], standing.shown(doubts[-1].kind).newest
    fresh = life.level((), canary, standing.today)
    if not people or not fresh or not all(alert.kind.on_traffic for alert in doubts):
        return None
    if people.version != canary[0].version:
        return None
    kappa = f"{figure(people.value, standing.thresholds)} ({people.period})"
    unsure = ", which may still be noise" if all(alert.level is Level.WATCH for alert in doubts) else ""
    return f"the canary is steady at {canary[0].value:.2f}, but on real traffic kappa is {kappa}{unsure}"


def _what_would_settle_it(standing: Standing, doubts: Sequence[Alert]) -> str:
    if all(alert.version != standing.version for alert in doubts):
        return "the alerts are about an earlier version; the new one's next cycles would settle them"
    if not standing.terms.can_be_called:
        return "the judge runs elsewhere, so no canary can show whether it or the traffic changed"
    if all(alert.kind.on_traffic for alert in doubts):
        return "a fresh canary would show whether the judge or the traffic changed"
    if all(alert.level is Level.WATCH for alert in doubts):
        return "it may be noise; the next two cycles, or more labels, would settle it"
    if audit := standing.shown(Kind.RECALIBRATION).newest:
        found = ", ".join(audit.flagged) or "no bias"
        return f"no change is on record, and the recalibration flags {found}; trying fixes may settle it"
    return "no change is on record; a recalibration would show what the judge gets wrong"
