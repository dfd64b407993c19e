"""Sends a message through Apprise, to any service that it knows."""

import logging
import re
from typing import Any
from urllib.parse import urlencode

from apprise import (
    Apprise,
    AppriseAsset,
    NotifyBase,
    NotifyFormat,
    NotifyType,
    OverflowMode,
    PersistentStoreMode,
)
from apprise.conversion import convert_between

from calibration.alerts.message import Message
from calibration.errors import ConfigError
from calibration.notify import sending
from calibration.notify.fitting import fitted
from calibration.notify.sending import Envelope, NotSent
from calibration.secrets import secret
from calibration.text import digest, shorten

MAIL_TIMEOUTS = 6
"""A mail server may scan a message before it answers."""
ALL_TIMEOUTS = 30
"""Apprise bounds each exchange itself. To give up sooner would be to send again what did arrive."""
_INCIDENT_KEYS = ("dedup", "entity_id", "alias")
"""The names that pagers give to what ties several messages to one incident."""
_AROUND_A_TITLE = 16
"""Room for the marks that Apprise puts around a title that it joins to the body."""

# Its log lines can carry parts of the URL.
logging.getLogger("apprise").propagate = False


def service(
    variable: str, options: dict[str, str] | None = None, asset: AppriseAsset | None = None
) -> NotifyBase:
    url, found = secret(variable), Apprise(asset=asset)
    if options:
        url += ("&" if "?" in url else "?") + urlencode(options)
    if not found.add(url) or len(found) != 1:
        raise ConfigError(
            f"{variable} must hold one URL that Apprise knows, such as mailtos:// or pagerduty://."
        )
    return found[0]


def post(variable: str, message: Message, envelope: Envelope) -> None:
    def send() -> None:
        one, kind = service(variable), NotifyType.FAILURE if message.urgent else NotifyType.INFO
        if key := _incident_key(one):
            if not envelope.incident:
                return
            # Some pagers close an incident by an id of their own, which Apprise keeps in this folder.
            folder = str(envelope.state / "pagers") if envelope.state else None
            asset = AppriseAsset(storage_path=folder, storage_mode=PersistentStoreMode.FLUSH)
            one = service(variable, {key: envelope.incident, "action": "map"}, asset)
            opening = NotifyType.FAILURE if message.urgent else NotifyType.WARNING
            kind = NotifyType.SUCCESS if envelope.ends_incident else opening
        title, body = _within_limits(one, message)
        if one.service_name == "E-Mail" and getattr(one, "targets", None):
            _mail(variable, one, title, body, kind, envelope.reached)
        else:
            one.socket_read_timeout = max(one.socket_read_timeout, sending.TIMEOUT_SECONDS)
            _notify(variable, one, title, body, kind)

    sending.patiently(variable, send, ALL_TIMEOUTS)


def _incident_key(one: Any) -> str | None:
    """None for a service that has no incidents."""
    can_end = "map" in one.template_args.get("action", {}).get("values", ())
    return next((key for key in _INCIDENT_KEYS if can_end and key in one.template_args), None)


def _within_limits(one: NotifyBase, message: Message) -> tuple[str, str]:
    """The title and the body. A service with no title of its own has both within the body's limit."""
    if one.overflow_mode == OverflowMode.SPLIT:
        return _inert(message.title), _inert(message.body)
    is_joined, its_format = one.title_maxlen <= 0, one.resolve_format(NotifyFormat.TEXT)
    title = shorten(_inert(message.title), one.body_maxlen // 4 if is_joined else one.title_maxlen)

    def size(text: str) -> int:
        """In bytes, the larger way in which a service might count."""
        sent = convert_between(NotifyFormat.TEXT, its_format, text)  # type: ignore[no-untyped-call]
        return len(sent.encode())

    room = one.body_maxlen - (size(title) + _AROUND_A_TITLE if is_joined else 0)
    return title, _inert(fitted(message, lambda body: size(_inert(body)) <= room))


def _mail(variable: str, one: Any, title: str, body: str, kind: NotifyType, reached: set[str]) -> None:
    """To each recipient apart, so that one who fails costs the others neither a repeat nor a delay."""
    one.socket_connect_timeout = max(one.socket_connect_timeout, MAIL_TIMEOUTS * sending.TIMEOUT_SECONDS)
    failure = None
    for name, address in [target for target in one.targets if digest(target[1]) not in reached]:
        one.targets = [(name, address)]
        try:
            _notify(variable, one, title, body, kind)
            reached.add(digest(address))
        except NotSent as error:
            failure = error
    if failure:
        raise NotSent(f"{variable} reached only some of its recipients") if reached else failure


def _notify(variable: str, one: NotifyBase, title: str, body: str, kind: NotifyType) -> None:
    with Apprise(one).notify(body, title, kind, NotifyFormat.TEXT) as result:
        if result:
            return
        status = re.search(r"error=(\d{3})", " ".join(entry.message for entry in result.logs()))
    if status:
        raise sending.refusal(variable, int(status[1]), "", {})
    raise NotSent(f"{variable} can't be reached, or refused the message", unreachable=True)


def _inert(text: str) -> str:
    """Apprise escapes HTML and Markdown. Mentions are beyond it, so a zero-width space breaks them."""
    return re.sub(r"<(?=[!@#]|at>|users/)|(?<!\w)@(?=\w)", "\\g<0>\u200b", text)
