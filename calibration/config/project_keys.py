"""The top level of judgewatch.yaml."""

from collections import defaultdict
from itertools import combinations
from typing import Any, Self

from pydantic import (
    Field,
    model_validator,
)

from calibration.config.channel_keys import Destinations, Notify, SlackConfig
from calibration.config.judge_keys import JudgeConfig
from calibration.config.review_keys import SHARED_BY_A_GROUP, SMALLEST_BATCH, ProjectReview, ReviewConfig
from calibration.config.values import Bucket, Cron, JudgeName, Section, Variable, Zone
from calibration.errors import suggest
from calibration.scales import Form, dotted
from calibration.text import column_key, digest


class Schedules(Section):
    canary: Cron = "0 6 * * 1"
    spot_check: Cron = "0 7 1 * *"
    recalibration: Cron = "0 8 1 1,4,7,10 *"
    follow_up: Cron = "0 9 * * *"


class Config(Section):
    store: str = "judgewatch.duckdb"
    state: Bucket | None = None
    store_wait_seconds: float = Field(default=30, ge=0)
    timezone: Zone = "UTC"
    schedules: Schedules = Field(default_factory=Schedules)
    slack: SlackConfig | None = None
    notify: Notify = ()
    heartbeat_url_env: Variable | None = None
    dask_address: str | None = None
    keep_text_days: int | None = Field(default=None, ge=1, le=36_500)
    review: ProjectReview = Field(default_factory=ProjectReview)
    judges: dict[JudgeName, JudgeConfig] = Field(min_length=1)

    @property
    def destinations(self) -> Destinations:
        own = {name: judge.slack.over(self.slack) for name, judge in self.judges.items() if judge.slack}
        notify = {"": self.notify} | {name: judge.notify for name, judge in self.judges.items()}
        return Destinations(self.slack, own, {name: some for name, some in notify.items() if some})

    @property
    def groups(self) -> dict[str, list[str]]:
        """The judges that share their batches. One with traffic and no group is a group by itself."""
        found = defaultdict(list)
        for name, judge in self.judges.items():
            if judge.traffic:
                found[self.group_of(name)].append(name)
        return dict(found)

    @property
    def turn_plan(self) -> str:
        """A hash of what turns hang on, which no rename changes. It is empty with no limit."""
        if not (limit := self.review.items_per_month):
            return ""
        return digest([limit, sorted(self.readings(names[0]) for names in self.groups.values())])

    def group_of(self, judge: str) -> str:
        return self.judges[judge].review.group or judge

    def batch_size(self, judge: str) -> int:
        """Of its spot-check."""
        return self.judges[judge].review.size_within(self.review.items_per_month)

    def readings(self, judge: str) -> int:
        """What one spot-check asks of its reviewers."""
        return self.judges[judge].review.readings(self.batch_size(judge))

    @model_validator(mode="before")
    @classmethod
    def _with_review_defaults(cls, data: Any) -> Any:
        match data:
            case {"review": dict(given), "judges": dict(judges)}:
                defaults = {key: value for key, value in given.items() if key in ReviewConfig.model_fields}
                return data | {"judges": {name: _over(defaults, own) for name, own in judges.items()}}
        return data

    @model_validator(mode="after")
    def _groups_fit_together(self) -> Self:
        for group, names in self.groups.items():
            for first, second in combinations(names, 2):
                if clash := self._clash(first, second):
                    raise ValueError(f"{first} and {second} can't share the review group {group}: {clash}")
            if self.batch_size(names[0]) < SMALLEST_BATCH:
                least = self.judges[names[0]].review.readings(SMALLEST_BATCH)
                raise ValueError(f"review.items_per_month must be {least} or more, for one batch of {group}")
        return self

    def _clash(self, first: str, second: str) -> str | None:
        one, other = self.judges[first], self.judges[second]
        if one.review.group != other.review.group:
            return "one has the group's name, and is not in it"
        for key in SHARED_BY_A_GROUP:
            if getattr(one.review, key) != getattr(other.review, key):
                return f"their review.{key} differs. Set it once, under review at the top level"
        if Form.of(one.scales.values()) != Form.of(other.scales.values()):
            return "one is pairwise, and the other is not"
        ours, theirs = (
            {column_key(dotted(name, criterion)) for criterion in self.judges[name].measured}
            for name in (first, second)
        )
        return "their columns of labels would have the same name" if ours & theirs else None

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


def _over(defaults: dict[str, Any], judge: Any) -> Any:
    """What is no mapping is left for the judge's own keys to refuse."""
    own = judge.get("review", {}) if isinstance(judge, dict) else None
    return judge | {"review": defaults | own} if isinstance(own, dict) else judge
