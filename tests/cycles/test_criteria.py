"""Several criteria from one call: the canary, the recalibration, and changes to the config."""

import pytest
from servers import refusal
from several import SCALES, alerts, by_criterion, dotted, golden, truths
from sklearn.metrics import cohen_kappa_score
from team import write_csv

import judgewatch

PERFECT = dict.fromkeys(SCALES, 1)


def test_one_call_an_item_gives_each_criterion_its_own_kappa(team, judge, provider):
    judge.wrong["tone"] = {4, 9, 11}
    ran = team.week(0)
    said, labels = ([int(source(n)["tone"]) for n in range(60)] for source in (judge.verdicts, truths))
    assert by_criterion(ran) == PERFECT | {
        "tone": pytest.approx(cohen_kappa_score(said, labels, weights="quadratic"))
    }
    assert len(provider.requests) == 3 * 60
    assert all(f"The rubric of {name}." in provider.requests[0].prompt for name in SCALES)
    assert (
        sum(by_criterion(ran, "tokens").values())
        == team.sql("select sum(input_tokens + output_tokens) from replies")[0][0]
    )
    assert team.sql("select criterion from kappa_trend") == [(name,) for name in SCALES]


def test_one_message_names_the_criterion_that_fell_and_the_judge_takes_its_level(team, judge, slack):
    team.week(0)
    judge.wrong["faithful"] = set(range(24))
    ran = team.week(1)
    assert alerts(ran) == {("faithful", "below_recalibrate"), ("faithful", "unusual_run")}
    assert by_criterion(ran, "level") == dict.fromkeys(SCALES, "ok") | {"faithful": "recalibrate"}
    assert (ran.status, ran.document["judges"][0]["level"]) == (3, "recalibrate")
    assert slack.titles == ["support (faithful): its scores are in doubt"]
    assert "tone" not in slack.texts[0]
    assert by_criterion(ran, "disagreements")["faithful"][0]["reason"] == "About faithful."


def test_each_criterion_has_its_own_thresholds(team, judge):
    judge.wrong |= {"faithful": set(range(14)), "safe": set(range(6))}
    judge.criteria["faithful"]["thresholds"] = {"recalibrate": 0.3}
    team.judge(thresholds={"recalibrate": 0.9, "rebuild": 0.2})
    assert {criterion for criterion, _ in alerts(team.week(0))} == {"safe"}


def test_what_concerns_the_whole_judge_is_one_alert(team, judge, provider, slack, quick_retries):
    team.week(0)
    provider.served = "another-model"
    assert [alert["rule"] for alert in team.week(1).document["judges"][0]["alerts"]] == ["model_changed"]
    provider.answer = lambda _: refusal(401)
    assert alerts(team.week(2)) == {(None, "model_changed"), (None, "judge_failed")}
    assert len(slack.posts) == 2


def test_a_criterion_that_cannot_be_read_fails_alone_and_is_not_paid_for_daily(team, judge, provider):
    team.week(0)
    judge.silent = {"safe"}
    ran = team.week(1)
    assert (by_criterion(ran), alerts(ran)) == (PERFECT | {"safe": None}, {("safe", "judge_failed")})
    calls = len(provider.requests)
    team.run("follow-up", day="2025-01-14")
    assert len(provider.requests) == calls
    judge.silent = set()
    ran = team.run("canary", day="2025-01-15")
    assert (alerts(ran), by_criterion(ran, "cycle")) == (set(), dict.fromkeys(SCALES, False) | {"safe": True})


def edit_tone(team, judge):
    team.write("tone.md", "A new rubric.")
    return "rubric of tone changed"


def remove_tone(team, judge):
    del judge.criteria["tone"]
    return "criterion tone removed"


def add_brief(team, judge):
    judge.criteria["brief"] = {"scale": SCALES["safe"]}
    return "criterion brief added"


@pytest.mark.parametrize("change", [edit_tone, remove_tone, add_brief])
def test_a_change_to_one_criterion_is_a_new_version_and_clears_no_alert_of_another(team, judge, change):
    team.week(0)
    judge.wrong["faithful"] = set(range(8))
    first, before = team.week(1), team.week(2)
    assert alerts(before) == {("faithful", "drift")}
    said = change(team, judge)
    team.configure()
    assert alerts(team.week(2, "status")) == {("faithful", "drift")}
    ran = team.week(3)
    assert all(said in changes[0] for changes in by_criterion(ran, "changes").values())
    assert by_criterion(ran, "version")["safe"] != by_criterion(first, "version")["safe"]
    assert by_criterion(ran, "golden_version")["safe"] == by_criterion(first, "golden_version")["safe"]
    for week in range(4, 8):
        ran = team.week(week)
    then, now = ([alert["id"] for alert in one.document["judges"][0]["alerts"]] for one in (before, ran))
    assert then[0] in now
    team.run("baseline", "accept")
    assert ("faithful", "drift") not in alerts(team.week(8))


