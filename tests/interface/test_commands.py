import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from team import invoke
from typer.testing import CliRunner

import judgewatch
from judgewatch.cli import app

HEAVY = {
    "prefect",
    "great_expectations",
    "pandas",
    "numpy",
    "duckdb",
    "openai",
    "anthropic",
    "scipy",
    "slack_sdk",
}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "judgewatch", *map(str, arguments)]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


def test_help_imports_nothing_heavy():
    imported = imported_by("--help")
    assert "typer" in imported
    assert not imported & HEAVY


def test_a_warm_canary_imports_neither_prefect_nor_great_expectations(team):
    team.week(0)
    assert imported_by("canary", "--project", team.root) & HEAVY == {"numpy", "duckdb", "openai"}


@pytest.mark.parametrize("scale", ["categorical", "ordinal", "pairwise"])
def test_a_new_project_runs_every_cycle_at_once_with_no_key(tmp_path, scale):
    invoke("init", tmp_path, "--scale", scale)
    for command in ("check", "canary", "spot-check", "recalibrate", "follow-up", "status", "report"):
        assert invoke(command, "--project", tmp_path).status == 0, command
    assert invoke("init", tmp_path).status == 2


def test_check_tries_the_judge_and_slack_and_records_no_result(team, provider, slack):
    provider.served = "simulated-snapshot"
    ran = team.run("check", "--slack")
    text = "\n".join(one["text"] for one in ran.document["checks"])
    for part in (
        "a live call gave the verdict PASS",
        "served as simulated-snapshot",
        "120 for the first canary",
        "100 or more",
    ):
        assert part in text
    assert (ran.status, len(provider.requests), slack.titles) == (0, 2, ["judgewatch: a test"])
    assert team.sql("from results") == []


def test_the_json_has_the_promised_keys(team, provider):
    provider.wrong = set(range(9))
    result = team.week(0).result
    promised = (
        "judge version kind period conclusive n invalid missing agreement kappa kappa_low kappa_high level"
    )
    assert result.keys() >= {*promised.split(), "alerts", "measures"}
    assert result["alerts"][0].items() >= {"id": "1", "rule": "dip", "level": "watch"}.items()
    assert result["measures"]["fail_recall"].keys() >= {"value", "low", "high", "n", "flagged"}


def test_a_kappa_just_under_the_line_is_never_rounded_up_to_it():
    from calibration.alerts.wording import figure
    from calibration.config import Thresholds

    assert [figure(value, Thresholds()) for value in (0.5987, 0.59999, 0.6)] == ["0.5987", "0.5999", "0.60"]


def test_python_runs_the_same_cycle(team):
    outcome = judgewatch.run_cycle(judgewatch.load_project(team.root), "canary", date="2025-01-06")
    (result,) = outcome.results
    assert (outcome.exit_status, result.period, result.kappa) == (0, "2025-W02", 1)
    assert judgewatch.run_cycle(team.root, date="2025-01-07", if_due=True).results == ()
    assert judgewatch.load_judge("support", team.root).version == result.version
    with pytest.raises(judgewatch.JudgewatchError, match='did you mean "support"'):
        judgewatch.run_cycle(team.root, judges=["suport"])


def test_the_version_is_the_packages():
    declared = tomllib.loads(Path(__file__).parents[2].joinpath("pyproject.toml").read_text())["project"][
        "version"
    ]
    assert CliRunner().invoke(app, ["--version"]).stdout == f"judgewatch {declared}\n"
