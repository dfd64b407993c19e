"""The flows on a real Prefect server: under `serve`, and under a worker."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import httpx2
import psutil
import pytest
from distributed import LocalCluster
from judgewatch.flows.own_server import own_server
from servers import hang, refusal
from team import COMMAND, invoke, traffic

CHECKOUT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow
SHARED_SERVER = pytest.mark.xdist_group("prefect")
HOURLY, NEVER = "0 * * * *", "0 0 29 2 *"
HOUR = timedelta(hours=1)
BRISK = {
    "PREFECT_RUNNER_POLL_FREQUENCY": "1",
    "PREFECT_WORKER_QUERY_SECONDS": "1",
    "PREFECT_SERVER_SERVICES_SCHEDULER_RECENT_DEPLOYMENTS_LOOP_SECONDS": "2",
}


def now():
    return datetime.now(UTC)


def until(find, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.5)
    return found


def children_of(run):
    return {"parent_flow_run_id": {"any_": [run["id"]]}}


class Server:
    def __init__(self, settings):
        self.env = os.environ | BRISK | settings

    def find(self, what, **filters):
        return httpx2.post(f"{self.env['PREFECT_API_URL']}/{what}/filter", json=filters, timeout=60).json()

    def ended(self, flow, scheduled=False):
        ends = {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
        runs = self.find("flow_runs", flows={"name": {"any_": [flow]}}, flow_runs=ends, sort="START_TIME_ASC")
        return [run for run in runs if run["auto_scheduled"] == scheduled]

    def tasks(self, run):
        """By name, in the order that they began."""
        own = {"id": {"any_": [run["id"]]}}
        return {
            task["name"]: task
            for task in self.find("task_runs", flow_runs=own, sort="EXPECTED_START_TIME_ASC")
        }

    def fire(self, flow):
        """Bring forward the next run that a flow's schedule has planned, and wait for its end."""
        soon = {
            "state": {"type": {"any_": ["SCHEDULED"]}},
            "expected_start_time": {"before_": str(now() + HOUR)},
        }
        planned, *_ = until(lambda: self.find("flow_runs", flows={"name": {"any_": [flow]}}, flow_runs=soon))
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": str(now())}}
        address = f"{self.env['PREFECT_API_URL']}/flow_runs/{planned['id']}/set_state"
        httpx2.post(address, json={"state": state, "force": True}, timeout=60).raise_for_status()
        return until(lambda: self.ended(flow, scheduled=True))[0]

    def prefect(self, *arguments, cwd=None, **env):
        command = [sys.executable, "-m", "prefect", "--no-prompt", *arguments]
        done = subprocess.run(command, cwd=cwd, env=self.env | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def trigger(self, deployment, *parameters):
        flow = deployment.partition("/")[0]
        before = len(self.ended(flow))
        self.prefect("deployment", "run", deployment, *(f"--param={one}" for one in parameters))
        return lambda: until(lambda: self.ended(flow)[before:])[0]


@contextmanager
def running(command, env, log):
    """Stops the command as a service manager would, and checks that it leaves nothing behind."""
    # A test run in the background ignores SIGINT, and would hand that down.
    options = {"env": env, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file, **options) as process:
        try:
            yield process
        finally:
            family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
            process.send_signal(signal.SIGTERM)
            _, left = psutil.wait_procs(family, timeout=60)
            left = [one for one in left if one.status() != psutil.STATUS_ZOMBIE]
            for one in left:
                one.kill()
            print(log.read_text())
    assert left == []


def test_serve_fires_an_edited_schedule_takes_triggers_and_reports_a_crash(team, provider, slack, tmp_path):
    team.judge("other")
    team.configure(timezone="Asia/Tokyo", schedules={"canary": NEVER, "recalibration": NEVER})
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log, home = tmp_path / "serve.log", {"PREFECT_HOME": str(tmp_path / "home")}
    server = Server(home | {"PREFECT_API_URL": f"http://127.0.0.1:{port}/api"})
    with running(
        [*COMMAND, "serve", "--project", team.root, "--port", str(port)], os.environ | BRISK, log
    ) as serve:
        until(lambda: f"http://127.0.0.1:{port}" in log.read_text() or serve.poll())
        assert "canary/weekly: next at" in log.read_text()
        assert len(server.find("deployments")) == 4
        team.configure(schedules={"canary": HOURLY, "recalibration": NEVER})
        assert server.fire("canary")["state_type"] == "COMPLETED"
        assert team.run("status").status == 0

        team.judge(params={"seed": 1}, auto_recalibrate=False)
        provider.answer = lambda request: (
            hang(request) if "seed" in request.body else provider.honest(request)
        )
        crashed = server.trigger("canary/weekly", 'judges=["support"]')
        until(lambda: "seed" in provider.requests[-1].body)
        for child in psutil.Process(serve.pid).children(recursive=True):
            if any(file.path.endswith("locks/calls/support") for file in child.open_files()):
                provider.answer = provider.honest
                child.kill()
        crashed()
        until(lambda: any("The canary flow crashed" in text for text in slack.texts))
    assert "Traceback" not in log.read_text()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in BRISK.items():
            patch.setenv(name, value)
        with own_server(tmp_path_factory.mktemp("prefect"), 0) as settings:
            server = Server(settings)
            server.prefect("work-pool", "create", "judgewatch", "--type", "process")
            yield server


@contextmanager
def worker(server, folder, **env):
    command = [sys.executable, "-m", "prefect", "worker", "start", "--pool", "judgewatch"]
    with running(command, server.env | env, folder / "worker.log"):
        yield


@SHARED_SERVER
def test_from_the_checkout_a_worker_runs_each_flow_by_hand(server, team, provider, tmp_path):
    team.judge("broken", model="retired")
    team.traffic(traffic())
    provider.answer = lambda r: (
        refusal(404, message=r.headers["Authorization"])
        if r.body["model"] == "retired"
        else provider.honest(r)
    )
    server.prefect("deploy", "--all", cwd=CHECKOUT, JUDGEWATCH_PROJECT=str(team.root))
    with worker(server, tmp_path, **team.env):
        canary = server.trigger("canary/weekly")()
        assert (canary["state_type"], "may be retired" in canary["state"]["message"]) == ("FAILED", True)
        ended = [
            server.trigger(name, 'judges=["support"]')
            for name in ("spot-check/monthly", "recalibration/quarterly")
        ]
        assert [end()["state_type"] for end in ended] == ["COMPLETED"] * 2

    judges = {run["name"]: run for run in server.find("flow_runs", flow_runs=children_of(canary))}
    assert {name: run["state_type"] for name, run in judges.items()} == {
        "support": "COMPLETED",
        "broken": "FAILED",
    }
    steps = [f"canary: {step}" for step in ("load", "ask", "decide", "commit")]
    for name, run in judges.items():
        tasks = server.tasks(run)
        assert [task for task in tasks if task in steps] == steps
        for earlier, later in pairwise(steps):
            assert [edge["id"] for edge in tasks[later]["task_inputs"]["wait_for"]] == [tasks[earlier]["id"]]
        failed = {
            step: task["state"]["message"] for step, task in tasks.items() if task["state_type"] == "FAILED"
        }
        assert list(failed) == ["canary: ask"] * (name == "broken")
        assert all("may be retired" in why for why in failed.values())
    assert "deliver" in server.tasks(canary)
    (checks, *_) = server.find("artifacts", artifacts={"key": {"any_": ["judge-support-expectations"]}})
    assert "ExpectColumnValues" in checks["data"]
    (artifact,) = server.find("artifacts", artifacts={"key": {"any_": ["canary"]}})
    assert "1.00" in artifact["data"]
    assert team.sql("select judge, kind from kappa_trend") == [
        ("support", "canary"),
        ("support", "recalibration"),
    ]
    assert "s3cr3t" not in str(
        [server.find(what) for what in ("logs", "flow_runs", "task_runs", "deployments")]
    )


@SHARED_SERVER
def test_from_a_new_project_a_worker_fires_the_schedule_and_fans_out_over_dask(server, tmp_path):
    invoke("init", project := tmp_path / "a project")
    deployments = project / "prefect.yaml"
    deployments.write_text(deployments.read_text().replace("0 6 * * 1", HOURLY))
    scheduler = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None, "env": server.env}
    with LocalCluster(**scheduler) as cluster:
        with (project / "judgewatch.yaml").open("a") as config:
            config.write(f"dask_address: {cluster.scheduler_address}\n")
        server.prefect("deploy", "--all", cwd=project)
        with worker(server, tmp_path):
            fired = server.fire("canary")
    assert (fired["state_type"], fired["parameters"]["if_due"]) == ("COMPLETED", True)
    assert any(task["name"] == "answer chunk" for task in server.find("task_runs"))
    assert invoke("status", "--project", project).document["results"][0]["kind"] == "canary"
