"""The top level of judgewatch.yaml."""

from typing import Self

from pydantic import (
    Field,
    model_validator,
)

from calibration.config.channel_keys import Destinations, Notify, SlackConfig
from calibration.config.judge_keys import JudgeConfig
from calibration.config.values import Cron, JudgeName, Section, Variable, Zone
from calibration.errors import suggest


class Schedules(Section):
    canary: Cron = "0 6 * * 1"
    spot_check: Cron = "0 7 1 * *"
    recalibration: Cron = "0 8 1 1,4,7,10 *"
    follow_up: Cron = "0 9 * * *"


class Config(Section):
    store: str = "judgewatch.duckdb"
    store_wait_seconds: float = Field(default=30, ge=0)
    timezone: Zone = "UTC"
    schedules: Schedules = Field(default_factory=Schedules)
    slack: SlackConfig | None = None
    notify: Notify = ()
    heartbeat_url_env: Variable | None = None
    dask_address: str | None = None
    keep_text_days: int | None = Field(default=None, ge=1, le=36_500)
    judges: dict[JudgeName, JudgeConfig] = Field(min_length=1)

    @property
    def destinations(self) -> Destinations:
        own = {name: judge.slack.over(self.slack) for name, judge in self.judges.items() if judge.slack}
        notify = {"": self.notify} | {name: judge.notify for name, judge in self.judges.items()}
        return Destinations(self.slack, own, {name: some for name, some in notify.items() if some})

    @model_validator(mode="after")
    def _judges_fit_together(self) -> Self:
        for slack in filter(None, [self.slack, *self.destinations.judges.values()]):
            slack.check()
        if not any(judge.watched for judge in self.judges.values()):
            raise ValueError(
                f"judge {next(iter(self.judges))} needs a golden_set, or traffic to draw one from"
            )
        for name, judge in self.judges.items():
            for member in judge.members:
                if member not in self.judges:
                    raise ValueError(f'{name} has no member "{member}"; {suggest(member, list(self.judges))}')
                if not self.judges[member].can_be_called:
                    raise ValueError(f"member {member} has provider none, so {name} can't call it")
                if self.judges[member].members or not self.judges[member].grades_like(judge):
                    raise ValueError(
                        f"member {member} must have the scale or criteria of {name}, and not be a panel"
                    )
        return self
