"""A newcomer's likely slips are named, and what is shown is never better than the truth."""

import pandas as pd
import pytest
from servers import refusal
from team import golden, item, traffic, truth, write_csv

import judgewatch

SCORES = pd.DataFrame({"human": [1, 0] * 30, "judge": [0.9, 0.2] * 30})


def warnings(team):
    return "\n".join(one["text"] for one in team.run("check").document["checks"] if one["state"] != "ok")


def test_labels_listed_worst_first_are_questioned():
    right, reversed_ = (
        judgewatch.audit(SCORES, scale, "judge", "human", cuts=0.5) for scale in ([1, 0], "0,1")
    )
    assert (right.kappa, right.notes) == (1, ())
    assert '"0" comes first, so it is the favourable label, and gets the highest scores' in reversed_.notes[0]
    assert "wrong way round" in reversed_.notes[1]


def test_cuts_outside_the_scores_are_questioned():
    assert "do the cuts fit" in judgewatch.audit(SCORES, "1,0", "judge", "human", cuts=50).notes[0]


def test_scores_without_cuts_point_to_cuts(team, provider):
    assert "cuts for scores" in judgewatch.audit(SCORES, "1,0", "judge", "human").reason
    provider.answer = lambda _: "0.9"
    assert "set verdict: aliases, cuts" in warnings(team)


def test_a_and_b_as_grades_point_to_the_pairwise_scale():
    frame = pd.DataFrame({"human": list("AB") * 30, "judge": list("AB") * 30})
    assert "use the scale pairwise" in judgewatch.audit(frame, "A,B", "judge", "human").notes[0]


def test_a_path_in_place_of_a_dataframe_points_to_the_command():
    with pytest.raises(judgewatch.JudgewatchError, match="judgewatch audit FILE"):
        judgewatch.audit("verdicts.csv", "1,0", "judge", "human")


def test_a_misspelt_prompt_variable_is_named(team):
    team.judge(prompt=team.write("prompt.j2", "{{ input }} {{ answer }}"))
    assert "(it reads answer, input)" in warnings(team)


def test_a_copied_judge_that_keeps_the_traffic_is_warned_of(team):
    team.traffic(traffic())
    assert "same traffic" not in warnings(team)
    team.judge("candidate", traffic={"path": "traffic.jsonl"})
    assert "candidate has the same traffic" in warnings(team)


def test_a_version_column_that_is_not_the_judges_is_named(team):
    team.traffic([row | {"version": f"app-{at % 40}"} for at, row in enumerate(traffic())])
    errors = team.run("spot-check").errors
    assert "390 rows of other judge versions" in errors
    assert "if that column is not the judge's version" in errors


def test_a_result_of_an_earlier_version_says_so(team):
    team.traffic(traffic())
    (batch,) = team.run("spot-check", day="2025-03-03").document["batches"]
    team.judge(params={"seed": 1})
    team.week(9)
    team.run("labels", "import", team.labels("2025-03"))
    for shown in (team.text("status"), (team.root / "report.html").read_text(encoding="utf-8")):
        assert f"pot-check 2025-03, of version {batch['version']}:" in shown
        assert "anary 2025-W11:" in shown


def test_a_level_is_qualified_while_a_cycle_fails(team, provider):
    team.run("canary")
    assert team.text("status").startswith("support: ok (")
    provider.answer = lambda _: refusal(401)
    team.run("canary")
    assert team.text("status").startswith("support: ok, but a cycle is failing (")
    assert "cycle failing" in (team.root / "report.html").read_text(encoding="utf-8")


def test_a_title_never_understates_the_judges_level(team, provider, slack):
    provider.wrong = set(range(16))
    team.week(0)
    provider.answer = lambda _: refusal(401)
    team.week(1)
    assert slack.titles[-1] == "support: a run failed; its scores are still in doubt"


def test_when_no_fix_helps_the_next_step_is_not_to_look_again(team, provider):
    provider.wrong = set(range(16))
    ran = team.week(0, "recalibrate", "--try-fixes")
    command = ran.document["judges"][0]["next"]
    assert command == f"judgewatch compare support@{ran.result['version']} support"
    assert team.run(*command.split()[1:]).status == 0


def test_an_unwatched_member_can_be_compared(team):
    team.judge("member", golden_set=None)
    team.judge("panel", provider="panel", members=["support", "member"])
    assert team.run("compare", "support", "member").document["comparison"]["difference"] == 0


def test_golden_add_says_why_it_wrote_a_new_file(team):
    before = write_csv(team.root / "golden.csv", golden()).read_bytes()
    team.judge(golden_set="golden.csv")
    team.traffic([item(n, verdict=truth(n), output=f"- Answer {n}") for n in range(1000, 1100)])
    team.run("spot-check", day="2025-03-03")
    team.run("labels", "import", team.labels("2025-03"))
    said = team.text("golden", "add")
    assert "formula" in said
    assert (team.root / "golden.csv").read_bytes() == before
    team.judge(golden_set=said.split()[-1])
    assert (said.split()[-1].startswith("golden-"), team.run("canary").result["n"]) == (True, 130)
