"""Writes a result, the alerts that follow from it and the one message about them, in one transaction."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

from calibration.alerts import life
from calibration.alerts.life import Notice
from calibration.alerts.standing import Standing, Terms
from calibration.data.golden import Changes
from calibration.jobs import standings
from calibration.jobs.workspace import Desk
from calibration.judges.judge import describe_change
from calibration.notify import messages
from calibration.periods import Kind
from calibration.records.alerts import Alert, Rule, Scope
from calibration.records.messages import Message
from calibration.records.results import Result
from calibration.records.series import Series
from calibration.store import alerts, golden_sets, letters, results, settings, versions
from calibration.store.database import Db


@dataclass
class Ledger:
    desk: Desk
    db: Db
    judge: str
    alerts: list[Alert]
    """The judge's alerts that are not closed."""
    result: Result | None = None
    series: Series = field(default_factory=Series)
    """The one that the result has joined."""
    news: list[Message] = field(default_factory=list)
    """What to say even if no alert changes."""

    @property
    def open(self) -> list[Alert]:
        return [alert for alert in self.alerts if not alert.resolved]

    @cached_property
    def terms(self) -> Terms:
        return standings.terms_of(self.desk, self.judge, versions.all_uses(self.db))

    def standing(self) -> Standing:
        return standings.read(self.desk, self.db, [self.judge], self.open)[0]

    def raise_(self, rule: Rule, scope: Scope, detail: str) -> None:
        """Open an alert about a failure, or bring the open one's detail up to date."""
        if (
            scope.kind is Kind.RECALIBRATION
            and rule is not Rule.CYCLE_MISSED
            and self._open(rule, Scope.of(Kind.CANARY))
        ):
            return  # A dead key or a bad golden set stops the canary as well, and one alert will do.
        same = self._open(rule, scope)
        self.save(
            replace(same, detail=detail) if same else Alert(self.judge, rule, scope, detail, self.desk.today)
        )

    def raise_anew(self, rule: Rule, scope: Scope, detail: str) -> None:
        """For a second event of the same sort, of which people must hear too."""
        self.resolve(
            lambda a: (a.rule, a.scope) == (rule, scope) and a.detail != detail, "A newer one follows."
        )
        self.raise_(rule, scope, detail)

    def resolve(self, which: Callable[[Alert], bool], how: str) -> None:
        for alert in filter(which, self.open):
            self.save(alert.ended(self.desk.today, how))

    def succeeded(self, scope: Scope) -> None:
        """Resolve the alerts about a scope's failures."""
        self.resolve(
            lambda a: not a.level and a.scope == scope and a.rule is not Rule.CYCLE_MISSED, "It works again."
        )

    def record(self, result: Result) -> Result:
        """Store a result as its period's cycle, if it is the first conclusive one, and apply the rules."""
        others = results.series(self.db, self.judge, result.kind).without_batch(result.batch)
        is_first = not others.of(result.version).has_cycle(result.period)
        result = replace(result, cycle=result.kappa is not None and is_first)
        self.series = others.with_result(result)
        if before := self.series.before(result).newest:
            result = replace(result, changes=self._changes(before, result))
        self.reconcile([result.kind], self.series)
        level = life.level(self.open, [result], self.desk.today) or self.standing().level
        self.result = results.add(self.db, replace(result, level=level))
        return self.result

    def reconcile(self, kinds: Iterable[Kind], series: Series | None = None) -> None:
        """Make the open alerts those that follow from the results and today's config."""
        for alert in list(
            standings.changes(self.desk, self.db, self.judge, self.alerts, self.terms, kinds, series)
        ):
            self.save(alert)

    def reconcile_all(self) -> None:
        self.reconcile(Kind)
        settings.keep(self.db, standings.RECONCILED + self.judge, standings.stamp(self.terms))

    def save(self, alert: Alert) -> None:
        if alert not in self.alerts:
            alert = alerts.save(self.db, alert)
            self.alerts = sorted([*(a for a in self.alerts if a.id != alert.id), alert], key=lambda a: a.id)

    def announce(self) -> None:
        today = self.desk.today
        self.resolve(lambda alert: life.has_passed(alert, today), "The schedule has caught up.")
        notices, parts = life.notices(self.alerts, today), list(self.news)
        if notices:
            slack = self.desk.destinations.of(self.judge)
            item_text = slack.item_text if slack else True
            parts.insert(
                0, messages.about_alerts(self.standing(), notices, self.result, self.series, item_text)
            )
        if not parts:
            return
        follows_up = notices and not self.news and all(notice is not Notice.OPENED for notice, _ in notices)
        thread = notices[0][1].thread if follows_up else None
        letter = letters.post(self.db, self.judge, reduce(Message.followed_by, parts), thread)
        for _, alert in notices:
            self.save(
                replace(alert, notified=today, thread=alert.thread or letter, closed=bool(alert.resolved))
            )

    def _open(self, rule: Rule, scope: Scope) -> Alert | None:
        return next((alert for alert in self.open if (alert.rule, alert.scope) == (rule, scope)), None)

    def _changes(self, before: Result, result: Result) -> tuple[str, ...]:
        found = []
        if before.version != result.version:
            old, new = (versions.definition(self.db, self.judge, one.version) for one in (before, result))
            what = f" ({describe_change(old, new)})" if old and new else ""
            found.append(f"new version {result.version}{what}")
        was, now = (one.asked.golden_version if one.asked else "" for one in (before, result))
        if was != now:
            changes = Changes.between(golden_sets.items(self.db, was), golden_sets.items(self.db, now))
            found.append(f"new golden set {now} ({changes})")
        return tuple(found)


@contextmanager
def ledger(desk: Desk, judge: str, announce: bool = True) -> Iterator[Ledger]:
    """Without `announce`, what is written waits for the run's later message."""
    with desk.store.writing() as db:
        book = Ledger(desk, db, judge, alerts.alerts(db, judge))
        yield book
        if announce:
            book.announce()
