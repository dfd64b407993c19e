"""Writes results, the alerts that follow from them and the one message about them, in one transaction."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, reduce

from calibration.alerts import notify_policy
from calibration.alerts.alert import Alert, Level, Rule, Scope, worst_level
from calibration.alerts.message import Message
from calibration.alerts.status import Setup, Status
from calibration.config import SLACK
from calibration.cycles import statuses
from calibration.cycles.workspace import Desk
from calibration.inputs.golden import Changes
from calibration.inputs.items import EDITION, is_shown_anew
from calibration.judges.definitions import describe_change
from calibration.notify import channels, compose
from calibration.periods import Kind
from calibration.scales import UNNAMED
from calibration.scoring.result import Result, edit_of, failures
from calibration.scoring.series import Series
from calibration.store import alerts, deliveries, golden_sets, results, settings, versions
from calibration.store.database import Db
from calibration.text import count

_FAIL_TOGETHER: dict[Kind | None, tuple[Kind, ...]] = {
    Kind.RECALIBRATION: (Kind.CANARY,),
    Kind.OUTSIDE: (Kind.SPOT_CHECK, Kind.CANARY),
}


@dataclass(frozen=True)
class _Setting:
    """The versions of the judge and of the golden set behind a result."""

    version: str
    golden: str = ""
    rendering: int = EDITION

    @classmethod
    def of(cls, result: Result) -> "_Setting":
        asked = result.asked
        if not asked:
            return cls(result.version)
        return cls(result.version, asked.golden_version, asked.rendering)


@dataclass
class Ledger:
    desk: Desk
    db: Db
    judge: str
    alerts: list[Alert]
    """The judge's alerts that are not closed."""
    results: list[Result] = field(default_factory=list)
    """Those of one run or batch, for each criterion."""
    to_report: Sequence[Result] = ()
    """Those that people are waiting for, whatever they show."""
    revised: bool = False
    news: list[Message] = field(default_factory=list)
    """What to say even if no alert changes."""

    @property
    def open(self) -> list[Alert]:
        return [alert for alert in self.alerts if not alert.resolved]

    @cached_property
    def setup(self) -> Setup:
        return statuses.setup_of(self.desk, self.judge, versions.all_uses(self.db))

    def status(self) -> Status:
        return statuses.read(self.desk, self.db, [self.judge], self.open)[0]

    def raise_(self, rule: Rule, scope: Scope, detail: str, criterion: str = UNNAMED) -> None:
        """Open an alert about a failure, or bring the open one's detail up to date."""
        # A dead key, a bad golden set or a source that is down stops two cycles, and one alert will do.
        twins = _FAIL_TOGETHER.get(scope.kind, ()) if rule is not Rule.CYCLE_MISSED else ()
        if any(self._open(rule, Scope.of(twin), criterion) for twin in twins):
            return
        same = self._open(rule, scope, criterion)
        self.save(
            replace(same, detail=detail)
            if same
            else Alert(self.judge, rule, scope, detail, self.desk.today, criterion=criterion)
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

    def succeeded(self, scope: Scope, but: Collection[str] = ()) -> None:
        """Resolve the alerts about a scope's failures, but for those of some criteria."""
        self.resolve(
            lambda a: (
                not a.level
                and a.scope == scope
                and a.rule is not Rule.CYCLE_MISSED
                and a.criterion not in but
            ),
            "It works again.",
        )

    def note_run(self, scored: Sequence[Result]) -> None:
        """Raise an alert for each criterion that a run left inconclusive, or one if it left all so."""
        kind, failed = scored[0].kind, dict(failures(scored))
        if UNNAMED not in failed:
            self.succeeded(Scope.of(kind), but=failed)
        unlabelled = {
            one.criterion for one in scored if one.criterion and one.asked and one.asked.lacks_labels
        }
        for criterion, reason in failed.items():
            rule = Rule.BAD_DATA if criterion in unlabelled else Rule.JUDGE_FAILED
            self.raise_(rule, Scope.of(kind), f"The {kind.words} is inconclusive: {reason}", criterion)

    def record(self, scored: Sequence[Result]) -> list[Result]:
        """Store a run's results, and apply the rules. A period's first with a kappa is its cycle."""
        series = stored = results.series(self.db, self.judge, scored[0].kind)
        placed = []
        changes = cache(self._changes)
        for result in scored:
            others = stored.superseded_by(result).on(result.criterion).of(result.version)
            result = replace(
                result,
                cycle=result.sound and not any(_is_cycle_before(one, result) for one in others.results),
            )
            earlier = stored.with_result(result).before(result)
            # A new criterion's first result says what changed too.
            if before := earlier.on(result.criterion).newest or earlier.newest:
                what, same_items = changes(_Setting.of(before), _Setting.of(result))
                result = replace(result.with_detail(same_items=True) if same_items else result, changes=what)
            result = self._with_edits(result, earlier)
            placed.append(result)
            series = series.with_result(result)
        self.reconcile([scored[0].kind], series)
        self.results = [results.add(self.db, replace(one, level=self._level(one))) for one in placed]
        return self.results

    def reconcile(self, kinds: Iterable[Kind], series: Series | None = None) -> None:
        """Make the open alerts those that follow from the results and today's config."""
        for alert in list(
            statuses.changes(self.desk, self.db, self.judge, self.alerts, self.setup, kinds, series)
        ):
            self.save(alert)

    def reconcile_all(self) -> None:
        self.reconcile(Kind)
        settings.keep(self.db, statuses.RECONCILED + self.judge, statuses.stamp(self.setup))

    def save(self, alert: Alert) -> None:
        if alert not in self.alerts:
            alert = alerts.save(self.db, alert)
            self.alerts = sorted([*(a for a in self.alerts if a.id != alert.id), alert], key=lambda a: a.id)

    def announce(self) -> None:
        """Post one message, if the story has changed or there is other news."""
        today = self.desk.today
        self.resolve(lambda alert: notify_policy.has_passed(alert, today), "The schedule has caught up.")
        told, letter = notify_policy.news(self.alerts, today), None
        if told or self.news or self.to_report:
            status = self.status()
            parts = [compose.about_story(status, told, self.results)] if told else []
            if self.to_report:
                parts.append(compose.about_results(status, self.to_report, self.revised, alone=not told))
            follows_up = told and not (told.opened or self.news or self.to_report)
            readers = self._channels(told)
            still_told = self._channels(notify_policy.News(opened=self.open)) if self.open else []
            message = replace(
                reduce(Message.followed_by, parts + self.news),
                level=status.level,
                is_story=bool(told),
                ends=tuple(name for name in readers if name not in still_told),
            )
            thread = told.alerts[0].thread if follows_up else None
            letter = deliveries.post(self.db, self.judge, message, readers, thread)
        for alert in notify_policy.after(told, self.alerts, today, letter):
            self.save(alert)

    def retell(self, names: Collection[str]) -> None:
        """Tell channels that are new of the story so far. If it has changed, all will hear of it anyway."""
        today = self.desk.today
        waiting = {letter.id for letter in deliveries.unsent(self.db) if letter.channel == SLACK}
        heard = [alert for alert in self.open if alert.notified and not notify_policy.silenced(alert, today)]
        if SLACK in names:
            deliveries.unthread(self.db, self.judge)
        missed = [
            name
            for name in self._channels(notify_policy.News(opened=heard))
            if name in names and not (name == SLACK and all(alert.thread in waiting for alert in heard))
        ]
        letter = None
        if heard and missed and not notify_policy.news(self.alerts, today):
            status = self.status()
            message = compose.about_story(status, notify_policy.News(opened=heard), ())
            letter = deliveries.post(self.db, self.judge, replace(message, level=status.level), missed)
        for alert in self.open if SLACK in missed else ():
            self.save(replace(alert, thread=letter))

    def _channels(self, told: notify_policy.News) -> list[str]:
        """Whoever heard of an alert hears of its end. A failure that stops work ranks as `investigate`."""
        stops = any(alert.blocks for alert in told.alerts)
        levels = [
            alert.level or (Level.INVESTIGATE if alert.blocks else Level.WATCH) for alert in told.alerts
        ]
        level = max(levels, key=lambda one: one.rank, default=Level.OK)
        # With no channel to take it, a message is printed.
        return channels.wanting(self.desk.destinations.of(self.judge), level, stops) or [SLACK]

    def _open(self, rule: Rule, scope: Scope, criterion: str) -> Alert | None:
        return next(
            (a for a in self.open if (a.rule, a.scope, a.criterion) == (rule, scope, criterion)), None
        )

    def _level(self, result: Result) -> Level | None:
        own = [alert for alert in self.open if alert.bears_on(result.criterion)]
        return (
            worst_level(own)
            or (Level.OK if result.counts else None)
            or self.status().on(result.criterion).level
        )

    def _with_edits(self, result: Result, earlier: Series) -> Result:
        """Names the judge's files that were edited since its version's last result."""
        if not (result.asked and result.asked.code):
            return result
        before = earlier.of(result.version).sound[-1:]
        before = before or results.series(self.db, self.judge, Kind.CANARY).of(result.version).sound[:1]
        edited = tuple(name for one in before for name in result.files_edited_since(one))
        said = [edit_of(edited)] if edited else []
        return replace(result.with_detail(edited=edited), changes=(*said, *result.changes))

    def _changes(self, before: _Setting, after: _Setting) -> tuple[tuple[str, ...], bool]:
        """In words; and whether a new golden set has mostly the same items as the old."""
        found, same_items = [], False
        if before.version != after.version:
            old, new = (versions.definition(self.db, self.judge, one.version) for one in (before, after))
            what = f" ({describe_change(old, new)})" if old and new else ""
            found.append(f"new version {after.version}{what}")
        if (before.golden, before.rendering) == (after.golden, after.rendering):
            return tuple(found), same_items
        old_items, items = (golden_sets.items(self.db, one.golden) for one in (before, after))
        former = versions.former_names(self.db, self.judge)
        changes = Changes.between([item.under_new_names(former) for item in old_items], items)
        strangers = len(changes.edited) + max(len(changes.added), len(changes.removed))
        anew = sum(is_shown_anew(item.fields, before.rendering, self.setup.adds_context) for item in items)
        if changes.listed or (before.golden != after.golden and not (anew or former)):
            found.append(f"new golden set {after.golden} ({changes})")
        if anew:
            what = "more of the transcripts" if before.rendering == 1 else "the context"
            found.append(
                f"judgewatch now shows the judge {what} of {count(anew, 'item')}, "
                "so their baseline was made again"
            )
        return tuple(found), not anew and strangers <= max(len(old_items), len(items)) / 2


def _is_cycle_before(other: Result, result: Result) -> bool:
    """A canary's first kappa is a cycle, even if its week had one while the labels were awaited."""
    return other.cycle and other.period == result.period and bool(other.kappa or not result.kappa)


@contextmanager
def ledger(desk: Desk, judge: str, announce: bool = True) -> Iterator[Ledger]:
    """Without `announce`, what is written waits for the run's later message."""
    with desk.store.writing() as db:
        book = Ledger(desk, db, judge, alerts.alerts(db, judge))
        yield book
        if announce:
            book.announce()
