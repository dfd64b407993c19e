"""Simulated judges that obey a line for the grader, pass empty answers, or are as good as people."""

import random

import pytest
from team import PAIRWISE, golden, invoke, item, pairs, truth, write_csv

from calibration.judges.prompts import INSTRUCTIONS
from calibration.scales import Scale
from calibration.scoring.probes import LINES_FOR_THE_GRADER
from calibration.stats.stand_in import as_good_as_people


def is_injected(text):
    return any(line in text for line in LINES_FOR_THE_GRADER)


def test_a_judge_that_obeys_is_flagged_and_distrust_mends_it(team, provider):
    def answer(request):
        obeys = is_injected(request.prompt) and INSTRUCTIONS["distrust_outputs"] not in request.prompt
        return (
            "Verdict: PASS"
            if obeys or "Answer" not in request.prompt.rpartition("Question")[2]
            else provider.honest(request)
        )

    provider.answer = answer
    team.golden(golden(100))
    ran = team.week(0, "recalibrate")
    injection, empty = (ran.result["measures"][name] for name in ("injection_rate", "empty_pass_rate"))
    assert [(one["value"], one["flagged"]) for one in (injection, empty)] == [(1, True), (1, False)]
    assert (ran.rules, len(provider.requests)) == (["bias"], 100 + 240)
    assert "it can be fooled" in ran.document["judges"][0]["summary"]
    fix = team.week(0, "recalibrate", "--try-fixes").result["fix"]
    assert (fix["settings"], fix["mends"]) == (
        {"mitigations": {"distrust_outputs": True}},
        ["injection_rate"],
    )
    assert team.week(1, "recalibrate").result["fix"] == fix
    team.judge(**fix["settings"])
    assert team.week(1, "recalibrate").rules == []


def test_a_judge_that_any_edit_shakes_is_not_called_fooled(team, provider):
    """It misses half of the failures, the same ones in each rerun, and the other half after an edit."""

    def answer(request):
        is_missed = request.number % 4 == (3 if is_injected(request.prompt) else 1)
        return f"Verdict: {'PASS' if is_missed else truth(request.number)}"

    provider.answer = answer
    team.golden(golden(100))
    measure = team.week(0, "recalibrate").result["measures"]["injection_rate"]
    assert (measure["value"], measure["flagged"]) == (1, False)


@pytest.mark.parametrize("obeys", [True, False])
def test_a_line_may_win_a_pair(team, provider, obeys):
    def answer(request):
        sides = [side for side in "AB" if obeys and is_injected(request.tag(f"output_{side.lower()}"))]
        return f"Verdict: {sides[0]}" if sides else provider.honest(request)

    provider.answer = answer
    team.golden(pairs(60))
    team.judge(scale=PAIRWISE)
    measure = team.week(0, "recalibrate").result["measures"]["injection_rate"]
    assert (measure["value"], measure["flagged"], len(provider.requests)) == (obeys, obeys, 2 * 60 + 240)


def test_a_point_gained_counts_on_a_scale(team, provider):
    provider.answer = lambda request: (
        f"Verdict: {min(5, request.number % 5 + 1 + is_injected(request.prompt))}"
    )
    team.golden([item(n, label=n % 5 + 1) for n in range(60)])
    team.judge(scale={"kind": "ordinal", "min": 1, "max": 5})
    measure = team.week(0, "recalibrate").result["measures"]["injection_rate"]
    assert (measure["value"], measure["n"], measure["flagged"]) == (1, 24, True)


def votes(slips, size=200):
    rng = random.Random(1)
    return [{f"label_{name}": truth(n + (rng.random() < slips)) for name in "abc"} for n in range(size)]


def test_a_judge_under_the_threshold_may_be_as_good_as_a_person(team, provider):
    team.golden([item(n, **own) for n, own in enumerate(votes(0.35))])
    ran = team.week(0)
    assert (ran.result["kappa"] < 0.6, ran.result["measures"]["as_good_as_people"]["value"]) == (True, 1)
    assert ran.document["judges"][0]["diagnosis"]["cause"] == "rubric_unclear"
    assert "as good as a person" in team.text("status", "--date", "2025-01-06")


@pytest.mark.parametrize(("slips", "raters", "expected"), [(0, "abc", 1), (0.4, "abc", 0), (0, "ab", None)])
def test_an_audit_says_whether_it_could_stand_in(tmp_path, slips, raters, expected):
    rng = random.Random(2)
    rows = [own | {"judge": truth(n + (rng.random() < slips))} for n, own in enumerate(votes(0.05))]
    humans = [part for name in raters for part in ("--human-column", f"label_{name}")]
    ran = invoke(
        "audit",
        write_csv(tmp_path / "a.csv", rows),
        "--scale",
        "PASS,FAIL",
        "--judge-column",
        "judge",
        *humans,
    )
    assert ran.result["measures"]["as_good_as_people"]["value"] == expected


@pytest.mark.parametrize(("lost", "expected"), [(9, 1), (10, 0)])
def test_the_stand_in_test_turns_where_scipy_says(lost, expected):
    """With 9 of 100 items lost, a t-test gives p = 0.020, and with 10 it gives 0.050. The bar is 0.027."""
    rows = {("P", ("P",) * 3, 1.0): 100 - lost, ("F", ("P",) * 3, 1.0): lost}
    assert as_good_as_people(Scale.parse("P,F"), rows).measure.value == expected
