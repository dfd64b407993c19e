"""A judge that grades well where the criterion applies, and can't tell where that is."""

import pandas as pd
import pytest
from team import item, truth

from calibration.cycles.workspace import Workspace
from calibration.store import chart_points
from judgewatch import audit

SCALE = {"kind": "categorical", "labels": ["PASS", "FAIL"], "not_applicable": "N/A"}


def deserved(number, every=2):
    return "N/A" if number // 2 % every == 0 else truth(number)


def said(number, every=2):
    return deserved(number, every).replace("N/A", "FAIL")


def test_failing_the_half_of_the_traffic_that_does_not_apply_is_poor_agreement(team, slack):
    team.judge(scale=SCALE)
    team.traffic([item(number, verdict=said(number)) for number in range(1000, 2000)])
    team.week(0, "spot-check")
    ran = team.week(0, "labels", "import", team.labels("2025-01", label=deserved))
    (judge,) = ran.document["judges"]
    assert (ran.result["kappa"], judge["level"], ran.status) == (1, "recalibrate", 3)
    assert 40 <= int(judge["summary"].partition("disagree with about ")[2][:2]) <= 60
    assert "often on whether the criterion applies" in judge["summary"]
    assert "(kappa on whether the criterion applies) is 0.00" in slack.texts[-1]
    assert {one["label"] for one in ran.result["disagreements"]} == {"N/A"}
    assert "What to do: Say in the rubric which items" in slack.texts[-1]
    space = Workspace.open(team.root)
    with space.store.reading() as db:
        assert [point.value for point in chart_points.trend(db)["support", ""]] == [0]


@pytest.mark.parametrize(("every", "level", "wrong"), [(2, "recalibrate", 50), (25, "ok", 4)])
def test_on_the_golden_set_it_counts_once_it_touches_a_tenth_of_the_items(
    team, provider, every, level, wrong
):
    team.judge(scale=SCALE)
    team.golden([item(number, label=deserved(number, every)) for number in range(100)])
    provider.answer = lambda request: f"Verdict: {said(request.number, every)}"
    (judge,) = team.week(0).document["judges"]
    assert (judge["level"], f"gets {wrong} of 100 golden-set items wrong" in judge["summary"]) == (
        level,
        True,
    )


def test_a_candidate_that_no_longer_knows_what_applies_is_worse(team, provider):
    for name in ("support", "candidate"):
        team.judge(name, scale=SCALE, model=name)
    team.golden([item(number, label=deserved(number)) for number in range(60)])
    graders = {"support": deserved, "candidate": said}
    provider.answer = lambda request: f"Verdict: {graders[request.body['model']](request.number)}"
    ran = team.run("compare", "support", "candidate")
    assert (ran.status, ran.document["comparison"]["worsens"]) == (3, ["applicability"])


def test_audit_finds_it_too():
    rows = pd.DataFrame([{"judge": said(number), "human": deserved(number)} for number in range(200)])
    assert audit(rows, "PASS,FAIL", judge_column="judge", human_column="human").level == "recalibrate"
