import asyncio
import os
import signal

import pytest
from distributed import Client, LocalCluster
from team import golden


@pytest.fixture
def cluster(team):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        team.configure(dask_address=cluster.scheduler_address)
        yield client


@pytest.mark.slow
def test_judging_fans_out_and_survives_a_killed_worker(team, provider, cluster):
    victim, _ = cluster.run(os.getpid).values()

    async def answer(request):
        if len(provider.requests) == 110:
            os.kill(victim, signal.SIGKILL)
        await asyncio.sleep(0.05)
        return provider.honest(request)

    provider.answer = answer
    team.golden(golden(300))
    team.judge(baseline_runs=1)
    result = team.week(0).result
    assert (result["n"], result["kappa"], team.sql("select count(*) from replies")) == (300, 1, [(300,)])
    assert victim not in cluster.run(os.getpid).values()
    assert len(provider.requests) <= 300 + 2 * 25


def test_a_scheduler_that_is_not_there_is_an_alert(team, monkeypatch):
    monkeypatch.setattr("calibration.judges.cluster.CONNECT_SECONDS", 1)
    team.configure(dask_address=team.provider_url.replace("http", "tcp"))
    assert team.week(0).rules == ["judge_failed"]
