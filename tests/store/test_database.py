import shutil
import subprocess
import sys
from contextlib import contextmanager

import duckdb
import pytest
from servers import refusal

from calibration.judges.calls import Answer, Reply
from calibration.store import database
from calibration.store.connection import scripts
from calibration.store.journal import Journal

NOTEBOOK = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"


@contextmanager
def notebook(team):
    command = [sys.executable, "-c", NOTEBOOK, team.root / "judgewatch.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield


@pytest.fixture
def next_format(monkeypatch):
    def add(script):
        monkeypatch.setitem(scripts("migrations"), "999_next.sql", script)

    return add


def test_a_newer_store_is_refused_untouched(team):
    team.week(0)
    store = team.root / "judgewatch.duckdb"
    with duckdb.connect(store) as connection:
        connection.execute("insert into migrations values (999, 'later', now())")
    before = store.read_bytes()
    assert "Upgrade judgewatch" in team.week(1).errors
    assert store.read_bytes() == before


def test_a_migration_backs_the_store_up_first(team, next_format):
    team.week(0)
    next_format("create table later (id integer)")
    assert team.week(1).status == 0
    assert team.sql("from later") == []
    shutil.copy(*team.root.glob("*.bak"), team.root / "judgewatch.duckdb")
    assert len(team.sql("from kappa_trend")) == 1


def test_a_migration_that_fails_changes_nothing(team, next_format):
    team.week(0)
    next_format("delete from results; select error('broken')")
    assert "broken" in team.text("canary", "--json")
    assert len(team.sql("from kappa_trend")) == 1


@pytest.mark.parametrize("content", [b"", b"not a database" * 1000])
def test_a_file_that_is_no_store_is_refused_untouched(team, content):
    (store := team.root / "judgewatch.duckdb").write_bytes(content)
    assert (team.week(0).status, store.read_bytes()) == (2, content)


def test_a_store_held_by_a_notebook_is_reported_once_and_paid_replies_are_kept(team, provider, slack):
    team.configure(store_wait_seconds=0.3)
    team.week(0)
    provider.requests.clear()
    held = notebook(team)

    def answer(request):
        if len(provider.requests) == 10:
            held.__enter__()
        return provider.honest(request)

    provider.answer = answer
    assert [team.week(1).status, team.week(1).status] == [4, 4]
    held.__exit__(None, None, None)
    assert (team.week(1).result["kappa"], len(provider.requests)) == (1, 40)
    assert slack.titles == [
        "judgewatch: needs attention (the store)",
        "judgewatch: resolved (the store works again)",
    ]


def test_a_connection_in_the_same_process_is_reported_too(team):
    team.configure(store_wait_seconds=0)
    team.week(0)
    with duckdb.connect(team.root / "judgewatch.duckdb", read_only=True):
        assert "held by another program" in team.week(1).errors
    assert team.week(1).status == 0


def test_every_reply_is_kept_with_its_model_and_tokens(team):
    tokens = team.week(0).result["tokens"]
    kept = "count(*), sum(input_tokens + output_tokens), any_value(model), any_value(finish_reason)"
    assert team.sql(f"select {kept} from replies where text like 'Checked%' and seconds > 0") == [
        (120, tokens, "simulated-2026-01-01", "stop")
    ]


@pytest.mark.over_http
def test_secrets_reach_no_file_message_or_log(team, provider, slack):
    team.judge(slack={"item_text": True})
    provider.answer = lambda request: f"{request.headers['Authorization']}\nVerdict: PASS"
    outputs = [team.week(0)]
    provider.answer = lambda request: refusal(401, message=f"bad key {request.headers['Authorization']}")
    outputs += [team.week(1), team.run("check")]
    tables = [team.sql(f"from {name}") for (name,) in team.sql("show tables")]
    files = [path.read_bytes() for path in team.root.rglob("*") if path.is_file()]
    assert "[secret]" in slack.texts[-1]
    assert "s3cr3t" not in str([outputs, tables, files, slack.posts])


def test_replies_reach_the_journal_while_the_store_is_being_visited(tmp_path, monkeypatch):
    monkeypatch.setattr("calibration.store.journal.FLUSH_SECONDS", 0)
    journal = Journal(database.Store(tmp_path / "store.duckdb", 0), tmp_path / "journal.jsonl")
    with journal.keeping() as keep, journal.store.writing():
        for number in range(5):
            keep(Reply(1, f"item {number}", "ab", Answer({"": "PASS"})))
        assert len(journal.path.read_text().splitlines()) == 5
    with journal.store.reading() as db:
        assert (db.value("select count(*) from replies"), journal.path.read_text()) == (5, "")
