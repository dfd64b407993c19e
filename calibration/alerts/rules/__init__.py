"""The rules, a file for each. All are pure.

Those on quality are replayed over a whole series, so a late or corrected label opens and resolves exactly
what it would have, had it come on time.
"""

from collections.abc import Iterable

from calibration.alerts.alert import Rule
from calibration.alerts.rules.bad_data import BadData
from calibration.alerts.rules.base import PipelineRule, QualityRule
from calibration.alerts.rules.below_rebuild import BelowRebuild
from calibration.alerts.rules.below_recalibrate import BelowRecalibrate
from calibration.alerts.rules.bias import Bias
from calibration.alerts.rules.decline import Decline
from calibration.alerts.rules.dip import Dip
from calibration.alerts.rules.drift import Drift
from calibration.alerts.rules.events import BadConfig, CycleMissed, JudgeFailed, ModelRetiring
from calibration.alerts.rules.model_changed import ModelChanged
from calibration.alerts.rules.no_traffic import NoTraffic
from calibration.alerts.rules.review_overdue import ReviewOverdue
from calibration.alerts.rules.state import State
from calibration.alerts.rules.traffic_shift import TrafficShift
from calibration.alerts.rules.unusual_run import UnusualRun
from calibration.levels import Level
from calibration.periods import Kind
from calibration.scoring.result import Result

# A rule may look at what those before it have opened.
QUALITY: dict[Rule, QualityRule] = {
    rule.name: rule()
    for rule in (Drift, Decline, UnusualRun, ModelChanged, Bias, BelowRecalibrate, BelowRebuild, Dip)
}
PIPELINE: dict[Rule, PipelineRule] = {
    rule.name: rule()
    for rule in (
        JudgeFailed,
        BadConfig,
        CycleMissed,
        ModelRetiring,
        ReviewOverdue,
        NoTraffic,
        BadData,
        TrafficShift,
    )
}
THRESHOLD_RULES = (Rule.BELOW_RECALIBRATE, Rule.BELOW_REBUILD)
BASELINE_RULES = tuple(name for name, rule in QUALITY.items() if rule.rests_on_baseline)


def level_of(rule: Rule, kind: Kind) -> Level:
    return QUALITY[rule].level_on(kind)


class Watch(State):
    """Plays the rules on quality over a series, in period order."""

    def replay(self, results: Iterable[Result]) -> dict[tuple[str, Rule], Result]:
        for result in results:
            self.see(result)
        return self.open

    def see(self, result: Result) -> None:
        if not result.sound:
            return
        if result.cycle:
            self.cycles.append(result)
        lineage = self.lineage(result.version)
        self.series = [cycle for cycle in self.cycles if self.lineage(cycle.version) == lineage]
        for name in BASELINE_RULES if result.kind is Kind.CANARY else ():
            opener = self.opener(name, result)
            if opener and any(one.parts(opener, result) for one in self.acceptances(result.version)):
                self.clear(name, result)
        for rule in QUALITY.values():
            rule.test(self, result)
