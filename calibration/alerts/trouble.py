"""The words for a judge's worst alert: what happened, how sure that is, and what will clear it. Pure."""

from dataclasses import dataclass
from itertools import takewhile

from calibration.alerts import rules
from calibration.alerts.alert import Alert, Level, Rule
from calibration.alerts.diagnosis import is_plainly_another_judge
from calibration.alerts.status import Status
from calibration.alerts.trend import Trend
from calibration.alerts.wording import (
    ON_WHAT_APPLIES,
    OUTSIDE_CAVEAT,
    figure,
    kappa_name,
    month,
    on_criterion,
    what_little_shows,
)
from calibration.periods import Kind
from calibration.scoring.result import Result
from calibration.text import count, sentence

_KAPPA = "on a scale where 1 is perfect and 0 is guessing"
_UPSHOTS = {
    Level.WATCH: "",
    Level.INVESTIGATE: "Check it before you compare new scores with old ones.",
    Level.RECALIBRATE: "Treat its scores with caution.",
    Level.REBUILD: "Don't rely on its scores.",
}


@dataclass(frozen=True)
class Trouble:
    status: Status
    """Of one criterion."""
    alert: Alert
    trend: Trend | None
    """Of the alert's series."""
    unproven: bool
    """The alert is an earlier version's, and today's has had no say on it."""

    @property
    def summary(self) -> str:
        upshot = _UPSHOTS[self.alert.level or Level.WATCH]
        return " ".join(filter(None, [self._what_happened(), self._figures(), upshot]))

    @property
    def is_mending(self) -> bool:
        """Whether the last result is good, and the alert only waits for that to hold."""
        about_kappa = self.alert.rule in (*rules.THRESHOLD_RULES, Rule.DIP)
        return bool(about_kappa and not self.unproven and self.trend and self.trend.now.value >= self._line)

    @property
    def how_sure(self) -> str:
        alert, trend = self.alert, self.trend
        if alert.rule is Rule.MODEL_CHANGED:
            return "Certain. Its replies name the model."
        if self.unproven or self.is_mending:
            verdict = "Too early to say."
        elif alert.kind is Kind.OUTSIDE:
            verdict = f"Not sure. {OUTSIDE_CAVEAT}"
        elif alert.rule is Rule.UNUSUAL_RUN and trend and is_plainly_another_judge(trend.now):
            verdict = "Fairly sure. It has happened only once, but is far more than chance explains."
        elif alert.rule is Rule.UNUSUAL_RUN:
            verdict = "Not sure. It has happened only once."
        elif alert.rule in (Rule.DIP, *rules.THRESHOLD_RULES) and self._times_under > 1 and trend:
            verdict = self._after_a_streak(trend.now)
        elif alert.rule is Rule.DIP:
            verdict = "Not sure. One result like this can be chance."
        else:
            verdict = "Sure. This is more than chance explains."
        if not trend or self.unproven:
            return verdict
        kappa = figure(trend.now.value, self.status.thresholds)
        needed = self.status.thresholds.recalibrate
        figures = f"Its agreement with people ({kappa_name(trend.now)}) is {kappa}, {_KAPPA}"
        shows = what_little_shows(trend.now, self.status.thresholds)
        return f"{verdict} {figures}; it needs {needed:.2f}. {shows}".rstrip()

    def _after_a_streak(self, now: Result) -> str:
        """New traffic is new evidence. The same cases again show only that it was no fluke of one run."""
        streak, is_dip = f"It has fallen short in {self._streak}", self.alert.rule is Rule.DIP
        if now.kind.on_traffic:
            return (
                f"Not sure. {streak}, but chance could explain that." if is_dip else f"Very sure. {streak}."
            )
        if not is_dip and now.estimate.high < self.status.thresholds.recalibrate:
            return f"Very sure. {streak}."
        lead = "Not sure" if is_dip else "Sure of the known cases, but not of others"
        span = f"anywhere from {now.estimate.low:.2f} to {now.estimate.high:.2f}"
        return f"{lead}. {streak}, on the same cases each time. On others like them it could score {span}."

    @property
    def what_clears_it(self) -> str:
        kind, line = self.alert.kind, self.status.thresholds.recalibrate
        checks = f"{kind.plain}s in a row"
        accepting = "or accepting it as it is now, with judgewatch baseline accept"
        match self.alert.rule:
            case Rule.MODEL_CHANGED:
                return f"The old model's return, {accepting}."
            case Rule.DRIFT | Rule.DECLINE if (
                kind is Kind.CANARY and self.alert.version != self.status.version
            ):
                return "Accepting it as it is now, with judgewatch baseline accept."
            case Rule.DRIFT | Rule.DECLINE if kind is Kind.CANARY:
                return f"{rules.ORDINARY_CYCLES} {checks} with its old verdicts, {accepting}."
            case Rule.UNUSUAL_RUN:
                return "One weekly check with its usual verdicts."
            case Rule.DECLINE:
                return f"One {kind.plain} with no further fall."
            case Rule.BIAS:
                return "A recalibration that finds no bias."
            case Rule.DIP if kind is Kind.CANARY:
                return f"{rules.CANARY_MEMORY} {checks} with a kappa of {line:.2f} or more."
        if self.unproven or kind.quarterly or self.alert.rule is Rule.DIP:
            whose = " of today's version" if self.unproven else ""
            return f"One {kind.plain}{whose} with a kappa of {line:.2f} or more."
        edit = " If you edit the judge, one is enough."
        return (
            f"2 {checks} with a kappa of {line + rules.CLEAR_MARGIN:.2f} or more, or 4 with {line:.2f}.{edit}"
        )

    @property
    def _line(self) -> float:
        return rules.line_of(self.alert.rule, self.status.thresholds)

    @property
    def _times_under(self) -> int:
        newest_first = reversed(self.status.shown(self.alert.kind).cycles)
        return len(list(takewhile(lambda one: one.value < self.status.thresholds.recalibrate, newest_first)))

    @property
    def _streak(self) -> str:
        kind = self.alert.kind
        return f"{count(self._times_under, kind.plain)} in a row"

    def _what_happened(self) -> str:
        alert, trend, today = self.alert, self.trend, self.status.today
        name, about = self.status.judge, on_criterion(alert.criterion)
        where = " on live traffic" if alert.kind.on_traffic else ""
        fallen = trend is not None and trend.before is not None
        began = trend.lately[0].date if trend and fallen else alert.opened
        since = f"Since {month(min(began, alert.opened), today)}"
        if self.unproven:
            return self._awaiting_proof()
        if self.is_mending:
            return f"{name} is doing better{about}{where}, but that has yet to hold."
        match alert.rule:
            case Rule.MODEL_CHANGED:
                return (
                    f"Since {month(alert.opened, today)}, the provider answers for {name} with another model."
                )
            case Rule.UNUSUAL_RUN:
                return (
                    f"In one weekly check, {name} changed more of its verdicts{about} than it usually does."
                )
            case Rule.DRIFT if not fallen:
                return f"{since}, {name} gives other verdicts{about} on the same cases."
            case Rule.BIAS:
                flaws = self.status.flaws
                return f"{name} has a bias{about}" + "".join(f": {flaw.symptom}" for flaw in flaws[:1]) + "."
            case Rule.DIP:
                return f"{name} may agree with your reviewers too rarely{about}{where}."
        if not (trend and fallen):
            return f"{name} agrees with your reviewers too rarely{about}{where}."
        how = "less and less" if trend.is_gradual else "less than it did"
        return f"{since}, {name} agrees with your reviewers {how}{about}{where}."

    def _awaiting_proof(self) -> str:
        status, kind = self.status, self.alert.kind
        lead = f"Another version of {status.judge} fell short{on_criterion(self.alert.criterion)}."
        golden = [one for one in status.own_results if one.kappa and not one.kind.on_traffic]
        if golden and golden[-1].value >= status.thresholds.recalibrate:
            where = "on live traffic" if kind.on_traffic else f"by a {kind.plain}"
            return f"{lead} Today's version passes the known cases, but is not yet confirmed {where}."
        return f"{lead} Today's version has yet to prove itself."

    def _figures(self) -> str:
        trend = self.trend
        if not trend or self.unproven or self.alert.rule is Rule.BIAS:
            return ""
        now, before = trend.now, trend.before
        words = tally(now, before if before and _errors(before) < _errors(now) else None)
        if not self.status.is_recent(now):
            return f"As of {now.date}, {words.replace(' now ', ' ')}."
        return sentence(words)


def tally(result: Result, before: Result | None = None) -> str:
    """How often it is wrong, as a count where every item counts alike."""
    score = result.score
    now = " now" if before else ""
    where = f", often {ON_WHAT_APPLIES}" if result.errs_on_what_applies else ""
    if result.kind.on_traffic:
        was = f", up from {_errors(before):.0%}" if before else ""
        what = "exact scores" if score.scale.ordinal else "verdicts"
        return f"people{now} disagree with about {_errors(result):.0%} of its {what}{was}{where}"
    was = f", up from {before.score.wrong:,}" if before else ""
    was += f" of {before.score.labelled:,}" if before and before.score.labelled != score.labelled else ""
    cases = f"{score.wrong:,} of {score.labelled:,} known cases"
    if score.scale.ordinal:
        return f"it{now} scores {cases} differently from people{was}{where}"
    return f"it{now} gets {cases} wrong{was}{where}"


def _errors(result: Result) -> float:
    score = result.score
    return score.error_rate if result.kind.on_traffic else score.wrong / score.labelled
