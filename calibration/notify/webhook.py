"""Posts a message as JSON."""

import json
from typing import Any
from urllib.request import HTTPRedirectHandler, Request, build_opener

from calibration.alerts.message import Message
from calibration.notify import sending
from calibration.secrets import secret_address


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would drop the body, and often ends at a login page that answers 200."""

    def redirect_request(self, *_: Any) -> None:
        return None


def post(variable: str, message: Message, judge: str, number: int | None) -> None:
    body = json.dumps(event(message, judge, number)).encode()

    def send() -> None:
        request = Request(secret_address(variable), body, {"Content-Type": "application/json"})
        build_opener(_NoRedirects).open(request, timeout=sending.TIMEOUT_SECONDS).close()

    sending.patiently(variable, send)


def event(message: Message, judge: str, number: int | None) -> dict[str, Any]:
    return {
        "id": number and str(number),
        "judge": judge or None,
        "criterion": message.criterion or None,
        "level": message.level,
        "summary": message.summary or message.title,
        "title": message.title,
        "text": message.body,
        "next": message.command,
        "alerts": [alert.model_dump() for alert in message.alerts],
        "results": [result.model_dump() for result in message.results],
    }
