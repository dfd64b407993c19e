"""What is said of a judge's story, and of results that people are waiting for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from calibration.alerts import published, releases, wording
from calibration.alerts.account import tally, telling_result
from calibration.alerts.advice import NOTHING
from calibration.alerts.alert import Alert, Rule
from calibration.alerts.message import ADVICE, DETAILS, Message, Picture, Section
from calibration.alerts.notify_policy import News
from calibration.alerts.rules import PIPELINE
from calibration.alerts.status import Status
from calibration.alerts.story import HEADLINES, Story, story, subject_of
from calibration.levels import Level
from calibration.scales import about
from calibration.scoring.result import Mistake, Result
from calibration.text import count, sentence, shorten

ITEMS_SHOWN = 3


def about_story(status: Status, news: News, results: Sequence[Result]) -> Message:
    """`results` are those of the run that brought the news, if one did."""
    told, part = story(status), status.worst_first[0]
    kind = part.worst.kind if part.worst and any(alert.level for alert in news.alerts) else None
    cycles = part.shown(kind).cycles if kind else []
    fresh = [one for one in results if (one.kind, one.criterion) == (kind, part.criterion)]
    shown = fresh or (part.shown(kind).conclusive[-1:] if kind else [])
    ended = [f"The alert that {subject_of(alert)}. {alert.resolution}" for alert in news.ended]
    sections = [
        *([Section("What has ended", "\n".join(dict.fromkeys(ended)))] if ended else []),
        *told.sections[:-1],
        *(_examples(one) for one in fresh if one.mistakes and news.opened),
        *told.sections[-1:],
        Section(DETAILS, "\n".join([*_alert_lines(status, news), *(_figures(part, one) for one in shown)])),
    ]
    about_what = telling_result(part)
    message = Message(
        _title(status, told, news),
        tuple(sections),
        urgent=any(alert.level and alert.level.urgent for alert in [*news.opened, *news.due]),
        trend=_trend(part, cycles) if len(cycles) > 1 else None,
        patterns_in=about_what.id if kind and (news.opened or news.due) and about_what else None,
    )
    return _telling(message, status, told, results or status.latest)


def about_results(status: Status, results: Sequence[Result], revised: bool, alone: bool) -> Message:
    """Of one run or batch. Unless it is `alone`, it follows the story."""
    first, told = results[0], story(status)
    if first.release:
        return _about_release(status, results, revised)
    name = f"{'revised ' if revised else ''}{first.kind.words} result for {first.period}"
    findings = "\n".join(_finding(status.on(one.criterion), one) for one in results)
    rates = [about(one.criterion, rate) for one in results for rate in wording.pass_rates(one)]
    parts = {
        f"The {name}": f"\n{findings}" if len(results) > 1 else findings,
        "In production": "\n".join(rates),
        "What changed": "; ".join(dict.fromkeys(change for one in results for change in one.changes)),
        "Also": "\n".join(told.also) if alone else "",
        ADVICE: told.step.advice if alone and told.step != NOTHING else "",
        DETAILS: "\n".join(_figures(status.on(one.criterion), one) for one in results),
    }
    sections = tuple(Section(heading, text) for heading, text in parts.items() if text)
    message = _telling(Message(f"{first.judge}: {name}", sections), status, told, results)
    return message if alone else replace(message, summary="")


def _about_release(status: Status, results: Sequence[Result], revised: bool) -> Message:
    (summary, *others), step = releases.answers(results), releases.next_step(results)
    notes = "\n".join(dict.fromkeys(sentence(note) for one in results for note in one.notes))
    parts = [
        *(("", answer) for answer in others),
        (ADVICE, "" if step == NOTHING else step.advice),
        (DETAILS, notes),
    ]
    return Message(
        f"{status.judge}: {releases.headline(results)}{' (revised)' if revised else ''}",
        tuple(Section(heading, text) for heading, text in parts if text),
        step.command,
        summary=summary,
        results=tuple(published.Result.of(replace(one, mistakes=()), status.level, ()) for one in results),
        rates=releases.picture(results),
    )


def digest(statuses: Sequence[Status], week: str) -> Message:
    troubled = [one for one in statuses if not one.is_well]
    state = f"look at {count(len(troubled), 'judge')}" if troubled else "all is well"
    lines = (Section("", story(one).summary) for one in sorted(statuses, key=lambda one: one.is_well))
    return Message(f"Weekly digest {week}: {state}", tuple(lines))


def _telling(message: Message, status: Status, told: Story, results: Sequence[Result]) -> Message:
    """With the story's summary and command, and what programs need."""
    # The reasons for its mistakes may quote the items.
    parts = [(replace(result, mistakes=()), status.on(result.criterion)) for result in results]
    return replace(
        message,
        summary=told.summary,
        command=told.step.command,
        criterion=told.criterion,
        alerts=tuple(map(published.Alert.of, status.alerts)),
        results=tuple(published.Result.of(result, part.level, part.alerts) for result, part in parts),
    )


