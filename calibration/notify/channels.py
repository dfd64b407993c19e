"""Which channels a message is for, and the one way to post it to any of them."""

from collections.abc import Mapping

from calibration.alerts.message import Message
from calibration.config import Channel, NotifyConfig, SlackConfig
from calibration.levels import Level
from calibration.notify.sending import Envelope
from calibration.secrets import secret, secret_address


def wanting(channels: Mapping[str, Channel], level: Level, stops_the_watch: bool) -> list[str]:
    """Word that the watch has stopped goes to all, if none would take it."""
    names = [
        name
        for name, one in channels.items()
        if not isinstance(one, NotifyConfig) or Level(one.min_level).rank <= level.rank
    ]
    return names or list(channels if stops_the_watch else ())


def check(channel: Channel) -> str:
    """Returns the variable that holds its secret. Raises ConfigError if that will not do."""
    if variable := channel.webhook_url_env:
        secret_address(variable)
    elif isinstance(channel, SlackConfig):
        secret(variable := channel.bot_token_env or "")
    else:
        from calibration.notify import services

        services.service(variable := channel.audience)
    return variable


def post(channel: Channel, message: Message, envelope: Envelope) -> None:
    """Raises NotSent. Each library is loaded only if it is needed."""
    if isinstance(channel, SlackConfig):
        from calibration.notify import slack

        slack.post(channel, message)
    elif channel.webhook_url_env:
        from calibration.notify import webhook

        webhook.post(channel.webhook_url_env, message, envelope.judge, envelope.number)
    else:
        from calibration.notify import services

        services.post(channel.audience, message, envelope)
