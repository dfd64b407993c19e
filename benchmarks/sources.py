"""What a draw costs from nested logs, and from another tool's API."""

import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
from aiohttp import web

from benchmarks import projects
from benchmarks.projects import JUDGEWATCH
from benchmarks.table import Table
from judgewatch.demo.loopback import loopback

NESTED_ROWS = """select 'trace-' || range as trace,
    {'messages': [{'role': 'user', 'content': 'Question ' || range}]} as request,
    {'choices': [{'message': {'content': repeat(md5(range::varchar) || ' ', 12)}}]} as response,
    [{'name': 'tone', 'value': '3'},
        {'name': 'helpful', 'value': if(hash(range) % 20, 'PASS', 'FAIL')}] as scores
from range(1000000)"""
PATHS = {
    "id": "trace",
    "input": "request.messages",
    "output": "response.choices[0].message.content",
    "verdict": "scores[name=helpful].value",
}
BARE_DRAW = """import sys, duckdb
verdict = "list_filter(scores, lambda one: one.name = 'helpful')[-1].value"
cells = f"trace, request.messages, response.choices[1].message.content, {verdict} as verdict"
rank = "row_number() over (partition by verdict order by md5_number('seed' || trace))"
duckdb.execute(f"select {cells} from query_table(?) qualify {rank} <= 45", sys.argv[1:]).fetchall()"""
TEXT = "A simulated answer of an ordinary length. " * 50


def _spot_check(folder, traffic):
    project = projects.make(folder, "http://127.0.0.1:1", projects.golden(100), traffic=traffic)
    return projects.measure(*JUDGEWATCH, "spot-check", "--project", project)


def _nested(folder, form):
    path = folder / f"logs.{form}"
    duckdb.execute(f"copy ({NESTED_ROWS}) to '{path}'")
    ours = _spot_check(folder, {"path": path.name, "columns": PATHS})
    return ours, projects.measure(sys.executable, "-c", BARE_DRAW, path)


def _simulated_phoenix(size):
    """Its pages carry every trace's text, so of the APIs it has the most to read."""
    last_month = (datetime.now(UTC).replace(day=1) - timedelta(days=9)).isoformat()

    def span(number):
        texts = {"input.value": f"Question {number}", "output.value": TEXT}
        return {"context": {"span_id": str(number)}, "start_time": last_month, "attributes": texts}

    def score(key):
        result = {"label": "PASS" if int(key) % 20 else "FAIL"}
        return {"span_id": key, "name": "judge", "annotator_kind": "LLM", "result": result}

    async def handle(request):
        if "span_ids" in request.query:
            return web.json_response({"data": list(map(score, request.query.getall("span_ids")))})
        first = int(request.query.get("cursor", 0))
        end = min(size, first + int(request.query["limit"]))
        following = str(end) if end < size else None
        return web.json_response({"data": list(map(span, range(first, end))), "next_cursor": following})

    return loopback(handle)


def _from_api(size):
    with tempfile.TemporaryDirectory() as folder, _simulated_phoenix(size) as url:
        return _spot_check(Path(folder), {"source": "phoenix", "url": url})


def draws():
    table = Table("A draw from", "`spot-check`", "Yardstick", "Goal", "Ratio")
    for form in ("jsonl", "parquet"):
        with tempfile.TemporaryDirectory() as folder:
            ours, bare = _nested(Path(folder), form)
        ratio = ours.seconds / bare.seconds
        met = ratio <= 3 and ours.megabytes < 1024
        table.add(f"A million nested rows, {form}", ours, bare, "3 times the time", f"{ratio:.2f}", met=met)
    small, large = _from_api(10_000), _from_api(100_000)
    ratio = large.megabytes / small.megabytes
    table.add(
        "100,000 traces, against 10,000", large, small, "2 times the memory", f"{ratio:.2f}", met=ratio <= 2
    )
    return table
