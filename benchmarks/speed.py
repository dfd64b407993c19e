"""judgewatch's speed, as ratios to bare scripts that do only the core of the same work."""

import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import duckdb

from benchmarks import bare_sdk, projects
from benchmarks.projects import JUDGEWATCH
from benchmarks.table import Table
from calibration.cycles import canary
from calibration.cycles.caller import Caller
from calibration.cycles.workspace import Workspace
from calibration.judges.judge import build_judge
from calibration.project import load
from calibration.runtime import tune

BARE_KAPPA = """import sys, pandas, sklearn.metrics
frame = pandas.read_csv(sys.argv[1])
print(sklearn.metrics.cohen_kappa_score(frame.judge, frame.human))"""
VERDICTS = """select range // 3 as session, if(hash(range) % 2, 'PASS', 'FAIL') as human,
    if((hash(range) + (hash(-range) % 10 = 0)::int) % 2, 'PASS', 'FAIL') as judge,
    50 + hash(range, 1) % 3000 as chars
from range(1_000_000)"""


def _prompts(project, items):
    prompter = build_judge(load(project), "judge").prompter
    return [prompter(item).user for item in items]


def _rates(folder, url, concurrency, calls):
    items = projects.golden(calls)
    project = projects.make(folder, url, items, concurrency=concurrency, baseline_runs=1)
    space, prompts = Workspace.open(project), _prompts(project, items)
    asyncio.run(bare_sdk.ask(url, prompts[:1], 1))
    loaded, started = canary.load(space, "judge"), time.perf_counter()
    gathered = canary.ask(Caller(space, "judge"), loaded)
    between = time.perf_counter()
    asyncio.run(bare_sdk.ask(url, prompts, concurrency))
    ended = time.perf_counter()
    assert space.commit(canary.decide(space, loaded, gathered))[0].score.n == calls
    return calls / (between - started), calls / (ended - between)


def throughput():
    """Both loops run in this process, which is set up as judgewatch's own are."""
    tune()
    table = Table("Concurrency, at 200 ms", "judgewatch, calls/s", "Bare SDK, calls/s", "Ratio")
    with tempfile.TemporaryDirectory() as folder, projects.server(0.2) as url:
        for concurrency in (16, 64, 256):
            calls = min(6400, 75 * concurrency)
            rounds = [_rates(Path(folder, f"{concurrency}-{n}"), url, concurrency, calls) for n in range(3)]
            ours, bare = map(median, zip(*rounds, strict=True))
            table.add(
                concurrency,
                f"{ours:.0f}",
                f"{bare:.0f}",
                f"{ours / bare:.2f}",
                met=ours >= 0.92 * bare,
            )
    return table


def commands():
    table = Table("Whole process", "judgewatch", "Yardstick", "Goal", "Ratio")

    def add(title, goal, ours, yardstick):
        ours, yardstick = projects.race(ours, yardstick)
        ratio = ours.seconds / yardstick.seconds
        table.add(title, ours, yardstick, goal, f"{ratio:.2f}", met=ratio <= goal)

    with tempfile.TemporaryDirectory() as scratch, projects.server() as url:
        folder, items = Path(scratch), projects.golden(100)
        warm = (*JUDGEWATCH, "canary", "--project", projects.make(folder / "warm", url, items))
        projects.measure(*warm)
        (prompts := folder / "prompts.json").write_text(json.dumps(_prompts(folder / "warm", items)))
        add(
            "Warm canary of 100 items; a bare SDK script",
            1.25,
            warm,
            (sys.executable, bare_sdk.__file__, url, prompts),
        )

        duckdb.sql(VERDICTS).write_csv(str(verdicts := folder / "verdicts.csv"))
        columns = ("--judge-column", "judge", "--human-column", "human", "--length-column", "chars")
        audit = (*JUDGEWATCH, "audit", verdicts, "--scale", "PASS,FAIL", *columns)
        add(
            "`audit` of a million rows; pandas and scikit-learn",
            1,
            audit,
            (sys.executable, "-c", BARE_KAPPA, verdicts),
        )

        old, new = (projects.with_history(folder / str(n), url, n, weeks) for n, weeks in ((50, 260), (1, 1)))
        statuses = ((*JUDGEWATCH, "status", "--project", project) for project in (old, new))
        add("`status` of 50 judges and 5 years; of 1 judge and 1 week", 1.6, *statuses)
    return table
