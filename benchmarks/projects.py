"""Projects, servers and stores to time, and the stopwatch."""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta

import yaml

from judgewatch.demo.loopback import completion, loopback

JUDGEWATCH = (sys.executable, "-m", "judgewatch")


def golden(size):
    text = "A simulated answer of an ordinary length. " * 12
    return [
        {"id": f"t{n}", "input": f"Question {n}", "output": text, "label": ["PASS", "FAIL"][n % 2]}
        for n in range(size)
    ]


def make(folder, url, items, names=("judge",), **settings):
    folder.mkdir(exist_ok=True)
    (folder / "golden.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))
    (folder / "rubric.md").write_text("PASS if the answer is right.")
    judge = {"scale": {"kind": "categorical"}, "model": "simulated", "base_url": url, "rubric": "rubric.md"}
    judge |= {"golden_set": "golden.jsonl", "max_calls": 10**6, **settings}
    (folder / "judgewatch.yaml").write_text(yaml.safe_dump({"judges": dict.fromkeys(names, judge)}))
    return folder


@contextmanager
def server(latency=0.0):
    """A simulated judge that is always right, in a process of its own."""
    command = [sys.executable, "-m", __name__, str(latency)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()


def with_history(folder, url, judges, weeks):
    """A project in which one real week is repeated back in time, replies and all, for each judge."""
    from calibration.jobs.workspace import Workspace
    from calibration.periods import Kind
    from calibration.store import results, versions

    names = [f"judge{number}" for number in range(judges)]
    make(folder, url, golden(100), names)
    for command in ("canary", "recalibrate"):
        measure(*JUDGEWATCH, command, names[0], "--project", folder)
    space = Workspace.open(folder)
    with space.store.writing() as db:
        (canary,), (audit,) = (
            results.history(db, names[0], kind) for kind in (Kind.CANARY, Kind.RECALIBRATION)
        )
        for name in names[1:]:
            versions.add_use(db, name, canary.version, {}, space.today)
        for day in [space.today - timedelta(weeks=back) for back in reversed(range(weeks))]:
            for kind in Kind:
                if (day - kind.start(day)).days < 7:
                    past = replace(
                        canary if kind is Kind.CANARY else audit, kind=kind, period=kind.period(day)
                    )
                    for name in names[day == space.today :]:
                        results.add(db, replace(past, judge=name, date=day))
        copies = "select * exclude (range) replace (range as run) from range(?), replies where run = ?"
        db.rows(f"insert into replies {copies}", judges * weeks - 1, canary.run)
    return folder


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def measure(*command):
    """Of a whole process. GNU time counts its memory apart from this one's."""
    started = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", *map(os.fspath, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stdout}{done.stderr}")
    return Cost(time.perf_counter() - started, int(done.stderr.split()[-1]) / 1024)


def race(*commands, rounds=5):
    """The median cost of each command, taking them in turn."""
    costs = zip(*([measure(*command) for command in commands] for _ in range(rounds)), strict=True)
    return [sorted(own, key=lambda cost: cost.seconds)[rounds // 2] for own in costs]


async def _answer(request):
    text = await request.text()
    await asyncio.sleep(float(sys.argv[1]))
    number = text.partition("Question ")[2].partition("\\")[0] or "0"
    return completion(f"A simulated reason.\nVerdict: {['PASS', 'FAIL'][int(number) % 2]}", "simulated", text)


if __name__ == "__main__":
    with loopback(_answer) as address:
        print(address, flush=True)
        sys.stdin.read()
