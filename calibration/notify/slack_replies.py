"""The files that a reviewer has sent to the bot in a direct message."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from http.client import HTTPException
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from calibration.config import SlackConfig
from calibration.errors import DataError
from calibration.inputs.tables import MAX_FILE_BYTES
from calibration.notify import sending, slack
from calibration.notify.sending import NotSent
from calibration.secrets import secret
from calibration.text import storable

LOOKS_BACK = timedelta(days=120)


@dataclass(frozen=True)
class SentFile:
    id: str
    name: str
    address: str


def files_from(direct: SlackConfig) -> list[SentFile]:
    """Oldest first, also from threads. Raises NotSent."""
    client, channel = slack.client_of(direct), slack.patiently(partial(slack.conversation, direct))
    oldest = str(int((datetime.now(UTC) - LOOKS_BACK).timestamp()))
    messages = list(_every(partial(client.conversations_history, channel=channel, oldest=oldest)))
    for first in [one for one in messages if one.get("reply_count")]:
        messages += _every(partial(client.conversations_replies, channel=channel, ts=first["ts"]))
    theirs = sorted(
        (one for one in messages if one.get("user") == direct.channel), key=lambda one: float(one["ts"])
    )
    # A file that was deleted has no address.
    found = {
        file["id"]: SentFile(file["id"], _plain_name(file.get("name")), file["url_private_download"])
        for message in theirs
        for file in message.get("files", ())
        if file.get("url_private_download")
    }
    return list(found.values())


def download(direct: SlackConfig, file: SentFile) -> bytes:
    """Raises DataError for what is wrong with the file, and NotSent for what is wrong with Slack."""
    if not _is_slacks(file.address, direct.api_url):
        raise DataError(f"{file.name} is kept outside Slack. Upload the file itself.")
    request = Request(file.address)
    request.add_unredirected_header("Authorization", f"Bearer {secret(direct.bot_token_env or '')}")

    def fetch() -> bytes:
        with urlopen(request, timeout=sending.TIMEOUT_SECONDS) as response:
            if response.headers.get_content_type() == "text/html" and not file.name.endswith(".html"):
                raise NotSent("Slack gave a web page for a file. Give the app the scope files:read")
            content: bytes = response.read(MAX_FILE_BYTES + 1)
            if response.length and len(content) <= MAX_FILE_BYTES:
                raise HTTPException("the file was cut short")
            return content

    return slack.patiently(fetch, slack.UPLOAD_TIMEOUTS)


def _every(ask: Callable[..., Any]) -> Iterator[dict[str, Any]]:
    cursor = None
    while True:
        page = slack.patiently(partial(ask, cursor=cursor, limit=200))
        yield from page["messages"]
        if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
            return


def _is_slacks(address: str, api_url: str) -> bool:
    """The bot's token goes to the API's own host, or to one under it."""
    own, api = urlsplit(address), urlsplit(api_url)
    return own.scheme == api.scheme and f".{own.netloc}".endswith(f".{api.netloc}")


def _plain_name(name: str | None) -> str:
    return (
        storable(PurePosixPath((name or "").replace("\\", "/").replace("\0", "")).name.lstrip(".")[-60:])
        or "file"
    )
