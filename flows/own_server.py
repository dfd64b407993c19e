"""A Prefect server on loopback that lives exactly as long as the process that started it."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from calibration.errors import UsageError

HOST = "127.0.0.1"
START_SECONDS = 180
STOP_SECONDS = 15


@contextmanager
def own_server(home: Path, port: int) -> Iterator[dict[str, str]]:
    """Yields the environment that points Prefect at the server. Its state and log are kept in `home`."""
    home.mkdir(parents=True, exist_ok=True)
    port = _free(port)
    settings = {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": f"http://{HOST}:{port}/api",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "ui"),
        "DO_NOT_TRACK": "1",
    }
    command = [sys.executable, "-m", "judgewatch.flows.own_server", str(port)]
    with (
        (home / "server.log").open("w") as log,
        subprocess.Popen(
            command,
            env=os.environ | settings,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as server,
    ):

        def answers() -> None:
            if server.poll() is not None:
                raise UsageError(f"the Prefect server stopped as it started. See {log.name}")
            build_opener(ProxyHandler({})).open(f"{settings['PREFECT_API_URL']}/health", timeout=5).close()

        patience = stop_after_delay(START_SECONDS)
        Retrying(stop=patience, wait=wait_fixed(0.5), retry=retry_if_exception_type(OSError), reraise=True)(
            answers
        )
        yield settings


def _free(port: int) -> int:
    try:
        with socket.create_server((HOST, port)) as listener:
            return int(listener.getsockname()[1])
    except OSError:
        raise UsageError(
            f"port {port} is in use. Give --port, or set PREFECT_API_URL to use that server"
        ) from None


def _run(port: str) -> None:
    """Runs until standard input closes, which it does even if the parent is killed outright."""

    def stop_with_parent() -> None:
        sys.stdin.read()
        threading.Timer(STOP_SECONDS, os._exit, [1]).start()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    import uvicorn

    uvicorn.run(
        "prefect.server.api.server:create_app", factory=True, host=HOST, port=int(port), access_log=False
    )
    os._exit(0)


if __name__ == "__main__":
    _run(sys.argv[1])
