"""Projects, servers and stores to time, and the stopwatch."""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass

import yaml

from judgewatch.demo.loopback import completion, loopback

JUDGEWATCH = (sys.executable, "-m", "judgewatch")
COPIES = """
create or replace temporary table copies as
select 1000 + row_number() over () as number, 'judge' || j.range as judge, kind, day,
    case kind when 'canary' then strftime(day, '%G-W%V') when 'spot_check' then strftime(day, '%Y-%m')
        else year(day) || '-Q' || quarter(day) end as period
from range({judges}) j, (select current_date - 7 * range::int as day from range({weeks})),
    (select unnest(['canary', 'spot_check', 'recalibration', 'expert_review']) as kind)
where (j.range > 0 or day < current_date)
    and (kind = 'canary' or day(day) <= 7 and (kind = 'spot_check' or month(day) % 3 = 1));
"""
"""A row for each cycle to add."""
REPEAT_HISTORY = """
insert into versions select 1000 + row_number() over (), copied.judge, version, since, definition, recorded_at
from versions, (select distinct judge from copies where judge <> 'judge0') copied;
insert into measures select measures.* replace (number as result) from measures, copies
where result = if(kind = 'canary', 1, 2);
insert into results select results.* replace (
    number as id, c.judge as judge, c.kind as kind, c.period as period, day as date,
    if(c.kind in ('canary', 'recalibration'), null, number) as batch)
from results, copies c where id = if(c.kind = 'canary', 1, 2);
create or replace temporary table one_run as from replies where run = (select run from results where id = 1);
insert into verdicts select verdicts.* replace (1000 * number + reply as reply) from verdicts, copies
where kind = 'canary' and reply in (select id from one_run) order by 1;
insert into replies select one_run.* replace (1000 * number + id as id, number as run) from one_run, copies
where kind = 'canary' order by 1;
"""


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
    if "criteria" in settings:
        del judge["scale"]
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
    from calibration.cycles.statuses import reconcile
    from calibration.cycles.workspace import Workspace

    make(folder, url, golden(100), [f"judge{number}" for number in range(judges)])
    for command in ("canary", "recalibrate"):
        measure(*JUDGEWATCH, command, "judge0", "--project", folder)
    space = Workspace.open(folder)
    with space.rewriting() as db:
        db.rows(COPIES.format(judges=judges, weeks=weeks) + REPEAT_HISTORY)
    reconcile(space)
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


def run(*arguments):
    done = subprocess.run([*JUDGEWATCH, *map(str, arguments), "--json"], capture_output=True, text=True)
    if done.returncode in (1, 2):
        sys.exit(done.stderr)
    return json.loads(done.stdout) | {"status": done.returncode}


def race(*commands, rounds=5):
    """The median cost of each command, taking them in turn."""
    costs = zip(*([measure(*command) for command in commands] for _ in range(rounds)), strict=True)
    return [sorted(own, key=lambda cost: cost.seconds)[rounds // 2] for own in costs]


async def _answer(request):
    text = await request.text()
    await asyncio.sleep(float(sys.argv[1]))
    number = text.partition("Question ")[2].partition("\\")[0] or "0"
    verdict = ["PASS", "FAIL"][int(number) % 2]
    by_criterion = {
        name: {"reason": "A simulated reason.", "verdict": verdict}
        for name in re.findall(r"verdict for (\w+)", text)
    }
    return completion(
        json.dumps(by_criterion) if by_criterion else f"A simulated reason.\nVerdict: {verdict}",
        "simulated",
        text,
    )


if __name__ == "__main__":
    with loopback(_answer) as address:
        print(address, flush=True)
        sys.stdin.read()
