"""Writes a result, the alerts that follow from it and the one message about them, in one transaction."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from calibration.alerts import life, rules, wording
from calibration.alerts.life import Notice
from calibration.alerts.standing import Standing
from calibration.config import Thresholds
from calibration.data.golden import Changes
from calibration.jobs.workspace import Desk, Workspace
from calibration.judges.judge import describe_change
from calibration.notify import messages
from calibration.notify.messages import Message
from calibration.records.alerts import Alert, Rule
from calibration.records.codec import dump
from calibration.records.results import Result
from calibration.store import alerts, results, versions
from calibration.store.database import Db


@dataclass
class Ledger:
    desk: Desk
    db: Db
    judge: str
    thresholds: Thresholds
    alerts: list[Alert]
    """The judge's alerts that are not closed."""
    result: Result | None = None
    series: list[Result] = field(default_factory=list)
    news: list[Message] = field(default_factory=list)
    """What to say even if no alert changes."""

    @property
    def open(self) -> list[Alert]:
        return [alert for alert in self.alerts if not alert.resolved]

    def raise_(self, rule: Rule, scope: str, detail: str) -> None:
        """Open an alert about the pipeline, or bring the open one's detail up to date."""
        same = next((alert for alert in self.open if (alert.rule, alert.scope) == (rule, scope)), None)
        self.save(
            replace(same, detail=detail) if same else Alert(self.judge, rule, scope, detail, self.desk.today)
        )

    def raise_anew(self, rule: Rule, scope: str, detail: str) -> None:
        """For a second event of the same sort, of which people must hear too."""
        self.resolve(
            lambda a: (a.rule, a.scope) == (rule, scope) and a.detail != detail, "A newer one follows."
        )
        self.raise_(rule, scope, detail)

    def resolve(self, which: Callable[[Alert], bool], how: str) -> None:
        for alert in filter(which, self.open):
            self._end(alert, how)

    def succeeded(self, scope: str) -> None:
        """Resolve a scope's pipeline alerts. A gap stays open until the day after people hear of it."""

        def mended(alert: Alert) -> bool:
            news = alert.rule is Rule.CYCLE_MISSED and (alert.opened == self.desk.today or not alert.notified)
            return not alert.level and alert.scope == scope and not news

        self.resolve(mended, "It works again.")

    def record(self, result: Result) -> Result:
        """Store a result as its period's cycle, if it is the first conclusive one, and apply the rules."""
        history = results.history(self.db, self.judge, result.kind)
        superseded = [old for old in history if result.batch and old.batch == result.batch]
        others = [old for old in history if old not in superseded]
        taken = any(
            old.counts and (old.version, old.period) == (result.version, result.period) for old in others
        )
        result = replace(result, cycle=result.kappa is not None and not taken)
        history = sorted([*others, result], key=lambda one: (one.period, one.batch or 0))
        before = [old for old in history[: history.index(result)] if old.kappa]
        if before:
            result = replace(result, changes=self._changes(before[-1], result))
        if result.kappa or superseded:
            self._apply_rules(result, history)
        recent = [*results.recent(self.db, self.judge)[self.judge], result]
        self.result = results.add(
            self.db, replace(result, level=life.level(self.open, recent, self.desk.today))
        )
        self.series = [one for one in history if one.counts]
        return self.result

    def standing(self) -> Standing:
        version = versions.current(self.db).get(self.judge)
        recent = tuple(results.recent(self.db, self.judge)[self.judge])
        return Standing(self.judge, version, self.thresholds, self.desk.today, tuple(self.open), recent)

    def save(self, alert: Alert) -> None:
        alert = alerts.save(self.db, alert)
        self.alerts = sorted([*(a for a in self.alerts if a.id != alert.id), alert], key=lambda a: a.id)

    def announce(self) -> None:
        today = self.desk.today
        notices = life.notices(self.alerts, today)
        parts = list(self.news)
        if notices:
            slack = self.desk.destinations.of(self.judge)
            item_text = slack.item_text if slack else True
            parts.insert(
                0, messages.about_alerts(self.standing(), notices, self.result, self.series, item_text)
            )
        if not parts:
            return
        message = parts[0]
        for part in parts[1:]:
            message = message.followed_by(part)
        follows_up = notices and not self.news and all(notice is not Notice.OPENED for notice, _ in notices)
        letter = alerts.post(self.db, self.judge, dump(message), notices[0][1].thread if follows_up else None)
        for _, alert in notices:
            self.save(
                replace(alert, notified=today, thread=alert.thread or letter, closed=bool(alert.resolved))
            )

    def _end(self, alert: Alert, how: str) -> None:
        self.save(replace(alert, resolved=self.desk.today, resolution=how, closed=not alert.notified))

    def _apply_rules(self, result: Result, history: list[Result]) -> None:
        holding = rules.replay(history, self.thresholds)
        known = {(alert.version, alert.rule) for alert in self.open if alert.scope == result.kind}
        new = {key: opener for key, opener in holding.items() if key not in known}
        for (version, rule), opener in new.items():
            detail, level = wording.finding(rule, opener, self.thresholds), rules.level_of(rule, result.kind)
            self.save(Alert(self.judge, rule, result.kind, detail, self.desk.today, level, version))
        worse = [rule for _, rule in new if rules.level_of(rule, result.kind).urgent]
        for alert in self.open:
            if alert.level and alert.scope == result.kind and (alert.version, alert.rule) not in holding:
                replaced = worse and not alert.level.urgent
                self._end(alert, f"Replaced by {worse[-1]}." if replaced else "It no longer holds.")

    def _changes(self, before: Result, result: Result) -> tuple[str, ...]:
        found = []
        if before.version != result.version:
            old, new = (versions.definition(self.db, self.judge, one.version) for one in (before, result))
            what = f" ({describe_change(old, new)})" if old and new else ""
            found.append(f"new version {result.version}{what}")
        if before.golden_version and result.golden_version not in (None, before.golden_version):
            sets = (versions.golden_items(self.db, one.golden_version or "") for one in (before, result))
            found.append(f"new golden set {result.golden_version} ({Changes.between(*sets)})")
        return tuple(found)


@contextmanager
def ledger(desk: Desk, judge: str, announce: bool = True) -> Iterator[Ledger]:
    """Without `announce`, what is written waits for the run's later message."""
    config = desk.project.config.judges.get(judge) if isinstance(desk, Workspace) else None
    with desk.store.writing() as db:
        book = Ledger(
            desk, db, judge, config.thresholds if config else Thresholds(), alerts.alerts(db, judge)
        )
        yield book
        if announce:
            book.announce()
