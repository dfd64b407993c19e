"""Whether time and memory follow the bytes, whatever shape the files have."""

import csv
import json
import random
import tempfile
from pathlib import Path

from benchmarks import projects
from benchmarks.projects import JUDGEWATCH
from benchmarks.table import Table

NOWHERE = "http://127.0.0.1:1"


def _words(characters):
    rng = random.Random(0)
    return " ".join(f"{rng.getrandbits(28):07x}" for _ in range(characters // 8))


def _row(number, text):
    return {
        "id": f"t{number}",
        "input": f"Question {number}",
        "output": text,
        "verdict": ["PASS", "FAIL"][number % 2],
    }


def _write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, list(_row(0, "")))
            writer.writeheader()
            writer.writerows(rows)
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)


def _draw(folder):
    project = projects.make(folder, NOWHERE, projects.golden(100), traffic="logs/*")
    return projects.measure(*JUDGEWATCH, "spot-check", "--project", project)


def _split(folder, files, form):
    """The same 8 MB of traffic."""
    rows, text = 15_000, _words(480)
    for file in range(files):
        _write(folder / f"logs/{file}.{form}", (_row(number, text) for number in range(file, rows, files)))
    return _draw(folder)


def _transcripts(folder, form):
    chat = [{"role": "user", "content": _words(5000)}] * 40
    rows = (_row(number, json.dumps(chat) if form == "csv" else chat) for number in range(20_000))
    _write(folder / f"logs/all.{form}", rows)
    return _draw(folder)


def _golden(folder, url, characters):
    """A first canary, which also checks the set and stores it."""
    text = _words(characters)
    items = [item | {"output": f"{item['id']} {text}"} for item in projects.golden(2000)]
    project = projects.make(folder, url, items, baseline_runs=1)
    return projects.measure(*JUDGEWATCH, "canary", "--project", project), (
        folder / "golden.jsonl"
    ).stat().st_size


def shapes():
    table = Table("Work", "Cost", "Goal", "Found")
    for form in ("jsonl", "csv"):
        with tempfile.TemporaryDirectory() as scratch:
            one, many = (_split(Path(scratch, str(files)), files, form) for files in (1, 1500))
            long = _transcripts(Path(scratch, "long"), form)
        ratio = many.seconds / one.seconds
        table.add(
            f"8 MB as 1,500 {form} files", many, "2 times one file's time", f"{ratio:.2f}", met=ratio <= 2
        )
        table.add(
            f"20,000 transcripts of 200 KB, {form}",
            long,
            "1,024 MB",
            f"{long.megabytes:.0f} MB",
            met=long.megabytes < 1024,
        )
    with tempfile.TemporaryDirectory() as scratch, projects.server() as url:
        (small, _), (large, size) = (_golden(Path(scratch, str(n)), url, n) for n in (100, 50_000))
    ratio = (large.megabytes - small.megabytes) * 2**20 / size
    table.add(
        "A golden set of 100 MB",
        large,
        "4 times its size, beyond a small set",
        f"{ratio:.1f}",
        met=ratio <= 4,
    )
    return table
