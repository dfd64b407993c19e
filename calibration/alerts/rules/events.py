"""The rules whose alerts an event raises, and that have no test of their own."""

from calibration.alerts.alert import Alert, Rule
from calibration.alerts.rules.base import PipelineRule, Step


class JudgeFailed(PipelineRule):
    name, headline = Rule.JUDGE_FAILED, "a run failed"


class BadConfig(PipelineRule):
    name, headline = Rule.BAD_CONFIG, "the config can't be read"


class CycleMissed(PipelineRule):
    name, headline = Rule.CYCLE_MISSED, "a scheduled check was missed"
    is_only_news = True

    def advice(self, alert: Alert) -> Step:
        return Step("Check that the scheduler stays up. This alert ends by itself after a day.")


class ModelRetiring(PipelineRule):
    name, headline = Rule.MODEL_RETIRING, "its model is about to be retired"

    def advice(self, alert: Alert) -> Step:
        return Step.run("Move to another model, then test it.", f"recalibrate {alert.judge}")
