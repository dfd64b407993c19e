"""Renders a message for Slack and sends it, by webhook or with a bot token."""

import html
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError, SlackClientError, SlackRequestError

from calibration.alerts.message import Message
from calibration.config import SlackConfig
from calibration.notify import sending
from calibration.notify.picture import rates_png, trend_png
from calibration.notify.sending import NotSent
from calibration.secrets import secret, secret_address

T = TypeVar("T")

UPLOAD_TIMEOUTS = 6
FILES_AT_ONCE = 10
MAX_HEADER = 150
MAX_SECTION = 2800
MAX_SECTIONS = 40
MAX_TOTAL = 11_000
_PASSING = ("internal_error", "service_unavailable", "fatal_error", "request_timeout", "ratelimited")

# The SDK's own log lines can carry the webhook's address.
_silent = logging.Logger("slack")
_silent.disabled = True


@dataclass(frozen=True)
class Place:
    """Slack's name for a posted message. A webhook gives none."""

    channel: str
    ts: str


def post(settings: SlackConfig, message: Message, thread: Place | None = None) -> Place | None:
    body = payload(message, settings.mention)

    def by_webhook(variable: str) -> None:
        client = WebhookClient(
            secret_address(variable), sending.TIMEOUT_SECONDS, logger=_silent, retry_handlers=[]
        )
        response = client.send_dict(body)
        if response.status_code != 200:
            raise _refusal(response.status_code, response.body, response.headers)
        if response.body.strip() != "ok":
            raise NotSent(
                f"the answer is not Slack's, but perhaps a web page. Check the address in {variable}"
            )

    def by_bot() -> Place:
        where = {"channel": thread.channel, "thread_ts": thread.ts, "reply_broadcast": True} if thread else {}
        response = client_of(settings).chat_postMessage(
            **{"channel": conversation(settings), **where, **body}
        )
        return Place(str(response["channel"]), str(response["ts"]))

    webhook = settings.webhook_url_env
    return patiently(partial(by_webhook, webhook) if webhook else by_bot)


def attach(settings: SlackConfig, message: Message, place: Place, folder: Path) -> None:
    """Upload the message's files and picture into its thread."""
    paths = [folder / name for name in message.files if (folder / name).is_file()]
    uploads: list[dict[str, Any]] = [{"file": path.read_bytes(), "filename": path.name} for path in paths]
    if message.trend:
        uploads.append(
            {"file": trend_png(message.trend), "filename": "kappa.png", "alt_txt": message.trend.title}
        )
    if message.rates:
        uploads.append(
            {"file": rates_png(message.rates), "filename": "pass-rates.png", "alt_txt": message.rates.title}
        )

    def upload(some: list[dict[str, Any]]) -> None:
        client_of(settings).files_upload_v2(file_uploads=some, channel=place.channel, thread_ts=place.ts)

    for first in range(0, len(uploads), FILES_AT_ONCE):
        patiently(partial(upload, uploads[first : first + FILES_AT_ONCE]), UPLOAD_TIMEOUTS)


def payload(message: Message, mention: tuple[str, ...] = ()) -> dict[str, Any]:
    """Within Slack's limits, with everything that a user could have written as plain text."""
    pings = " ".join(f"<!subteam^{one}>" if one.startswith("S") else f"<@{one}>" for one in mention)
    pings = pings if message.urgent else ""
    blocks: list[dict[str, Any]] = [{"type": "header", "text": _plain(message.title, MAX_HEADER)}]
    texts = message.paragraphs
    if len(texts) > MAX_SECTIONS:
        texts[MAX_SECTIONS:] = [f"And {len(texts) - MAX_SECTIONS} more: see judgewatch status."]
    limit = MAX_SECTION
    while sum(min(limit, _size(_escaped(text))) for text in [*texts, message.details]) > MAX_TOTAL:
        limit -= 50
    blocks += [{"type": "section", "text": _plain(text, limit)} for text in texts]
    command = f"`{_escaped(message.command)}`" if message.command else ""
    link = f"<{_escaped(message.link)}>" if message.link else ""
    if closing := " ".join(filter(None, [link, command, pings])):
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": closing, "verbatim": True}})
    if message.details:
        blocks.append({"type": "section", "text": _plain(message.details, limit)})
    summary = message.summary or ". ".join([message.title, *texts[:1]])
    return {
        "text": f"{_plain(summary, 500)['text']} {pings}".strip(),
        "blocks": blocks,
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _plain(text: str, limit: int) -> dict[str, Any]:
    shown = _escaped(text)
    while _size(shown) > limit:
        text = text[: len(text) * (limit - 1) // _size(shown)]
        shown = _escaped(text) + "…"
    return {"type": "plain_text", "text": shown, "emoji": False}


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _size(text: str) -> int:
    """In UTF-16 units, the larger way in which Slack might count."""
    return len(text.encode("utf-16-le")) // 2


def conversation(settings: SlackConfig) -> str:
    """Its channel, or if that is a person, the bot's conversation with them."""
    if settings.channel not in settings.people.values():
        return settings.channel or ""
    return str(client_of(settings).conversations_open(users=settings.channel)["channel"]["id"])


def client_of(settings: SlackConfig) -> WebClient:
    token = secret(settings.bot_token_env or "")
    return WebClient(token, settings.api_url, sending.TIMEOUT_SECONDS, logger=_silent, retry_handlers=[])


def patiently(send: Callable[[], T], timeouts: int = 1) -> T:
    return sending.patiently("Slack", _failures()(send), timeouts)


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        response = error.response
        if isinstance(response, dict):
            raise _refusal(response["status"], "not a Slack response", response["headers"]) from None
        raise _refusal(response.status_code, str(response.get("error")), response.headers) from None
    except SlackRequestError as error:
        raise NotSent(str(error), sending.FIRST_WAIT_SECONDS) from None
    except SlackClientError as error:
        raise NotSent(str(error)) from None


def _refusal(status: int, said: str, headers: Mapping[str, Any]) -> NotSent:
    return sending.refusal("Slack", status, said, headers, passing=said in _PASSING)