def _title(status: Status, told: Story, news: News) -> str:
    """It names the news, where that is not the heart of the story."""
    lead = max(news.opened or news.ended or news.due, key=lambda alert: (alert.rank, alert.id))
    headline, criterion = told.headline, told.criterion
    if news.is_reminder:
        headline += " (a reminder)"
    elif news.opened and lead.level and lead.rule is not Rule.BIAS:
        headline, criterion = HEADLINES[lead.level], lead.criterion
    elif news.opened:
        headline = "it has a bias" if lead.level else PIPELINE[lead.rule].what_happened(lead)
        criterion = lead.criterion
    elif status.alerts:
        headline = "an alert has ended"
        criterion = lead.criterion
    understated = status.level and status.level.urgent and HEADLINES[status.level] not in headline
    still = "it still needs a look" if status.level is Level.INVESTIGATE else "its scores are still in doubt"
    if understated:
        headline += f"; {still}"
    name = status.judge or "judgewatch"
    return f"{name} ({criterion}): {headline}" if criterion else f"{name}: {headline}"


def _alert_lines(status: Status, news: News) -> list[str]:
    def line(alert: Alert) -> str:
        state = "resolved" if alert.resolved else "still open" if alert.notified else "opened"
        return f"Alert {alert.id} {state}, {alert.rule}{wording.on(alert.criterion)} ({alert.scope})"

    return list(map(line, [*status.alerts, *news.ended]))


def _figures(part: Status, result: Result) -> str:
    title = sentence(wording.result_title(result, None))[:-1]
    lines = [f"{title}, version {result.version}: {wording.kappa_text(result, part.thresholds)}"]
    lines += [sentence(wording.comparison_text(result.comparison))] if result.comparison else []
    if result.decision and result.version not in part.earlier_versions:
        lines.append(f"Decision: {wording.decision_text(result.decision)}")
    return "\n".join([*lines, *map(sentence, result.notes)])


def _finding(part: Status, result: Result) -> str:
    if not result.kappa:
        shows = wording.what_little_shows(result, part.thresholds)
        return about(result.criterion, f"there is no result, since {result.score.reason}. {shows}".rstrip())
    enough = "good enough" if result.value >= part.thresholds.recalibrate else "too many"
    verdict = wording.what_little_shows(result, part.thresholds) or f"That is {enough}."
    older = f", of the earlier version {result.version}" if result.version in part.earlier_versions else ""
    return about(result.criterion, f"{tally(result)}{older}. {verdict}")


def _examples(result: Result) -> Section:
    broke = [mistake for mistake in result.mistakes if mistake.was]
    sorts = Counter((one.label, one.verdict) for one in result.mistakes)

    def how_telling(one: Mistake) -> tuple[int, int]:
        """The widest misses, and then the commonest sort."""
        return result.score.scale.steps(one.verdict, one.label.partition("/")[0]), sorts[
            one.label, one.verdict
        ]

    shown = sorted(broke or result.mistakes, key=how_telling, reverse=True)[:ITEMS_SHOWN]
    lines = "".join(f"\n{shorten(one.id, 60)}: people {one.label}, judge {one.verdict}" for one in shown)
    heading = "Items that it used to get right" if broke else "Items that it gets wrong"
    return Section(heading, lines, tuple(one.text for one in shown))


def _trend(status: Status, series: Sequence[Result]) -> Picture:
    shown = [(cycle.period, cycle.estimate) for cycle in series[-26:] if cycle.kappa]
    return Picture(
        title=f"{status.judge}: kappa{wording.on(status.criterion)} in each {series[-1].kind.one}",
        periods=tuple(period for period, _ in shown),
        kappas=tuple((kappa.value, kappa.low, kappa.high) for _, kappa in shown),
        lines=(status.thresholds.recalibrate, status.thresholds.rebuild),
    )
