"""Runs the four schedules in one process."""

import os
import signal
import threading
import time
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from calibration.cycles.startup import guarded
from calibration.errors import AlreadyRunning, UsageError
from calibration.logs import log
from calibration.periods import next_firing
from calibration.project import Project, read_config
from calibration.review.server import listening

from .own_server import own_server

DEPLOYMENTS = {
    "canary": "weekly",
    "spot_check": "monthly",
    "recalibration": "quarterly",
    "follow_up": "daily",
}
RUNS_AT_ONCE = 2
EDIT_POLL_SECONDS = 5


def serve(
    folder: Path | None, port: int, prefix: str | None, labels_host: str, labels_port: int | None
) -> None:
    inherited = set(os.environ)
    with guarded("start of serve", folder) as space:
        project = space.project
    shared = bool(os.environ.get("PREFECT_API_URL"))
    # Each run reads .env for itself, so that an edit there needs no restart.
    for name in set(os.environ) - inherited:
        if not name.startswith("PREFECT_"):
            del os.environ[name]
    os.environ["DO_NOT_TRACK"] = "1"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        try:
            stack.enter_context(FileLock(project.state("serve.lock"), timeout=0))
        except Timeout:
            raise AlreadyRunning("this project is being served already") from None
        if project.config.review.url:
            threading.Thread(target=listening(project, labels_host, labels_port), daemon=True).start()
        if not shared:
            log.info("Starting a Prefect server. The first start can take a minute.")
            os.environ.update(stack.enter_context(own_server(project.state("prefect"), port)))
        _run_schedules(project, prefix, shared)


def _run_schedules(project: Project, prefix: str | None, shared: bool) -> None:
    # Prefect reads its settings from the environment when it is imported.
    from prefect import serve as serve_deployments
    from prefect.deployments import run_deployment
    from prefect.settings import get_current_settings

    deployments = [_deployment(project, flow, prefix) for flow in DEPLOYMENTS]
    for deployment in deployments if shared else ():
        _refuse_if_taken(deployment)
    *_, follow_up = _apply(project, deployments)
    # The follow-up catches up on whatever was missed while nothing was serving.
    run_deployment(follow_up, timeout=0)
    log.info("Prefect's UI: %s. Stop with Ctrl-C.", get_current_settings().ui_url)
    threading.Thread(target=_follow_edits, args=(project, prefix), daemon=True).start()
    serve_deployments(*deployments, print_starting_message=False, limit=RUNS_AT_ONCE)


def _apply(project: Project, deployments: list[Any]) -> list[Any]:
    """Put the schedules on the server, and return the deployments' ids."""
    ids = []
    for deployment, (_, cron) in zip(deployments, project.config.schedules, strict=True):
        when = next_firing(cron, project.now())
        ids.append(deployment.apply())
        log.info("%s: next at %s %s", deployment.full_name, f"{when:%Y-%m-%d %H:%M}", project.config.timezone)
    return ids


def _follow_edits(project: Project, prefix: str | None) -> None:
    """Each run reads the config for itself, but the schedules are the server's."""
    while True:
        time.sleep(EDIT_POLL_SECONDS)
        # The next run reports a broken config, and the next poll tries a server that was down.
        with suppress(Exception):
            old, new = project.config, read_config(project.root)
            if (old.schedules, old.timezone) != (new.schedules, new.timezone):
                edited = Project(project.root, new)
                _apply(edited, [_deployment(edited, flow, prefix) for flow in DEPLOYMENTS])
                project = edited


def _deployment(project: Project, flow: str, prefix: str | None) -> Any:
    from prefect.schedules import Cron
    from prefect.types.entrypoint import EntrypointType

    config = project.config
    scheduled = {} if flow == "follow_up" else {"if_due": True}
    return getattr(import_module(f"{__package__}.{flow}"), flow).to_deployment(
        "-".join(filter(None, [prefix, DEPLOYMENTS[flow]])),
        parameters={"project": str(project.root)},
        schedules=[Cron(getattr(config.schedules, flow), timezone=config.timezone, parameters=scheduled)],
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def _refuse_if_taken(deployment: Any) -> None:
    """Taking over another project's deployment would stop its schedule without a word."""
    from prefect import get_client
    from prefect.exceptions import ObjectNotFound

    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        other = client.read_deployment_by_name(deployment.full_name).parameters.get("project")
        if other != deployment.parameters["project"]:
            raise UsageError(
                f"{deployment.full_name} belongs to {other}. Give --name, or delete that deployment"
            )