def test_a_criterions_own_edit_or_removal_ends_its_drift(team, judge, slack):
    team.week(0)
    judge.wrong |= {"faithful": set(range(8)), "tone": set(range(8))}
    team.week(1)
    assert alerts(team.week(2)) == {("faithful", "drift"), ("tone", "drift")}
    team.write("faithful.md", "A new rubric.")
    del judge.criteria["tone"]
    team.configure()
    assert alerts(team.week(3)) == set()
    assert "The criterion tone is no longer in the config" in slack.texts[-1]


def test_the_order_of_criteria_is_no_part_of_the_version(team, judge):
    before = judgewatch.load_judge("support", team.root).version
    team.judge(criteria=dict(reversed(judge.criteria.items())))
    assert judgewatch.load_judge("support", team.root).version == before


def test_a_recalibration_shares_the_probes_calls_and_decides_each_criterion(team, judge, provider):
    judge.wrong["safe"] = set(range(30))
    ran = team.run("recalibrate")
    assert by_criterion(ran, "decision") == dict.fromkeys(SCALES, "keep") | {"safe": "rebuild"}
    assert len(provider.requests) <= 60 + 240
    assert all(own["padding_win_rate"]["n"] for own in by_criterion(ran, "measures").values())


def test_not_applicable_items_are_left_out_and_the_judge_cannot_duck(team, judge, provider):
    ducked, honest = {0, 1, 3, 4}, judge.verdicts
    judge.verdicts = lambda n: (
        honest(n) | ({"cited": "n/a"} if n in ducked else {"cited": "FAIL"} if n == 2 else {})
    )
    (result,) = (one for one in team.week(0).document["results"] if one["criterion"] == "cited")
    said, labels = ([source(n)["cited"].upper() for n in range(60)] for source in (judge.verdicts, truths))
    applicable = [pair for pair in zip(said, labels, strict=True) if pair[1] != "N/A"]
    assert (result["n"], result["invalid"]) == (40, 0)
    assert result["kappa"] == pytest.approx(cohen_kappa_score(*zip(*applicable, strict=True)))
    sides = ([word == "N/A" for word in words] for words in (said, labels))
    assert result["measures"]["applicability"]["value"] == pytest.approx(cohen_kappa_score(*sides))
    assert result["measures"]["fail_recall"]["value"] == pytest.approx(18 / 20)


def test_a_flat_golden_set_with_raters_and_gaps_is_read_like_the_nested_one(team, judge):
    rows = [
        row | {"label_ann": truths(n), "label": truths(n) | {"tone": ""}} for n, row in enumerate(golden())
    ]
    for row in rows[:10]:
        row["label"]["safe"] = row["label_ann"]["safe"] = ""
    team.golden(rows)
    nested = team.week(0)
    flat = [
        {key.upper(): cell for key, cell in dotted(dotted(row, "label"), "label_ann").items()} for row in rows
    ]
    team.judge(golden_set=write_csv(team.root / "flat.csv", flat, delimiter=";").name)
    assert by_criterion(nested, "n") == {"faithful": 60, "tone": 60, "safe": 50, "cited": 40}
    assert by_criterion(team.week(1), "golden_version") == by_criterion(nested, "golden_version")


