"""Projects whose judges an upgrade shows more, or reads better. `upgrades/make.py` says what they hold."""

import shutil
from pathlib import Path

import duckdb
import pytest
import yaml
from store.upgrades.make import LAST_WEEK, answer

SHOWN_MORE = {1: "more of the transcripts of 14 of its items", 2: "the context of 14 of its items"}
SENT = f"judgewatch now shows the judge {SHOWN_MORE[1]}, so its baseline was made again"


@pytest.fixture(params=[1, 2])
def store_format(request, team, provider):
    shutil.unpack_archive(Path(__file__).parent / "upgrades" / f"{request.param}.tar.xz", team.root)
    team.config = yaml.safe_load((team.root / "judgewatch.yaml").read_text())
    for name in team.config["judges"]:
        team.judge(name, base_url=provider.url)
    provider.answer = answer
    return request.param


def by_judge(ran, key):
    return {result["judge"]: result[key] for result in ran.document["results"]}


def rules(ran):
    return {one["judge"]: sorted(alert["rule"] for alert in one["alerts"]) for one in ran.document["judges"]}


def test_an_upgrade_is_no_drift_and_no_new_version_and_says_what_it_changed(team, store_format):
    stored = dict(team.sql("select judge, version from versions"))
    before = team.week(LAST_WEEK, "status")
    first, second = team.week(LAST_WEEK + 1), team.week(LAST_WEEK + 2)
    assert by_judge(first, "version") == stored
    assert by_judge(first, "kappa")["shown"] < by_judge(before, "kappa")["shown"] == 1
    assert [rules(second)[name] for name in ("support", "shown", "examples")] == [[]] * 3
    assert not {"drift", "unusual_run"} & set(rules(second)["drafting"])

    shown = [f"judgewatch now shows the judge {SHOWN_MORE[store_format]}, so its baseline was made again"]
    read = ["judgewatch now reads the judge's replies more carefully, so its baseline was made again"]
    expected = {"support": [], "shown": shown, "examples": shown, "drifting": shown}
    # In format 2 an item was erased, which is a change of its own.
    said = {name: own[store_format - 1 :] for name, own in by_judge(first, "changes").items()}
    expected |= {"sending": [SENT], "tagging": read} if store_format == 2 else {}
    assert said == expected | {"drafting": read if store_format == 1 else []}
    assert not any(by_judge(second, "changes").values())


def test_a_drift_stays_open_through_the_new_baseline_until_a_person_accepts_it(team, store_format):
    assert "drift" in team.week(LAST_WEEK, "status", "drifting").rules
    for week in range(LAST_WEEK + 1, LAST_WEEK + 7):
        assert "drift" in team.week(week, "canary", "drifting").rules
    team.run("baseline", "accept", "drifting")
    assert "drift" not in team.week(LAST_WEEK + 7, "canary", "drifting").rules


def test_another_model_in_the_week_of_the_upgrade_is_still_noticed(team, provider, store_format):
    provider.served = "another-2025-02-01"
    assert [team.week(LAST_WEEK + n, "canary", "shown").rules for n in (1, 2)] == [["model_changed"]] * 2


def test_an_item_that_now_reads_otherwise_is_erased_with_its_old_replies(team, store_format):
    team.run("forget", "t3")
    said = str(team.sql("select text from replies join runs on runs.id = run where judge = 'shown'"))
    assert ("Checked item 3." in said, "Checked item 4." in said) == (False, True)


@pytest.mark.parametrize("store_format", [2], indirect=True)
def test_a_tools_result_that_is_now_shown_whole_is_no_drift_and_is_erased_with_its_replies(
    team, store_format
):
    assert team.week(LAST_WEEK, "status", "sending").document["judges"][0]["level"] == "ok"
    assert [team.week(LAST_WEEK + n, "canary", "sending").rules for n in (1, 2)] == [[], []]
    team.run("forget", "t3")
    said = str(team.sql("select text from replies join runs on runs.id = run where judge = 'sending'"))
    assert ("Checked item 3." in said, "Checked item 20." in said) == (False, True)


def test_the_batch_the_unsent_messages_and_the_erasure_carry_on(team, provider, slack, store_format):
    with duckdb.connect(team.root / "judgewatch.duckdb", read_only=True) as store:
        table = "outbox" if store_format == 1 else "deliveries"
        ((unsent,),) = store.execute(f"select count(*) from {table} where not sent").fetchall()
    result = team.week(LAST_WEEK, "labels", "import", team.root / "outstanding.csv").result
    assert (result["n"], result["kappa"], len(slack.posts)) == (50, 1, unsent + 1)
    assert any(title.startswith("drifting:") for title in slack.titles)
    team.week(LAST_WEEK + 1, "canary", "support")
    assert (39 in {request.number for request in provider.requests}) is (store_format == 1)
