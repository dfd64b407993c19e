"""How time and memory grow with items, traffic and history."""

import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks import projects
from benchmarks.projects import JUDGEWATCH
from benchmarks.table import Table

ROWS = """select 'trace-' || range as id, 'Question ' || range as input,
    'A simulated answer, ' || md5(range::varchar) || md5((-range)::varchar) as output,
    if(hash(range) % 20, 'PASS', 'FAIL') as verdict
from range({})"""
BARE_DRAW = """import sys, duckdb
rank = "row_number() over (partition by verdict order by md5_number('seed' || id))"
duckdb.execute(f"from query_table(?) qualify {rank} <= 45", sys.argv[1:]).fetchall()"""


def _draw(folder, rows, form):
    """The cost of `spot-check`, and the traffic's path."""
    project = projects.make(folder, "http://127.0.0.1:1", projects.golden(100), traffic=f"traffic.{form}")
    duckdb.execute(f"copy ({ROWS.format(rows)}) to '{project}/traffic.{form}'")
    return projects.measure(*JUDGEWATCH, "spot-check", "--project", project), project / f"traffic.{form}"


def traffic():
    table = Table("10 million rows", "`spot-check`", "Bare DuckDB query", "Ratio")
    for form in ("parquet", "jsonl"):
        with tempfile.TemporaryDirectory() as folder:
            ours, path = _draw(Path(folder), 10_000_000, form)
            bare = projects.measure(sys.executable, "-c", BARE_DRAW, path)
        ratio = ours.seconds / bare.seconds
        table.add(form, ours, bare, f"{ratio:.2f}", met=ratio <= 3 and ours.megabytes < 1024)
    return table


def tenfold():
    table = Table("From, to", "Smaller", "Ten times larger", "Time", "Memory")
    with tempfile.TemporaryDirectory() as scratch, projects.server() as url:

        def canary(project, *judges):
            command = (*JUDGEWATCH, "canary", *judges, "--project", project)
            projects.measure(*command)
            return projects.measure(*command)

        work = {
            "Canary of 2,000 items, 20,000": lambda folder, n: canary(
                projects.make(folder, url, projects.golden(2000 * n), baseline_runs=3, concurrency=32)
            ),
            "Draw from 1 million rows, 10 million": lambda folder, n: _draw(folder, 10**6 * n, "parquet")[0],
            "Canary and report, 50 judges with half a year of history, 5 years": lambda folder, n: canary(
                projects.with_history(folder, url, 50, 26 * n), "judge0"
            ),
        }
        for at, (title, cost) in enumerate(work.items()):
            small, large = (cost(Path(scratch, f"{at}-{n}"), n) for n in (1, 10))
            ratios = large.seconds / small.seconds, large.megabytes / small.megabytes
            table.add(title, small, large, *(f"{ratio:.1f}" for ratio in ratios), met=max(ratios) <= 11)
    return table
