"""The labels server: each reviewer's page behind their link, and a place for what they answer."""

import socket
import tempfile
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from calibration.errors import DataError, UsageError
from calibration.inputs.label_files import read_label_file
from calibration.logs import log
from calibration.project import Project
from calibration.review import answers, links
from calibration.review.links import Link
from calibration.review.page import as_served

USUAL_PORT = 4300
MAX_BODY_MEGABYTES = 10
_HEADERS = {
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-Robots-Tag": "noindex",
}


class _TooLarge(Exception):
    pass


def listening(project: Project, host: str, port: int | None) -> Callable[[], None]:
    """Takes the port now, so that one in use is an error now. Returns what serves until it is stopped."""
    address = project.config.review.url
    if not address:
        raise UsageError("set review.url to the address at which reviewers will reach the labels server")
    port = urlsplit(address).port or USUAL_PORT if port is None else port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=512)
    except (OSError, OverflowError) as error:
        raise UsageError(f"the labels server can't listen on {host}:{port}: {error}") from None
    log.info("The labels server is on http://%s:%d, for %s.", host, listener.getsockname()[1], address)
    # An access log would hold the tokens.
    settings = uvicorn.Config(
        _app(project), access_log=False, log_level="error", server_header=False, ws="none"
    )
    return lambda: uvicorn.Server(settings).run([listener])


def _app(project: Project) -> Starlette:
    # A proxy may or may not take the address's own path off.
    prefix = urlsplit(project.config.review.url or "").path.rstrip("/") + "/"

    async def answer(request: Request) -> Response:
        token, *rest = request.url.path.removeprefix(prefix).removeprefix("/").split("/")
        link = await run_in_threadpool(links.find, project.root, token, project.now().date())
        if link and request.method == "GET" and not rest:
            return await run_in_threadpool(_page, project.root, link)
        if link and request.method == "POST" and rest == ["labels"]:
            return await _take(project.root, link, request)
        return _not_found()

    async def elsewhere(*_: object) -> Response:
        return _not_found()

    routes = [Route("/{path:path}", answer, methods=["GET", "POST"])]
    return Starlette(routes=routes, exception_handlers={404: elsewhere, 405: elsewhere})


def _not_found() -> Response:
    return PlainTextResponse("There is nothing here. A review link ends after 60 days.", 404, _HEADERS)


def _page(root: Path, link: Link) -> Response:
    try:
        page = (root / link.folder / f"{link.reviewer}.html").read_bytes()
    except FileNotFoundError:
        return _not_found()
    rows = answers.read(answers.path_of(root, link.folder, link.reviewer))
    return HTMLResponse(as_served(page, rows), headers=_HEADERS)


async def _take(root: Path, link: Link, request: Request) -> Response:
    try:
        body = await _body(request)
        rows = await run_in_threadpool(_keep, root, link, body, request.headers.get("content-type", ""))
    except _TooLarge:
        refusal = f"A labels file may have {MAX_BODY_MEGABYTES} MB at most."
        return PlainTextResponse(refusal, 413, _HEADERS | {"Connection": "close"})
    except (DataError, ClientDisconnect) as error:
        return PlainTextResponse(str(error), 400, _HEADERS)
    except OSError as error:
        log.error("labels from %s can't be written: %s", link.reviewer, error.strerror)
        return PlainTextResponse("The server can't write to its disk.", 503, _HEADERS)
    return JSONResponse(rows, headers=_HEADERS)


async def _body(request: Request) -> bytes:
    most, body = MAX_BODY_MEGABYTES << 20, bytearray()
    if int(request.headers.get("content-length", 0)) > most:
        raise _TooLarge
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise _TooLarge
    return bytes(body)


def _keep(root: Path, link: Link, body: bytes, media_type: str) -> list[answers.Row]:
    suffix = ".xlsx" if body.startswith(b"PK") else ".json" if "json" in media_type else ".csv"
    with tempfile.TemporaryDirectory(prefix="judgewatch-") as scratch:
        path = Path(scratch, f"labels{suffix}")
        path.write_bytes(body)
        return answers.add(root, link, read_label_file(path))
