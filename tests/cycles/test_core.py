"""The four steps themselves: a decision needs no project, and is committed once."""

from dataclasses import replace
from datetime import datetime, time

from alerts.test_rules import result
from team import golden, monday

from calibration.alerts.alert import Rule, Scope
from calibration.alerts.history import History
from calibration.alerts.setup import Setup
from calibration.config import SlackConfig
from calibration.cycles.announcing import announce
from calibration.cycles.ledger import Ledger
from calibration.cycles.workspace import Workspace
from calibration.periods import Kind, Use
from calibration.store.connection import Db
from calibration.store.snapshot import Ids

CHANNELS = {"slack": SlackConfig(webhook_url_env="HOOK")}


def told(*kappas):
    """How many messages each week's canary brings."""
    history, ids, counts = History("judge", (Use("v1", monday(0)),), {"v1": {}}), Ids(), []
    for week, kappa in enumerate(kappas):
        day = monday(week)
        ledger = Ledger(history, Setup("v1", watched=True), datetime.combine(day, time()), CHANNELS, ids)
        ledger.record([replace(result(kappa), date=day)])
        announce(ledger)
        history, ids = ledger.history, ledger.ids
        counts.append(len(ledger.messages))
    return counts


def test_a_decision_is_quiet_while_all_is_well_and_tells_each_worse_level_once():
    assert told(0.8, 0.8, 0.8) == [0, 0, 0]
    assert told(0.8, 0.3, 0.3, 0.3) == [0, 1, 0, 1]


def test_a_decision_is_made_again_if_another_run_has_committed_since_the_load(team):
    team.week(0)
    first, second = (Workspace.open(team.root, monday(0)) for _ in range(2))

    def failure(detail):
        return lambda ledger: ledger.raise_(Rule.JUDGE_FAILED, Scope.of(Kind.CANARY), detail)

    draft = first.draft("support", failure("It failed here."))
    second.decide("support", failure("It failed there."))
    first.commit(draft)
    assert team.sql("select detail from alerts") == [("It failed here.",)]


def test_a_quiet_canary_loads_its_results_once(team, monkeypatch):
    team.week(0)
    asked, records = [], Db.records
    monkeypatch.setattr(
        Db, "records", lambda db, name, **given: asked.append(name) or records(db, name, **given)
    )
    team.week(1)
    assert [name for name in asked if name.endswith("results")] == ["all_results"]


def test_each_validation_is_stored_with_the_expectation_that_failed(team):
    team.week(0)
    team.golden([*golden(), golden()[0] | {"input": "Question 100"}])
    assert team.week(1).rules == ["bad_data"]
    assert team.sql("select distinct date, passed from validation_results order by all") == [
        (monday(0), True),
        (monday(1), False),
    ]
    assert team.sql("select expectation, checks from validation_results where not success") == [
        ("ExpectColumnValuesToBeUnique", "id")
    ]
