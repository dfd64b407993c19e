import os
import shutil
from contextlib import nullcontext

import pytest
import several
from hypothesis import settings
from servers import Provider, Slack
from team import Team

from calibration.inputs import expectations
from calibration.judges.providers.in_process import standing_in
from calibration.runtime import tune
from calibration.store import database
from judgewatch.demo.loopback import loopback

tune()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

os.environ |= {"no_proxy": "127.0.0.1,localhost", "DO_NOT_TRACK": "1"}
for name in list(os.environ):
    if name.startswith(("JUDGEWATCH_PROJECT", "PREFECT_API_URL", "OPENAI_", "ANTHROPIC_")):
        del os.environ[name]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for test in items:
        if {"provider", "slack", "browser", "api"} & set(test.fixturenames):
            test.add_marker("server")
    # The longest go first, so that the two workers end together.
    items.sort(key=lambda test: not test.get_closest_marker("slow"))


@pytest.fixture(scope="session", autouse=True)
def work_that_repeats(tmp_path_factory):
    """Most tests begin with the same empty store and the same golden set, so each is worked out once."""
    migrate, validate, outcomes = database._migrate, expectations._offending_rows, {}
    migrate(empty := tmp_path_factory.mktemp("store") / "empty.duckdb", 0, 0)

    def migrated(path, applied, wait):
        return migrate(path, applied, wait) if applied else shutil.copy(empty, path)

    def validated(frame, suite):
        key = repr([frame, [(one.name, one.column, one.arguments) for one in suite]])
        if key not in outcomes:
            outcomes[key] = validate(frame, suite)
        return outcomes[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "_migrate", migrated)
        patch.setattr(expectations, "_offending_rows", validated)
        yield


def serving(server):
    with loopback(server.handle) as server.url:
        yield server


@pytest.fixture
def provider(request):
    """Commands that run in this process get their answers directly, unless the test is about the wire."""
    for server in serving(Provider()):
        over_http = request.node.get_closest_marker("over_http")
        with nullcontext() if over_http else standing_in(server.url, server.in_process):
            yield server


@pytest.fixture
def slack():
    yield from serving(Slack())


@pytest.fixture
def team(tmp_path, provider, slack, monkeypatch):
    team = Team(tmp_path / "project", provider.url, slack.url)
    for name, value in team.env.items():
        monkeypatch.setenv(name, value)
    return team


@pytest.fixture
def judge(team, provider):
    """Makes the team's judge one with four criteria."""
    return several.Judge(team, provider)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("calibration.judges.session.FIRST_BACKOFF", 0.01)
    monkeypatch.setattr("calibration.judges.runner.SETTLE_SECONDS", 0.01)


@pytest.fixture
def bot(team, slack, monkeypatch):
    monkeypatch.setenv("TEST_BOT_TOKEN", "xoxb-s3cr3t")
    reached = {"bot_token_env": "TEST_BOT_TOKEN", "channel": "#judges", "api_url": f"{slack.url}/"}
    team.configure(slack=reached | {"item_text": True})


@pytest.fixture
def heartbeat(team, slack, monkeypatch):
    monkeypatch.setenv("HEARTBEAT", f"{slack.url}/heartbeat")
    team.configure(heartbeat_url_env="HEARTBEAT")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=path))
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a file with no network, and fails the test on a script error or a request.

    The test may move the page's clock on.
    """
    contexts, faults = [], []

    def open_page(path, **options):
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
        page.clock.install()
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
