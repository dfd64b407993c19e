"""What a rule is: its test, its words, its advice and what clears it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from calibration.alerts.alert import Alert, Rule, Scope
from calibration.alerts.history import History
from calibration.alerts.measure_words import Flaw
from calibration.alerts.rules.state import State
from calibration.alerts.setup import Setup
from calibration.alerts.trend import Trend
from calibration.alerts.wording import figure, kappa_name, month, on_criterion
from calibration.config import JudgeConfig, Thresholds
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scales import UNNAMED
from calibration.scoring.result import Result
from calibration.text import sentence

ACCEPTING = "accepting it as it is now, with judgewatch baseline accept"

_COMMANDS = {
    Kind.CANARY: "canary {}",
    Kind.SPOT_CHECK: "spot-check {}",
    Kind.RECALIBRATION: "recalibrate {}",
    Kind.EXPERT_REVIEW: "follow-up",
    Kind.OUTSIDE: "labels pull {}",
}


@dataclass(frozen=True)
class Step:
    advice: str
    command: str | None = None

    @classmethod
    def run(cls, advice: str, command: str) -> "Step":
        return cls(advice, f"judgewatch {command}")

    @classmethod
    def rerun(cls, advice: str, judge: str, kind: Kind | None) -> "Step":
        return cls.run(advice, _COMMANDS[kind].format(judge) if kind else "follow-up")


@dataclass(frozen=True)
class Finding:
    """An alert that should be open."""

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


@dataclass(frozen=True)
class Evidence:
    """The result that opened an alert, and its series' newest."""

    opener: Result
    now: Result
    thresholds: Thresholds
    config: JudgeConfig | None = None

    @property
    def kappa(self) -> str:
        """Its name, to begin a sentence."""
        return sentence(kappa_name(self.opener))[:-1]

    @property
    def value(self) -> str:
        return f"{figure(self.opener.value, self.thresholds)} in {place_of(self.opener)}"

    @property
    def since(self) -> str:
        """A sentence to add, if there is a later kappa."""
        now = self.now
        if now is self.opener or not now.kappa:
            return ""
        return f" The latest {kappa_name(now)} is {figure(now.value, self.thresholds)}, in {place_of(now)}."

    def is_still_under(self, line: float) -> bool:
        return bool(self.now.kappa) and self.now.value < line


def place_of(result: Result) -> str:
    return f"{result.kind.words} {result.period}" if result.version else "this audit"


@dataclass(frozen=True)
class Trouble:
    """An open alert about one criterion's quality, with all that its words need."""

    alert: Alert
    thresholds: Thresholds
    today: date
    trend: Trend | None
    """Of the alert's series."""
    times_under: int
    """Its last cycles in a row that were under the threshold."""
    flaws: Sequence[Flaw]
    is_carried_over: bool
    """Whether it opened against an earlier baseline."""

    @property
    def about(self) -> str:
        return on_criterion(self.alert.criterion)

    @property
    def about_where(self) -> str:
        return self.about + (" on live traffic" if self.alert.kind.on_traffic else "")

    @property
    def has_fallen(self) -> bool:
        return self.trend is not None and self.trend.before is not None

    @property
    def since(self) -> str:
        began = self.trend.lately[0].date if self.trend and self.has_fallen else self.alert.opened
        return f"Since {month(min(began, self.alert.opened), self.today)}"

    @property
    def checks_in_a_row(self) -> str:
        return f"{self.alert.kind.several} in a row"

    @property
    def streak(self) -> str:
        return f"It has fallen short in {self.times_under} {self.checks_in_a_row}"


class QualityRule:
    """A rule on how well a judge agrees with people. Its state is replayed from the whole series."""

    name: Rule
    level: Level
    rests_on_baseline = False
    """Whether, on the canary, accepting a new baseline ends it."""

    def level_on(self, kind: Kind) -> Level:
        return self.level

    def line(self, thresholds: Thresholds) -> float:
        return thresholds.recalibrate

    def test(self, state: State, result: Result) -> None:
        """Opens or clears it for a series' next result."""
        raise NotImplementedError

    def detail(self, evidence: Evidence) -> str:
        """Why it opened, with the figures."""
        raise NotImplementedError

    def subject(self, kind: Kind) -> str:
        """What it says, in a few plain words."""
        return f"it fell short on {'live traffic' if kind.on_traffic else 'the golden set'}"

    def what_happened(self, trouble: Trouble) -> str:
        judge = trouble.alert.judge
        if not (trouble.trend and trouble.has_fallen):
            return f"{judge} agrees with your reviewers too rarely{trouble.about_where}."
        how = "less and less" if trouble.trend.is_gradual else "less than it did"
        return f"{trouble.since}, {judge} agrees with your reviewers {how}{trouble.about_where}."

    def how_sure(self, trouble: Trouble) -> str:
        return "Sure. This is more than chance explains."

    def what_clears_it(self, trouble: Trouble) -> str:
        raise NotImplementedError

    def advice(self, trouble: Trouble) -> Step | None:
        """Where the diagnosis gives none. None leaves it to the search for a fix."""
        if trouble.alert.level is Level.WATCH:
            return Step(f"Wait for the next {trouble.alert.kind.one}, which will tell.")
        return None


class PipelineRule:
    """A rule on whether the checks can do their work. Its alerts have no level."""

    name: Rule
    headline: str
    is_only_news = False
    """Whether there is nothing to mend."""

    def find(self, history: History, kind: Kind, setup: Setup) -> Iterator[Finding]:
        """Those that follow from a history. The others are raised by a failure, and ended by a success."""
        return iter(())

    def what_happened(self, alert: Alert) -> str:
        """In a few plain words."""
        return self.headline

    def advice(self, alert: Alert) -> Step:
        mend = "Mend the cause, which judgewatch check can test, then run it again."
        return Step.rerun(mend, alert.judge, alert.scope.kind)
