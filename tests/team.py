"""A project on disk, driven through the command line as a team would drive it."""

import csv
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from unittest.mock import patch

import duckdb
import yaml
from servers import MODEL
from typer.main import get_command
from typer.testing import CliRunner

from judgewatch.cli import app

_built = cache(get_command)

FIRST_MONDAY = date(2025, 1, 6)
PAIRWISE = {"kind": "pairwise", "ties": True}
COMMAND = [sys.executable, "-m", "judgewatch"]


def monday(week):
    return FIRST_MONDAY + timedelta(weeks=week)


def item(number, **more):
    """Even numbers deserve PASS, and odd ones FAIL."""
    output = f"Answer {number} comes first. It has a second sentence too."
    return {"id": f"t{number}", "input": f"Question {number}", "output": output, **more}


def golden(size=40):
    return [item(number, label=truth(number)) for number in range(size)]


def pair(number, **more):
    """The sound output is A for even numbers, and B for odd ones."""
    outputs = [f"Answer {number} is {kind}. It has a second sentence too." for kind in ("sound", "shaky")]
    a, b = outputs[::-1] if number % 2 else outputs
    return {"id": f"t{number}", "input": f"Question {number}", "output_a": a, "output_b": b, **more}


def pairs(size=40):
    return [pair(number, label="AB"[number % 2]) for number in range(size)]


def traffic(size=400, first=1000, **more):
    return [item(n, verdict=truth(n), **more) for n in range(first, first + size)]


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def write_csv(path, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), **options)
        writer.writeheader()
        writer.writerows(rows)
    return path


def on_page(page):
    """The item number behind each review id on a reviewer's page."""
    found = re.findall(
        r'(?s)data-id="(r-\w+)"(?:(?!data-id=).)*?Question (\d+)', page.read_text(encoding="utf-8")
    )
    return {review_id: int(number) for review_id, number in found}


def truth(number):
    return ["PASS", "FAIL"][number % 2]


@dataclass
class Ran:
    status: int
    document: dict
    log: str

    @property
    def result(self):
        (only,) = self.document["results"]
        return only

    @property
    def rules(self):
        return sorted(alert["rule"] for judge in self.document["judges"] for alert in judge["alerts"])

    @property
    def errors(self):
        return "\n".join(self.document["errors"])


def cli(arguments, **options):
    """Typer would build every command again for each call."""
    with patch("typer.testing._get_command", _built):
        return CliRunner().invoke(app, arguments, **options)


def invoke(*arguments):
    ran = cli([*map(str, arguments), "--json"], catch_exceptions=False)
    assert ran.exit_code != 1, ran.stderr
    return Ran(ran.exit_code, json.loads(ran.stdout), ran.stderr)


class Team:
    def __init__(self, root, provider_url, slack_url):
        self.root, self.provider_url = root, provider_url
        root.mkdir(parents=True, exist_ok=True)
        self.env = {"TEST_WEBHOOK_URL": f"{slack_url}/hook-s3cr3t", "TEST_API_KEY": "sk-s3cr3t-key"}
        self.config = {"slack": {"webhook_url_env": "TEST_WEBHOOK_URL"}, "judges": {}}
        (root / "rubric.md").write_text("PASS if the answer is right.", encoding="utf-8")
        self.golden(golden())
        self.judge()

    def configure(self, **settings):
        self.config |= settings
        (self.root / "judgewatch.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))

    def judge(self, name="support", **settings):
        usual = {
            "scale": {"kind": "categorical", "labels": ["PASS", "FAIL"]},
            "model": MODEL,
            "base_url": self.provider_url,
            "api_key_env": "TEST_API_KEY",
            "rubric": "rubric.md",
            "golden_set": "golden.jsonl",
            "baseline_runs": 3,
        }
        self.config["judges"][name] = self.config["judges"].get(name, usual) | settings
        self.configure()

    def golden(self, rows):
        write_lines(self.root / "golden.jsonl", rows)

    def traffic(self, rows, **review):
        write_lines(self.root / "traffic.jsonl", rows)
        self.judge(traffic={"path": "traffic.jsonl"}, review=review)

    def write(self, name, text):
        (self.root / name).write_text(text, encoding="utf-8")
        return name

    def run(self, *arguments, day=None):
        return invoke(*arguments, "--project", self.root, *(["--date", day] if day else []))

    def text(self, *arguments):
        return cli([*arguments, "--project", str(self.root)]).stdout

    def week(self, week, command="canary", *arguments):
        return self.run(command, *arguments, day=monday(week))

    def start(self, *arguments, **options):
        """The command as a process of its own."""
        command = [*COMMAND, *map(str, arguments), "--project", str(self.root), "--json"]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)

    def labels(self, period, reviewer="reviewer", label=truth, first=None, name=None):
        """A simulated reviewer's labels file for their page."""
        shown = on_page(self.root / "reviews" / "support" / period / f"{reviewer}.html")
        rows = [{"review_id": review_id, "label": label(number)} for review_id, number in shown.items()]
        return write_csv(self.root / (name or f"labels-{period}-{reviewer}.csv"), rows[:first])

    def sql(self, query):
        with self.notebook() as connection:
            return connection.execute(query).fetchall()

    def notebook(self):
        return duckdb.connect(self.root / "judgewatch.duckdb", read_only=True, config={"threads": 1})


def finish(process, timeout=120):
    output, log = process.communicate(timeout=timeout)
    assert process.returncode != 1, log
    return Ran(process.returncode, json.loads(output), log)
