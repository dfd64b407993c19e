import pytest
from servers import refusal
from team import item

from calibration.config import Endpoint
from judgewatch import JudgewatchError, load_judge

PROVIDERS = pytest.mark.parametrize("kind", ["openai", "anthropic"])

pytestmark = pytest.mark.over_http


@pytest.fixture
def usual(team, kind, monkeypatch):
    """The environment has all that the provider's SDK looks for, and the judge names no key."""
    for setting in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"{kind.upper()}_{setting}", f"the-usual-{setting}")
    monkeypatch.setenv(f"{kind.upper()}_CUSTOM_HEADERS", "x-gateway: the-usual-header")
    team.judge(provider=kind, api_key_env=None)


@PROVIDERS
def test_another_server_gets_nothing_that_was_meant_for_the_provider(team, provider, usual):
    assert load_judge("support", team.root)(item(0)).verdict == "PASS"
    assert "the-usual" not in str(dict(provider.requests[0].headers))
    assert "127.0.0.1 is sent no key" in team.text("check")


@PROVIDERS
def test_it_gets_the_usual_key_once_the_config_names_that(team, provider, usual, kind):
    team.judge(api_key_env=f"{kind.upper()}_API_KEY")
    load_judge("support", team.root)(item(0))
    assert "the-usual-API_KEY" in str(dict(provider.requests[0].headers))


@PROVIDERS
def test_a_server_that_wants_a_key_gets_the_remedy_named(team, provider, usual):
    provider.answer = lambda _: refusal(401)
    assert "only through api_key_env" in team.week(0).result["reason"]


@PROVIDERS
def test_an_address_in_the_environment_keeps_its_key_and_is_checked(team, provider, usual, kind, monkeypatch):
    variable = f"{kind.upper()}_BASE_URL"
    monkeypatch.setenv(variable, provider.url)
    team.judge(base_url=None, model="gpt-5.4-mini" if kind == "openai" else "claude-haiku-4-5")
    assert f"is sent to 127.0.0.1, as {variable} says" in team.text("check")
    assert "the-usual-API_KEY" in str(dict(provider.requests[0].headers))
    # Another server may charge anything for a model of that name.
    assert team.week(0).result["cost"] is None
    monkeypatch.setenv(variable, provider.url.removeprefix("http://"))
    with pytest.raises(JudgewatchError, match=f"{variable} must start with http"):
        load_judge("support", team.root)(item(0))


@pytest.mark.parametrize(
    ("address", "variable"),
    [
        ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("https://eu.api.openai.com/v1", "OPENAI_API_KEY"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example.com/v1", None),
        ("https://api.openai.com@example.com/v1", None),
        ("https://api.anthropic.com/v1", None),
    ],
)
def test_only_the_providers_own_address_gets_the_usual_key(address, variable):
    assert Endpoint(model="judge-1", base_url=address).key_variable == variable
