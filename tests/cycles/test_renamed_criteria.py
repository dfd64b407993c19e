import json

import pytest
import several
from several import alerts, truths
from team import golden, item, monday, traffic, write_lines

BAD, AWFUL = set(range(16)), set(range(24))


def rename(team, judge, provider, old="faithful", new="grounded"):
    """In the config, the golden set and the judge's replies."""
    judge.criteria[new] = judge.criteria.pop(old)
    team.judge(criteria=judge.criteria)
    team.golden(json.loads(json.dumps(several.golden()).replace(old, new)))
    provider.answer = lambda request: judge.answer(request).replace(old, new)


def test_a_rename_keeps_the_alerts_and_the_trend(team, judge, provider, slack):
    team.week(0)
    judge.wrong["faithful"] = BAD
    team.week(1)
    before = team.week(2).document["judges"][0]["alerts"]
    posts = len(slack.posts)
    rename(team, judge, provider)
    for command in ("status", "canary"):
        ran = team.week(3, command)
        assert alerts(ran) == {("grounded", "drift"), ("grounded", "below_recalibrate")}
        assert [one["id"] for one in ran.document["judges"][0]["alerts"]] == [one["id"] for one in before]
    (change,) = ran.document["results"][0]["changes"]
    assert ("faithful renamed to grounded" in change, len(slack.posts)) == (True, posts)
    assert team.sql("select count(*) from kappa_trend where criterion = 'grounded'") == [(4,)]


def test_renaming_it_back_or_once_more_loses_nothing_either(team, judge, provider):
    judge.wrong["faithful"] = AWFUL
    team.week(0)
    for old, new in [("faithful", "grounded"), ("grounded", "honest"), ("honest", "faithful")]:
        rename(team, judge, provider, old, new)
        team.golden(json.loads(json.dumps(several.golden()).replace("faithful", new)))
        assert alerts(team.week(0, "status")) == {(new, "below_recalibrate")}


def test_one_that_is_renamed_and_edited_is_known_by_its_labels(team, judge, provider):
    judge.wrong["faithful"] = AWFUL
    team.week(0)
    rename(team, judge, provider)
    team.write("faithful.md", "A new rubric.")
    assert alerts(team.week(1, "status")) == {("grounded", "below_recalibrate")}


def test_another_question_on_the_same_scale_inherits_nothing(team, judge):
    judge.wrong["faithful"] = AWFUL
    team.week(0)
    judge.criteria["brief"] = judge.criteria.pop("faithful") | {
        "rubric": team.write("brief.md", "Is it brief?")
    }
    team.judge(criteria=judge.criteria)
    team.golden([item(n, label=truths(n) | {"brief": ["PASS", "FAIL"][n // 2 % 2]}) for n in range(60)])
    assert alerts(team.week(1, "status")) == set()


def test_two_criteria_that_nearly_all_items_pass_are_not_alike_for_that(team, judge):
    def labels(name, failing):
        return [item(n, label=truths(n) | {name: "FAIL" if n in failing else "PASS"}) for n in range(100)]

    team.golden(labels("faithful", range(4)))
    assert ("faithful", "below_recalibrate") in alerts(team.week(0))
    judge.criteria["brief"] = judge.criteria.pop("faithful") | {"rubric": team.write("brief.md", "Brief?")}
    team.judge(criteria=judge.criteria)
    team.golden(labels("brief", range(4, 8)))
    assert alerts(team.week(1, "status")) == set()


@pytest.mark.parametrize(("rubric", "kept"), [("The rubric of grounded.", {"drift"}), ("Another.", {"dip"})])
def test_a_rename_is_followed_when_the_golden_column_comes_a_run_later(team, judge, provider, rubric, kept):
    team.week(0)
    judge.wrong["faithful"] = BAD
    team.week(1), team.week(2)
    rename(team, judge, provider)
    team.write("faithful.md", rubric)
    renamed = (team.root / "golden.jsonl").read_text()
    team.golden(several.golden())
    team.week(3)
    team.write("golden.jsonl", renamed)
    rules = {rule for name, rule in alerts(team.week(3)) if name == "grounded"}
    assert rules == {"below_recalibrate", *kept}
    assert team.sql("select count(*) from kappa_trend where criterion = 'grounded'") == [(4,)]


def test_a_batch_that_is_out_and_last_months_traffic_still_have_the_old_name(team, judge, provider):
    team.traffic([row | {"time": "2024-12-15"} for row in judge.traffic()])
    team.week(0, "spot-check")
    labels = judge.labels("2025-01")
    rename(team, judge, provider)
    assert several.by_criterion(team.week(1, "labels", "import", labels))["grounded"] == 1
    write_lines(
        team.root / "traffic.jsonl", [row | {"time": "2025-01-07"} for row in judge.traffic(first=3000)]
    )
    (batch,) = team.week(4, "spot-check").document["batches"]
    assert batch["traffic"]["grounded"] == {"PASS": 300, "FAIL": 300}


def test_outside_labels_under_the_old_name_keep_their_months(team, judge, provider):
    team.traffic([row | {"time": "2024-12-15", "label": row["verdict"]} for row in judge.traffic()])
    team.week(0, "labels", "pull")
    rename(team, judge, provider)
    assert several.by_criterion(team.week(1, "labels", "pull"))["grounded"] == 1


@pytest.mark.parametrize("edited", [False, True])
def test_a_scale_that_becomes_one_of_several_criteria_keeps_its_alert(team, provider, edited):
    team.traffic(traffic())
    team.week(0)
    team.week(0, "spot-check")
    team.week(0, "labels", "import", team.labels("2025-01", label=lambda n: ["PASS", "FAIL"][n // 2 % 2]))
    scale = team.config["judges"]["support"].pop("scale")
    own = {"rubric": team.write("right.md", "Is it right?")} if edited else {}
    team.judge(criteria={"right": {"scale": scale, **own}, "brief": {"scale": scale}})
    labels = [
        {"right": row["label"], "brief": ["PASS", "FAIL"][at // 2 % 2]} for at, row in enumerate(golden())
    ]
    team.golden([row | {"label": own} for row, own in zip(golden(), labels, strict=True)])
    assert alerts(team.run("status", day=monday(1))) == {("right", "below_recalibrate")}
