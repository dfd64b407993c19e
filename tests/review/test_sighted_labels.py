"""Labels in the traffic may have been made with the verdicts in sight."""

import pytest
from team import traffic, truth, write_csv, write_lines


def by_chance(number):
    return truth(number // 2)


def echoed(**more):
    return [row | {"label": row["verdict"], "time": "2024-12-15", **more} for row in traffic()]


def kappas(team):
    return dict(team.sql("select kind, kappa from kappa_trend"))


@pytest.mark.parametrize("review", [{}, {"blind_in_tool": True}])
def test_labels_that_echo_the_verdict_neither_score_a_batch_nor_mix_with_its_labels(team, review):
    team.traffic(echoed(), **review)
    team.judge(provider="none", model=None)
    team.week(0, "spot-check")
    (judge,) = team.week(0, "follow-up").document["judges"]
    assert (kappas(team), judge["level"]) == ({"outside": 1}, None)
    assert "perhaps with its verdicts in sight" in judge["summary"]
    team.week(1, "labels", "import", team.labels("2025-01", label=by_chance))
    team.week(1, "follow-up")
    assert abs(kappas(team)["spot_check"]) < 0.2


@pytest.mark.parametrize(("review", "counts"), [({}, False), ({"blind_in_tool": True}, True)])
def test_labels_made_after_the_draw_count_only_if_the_tool_is_blind(team, review, counts):
    team.traffic(echoed(rater="ann"), **review)
    team.week(0, "spot-check")
    later = [row | {"label": by_chance(int(row["id"][1:]))} for row in echoed(rater="bo")]
    write_lines(team.root / "traffic.jsonl", echoed(rater="ann") + later)
    ran = team.week(0, "labels", "pull")
    assert ("spot_check" in kappas(team), "set review.blind_in_tool" in ran.log) == (counts, not counts)
    assert abs(kappas(team).get("spot_check", 0)) < 0.2


def test_labels_that_were_taken_leave_the_batch_once_the_tool_is_not_called_blind(team):
    team.traffic([row | {"label": ""} for row in echoed()], blind_in_tool=True)
    team.week(0, "spot-check")
    team.traffic(echoed(), blind_in_tool=True)
    team.week(0, "labels", "pull")
    assert kappas(team)["spot_check"] == 1
    team.judge(review={})
    ran = team.week(1, "labels", "import", team.labels("2025-01", label=by_chance))
    assert abs(ran.result["kappa"]) < 0.2


def drawn(team):
    team.traffic(traffic())
    team.week(0, "spot-check")
    return [name for (name,) in team.sql("select id from batch_items")]


def test_a_column_for_each_rater_in_the_inbox_is_imported(team):
    rows = [{"id": name, "label_ann": truth(int(name[1:])), "label_confidence": 0.9} for name in drawn(team)]
    write_csv(team.root / "inbox/labels.csv", rows)
    team.week(0, "follow-up")
    assert team.sql("select n, kappa from kappa_trend where kind = 'spot_check'") == [(90, 1)]


@pytest.mark.parametrize("key", ["id", "review_id"])
def test_a_file_whose_labels_would_be_dropped_stays_in_the_inbox(team, key):
    ids = (
        drawn(team)
        if key == "id"
        else drawn(team) and [one for (one,) in team.sql("select review_id from assignments")]
    )
    column = "label_model" if key == "id" else "label_ann"
    path = write_csv(
        team.root / "inbox/labels.csv", [{key: name, "label": "", column: "PASS"} for name in ids]
    )
    assert (team.week(0, "follow-up").status, path.exists()) == (2, True)


def test_a_rater_whose_name_looks_like_a_models_is_not_dropped_in_silence(team):
    rows = [{"id": name, "label_ann": "", "label_claude": "PASS"} for name in drawn(team)]
    path = write_csv(team.root / "inbox/labels.csv", [rows[0] | {"label_ann": "PASS"}, *rows[1:]])
    assert ("its only label is in label_claude" in team.week(0, "follow-up").errors, path.exists()) == (
        True,
        True,
    )


def test_an_export_that_is_imported_again_after_the_draw_stays_outside(team):
    team.traffic(traffic())
    export = write_csv(
        team.root / "export.csv", [{"id": row["id"], "label": row["verdict"]} for row in traffic()]
    )
    team.week(0, "labels", "import", export)
    team.week(0, "spot-check")
    team.week(1, "labels", "import", export)
    assert kappas(team) == {"outside": 1}


def test_golden_rows_from_a_tool_that_is_no_longer_called_blind_stay(team):
    team.traffic([row | {"label": ""} for row in echoed()], blind_in_tool=True)
    team.week(0, "spot-check")
    team.traffic(echoed(), blind_in_tool=True)
    team.week(0, "labels", "pull")
    team.run("golden", "add")
    team.judge(review={})
    team.week(1, "labels", "pull")
    assert ("spot_check" in kappas(team), team.week(1).result["n"]) == (False, 130)
