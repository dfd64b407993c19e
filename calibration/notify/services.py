"""Sends a message through Apprise, to any service that it knows."""

import logging
import re

from apprise import Apprise, NotifyFormat, NotifyType

from calibration.errors import ConfigError
from calibration.notify import sending
from calibration.notify.sending import NotSent
from calibration.records.messages import Message
from calibration.secrets import secret

# Its log lines can carry parts of the URL.
logging.getLogger("apprise").propagate = False


def service(variable: str) -> Apprise:
    found = Apprise()
    if not found.add(secret(variable)) or len(found) != 1:
        raise ConfigError(
            f"{variable} must hold one URL that Apprise knows, such as mailtos:// or pagerduty://."
        )
    return found


def post(variable: str, message: Message) -> None:
    def send() -> None:
        kind = NotifyType.FAILURE if message.urgent else NotifyType.INFO
        with service(variable).notify(
            _inert(message.body), _inert(message.title), kind, NotifyFormat.TEXT
        ) as result:
            if result:
                return
            status = re.search(r"error=(\d{3})", " ".join(entry.message for entry in result.logs()))
        if status:
            raise sending.refusal(variable, int(status[1]), "", {})
        raise NotSent(f"{variable} can't be reached, or refused the message", unreachable=True)

    sending.patiently(variable, send)


def _inert(text: str) -> str:
    """Apprise escapes HTML and Markdown. Mentions are beyond it, so a zero-width space breaks them."""
    return re.sub(r"<(?=[!@#]|at>|users/)|(?<!\w)@(?=\w)", "\\g<0>\u200b", text)
