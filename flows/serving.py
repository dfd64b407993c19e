"""Runs the four schedules in one process."""

import os
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from calibration.cycles.delivery import begin
from calibration.cycles.workspace import Workspace, log
from calibration.errors import AlreadyRunning, UsageError
from calibration.periods import next_firing

from .own_server import own_server

DEPLOYMENTS = {
    "canary": "weekly",
    "spot_check": "monthly",
    "recalibration": "quarterly",
    "follow_up": "daily",
}
RUNS_AT_ONCE = 2


def serve(folder: Path | None, port: int, prefix: str | None) -> None:
    inherited = set(os.environ)
    space = begin(folder)
    shared = bool(os.environ.get("PREFECT_API_URL"))
    # Each run reads .env for itself, so that an edit there needs no restart.
    for name in set(os.environ) - inherited:
        if not name.startswith("PREFECT_"):
            del os.environ[name]
    os.environ["DO_NOT_TRACK"] = "1"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        try:
            stack.enter_context(FileLock(space.project.state("serve.lock"), timeout=0))
        except Timeout:
            raise AlreadyRunning("this project is being served already") from None
        if not shared:
            log.info("Starting a Prefect server. The first start can take a minute.")
            os.environ.update(stack.enter_context(own_server(space.project.state("prefect"), port)))
        _run_schedules(space, prefix, shared)


def _run_schedules(space: Workspace, prefix: str | None, shared: bool) -> None:
    # Prefect reads its settings from the environment when it is imported.
    from prefect import serve as serve_deployments
    from prefect.deployments import run_deployment
    from prefect.settings import get_current_settings

    deployments = [_deployment(space, flow, prefix) for flow in DEPLOYMENTS]
    for deployment in deployments if shared else ():
        _refuse_if_taken(deployment)
    ids = [deployment.apply() for deployment in deployments]
    # The follow-up catches up on whatever was missed while nothing was serving.
    run_deployment(ids[-1], timeout=0)
    config = space.project.config
    for deployment, (_, cron) in zip(deployments, config.schedules, strict=True):
        when = next_firing(cron, space.project.now())
        log.info("%s: next at %s %s", deployment.full_name, f"{when:%Y-%m-%d %H:%M}", config.timezone)
    log.info("Prefect's UI: %s. Stop with Ctrl-C.", get_current_settings().ui_url)
    serve_deployments(*deployments, print_starting_message=False, limit=RUNS_AT_ONCE)


def _deployment(space: Workspace, flow: str, prefix: str | None) -> Any:
    from importlib import import_module

    from prefect.schedules import Cron
    from prefect.types.entrypoint import EntrypointType

    config = space.project.config
    scheduled = {} if flow == "follow_up" else {"if_due": True}
    return getattr(import_module(f"{__package__}.{flow}"), flow).to_deployment(
        "-".join(filter(None, [prefix, DEPLOYMENTS[flow]])),
        parameters={"project": str(space.root)},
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
