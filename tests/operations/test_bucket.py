"""A project whose state is in a bucket, against moto, with a fresh runner for every command."""

import asyncio
import logging
import os
import shutil
import subprocess
import sys
import threading
import time
import uuid
from datetime import date
from pathlib import Path

import boto3
import pytest
import yaml
from aiohttp import web
from moto.server import ThreadedMotoServer
from team import Team, finish, invoke, monday, traffic

from calibration.cycles import link_relay
from calibration.errors import StoreError
from calibration.inputs.label_files import read_label_file
from calibration.project import load
from calibration.review import answers, links
from calibration.store import lease
from calibration.store.bucket import Bucket
from judgewatch.demo.loopback import loopback

pytestmark = pytest.mark.slow
KEPT = ("judgewatch.duckdb", ".judgewatch", "reviews", "inbox")


@pytest.fixture(scope="module")
def moto():
    logging.getLogger("werkzeug").disabled = True
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


class Runners:
    def __init__(self, team):
        self.team, self.name, self.s3 = team, uuid.uuid4().hex, boto3.Session().client("s3")
        self.s3.create_bucket(Bucket=self.name)
        team.configure(state=f"s3://{self.name}/watch", store_wait_seconds=0)

    def fresh(self):
        subprocess.run(["rm", "-rf", *KEPT], cwd=self.team.root, check=True)
        return self.team

    def second(self, folder):
        """Another machine with the same project."""
        other = Team(folder, self.team.provider_url, "")
        other.configure(**self.team.config)
        return other

    def put(self, name, content):
        self.s3.put_object(Bucket=self.name, Key=f"watch/{name}", Body=content)

    def objects(self):
        keys = (one["Key"] for one in self.s3.list_objects(Bucket=self.name).get("Contents", ()))
        return {key[6:]: self.s3.get_object(Bucket=self.name, Key=key)["Body"].read() for key in keys}

    def canaries(self):
        self.fresh().run("status")
        return [
            period
            for (period,) in self.team.sql("select period from kappa_trend where kind = 'canary' order by 1")
        ]


