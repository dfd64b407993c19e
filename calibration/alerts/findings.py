"""Which alerts should be open, given the stored results and today's config, and how to get there. Pure.

Nothing here remembers what was open before. So going back to a version, moving a threshold or restoring
traffic gives just the alerts that would be open had it always been so.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import takewhile

from calibration.alerts import rules
from calibration.alerts.alert import Alert, Part, Rule, Scope
from calibration.alerts.history import History
from calibration.alerts.lineage import lineages
from calibration.alerts.rules import BASELINE_RULES, THRESHOLD_RULES
from calibration.alerts.rules.base import Evidence, Finding
from calibration.alerts.rules.model_changed import what_was_seen
from calibration.alerts.rules.state import may_resolve
from calibration.alerts.setup import Setup
from calibration.periods import SERIES, Kind
from calibration.scales import UNNAMED
from calibration.scoring.result import Result
from calibration.scoring.series import Series


def findings(history: History, kind: Kind, setup: Setup) -> list[Finding]:
    if not setup.watches(kind):
        return []
    on_pipeline = (finding for rule in rules.PIPELINE.values() for finding in rule.find(history, kind, setup))
    found = [*_on_quality(history, kind, setup), *on_pipeline]
    return found if setup.runs(kind) else [one for one in found if not _is_overtaken(one, history, setup)]


def changed_alerts(history: History, kinds: Collection[Kind], setup: Setup, today: date) -> Iterator[Alert]:
    """The alerts to save, for the open ones to be right."""
    alerts = [alert for alert in history.alerts if not alert.closed]
    yield from _unwatched(alerts, setup, today)
    for kind in (kind for kind in SERIES if setup.watches(kind) and {kind, setup.serving(kind)} & set(kinds)):
        yield from _reconciled(history.judge, alerts, kind, findings(history, kind, setup), setup, today)


def _is_overtaken(finding: Finding, history: History, setup: Setup) -> bool:
    """Of the experts' series: by a good spot-check since, or for a failure, by one of a later quarter."""
    kind, checks = Kind.EXPERT_REVIEW, history.series(Kind.SPOT_CHECK)
    if not finding.level:
        return any(kind.period(one.date) > history.series(kind).results[-1].period for one in checks.cycles)
    last, line = (
        history.series(kind).on(finding.criterion).conclusive[-1],
        setup.thresholds_of(finding.criterion).recalibrate,
    )
    return any(one.date > last.date and one.value >= line for one in checks.on(finding.criterion).cycles)


def _reconciled(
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


def _unwatched(alerts: Sequence[Alert], setup: Setup, today: date) -> Iterator[Alert]:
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
    if alert.scope.kind is Kind.EXPERT_REVIEW and setup.has_traffic and not setup.has_experts:
        return "The judge has no review.experts, so its spot-checks serve in their place."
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


def _on_quality(history: History, kind: Kind, setup: Setup) -> Iterator[Finding]:
    todays, every = setup.version or "", history.series(kind)
    used = [use.version for use in history.uses]
    definitions = {todays: setup.definition, **history.definitions}
    newest, about_the_model = every.sound[-1:], []
    for criterion, thresholds in setup.thresholds.items():
        series = every.on(criterion)
        watch = rules.Watch(thresholds, lineages([*used, todays], definitions, criterion), history.resets)
        for (lineage, name), opener in watch.replay(series.results).items():
            if not _still_counts(series, used, watch, todays, name, opener):
                continue
            *_, now = (one for one in series.sound if watch.lineage(one.version) == lineage)
            rule = rules.QUALITY[name]
            detail = rule.detail(Evidence(opener, now, thresholds, setup.config))
            finding = Finding(name, Scope.of(kind), detail, rule.level_on(kind), opener.version)
            if name is not Rule.MODEL_CHANGED:
                yield replace(finding, criterion=criterion)
            elif series.sound[-1].canary.run == newest[0].canary.run:
                about_the_model.append(replace(finding, subject=what_was_seen(opener)))
    # The served model is the whole judge's affair, so one criterion of the last run speaks for all.
    yield from about_the_model[:1]


def _still_counts(
    series: Series, versions: Sequence[str], watch: rules.Watch, todays: str, rule: Rule, opener: Result
) -> bool:
    """Whether what is open in one version's series speaks of the judge as it is today."""
    lineage, results = watch.lineage, series.conclusive
    version = lineage(opener.version)
    if version == lineage(todays):
        rests_on_baseline = opener.kind is Kind.CANARY and rule in BASELINE_RULES
        return not rests_on_baseline or all(
            opener.canary.run > one.after_run for one in watch.acceptances(version)
        )
    used = list(map(lineage, versions))
    if rule not in THRESHOLD_RULES:
        # Traffic may call the judge's version by a name of its own.
        return version not in used and series.sound[-1].version == version
    # An edit alone clears nothing: a version that came after it must have done better, no earlier.
    order = used if version in used else [lineage(result.version) for result in series.results]
    later = {lineage(todays), *takewhile(lambda other: other != version, reversed(order))}
    last_word = max(one.period for one in results if lineage(one.version) == version)
    proofs = (one for one in results if lineage(one.version) in later and may_resolve(one))
    line = rules.QUALITY[rule].line(watch.thresholds)
    return not any(proof.period >= last_word and proof.value >= line for proof in proofs)
