"""Which alerts should be open, given the stored results and today's config, and how to get there. Pure.

Nothing here remembers what was open before. So going back to a version, moving a threshold or restoring
traffic gives just the alerts that would be open had it always been so.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import takewhile
from statistics import median

from calibration.alerts import rules, wording
from calibration.alerts.alert import Alert, Level, Part, Rule, Scope
from calibration.alerts.lineage import lineages
from calibration.alerts.rules import BASELINE_RULES, THRESHOLD_RULES
from calibration.alerts.status import Setup
from calibration.inputs.suites import MOSTLY
from calibration.inputs.traffic_counts import ends_early
from calibration.judges.definitions import Definition
from calibration.periods import Kind, Use
from calibration.scales import UNNAMED
from calibration.scoring.batch import Assignment, Batch, is_complete, still_owed
from calibration.scoring.result import Result, failures
from calibration.scoring.series import Series
from calibration.stats.mix import shifts

EDITION = 3
"""Raise this when a rule changes, so that every judge's alerts are worked out again."""
FAR_FEWER = 1 / 3
MONTHS_REMEMBERED = 13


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
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    """By version."""


@dataclass(frozen=True)
class Finding:
    rule: Rule
    scope: Scope
    detail: str
    level: Level | None = None
    version: str | None = None
    subject: str = ""
    criterion: str = UNNAMED

    def concerns(self, alert: Alert) -> bool:
        return all(
            getattr(alert, key) == getattr(self, key) for key in ("rule", "scope", "version", "criterion")
        )

    def is_told_by(self, alert: Alert) -> bool:
        return self.concerns(alert) and alert.subject in ("", self.subject)


def findings(evidence: Evidence, setup: Setup) -> list[Finding]:
    if not setup.watches(evidence.kind):
        return []
    return [*_on_quality(evidence, setup), *_on_labels(evidence, setup), *_on_mix(evidence, setup)]


