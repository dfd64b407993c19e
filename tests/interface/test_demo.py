import json
import subprocess
from collections import defaultdict

import duckdb
import pytest
from team import COMMAND, invoke


@pytest.mark.slow
def test_the_demo_tells_each_judges_story(tmp_path):
    told = subprocess.run([*COMMAND, "demo", tmp_path, "--json"], capture_output=True, text=True, check=True)
    assert json.loads(told.stdout)["report"] == str(tmp_path / "report.html")
    raised = defaultdict(set)
    for alert in invoke("alerts", "list", "--all", "--project", tmp_path).document["alerts"]:
        raised[alert["judge"].removeprefix("simulated-")].add(alert["rule"])
    end = {
        j["judge"].removeprefix("simulated-"): j
        for j in invoke("status", "--project", tmp_path).document["judges"]
    }

    assert (raised["steady"], "simulated-steady:" in told.stderr.partition("At the end")[0]) == (set(), False)
    assert ("drift" in raised["swapped"], end["swapped"]["level"]) == (True, "ok")
    assert end["decaying"]["level"] == "rebuild"
    with duckdb.connect(tmp_path / "judgewatch.duckdb", read_only=True) as store:
        ((messages,),) = store.sql(
            "select count(*) from messages where judge = 'simulated-decaying'"
        ).fetchall()
    assert 3 <= messages <= 8
    assert "Slack: simulated-decaying" in told.stderr
    assert len(told.stderr.splitlines()) < 80
    assert all(len(judge["summary"]) < 300 for judge in end.values())
    assert {alert["criterion"] for alert in end["decaying"]["alerts"]} == {"accurate"}
    assert end["outgrown"]["diagnosis"]["cause"] == "traffic_changed"
    assert ("bias" in raised["wordy"], end["wordy"]["level"]) == (True, "ok")


def test_the_demo_never_clears_a_folder_that_is_not_its_own(team):
    assert invoke("demo", team.root).status == 2
    assert (team.root / "golden.jsonl").exists()