@pytest.fixture
def runners(team, moto, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    made_up = {
        "ENDPOINT_URL": moto,
        "ACCESS_KEY_ID": "MADEUP",
        "SECRET_ACCESS_KEY": "made-up",
        "DEFAULT_REGION": "us-east-1",
    }
    for name, value in (made_up | {"EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setattr(lease, "TERM_SECONDS", 3)
    return Runners(team)


def test_a_local_project_moves_in_and_goes_on_from_any_runner(team, runners, slack, provider):
    state = team.config.pop("state")
    team.configure()
    team.week(0)
    shutil.copy(team.root / "judgewatch.duckdb", team.root / "own.duckdb")
    team.configure(state=state)
    team.week(0, "follow-up")
    provider.wrong = set(range(16))
    runners.fresh().week(1)
    runners.fresh().week(1, "follow-up")
    before = runners.objects()
    assert (runners.canaries(), runners.objects()) == (["2025-W02", "2025-W03"], before)
    assert len(slack.titles) == len(set(slack.titles)) > 0

    shutil.copy(team.root / "own.duckdb", runners.fresh().root / "judgewatch.duckdb")
    assert "has another" in team.week(2).errors
    assert runners.objects()["state.tar.gz"] == before["state.tar.gz"]


def test_labels_that_are_uploaded_during_a_run_are_imported_by_the_next(team, runners, provider):
    team.traffic(traffic())
    team.week(0, "run-due")
    whole = team.labels("2025-01").read_bytes()
    runners.put("inbox/my labels.csv", team.labels("2025-01", first=45).read_bytes())
    provider.answer = lambda asked: (
        asked.number or runners.put("inbox/my labels.csv", whole),
        provider.honest(asked),
    )[1]
    runners.fresh().week(1, "run-due")
    assert runners.objects()["inbox/my labels.csv"] == whole
    runners.fresh().run("follow-up", day="2025-01-14")
    assert team.sql("select n from kappa_trend where kind = 'spot_check'") == [(90,)]
    assert set(runners.objects()) == {"lease", "state.tar.gz"}

    (_, number), *_ = team.sql("select position, id from batch_items")
    assert "old versions" in runners.fresh().run("forget", number).document["warnings"][0]
    runners.fresh().run("status")
    page = (team.root / "reviews/support/2025-01/reviewer.html").read_text("utf-8")
    assert (f"Question {number[1:]}" in page, "This item was erased" in page) == (False, True)


def test_a_second_run_does_nothing_while_a_reader_goes_ahead(team, runners, provider, tmp_path):
    team.week(0)
    other, started, over = runners.second(tmp_path / "other"), threading.Event(), threading.Event()

    async def slowly(asked):
        started.set()
        await asyncio.to_thread(over.wait)
        return provider.honest(asked)

    provider.answer = slowly
    first = team.start("canary", "--date", monday(1))
    assert started.wait(120)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lease, "TERM_SECONDS", 60)
        second, reader = other.week(1), other.week(0, "status")
    over.set()
    assert (second.status, "another run holds" in second.errors, reader.status) == (4, True, 0)
    assert (finish(first).status, runners.canaries()) == (0, ["2025-W02", "2025-W03"])


def test_a_runner_that_is_killed_once_it_has_sent_an_alert_does_not_have_it_sent_again(
    team, runners, provider, slack
):
    team.judge(auto_recalibrate=False)
    team.judge("other", rubric=team.write("other.md", "Another rubric."), auto_recalibrate=False)
    team.week(0)
    provider.wrong = set(range(16))
    slack.fault = lambda post: dying.kill() or web.Response(status=500) if slack.posts else None
    dying = team.start("canary", "--date", monday(1))
    dying.communicate()
    slack.fault, provider.requests = lambda post: None, []
    runners.fresh().week(1, "follow-up")
    assert sorted(title.partition(":")[0] for title in slack.titles) == ["other", "support"]
    assert (provider.requests, len(runners.canaries())) == ([], 4)


def test_a_run_that_has_lost_its_lease_sends_and_overwrites_nothing(team, runners, provider, slack):
    team.week(0)
    provider.wrong = set(range(16))

    def overtaken(asked):
        runners.put("lease", b"another run")
        return provider.honest(asked)

    provider.answer = overtaken
    assert "has taken over" in team.week(1).errors
    assert slack.titles == ["judgewatch: needs attention (the store)"]
    assert runners.objects()["lease"] == b"another run"


def test_a_failed_upload_or_a_damaged_download_loses_nothing(team, runners, provider, monkeypatch):
    team.week(0)
    write = Bucket.write

    def failing(bucket, name, content, over):
        if name != "lease":
            raise StoreError("the upload failed")
        return write(bucket, name, content, over)

    with monkeypatch.context() as patch:
        patch.setattr(Bucket, "write", failing)
        assert "the upload failed" in team.week(1).errors
    provider.requests.clear()
    team.week(1, "follow-up")
    assert (provider.requests, runners.canaries()) == ([], ["2025-W02", "2025-W03"])
    runners.put("state.tar.gz", damaged := runners.objects()["state.tar.gz"][:-6])
    assert "can't be unpacked" in team.week(2).errors
    assert (runners.objects()["state.tar.gz"], len(team.sql("from kappa_trend"))) == (damaged, 2)


def test_replies_outlast_a_run_that_failed(team, runners, provider):
    provider.answer = lambda asked: (
        provider.honest(asked) if asked.number < 30 else web.json_response({}, status=401)
    )
    team.judge(concurrency=1, baseline_runs=1)
    team.week(0)
    provider.answer, provider.requests = provider.honest, []
    assert (runners.fresh().week(0).result["kappa"], len(provider.requests)) == (1, 10)


@pytest.mark.parametrize(
    ("state", "said"),
    [
        (None, "state: must be an address"),
        ("s3://no-such-bucket/x", "can't be used"),
        ("s3://{}/wacth", "missing or empty"),
    ],
)
def test_an_empty_or_mistyped_address_starts_no_history(team, runners, provider, state, said):
    team.configure(state=state and state.format(runners.name))
    assert said in team.week(0, "run-due", "--require-store").errors
    assert (provider.requests, [name for name in runners.objects() if "state" in name]) == ([], [])


def test_a_bucket_that_ignores_conditions_is_refused(team, runners, provider, monkeypatch):
    async def careless(request):
        return web.Response(status=200 if request.method == "PUT" else 404, headers={"ETag": '"1"'})

    with loopback(careless) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        assert ("ignores conditions" in team.week(0).errors, provider.requests) == (True, [])


def test_the_workflow_that_init_writes_runs(runners, tmp_path):
    root = tmp_path / "repository"
    invoke("init", root)
    with (root / "judgewatch.yaml").open("a") as config:
        config.write(f"state: s3://{runners.name}/watch\n")
    invoke("run-due", "--project", root)
    (tmp_path / "gh").write_text('#!/bin/sh\ncp "$5" "$RUNNER_TEMP/posted.md"\n')
    (tmp_path / "gh").chmod(0o755)
    folders = [tmp_path, Path(sys.executable).parent, os.environ["PATH"]]
    environment = os.environ | {"PATH": os.pathsep.join(map(str, folders)), "RUNNER_TEMP": str(tmp_path)}

    def shell(command):
        given = environment | {"GITHUB_BASE_REF": "main", "NUMBER": "1"}
        return subprocess.run(["bash", "-ec", command], cwd=root, env=given, capture_output=True).returncode

    commit = "git add -A; git -c user.name=test -c user.email=test@example.com commit -qm start"
    assert shell(f"git init -q; {commit}; git update-ref refs/remotes/origin/main HEAD; git clean -qfdx") == 0
    jobs = yaml.safe_load((root / ".github/workflows/judgewatch.yml").read_text())["jobs"]
    daily, gate = (
        [step["run"] for step in jobs[name]["steps"] if "name" in step] for name in ("daily", "gate")
    )
    assert list(map(shell, daily)) == [0]
    shell("git clean -qfdx; echo 'def categorical(item): return \"PASS\"' >> offline_judge.py")
    assert list(map(shell, gate)) == [3, 0]
    assert "makes `support` worse" in (tmp_path / "posted.md").read_text()


def test_a_labels_server_on_another_machine_stays_in_step(runners, tmp_path_factory, monkeypatch):
    def soon(test):
        assert any(test() or time.sleep(0.1) for _ in range(600))

    team, today = runners.team, date.today()
    team.configure(review={"url": "https://labels.example.com"})
    team.traffic(traffic(), size=50)
    server = runners.second(tmp_path_factory.mktemp("server"))
    monkeypatch.setattr(link_relay, "EVERY_SECONDS", 0.1)
    with link_relay.relaying(load(server.root)):
        (address,) = team.run("spot-check").document["batches"][0]["links"].values()
        token = address.rpartition("/")[2]
        soon(lambda: links.find(server.root, token, today))
        file = read_label_file(team.labels(f"{today:%Y-%m}"))
        answers.add(server.root, links.find(server.root, token, today), file)
        soon(lambda: any(name.startswith("inbox/") for name in runners.objects()))
    scored = runners.fresh().run("follow-up").document["results"]
    assert [(one["n"], one["kappa"]) for one in scored if one["kind"] == "spot_check"] == [(50, 1)]
    with link_relay.relaying(load(server.root)):
        assert not any(name.startswith("inbox/") for name in runners.objects())
