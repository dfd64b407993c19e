import pytest
from team import golden

from judgewatch import load_judge


def version(team):
    return load_judge("support", team.root).version


@pytest.mark.parametrize(
    "change",
    [
        {"model": "simulated-2026-06-01"},
        {"provider": "anthropic"},
        {"params": {"temperature": 0}},
        {"verdict": {"aliases": {"good": "PASS"}}},
        {"mitigations": {"strip_markdown": True}},
        {"mitigations": {"examples": ["t1"]}},
    ],
)
def test_what_can_change_a_verdict_starts_a_version(team, change):
    before = version(team)
    team.judge(**change)
    assert version(team) != before


def test_addresses_paths_secrets_and_speed_start_none(team):
    before = version(team)
    moved = team.write("moved.md", "PASS if the answer is right.\r\n")
    team.golden(golden(50))
    team.judge(base_url="http://127.0.0.1:1", api_key_env="OTHER", concurrency=2, rubric=moved)
    assert version(team) == before


def test_a_python_judges_listed_files_join_its_version(team):
    team.judge(provider="python", function="m:f", version_files=[team.write("prompt.txt", "one")])
    before = version(team)
    team.write("prompt.txt", "two")
    assert version(team) != before


def test_a_new_version_says_what_changed(team):
    team.week(0)
    team.judge(params={"temperature": 0.2}, rubric=team.write("rubric.md", "Be strict."))
    (change,) = team.week(1).result["changes"]
    assert "params.temperature unset → 0.2, rubric changed" in change