@pytest.mark.parametrize(
    ("label", "message"),
    [
        ({"tones": 4}, 'row 4: label is given for "tones", which is no criterion; did you mean "tone"?'),
        ("PASS", "row 4: label is one plain label, but the judge has criteria (faithful, tone"),
        ({"tone": 6}, 'row 4: label.tone "6" is not 1, 2, 3, 4 or 5'),
        ({"faithful": "N/A"}, 'row 4: label.faithful "N/A" is not PASS or FAIL'),
    ],
)
def test_a_bad_label_is_named_with_its_row_and_criterion(team, judge, provider, label, message):
    rows = golden()
    rows[3]["label"] = label
    team.golden(rows)
    assert message in team.week(0).errors
    assert not provider.requests


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scale": SCALES["tone"]}, "scale can't stand beside criteria; give faithful"),
        (
            {"criteria": {f"c{n}": {"scale": SCALES["tone"]} for n in range(1, 14)}},
            "criterion c13 is past the limit of 12",
        ),
        (
            {"criteria": {"a": {"scale": SCALES["tone"]}, "b": {"scale": {"kind": "pairwise"}}}},
            "criteria a and b can't share a call",
        ),
        ({"verdict": {"pattern": "(.)"}}, "criteria faithful and tone would read the same verdict"),
        ({"verdict": {"cuts": [0.5]}}, "criterion tone: 5 labels need 4 cuts"),
        ({"label_aliases": {"good": "GREAT"}}, 'alias "good" points to "GREAT", which no criterion has'),
    ],
)
def test_criteria_that_do_not_fit_are_named(team, judge, settings, message):
    team.judge(**settings)
    assert message in team.run("check").errors


def test_a_function_a_panel_and_a_loaded_judge_give_verdicts_by_criterion(team, judge):
    returned = {"faithful": "fail", "tone": 2, "safe": "maybe", "cited": "N/A"}
    team.write("own.py", f"def grade(item):\n    return {{'verdict': {returned}}}")
    criteria = {name: {"scale": scale} for name, scale in SCALES.items()}
    team.config["judges"] |= {
        "own": {"provider": "python", "function": "own:grade", "criteria": criteria},
        "twin": team.config["judges"]["support"] | {"golden_set": None},
        "panel": {"provider": "panel", "members": ["support", "own", "twin"], "criteria": criteria},
    }
    team.judge("panel", golden_set="golden.jsonl")
    own, panel = (
        judgewatch.load_judge(name, team.root)(input="Question 8", output="x") for name in ("own", "panel")
    )
    assert own.verdicts == {"faithful": "FAIL", "tone": "2", "safe": None, "cited": "N/A"}
    assert (panel.verdict, panel.verdicts) == (None, truths(8))


def test_compare_says_which_criterion_got_worse(team, judge):
    version = by_criterion(team.week(0), "version")["safe"]
    judge.wrong["safe"] = set(range(20))
    team.judge(params={"temperature": 1})
    ran = team.run("compare", f"support@{version}", "support")
    assert (ran.status, ran.document["comparison"]["criterion"]) == (3, "safe")
    assert {one["criterion"]: one["worse"] for one in ran.document["comparisons"]} == dict.fromkeys(
        SCALES, False
    ) | {"safe": True}


def test_suspects_and_differences_name_their_criterion(team, judge):
    judge.wrong["safe"] = {5}
    team.week(0)
    (suspect,) = team.run("golden", "suspects").document["suspects"]
    assert (suspect["id"], suspect["criterion"], suspect["reason"]) == ("t5", "safe", "About safe.")
    rows = golden()
    rows[5]["label"]["safe"] = "no"
    team.golden(rows)
    assert team.text("golden", "diff").splitlines()[1] == "relabelled on safe (1): t5"


def test_a_criterion_that_was_unreadable_at_first_is_still_watched_for_drift(team, judge):
    judge.silent = {"safe"}
    team.week(0)
    judge.silent = set()
    for week in range(1, 7):
        team.week(week)
    judge.wrong["safe"] = set(range(8))
    team.week(7)
    assert alerts(team.week(8)) == {("safe", "drift")}


def test_after_a_rollback_an_edit_of_one_criterion_still_clears_nothing_else(team, judge, provider):
    model = team.config["judges"]["support"]["model"]
    for week, name in enumerate([model, "another", model]):
        team.judge(model=name)
        team.week(week)
    judge.wrong["faithful"], provider.served = set(range(8)), "swapped"
    before = alerts(team.week(3))
    assert before == {("faithful", "unusual_run"), (None, "model_changed")}
    team.write("tone.md", "A new rubric.")
    assert [alerts(team.week(week)) for week in (4, 5)] == [before, before]
    team.run("baseline", "accept")
    assert alerts(team.week(6)) == set()


def test_a_new_criterion_with_no_labels_asks_for_them(team, judge):
    honest = judge.verdicts
    judge.verdicts = lambda number: honest(number) | {"brief": "yes"}
    add_brief(team, judge)
    team.configure()
    assert alerts(team.week(0)) == {("brief", "bad_data")}
    assert "Add label.brief to the golden set" in team.text("status")
