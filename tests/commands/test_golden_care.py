from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from team import golden, item, traffic, truth, write_csv

from calibration.inputs.golden import read_golden
from calibration.scales import Scale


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
    provider.wrong = set()
    team.judge(model="simulated-better")
    team.week(2)
    assert team.run("golden", "suspects").document["suspects"] == []


def lenient(number):
    """People's labels, where the judge fails a tenth of the traffic and wrongly passes some more."""
    return "FAIL" if number % 10 == 0 or number % 4 == 1 else "PASS"


@pytest.fixture(params=["golden.jsonl", "golden.csv"])
def reviewed(request, team):
    write_csv(team.root / "golden.csv", golden())
    team.judge(golden_set=request.param)
    team.traffic([item(n, verdict="PASS" if n % 10 else "FAIL") for n in range(1000, 3000)])
    team.run("spot-check", day="2025-03-03")
    team.run("labels", "import", team.labels("2025-03", label=lenient))
    team.run("golden", "add")
    return team.root / request.param


def test_added_items_are_weighted_back_to_their_traffic(team, provider, reviewed):
    def verdict(number):
        return truth(number) if number < 1000 else "PASS" if number % 10 else "FAIL"

    provider.answer = lambda request: f"Verdict: {verdict(request.number)}"
    result = team.run("canary").result
    items = read_golden(reviewed, {"": Scale.parse("PASS,FAIL")}).items
    weights, labels = [one.weight for one in items], [one.on("").final for one in items]
    verdicts = [verdict(int(one.id[1:])) for one in items]
    assert Counter(weights) == {1: 40, 1.8: 45, 0.2: 45}
    assert result["kappa"] == pytest.approx(cohen_kappa_score(verdicts, labels, sample_weight=weights))
    gaps = [(said == "PASS") - (label == "PASS") for said, label in zip(verdicts, labels, strict=True)]
    assert result["measures"]["leniency_gap"]["value"] == pytest.approx(np.average(gaps, weights=weights))


def test_a_corrected_label_follows_but_what_the_team_changed_or_deleted_stays(team, reviewed):
    def labels():
        return {
            one.id: one.on("").final for one in read_golden(reviewed, {"": Scale.parse("PASS,FAIL")}).items
        }

    deleted, edited, corrected = [name for name, label in labels().items() if label == "PASS"][-3:]
    lines = reviewed.read_text().splitlines(keepends=True)
    kept = [line.replace("PASS", "FAIL") if edited in line else line for line in lines if deleted not in line]
    reviewed.write_text("".join(kept))
    fixed = team.labels("2025-03", label=lambda n: "FAIL" if f"t{n}" == corrected else lenient(n))
    team.run("labels", "import", fixed)
    team.run("golden", "add")
    assert [labels().get(name) for name in (deleted, edited, corrected)] == [None, "FAIL", "FAIL"]
    assert team.run("golden", "add").document["left_out"] == {
        "they are in the set already": 88,
        "you gave them another label in the file": 1,
        "you removed or edited them after they were added": 1,
    }
