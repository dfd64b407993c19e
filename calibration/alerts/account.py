"""The account of a criterion's worst alert: its rule's words, with the figures and what has come since."""

from dataclasses import dataclass
from functools import cached_property

from calibration.alerts import rules, schedule
from calibration.alerts.alert import Alert, Rule
from calibration.alerts.rules.base import QualityRule, Trouble
from calibration.alerts.status import Status
from calibration.alerts.wording import ON_WHAT_APPLIES, figure, kappa_name, what_little_shows
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scoring.result import Result
from calibration.text import sentence

_KAPPA = "on a scale where 1 is perfect and 0 is guessing"
_UPSHOTS = {
    Level.WATCH: "",
    Level.INVESTIGATE: "Check it before you compare new scores with old ones.",
    Level.RECALIBRATE: "Treat its scores with caution.",
    Level.REBUILD: "Don't rely on its scores.",
}


@dataclass(frozen=True)
class Account:
    status: Status
    """Of one criterion."""
    alert: Alert

    @property
    def rule(self) -> QualityRule:
        return rules.QUALITY[self.alert.rule]

    @cached_property
    def trouble(self) -> Trouble:
        return self.status.trouble(self.alert)

    @cached_property
    def is_unproven(self) -> bool:
        """Whether the alert is an earlier version's, and today's has had no say on it."""
        return self.alert.rule in rules.THRESHOLD_RULES and schedule.awaits_proof(
            self.status, self.alert.kind
        )

    @property
    def result(self) -> Result | None:
        """Its series' newest; or of a version that has yet to prove itself, its last on the golden set."""
        if not self.is_unproven:
            return self.trouble.trend.now if self.trouble.trend else None
        golden = (one for one in self.status.blind_results if not one.kind.on_traffic)
        return max(golden, key=lambda one: one.id, default=None)

    @property
    def is_mending(self) -> bool:
        """Whether the last result is good, and the alert only waits for that to hold."""
        trend = self.trouble.trend
        is_about_kappa = self.alert.rule in (*rules.THRESHOLD_RULES, Rule.DIP)
        is_good = trend is not None and trend.now.value >= self.rule.line(self.status.thresholds)
        return is_about_kappa and is_good and not self.is_unproven

    @property
    def summary(self) -> str:
        upshot = _UPSHOTS[self.alert.level or Level.WATCH]
        return " ".join(filter(None, [self._what_happened(), self._figures(), upshot]))

    @property
    def how_sure(self) -> str:
        return (
            "Too early to say." if self.is_unproven or self.is_mending else self.rule.how_sure(self.trouble)
        )

    @property
    def figure(self) -> str:
        trend, thresholds = self.trouble.trend, self.status.thresholds
        if not trend or self.is_unproven or self.alert.rule is Rule.MODEL_CHANGED:
            return ""
        kappa = figure(trend.now.value, thresholds)
        figures = f"Its agreement with people ({kappa_name(trend.now)}) is {kappa}, {_KAPPA}"
        return (
            f"{figures}; it needs {thresholds.recalibrate:.2f}. "
            f"{what_little_shows(trend.now, thresholds)}".rstrip()
        )

    @property
    def what_clears_it(self) -> str:
        kind, line = self.status.setup.serving(self.alert.kind), self.status.thresholds.recalibrate
        if kind is self.alert.kind and not self.is_unproven:
            return self.rule.what_clears_it(self.trouble)
        return f"One {kind.one} of today's version with a kappa of {line:.2f} or more."

    def _what_happened(self) -> str:
        if self.is_unproven:
            return self._awaiting_proof()
        if self.is_mending:
            return f"{self.status.judge} is doing better{self.trouble.about_where}, but that has yet to hold."
        return self.rule.what_happened(self.trouble)

    def _awaiting_proof(self) -> str:
        status, kind = self.status, self.alert.kind
        lead = f"Another version of {status.judge} fell short{self.trouble.about}."
        if self.result and self.result.value >= status.thresholds.recalibrate:
            where = "on live traffic" if kind.on_traffic else f"by a {kind.one}"
            return f"{lead} Today's version passes the golden set, but is not yet confirmed {where}."
        return f"{lead} Today's version has yet to prove itself."

    def _figures(self) -> str:
        trend = self.trouble.trend
        if not trend or self.is_unproven or self.alert.rule is Rule.BIAS:
            return ""
        now, before = trend.now, trend.before
        words = tally(now, before if before and _errors(before) < _errors(now) else None)
        if not self.status.is_recent(now):
            return f"As of {now.date}, {words.replace(' now ', ' ')}."
        return sentence(words)


def telling_result(part: Status) -> Result | None:
    """The one that a criterion's story is about. All evidence for the story starts from it."""
    if not part.level:
        return None
    if part.worst:
        return Account(part, part.worst).result
    recent = (one for one in part.blind_results if part.is_recent(one))
    return max(recent, key=lambda one: (one.date, one.kind is Kind.CANARY, one.id))


def tally(result: Result, before: Result | None = None) -> str:
    """How often it is wrong, as a count where every item counts alike."""
    score = result.score
    now = " now" if before else ""
    where = f", often {ON_WHAT_APPLIES}" if result.errs_on_what_applies else ""
    if result.kind.on_traffic:
        was = f", up from {_errors(before):.0%}" if before else ""
        what = "exact scores" if score.scale.ordinal else "verdicts"
        share = f"about {_errors(result):.0%}" if _errors(result) >= 0.005 else "next to none"
        return f"people{now} disagree with {share} of its {what}{was}{where}"
    was = f", up from {before.score.wrong:,}" if before else ""
    was += f" of {before.score.labelled:,}" if before and before.score.labelled != score.labelled else ""
    cases = f"{score.wrong:,} of {score.labelled:,} golden-set items"
    if score.scale.ordinal:
        return f"it{now} scores {cases} differently from people{was}{where}"
    return f"it{now} gets {cases} wrong{was}{where}"


def _errors(result: Result) -> float:
    score = result.score
    return score.error_rate if result.kind.on_traffic else score.wrong / score.labelled
