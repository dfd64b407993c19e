"""python -m benchmarks.live TOOL PYTHON plays a month against a real MLflow or Phoenix server on loopback.

PYTHON is an interpreter that has the tool. The judge and the reviewer are simulated. Phoenix's gRPC port
listens on every interface, so run this where there is only loopback, as docs/evidence.md shows.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from signal import SIGKILL

import httpx2
from sklearn.metrics import cohen_kappa_score

from benchmarks.projects import JUDGEWATCH, run
from benchmarks.table import Table

PORT = 5817
URL = f"http://127.0.0.1:{PORT}"
SERVERS = {
    "mlflow": f"-m mlflow server --backend-store-uri sqlite:///traces.db --workers 1 --port {PORT}",
    "phoenix": "-m phoenix.server.main serve",
}
SETTINGS = {
    "no_proxy": "127.0.0.1",
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_ENABLE_ASYNC_TRACE_LOGGING": "false",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "PHOENIX_WORKING_DIR": ".",
    "PHOENIX_HOST": "127.0.0.1",
    "PHOENIX_PORT": str(PORT),
    "PHOENIX_GRPC_PORT": str(PORT + 1),
}
LAST_MONTH, EARLIER, LABELLED_UNASKED = 600, 60, 80
ENDING = "That is the end of the answer."


@contextmanager
def serving(tool, python, folder):
    with (folder / "server.log").open("w") as log:
        command = [python, *SERVERS[tool].split()]
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, start_new_session=True)
    try:
        while not _answers():
            if server.poll() is not None:
                sys.exit((folder / "server.log").read_text())
            time.sleep(1)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, SIGKILL)


def _answers():
    with suppress(httpx2.RequestError):
        return httpx2.get(URL).status_code < 500
    return False


def simulated_traces(first_of_month):
    """Last month's, and then some from before it. Each answer is longer than the tools' previews."""
    rng = random.Random(0)
    for number in range(LAST_MONTH + EARLIER):
        age = timedelta(minutes=1 + number * 60, days=0 if number < LAST_MONTH else 10)
        truth = "PASS" if rng.random() < 0.75 else "FAIL"
        yield {
            "time": int((first_of_month - age).timestamp()),
            "input": f"Question {number}",
            "output": "A simulated answer. " * 100 + ENDING,
            "truth": truth,
            "verdict": truth if rng.random() < 0.92 else {"PASS": "FAIL", "FAIL": "PASS"}[truth],
        }


def weighted_kappa(month, keys):
    """By scikit-learn, with the labels weighted to the month's mix of verdicts."""
    verdicts = [month[key]["verdict"] for key in keys]
    mix = Counter(row["verdict"] for row in month.values())
    weights = [mix[verdict] / verdicts.count(verdict) for verdict in verdicts]
    return round(cohen_kappa_score(verdicts, [month[key]["truth"] for key in keys], sample_weight=weights), 4)


def play(tool, python, folder):
    """Each step, with what it should give and what it gave."""

    def write(rows):
        command = [python, Path(__file__).with_name("live_writer.py").resolve(), tool, URL, "keys.json"]
        subprocess.run(command, input=json.dumps(rows), text=True, check=True, cwd=folder)
        return json.loads((folder / "keys.json").read_text())

    project, now = folder / "project", datetime.now(UTC)
    traces = list(simulated_traces(datetime(now.year, now.month, 1, tzinfo=UTC)))
    with serving(tool, python, folder):
        month = dict(zip(write(traces)[:LAST_MONTH], traces, strict=False))
        run("init", project, "--from", URL, "--source", tool, "--project", "support")
        yield "`check` of what `init` wrote: exit status", 0, run("check", "--project", project)["status"]

        (batch,) = run("spot-check", "--project", project)["batches"]
        drawn = next(project.rglob("ids.txt")).read_text().split()
        page = next(project.rglob("reviewer.html")).read_text()
        yield "Rows in the month", LAST_MONTH, sum(batch["traffic"].values())
        yield "Drawn from it", 90, len(month.keys() & drawn)
        yield "Answers shown whole", 90, page.count(ENDING)

        unasked = [key for key in month if key not in drawn][:LABELLED_UNASKED]
        write([{"key": key, "label": month[key]["truth"]} for key in (*drawn, *unasked)])
        found = {
            one["kind"]: round(one["kappa"], 4) for one in run("follow-up", "--project", project)["results"]
        }
        yield (
            "The batch's kappa, from labels in the tool",
            weighted_kappa(month, drawn),
            found.get("spot_check"),
        )
        yield "The kappa of the other labels", weighted_kappa(month, unasked), found.get("outside")

    subprocess.run([*JUDGEWATCH, "follow-up", "--project", project], capture_output=True)
    alerts = run("alerts", "list", "--project", project)["alerts"]
    told = [one["rule"] for one in alerts if "can't be reached" in one["detail"]]
    yield "The alert once the server is down", ["bad_data"], told


def main(tool, python):
    os.environ.update(SETTINGS)
    table = Table(tool, "Expected", "Found")
    with tempfile.TemporaryDirectory() as scratch:
        for step, expected, found in play(tool, Path(python).absolute(), Path(scratch)):
            table.add(step, expected, found, met=expected == found)
    print(table)
    return int(table.missed)


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in SERVERS:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
