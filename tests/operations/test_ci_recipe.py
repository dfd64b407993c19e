"""The manual's CI job, run step by step against a stand-in for `aws s3` whose bucket is a folder."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from team import monday, traffic

MANUAL = Path(__file__).parents[2] / "docs/operations.md"
AWS = """#!/bin/sh
[ "$2" = "$FAILING" ] && exit 1
case "$2 $4" in
    "sync "*) cp -R "$3/." "$4" ;;
    "cp -") cat "$3" ;;
    "cp "*) mkdir -p "$(dirname "$4")" && cp "$3" "$4" ;;
    "rm "*) rm "$3" ;;
esac
"""
KEPT = ("judgewatch.duckdb", ".judgewatch", "reviews", "inbox")


class Job:
    def __init__(self, team, folder):
        self.team, self.bucket, self.temporary = team, folder / "bucket", folder / "temporary"
        self.bucket.mkdir()
        (folder / "aws").write_text(AWS)
        (folder / "aws").chmod(0o755)
        self.env = {"STATE": str(self.bucket), "RUNNER_TEMP": str(self.temporary)}
        self.env["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
        (workflow,) = re.findall(r"(?s)```yaml\n(on:.*?)```", MANUAL.read_text(encoding="utf-8"))
        self.restore, _, self.save = yaml.safe_load(workflow)["jobs"]["watch"]["steps"]

    def run(self, week, failing="", meanwhile=lambda: None):
        """On a fresh runner."""
        subprocess.run(["rm", "-rf", self.temporary, *KEPT], cwd=self.team.root, check=True)
        assert (self.restore["id"], self.save["if"]) == (
            "restore",
            "always() && steps.restore.outcome == 'success'",
        )
        if self._succeeds(self.restore, failing):
            self.team.run("run-due", day=monday(week))
            meanwhile()
            self._succeeds(self.save, failing)

    def objects(self):
        files = (path for path in self.bucket.rglob("*") if path.is_file())
        return {path.relative_to(self.bucket).as_posix(): path.read_bytes() for path in files}

    def _succeeds(self, step, failing):
        env = os.environ | self.env | {"FAILING": failing}
        return subprocess.run(["bash", "-ec", step["run"]], cwd=self.team.root, env=env).returncode == 0


@pytest.fixture
def job(team, tmp_path):
    """After its first run, with half of the batch's labels in the bucket's inbox."""
    team.traffic(traffic())
    job = Job(team, tmp_path)
    job.run(0)
    (job.bucket / "inbox").mkdir()
    shutil.copy(team.labels("2025-01", first=45), job.bucket / "inbox/my labels.csv")
    return job


@pytest.mark.parametrize("failing", ["sync", "cp"])
def test_a_failed_restore_or_upload_leaves_the_bucket_as_it_was(job, failing):
    before = job.objects()
    job.run(1, failing)
    assert ("judgewatch.duckdb" in before, job.objects()) == (True, before)


@pytest.mark.parametrize("name", ["more.csv", "my labels.csv"])
def test_labels_that_are_uploaded_during_a_run_are_imported_by_the_next(team, job, name):
    whole = team.labels("2025-01", name="whole.csv")
    job.run(1, meanwhile=lambda: shutil.copy(whole, job.bucket / "inbox" / name))
    assert [path.name for path in (job.bucket / "inbox").glob("*.csv")] == [name]
    job.run(2)
    assert team.sql("select n from kappa_trend where kind = 'spot_check'") == [(90,)]
    assert (
        len(team.sql("from kappa_trend where kind = 'canary'")),
        list(job.bucket.glob("inbox/*.csv")),
    ) == (3, [])
