import pytest
from team import invoke


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"concurency": 2}, 'unknown key "concurency"; did you mean "concurrency"?'),
        ({"model": "gemini-flash-latest"}, "floats"),
        ({"scale": {"kind": "ordinal", "min": 0, "max": 100}}, "use cuts"),
        ({"verdict": {"pattern": "PASS|FAIL"}}, "needs a (group)"),
        ({"verdict": {"aliases": {"ok": "GOOD"}}}, "not PASS or FAIL"),
        ({"thresholds": {"rebuild": 0.7}}, "must be lower"),
        ({"rubric": "absent.md"}, "absent.md can't be read"),
        ({"api_key_env": "ABSENT_KEY"}, "ABSENT_KEY is not set"),
        ({"review": {"reviewers": ["../elsewhere"]}}, "a short name"),
        ({"provider": "python", "function": "absent:grade"}, "can't be loaded"),
    ],
)
@pytest.mark.over_http
def test_a_mistake_is_named_with_its_fix(team, settings, complaint):
    team.judge(**settings)
    ran = team.run("canary")
    assert ran.status == 2
    assert complaint in ran.errors


def test_a_key_pasted_in_place_of_its_name_is_not_repeated(team):
    team.judge(api_key_env="sk-pasted-here")
    ran = team.run("check")
    assert "name of an environment variable" in ran.errors
    assert "pasted" not in str(ran)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("", "judges: Field required"), ("judges:\n\ta: 1", "line 2"), ("store: a\nstore: b", "given twice")],
)
def test_a_file_that_is_not_a_config_says_where(team, text, complaint):
    team.write("judgewatch.yaml", text)
    assert complaint in team.run("status").errors


@pytest.mark.over_http
def test_a_key_can_come_from_the_projects_env_file(team, provider, monkeypatch):
    monkeypatch.delenv("TEST_API_KEY")
    team.write(".env", "TEST_API_KEY=from-the-file\n")
    team.run("check")
    assert provider.requests[0].headers["Authorization"] == "Bearer from-the-file"


def test_the_project_can_come_from_the_environment(team, monkeypatch):
    monkeypatch.setenv("JUDGEWATCH_PROJECT", str(team.root))
    assert invoke("canary").result["judge"] == "support"
