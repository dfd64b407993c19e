"""Which alerts should be open, given the stored results and today's config, and how to get there. Pure.

Nothing here remembers what was open before. So going back to a version, moving a threshold or restoring
traffic gives just the alerts that would be open had it always been so.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import takewhile

from calibration.alerts import rules, wording
from calibration.alerts.rules import BASELINE_RULES, THRESHOLD_RULES
from calibration.alerts.standing import Terms
from calibration.periods import Kind, Use
from calibration.records.alerts import Alert, Level, Part, Rule, Scope
from calibration.records.batches import Assignment, Batch, is_complete, still_owed
from calibration.records.results import Result
from calibration.records.series import Series
from calibration.stats.mix import shifts

EDITION = 1
"""Raise this when a rule changes, so that every judge's alerts are worked out again."""


@dataclass(frozen=True)
class Evidence:
    """All that is stored of one judge and kind."""

    kind: Kind
    series: Series
    uses: Sequence[Use]
    baseline_resets: Mapping[str, int]
    batches: Sequence[Batch]
    last_scored: Sequence[Assignment]
    """Of the batch behind the series' last result; none once its text is erased, and it can't be labelled."""


@dataclass(frozen=True)
class Finding:
    rule: Rule
    scope: Scope
    detail: str
    level: Level | None = None
    version: str | None = None
    subject: str = ""

    def concerns(self, alert: Alert) -> bool:
        return (alert.rule, alert.scope, alert.version) == (self.rule, self.scope, self.version)

    def is_told_by(self, alert: Alert) -> bool:
        return self.concerns(alert) and alert.subject in ("", self.subject)


def findings(evidence: Evidence, terms: Terms) -> list[Finding]:
    if not terms.watches(evidence.kind):
        return []
    return [*_on_quality(evidence, terms), *_on_labels(evidence), *_on_mix(evidence)]


def reconciled(
    judge: str, alerts: Sequence[Alert], kind: Kind, found: Sequence[Finding], terms: Terms, today: date
) -> Iterator[Alert]:
    """The alerts to save, so that the open ones of a kind are the findings. `alerts` are not yet closed."""
    own = [alert for alert in alerts if alert.scope.kind is kind and _follows_from_results(alert)]
    new = []
    for finding in found:
        # One whose end nobody has heard of yet simply goes on.
        alert = next((alert for alert in reversed(own) if finding.is_told_by(alert)), None)
        if alert is None:
            new.append(finding)
            yield Alert(judge, opened=today, **vars(finding))
            continue
        going_on = replace(
            alert, detail=finding.detail, subject=finding.subject, resolved=None, resolution=None
        )
        if going_on != alert:
            yield going_on
    for alert in own:
        if not alert.resolved and not any(finding.is_told_by(alert) for finding in found):
            yield alert.ended(today, _why_ended(alert, new, terms))


def unwatched(alerts: Sequence[Alert], terms: Terms, today: date) -> Iterator[Alert]:
    """The ends of the alerts about what the config no longer watches."""
    for alert in alerts:
        if not alert.resolved and not terms.watches(alert.scope.kind):
            yield alert.ended(today, _why_ended(alert, (), terms))


def _follows_from_results(alert: Alert) -> bool:
    """The others record a failure, which only a later success ends."""
    return alert.level is not None or alert.scope.part in (Part.LABELS, Part.MIX)


def _why_ended(alert: Alert, new: Sequence[Finding], terms: Terms) -> str:
    if not terms.watched:
        return "The judge is no longer in the config, so it is not watched."
    if not terms.watches(alert.scope.kind):
        return "Its traffic is no longer watched."
    if any(finding.concerns(alert) for finding in new):
        return "A newer one follows."
    if alert.scope.part is Part.MIX:
        return "The mix of verdicts is steady again."
    if not alert.level:
        return "Its batch, or a later one, has a result, or its text has been erased."
    if alert.version != terms.version:
        return f"Superseded by version {terms.version}."
    worse = [finding.rule for finding in new if finding.level and finding.level.urgent]
    return f"Replaced by {worse[-1]}." if worse and not alert.level.urgent else "It no longer holds."


def _on_quality(evidence: Evidence, terms: Terms) -> Iterator[Finding]:
    kind = evidence.kind
    for (version, rule), opener in rules.replay(evidence.series.results, terms.thresholds).items():
        if _still_counts(evidence, terms, rule, opener):
            detail, level = wording.finding(rule, opener, terms.thresholds), rules.level_of(rule, kind)
            subject = ", ".join(opener.canary.new_models) if rule is Rule.MODEL_CHANGED else ""
            yield Finding(rule, Scope.of(kind), detail, level, version, subject)


def _still_counts(evidence: Evidence, terms: Terms, rule: Rule, opener: Result) -> bool:
    """Whether what is open in one version's series speaks of the judge as it is today."""
    version, series = opener.version, evidence.series
    if version == terms.version:
        rests_on_baseline = evidence.kind is Kind.CANARY and rule in BASELINE_RULES
        return not rests_on_baseline or opener.canary.run > evidence.baseline_resets.get(version, 0)
    used = [use.version for use in evidence.uses]
    if rule not in THRESHOLD_RULES:
        # Traffic may call the judge's version by a name of its own.
        return version not in used and series.conclusive[-1].version == version
    # An edit alone clears nothing: a version that came after it must have done better, no earlier.
    order = used if version in used else [result.version for result in series.results]
    later = {terms.version, *takewhile(lambda other: other != version, reversed(order))}
    last_word, line = series.of(version).conclusive[-1].period, rules.line_of(rule, terms.thresholds)
    proofs = (one for one in series.conclusive if one.version in later and rules.may_resolve(one))
    return not any(proof.period >= last_word and proof.value >= line for proof in proofs)


def _on_labels(evidence: Evidence) -> Iterator[Finding]:
    last = evidence.series.results[-1] if evidence.series.results else None
    batch = next((batch for batch in evidence.batches if last and batch.id == last.batch), None)
    if not last or not batch or last.kappa or not evidence.last_scored:
        return
    scope, title = Scope(Part.LABELS, batch.kind), f"The {batch.kind.words} of {batch.period}"
    if is_complete(evidence.last_scored):
        yield Finding(Rule.BAD_DATA, scope, f"{title} is inconclusive: {last.score.reason}.")
    else:
        late = f"{title} was due on {batch.due}, and is inconclusive: {last.score.reason}."
        detail = f"{late} Still owed: {still_owed(evidence.last_scored)}."
        yield Finding(Rule.REVIEW_OVERDUE, scope, detail, subject=str(batch.id))


def _on_mix(evidence: Evidence) -> Iterator[Finding]:
    if evidence.kind is not Kind.SPOT_CHECK or len(evidence.batches) < 2:
        return
    *_, before, last = evidence.batches
    if before.version == last.version and (moved := shifts(before.traffic, last.traffic)):
        mix = ", ".join(f"{verdict} {old:.0%} → {now:.0%}" for verdict, (old, now) in moved.items())
        detail = f"The mix of verdicts moved since {before.period}: {mix}."
        yield Finding(Rule.TRAFFIC_SHIFT, Scope(Part.MIX, evidence.kind), detail)
