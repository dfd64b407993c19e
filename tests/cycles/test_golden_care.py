import pytest
from team import golden, item, traffic, write_csv


def test_versions_are_listed_and_old_results_stay_tied_to_theirs(team):
    first = team.week(0).result["golden_version"]
    team.golden([item(0, label="FAIL"), *golden(42)[2:]])
    versions = team.run("golden", "list").document["versions"]
    assert [one["changes"] for one in versions] == ["first version", "2 added, 1 removed, 1 relabelled"]
    assert team.run("golden", "diff").document["relabelled"] == ["t0"]
    assert team.sql("select golden_version from kappa_trend") == [(first,)]


@pytest.mark.parametrize("file", ["golden.jsonl", "golden.csv"])
def test_reviewed_items_are_added_once_and_the_rest_of_the_file_stays(team, file):
    write_csv(team.root / "golden.csv", golden(), delimiter=";")
    team.judge(golden_set=file)
    team.traffic(traffic())
    team.run("spot-check", day="2025-03-03")
    team.run("labels", "import", team.labels("2025-03"))
    before = (team.root / file).read_bytes()
    assert [team.run("golden", "add").document["items"] for _ in range(2)] == [90, 0]
    assert (team.root / file).read_bytes().startswith(before)
    assert (team.run("canary").result["n"], team.run("canary").result["kappa"]) == (130, 1)


def test_a_label_that_the_judge_always_contradicts_is_a_suspect(team, provider):
    provider.wrong = {5}
    team.week(0)
    provider.wrong = {5, 6}
    team.week(1)
    (suspect,) = team.run("golden", "suspects").document["suspects"]
    assert (suspect["id"], suspect["why"]) == ("t5", "the judge said PASS in 4 of 4 runs")
