"""The keys that say where messages go."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    model_validator,
)

from calibration.config.values import MemberId, Name, Section, SlackId, Url, Variable

SLACK = "slack"
DIRECT = "direct message to "
"""Before a reviewer's name, the name of the channel that is theirs alone."""


class SlackConfig(Section):
    webhook_url_env: Variable | None = None
    bot_token_env: Variable | None = None
    channel: str | None = None
    api_url: Url = "https://slack.com/api/"
    mention: tuple[SlackId, ...] = ()
    item_text: bool = False
    digest: bool = False
    people: dict[Name, MemberId] = {}

    def over(self, project: "SlackConfig | None") -> "SlackConfig":
        """A judge's own block, completed from the project's."""
        own = self.model_dump(exclude_unset=True)
        if self.webhook_url_env or self.bot_token_env:
            own = {"webhook_url_env": None, "bot_token_env": None} | own
        if self.webhook_url_env:
            own = {"people": {}} | own
        return project.model_copy(update=own) if project else self

    @property
    def audience(self) -> tuple[str | None, str | None]:
        """Differs between two settings if other people would read their messages."""
        return self.webhook_url_env, None if self.webhook_url_env else self.channel

    def check(self) -> None:
        if self.webhook_url_env and self.bot_token_env:
            raise ValueError("slack takes webhook_url_env or bot_token_env, not both")
        if not self.webhook_url_env and not (self.bot_token_env and self.channel):
            raise ValueError("slack needs webhook_url_env, or bot_token_env and channel")
        if self.people and not self.bot_token_env:
            raise ValueError("slack.people needs bot_token_env, since a webhook can't send a direct message")

    def direct(self, reviewer: str) -> "SlackConfig | None":
        """The settings that reach one person alone. They are there to read the items."""
        member = {name.casefold(): own for name, own in self.people.items()}.get(reviewer.casefold())
        return self.model_copy(update={"channel": member, "item_text": True}) if member else None


class NotifyConfig(Section):
    """A channel other than Slack."""

    url_env: Variable | None = None
    webhook_url_env: Variable | None = None
    min_level: Literal["ok", "watch", "investigate", "recalibrate", "rebuild"] = "ok"
    item_text: bool | None = None

    @property
    def audience(self) -> str:
        return self.url_env or self.webhook_url_env or ""

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if bool(self.url_env) == bool(self.webhook_url_env):
            raise ValueError("give url_env for an Apprise URL, or webhook_url_env for JSON, and only one")
        return self


Channel = SlackConfig | NotifyConfig
Notify = Annotated[
    tuple[NotifyConfig, ...], BeforeValidator(lambda one: [one] if isinstance(one, dict) else one)
]


@dataclass(frozen=True)
class Destinations:
    """Where messages go: the project's channels, and those of judges that have their own. It is stored."""

    project: SlackConfig | None
    judges: dict[str, SlackConfig]
    notify: dict[str, tuple[NotifyConfig, ...]] = field(default_factory=dict)
    """By judge; the project's are under no name."""

    def of(self, judge: str) -> dict[str, Channel]:
        """By name. News of the whole project, which has no judge's name, falls back on the first judge's."""
        slack = self.judges.get(judge, self.project)
        others = self.notify.get("", ()) + self.notify.get(judge, ())
        if not judge:
            slack = slack or next(iter(self.judges.values()), None)
            others = others or next(iter(self.notify.values()), ())
        channels: dict[str, Channel] = {SLACK: slack} if slack else {}
        return channels | {f"notify {one.audience}": one for one in others}

    def direct(self, judge: str, reviewer: str) -> SlackConfig | None:
        slack = self.judges.get(judge, self.project)
        return slack.direct(reviewer) if slack else None

    def named(self, judge: str, name: str) -> Channel | None:
        is_direct = name.startswith(DIRECT)
        return self.direct(judge, name.removeprefix(DIRECT)) if is_direct else self.of(judge).get(name)