def reconciled(
    judge: str, alerts: Sequence[Alert], kind: Kind, found: Sequence[Finding], setup: Setup, today: date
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
            yield alert.ended(today, _why_ended(alert, new, setup))


def unwatched(alerts: Sequence[Alert], setup: Setup, today: date) -> Iterator[Alert]:
    """The ends of the alerts about what the config no longer watches."""
    for alert in alerts:
        if not alert.resolved and not (setup.watches(alert.scope.kind) and _has_criterion(setup, alert)):
            yield alert.ended(today, _why_ended(alert, (), setup))


def _has_criterion(setup: Setup, alert: Alert) -> bool:
    return not alert.criterion or alert.criterion in setup.thresholds


def _follows_from_results(alert: Alert) -> bool:
    """The others record a failure, which only a later success ends."""
    return alert.level is not None or alert.scope.part in (Part.LABELS, Part.MIX)


def _why_ended(alert: Alert, new: Sequence[Finding], setup: Setup) -> str:
    if not setup.watched:
        return "The judge is no longer in the config, or has no golden set or traffic, so it is not watched."
    if not setup.watches(alert.scope.kind):
        return (
            "Its traffic is no longer watched."
            if alert.kind.on_traffic
            else "The judge is no longer called from here."
        )
    if not _has_criterion(setup, alert):
        return f"The criterion {alert.criterion} is no longer in the config."
    if any(finding.concerns(alert) for finding in new):
        return "A newer one follows."
    if alert.scope.part is Part.MIX:
        steady = alert.rule is Rule.TRAFFIC_SHIFT
        return "The mix of verdicts is steady again." if steady else "It no longer holds."
    if not alert.level:
        return "Its batch, or a later one, has a result, or its text has been erased."
    if not alert.criterion and UNNAMED not in setup.thresholds and alert.rule in THRESHOLD_RULES:
        return "The judge has criteria now, which are measured afresh. Nothing has shown that this is mended."
    if alert.version != setup.version:
        return f"It was about an earlier version, which version {setup.version} has replaced."
    return "It no longer holds."


def _on_quality(evidence: Evidence, setup: Setup) -> Iterator[Finding]:
    kind, todays = evidence.kind, setup.version or ""
    used = [*(use.version for use in evidence.uses), todays]
    definitions = {todays: setup.definition, **evidence.definitions}
    newest, about_the_model = evidence.series.sound[-1:], []
    for criterion, thresholds in setup.thresholds.items():
        own = replace(evidence, series=evidence.series.on(criterion))
        watch = rules.Watch(thresholds, lineages(used, definitions, criterion), evidence.baseline_resets)
        for (_, rule), opener in watch.replay(own.series.results).items():
            if not _still_counts(own, watch, todays, rule, opener):
                continue
            lineage = watch.lineage(opener.version)
            *_, now = (one for one in own.series.sound if watch.lineage(one.version) == lineage)
            detail = wording.finding(rule, opener, now, thresholds, setup.config)
            finding = Finding(rule, Scope.of(kind), detail, rules.level_of(rule, kind), opener.version)
            if rule is not Rule.MODEL_CHANGED:
                yield replace(finding, criterion=criterion)
            elif own.series.sound[-1].canary.run == newest[0].canary.run:
                about_the_model.append(replace(finding, subject=", ".join(opener.canary.new_models)))
    # The served model is the whole judge's affair, so one criterion of the last run speaks for all.
    yield from about_the_model[:1]


def _still_counts(evidence: Evidence, watch: rules.Watch, todays: str, rule: Rule, opener: Result) -> bool:
    """Whether what is open in one version's series speaks of the judge as it is today."""
    lineage, results = watch.lineage, evidence.series.conclusive
    version = lineage(opener.version)
    if version == lineage(todays):
        rests_on_baseline = evidence.kind is Kind.CANARY and rule in BASELINE_RULES
        return not rests_on_baseline or opener.canary.run > watch.accepted_after(version)
    used = [lineage(use.version) for use in evidence.uses]
    if rule not in THRESHOLD_RULES:
        # Traffic may call the judge's version by a name of its own.
        return version not in used and evidence.series.sound[-1].version == version
    # An edit alone clears nothing: a version that came after it must have done better, no earlier.
    order = used if version in used else [lineage(result.version) for result in evidence.series.results]
    later = {lineage(todays), *takewhile(lambda other: other != version, reversed(order))}
    last_word = max(one.period for one in results if lineage(one.version) == version)
    proofs = (one for one in results if lineage(one.version) in later and rules.may_resolve(one))
    line = rules.line_of(rule, watch.thresholds)
    return not any(proof.period >= last_word and proof.value >= line for proof in proofs)


def _on_labels(evidence: Evidence, setup: Setup) -> Iterator[Finding]:
    last = evidence.series.results[-1] if evidence.series.results else None
    batch = next((batch for batch in evidence.batches if last and batch.id == last.batch), None)
    if not batch or not evidence.last_scored:
        return
    scope = Scope(Part.LABELS, batch.kind)
    title = f"The {batch.kind.words} of {batch.period}"
    scored = [one for one in evidence.series.results if one.batch == batch.id]
    at_fault = [one for one in scored if not one.had_nothing_to_show]
    for criterion, reason in failures(at_fault):
        given = [one for one in evidence.last_scored if criterion in (UNNAMED, one.criterion)]
        if criterion and criterion not in setup.thresholds:
            continue
        if is_complete(given):
            yield Finding(Rule.BAD_DATA, scope, f"{title} is inconclusive: {reason}.", criterion=criterion)
        else:
            late = f"{title} was due on {batch.due}, and is inconclusive: {reason}."
            detail = f"{late} Still owed: {still_owed(given)}."
            yield Finding(Rule.REVIEW_OVERDUE, scope, detail, subject=str(batch.id), criterion=criterion)


def _on_mix(evidence: Evidence, setup: Setup) -> Iterator[Finding]:
    if evidence.kind is not Kind.SPOT_CHECK or not evidence.batches:
        return
    scope, last = Scope(Part.MIX, evidence.kind), evidence.batches[-1]
    before = next((batch for batch in evidence.batches[-2:-1] if batch.version == last.version), None)
    if shortfall := _shortfall(evidence.batches):
        yield Finding(Rule.NO_TRAFFIC, scope, shortfall)
    for criterion in setup.thresholds:
        now = last.question(criterion)
        then = before and before.question(criterion)
        if not now and last.version == setup.version:
            detail = f"The traffic for {last.period} has too few usable verdicts to ask about it."
            yield Finding(Rule.BAD_DATA, scope, detail, criterion=criterion)
        elif now and (graded := sum(now.traffic.values())) < MOSTLY * last.rows:
            detail = (
                f"{last.rows - graded:,} of the {last.rows:,} rows for {last.period} have no verdict on it."
            )
            yield Finding(Rule.BAD_DATA, scope, detail, criterion=criterion)
        elif before and now and then and (moved := shifts(then.traffic, now.traffic)):
            mix = ", ".join(f"{verdict} {old:.0%} → {new:.0%}" for verdict, (old, new) in moved.items())
            detail = f"The mix of verdicts moved since {before.period}: {mix}."
            yield Finding(Rule.TRAFFIC_SHIFT, scope, detail, criterion=criterion)


def _shortfall(batches: Sequence[Batch]) -> str | None:
    """Whether the last batch's month has far fewer rows than usual, or fewer and an early end."""
    *earlier, last = batches[-MONTHS_REMEMBERED:]
    # An export that stays dead must not become what is usual.
    whole = [batch.month_rows or 0 for batch in earlier if batch.last_row and not _ends_early(batch)]
    whole = whole or [batch.rows_before for batch in (*earlier, last) if batch.rows_before]
    sizes = whole or [batch.month_rows or batch.rows for batch in earlier]
    if not (sizes and last.month_rows):
        return None
    usual = round(median(sizes[-3:]))
    if last.month_rows > usual * (MOSTLY if whole and _ends_early(last) else FAR_FEWER):
        return None
    end = f", and none after {last.last_row}" if _ends_early(last) else ""
    found = f"The traffic for the batch of {last.period} has {last.month_rows:,} rows{end}"
    return f"{found}. {usual:,} are usual."


def _ends_early(batch: Batch) -> bool:
    return batch.last_row is not None and ends_early(batch.last_row, batch.kind.start(batch.date))
