import pytest
import yaml
from team import PAIRWISE, golden, item, on_page, traffic, truth

from benchmarks import planted

QUARTER = "2025-Q1"


def plant(team, provider, bias, pairwise=False, seed=0, noise=0.35, **settings):
    provider.answer = lambda request: f"Verdict: {planted.verdict(bias, request.prompt, seed, noise)}"
    team.golden(planted.items(pairwise, seed=seed))
    team.judge(concurrency=32, **({"scale": PAIRWISE} if pairwise else {}), **settings)


def flagged(result):
    return {name for name, measure in result["measures"].items() if measure["flagged"]}


@pytest.mark.parametrize(
    ("bias", "pairwise"),
    [
        *((bias, True) for bias in ("position", "length", "style", "self")),
        *((bias, False) for bias in ("leniency", "length", "style", "self")),
    ],
)
def test_a_planted_bias_is_flagged_and_no_other(team, provider, slack, bias, pairwise):
    plant(team, provider, bias, pairwise)
    ran = team.week(0, "recalibrate")
    assert flagged(ran.result)
    assert flagged(ran.result) <= planted.FLAGS[bias] | ({"injection_rate"} if bias == "length" else set())
    assert "bias" in ran.rules
    assert "set " in slack.texts[0] or "rubric" in slack.texts[0]


@pytest.mark.parametrize("pairwise", [True, False])
def test_an_unbiased_judge_is_kept_without_a_word(team, provider, slack, pairwise):
    plant(team, provider, None, pairwise)
    result = team.week(0, "recalibrate").result
    assert (flagged(result), result["decision"], slack.posts) == (set(), "keep", [])
    assert "golden set alone" in result["decision_reason"]


@pytest.mark.parametrize(
    ("bias", "fix"),
    [
        ("length", "length_neutral"),
        ("style", "strip_markdown"),
        ("self", "hide_names"),
        ("leniency", "examples"),
    ],
)
def test_the_fix_finder_lifts_a_biased_judge_and_leaves_the_config_alone(team, provider, bias, fix):
    plant(team, provider, bias, pairwise=bias in ("style", "self"), noise=0.2)
    before = (team.root / "judgewatch.yaml").read_bytes()
    ran = team.week(0, "recalibrate", "--try-fixes")
    found = ran.result["fix"]
    assert (ran.result["decision"], found["n"] >= 196, found["low"] > 0) == ("fix", True, True)
    assert fix in found["config"]
    assert "will take up to" in ran.log
    assert (team.root / "judgewatch.yaml").read_bytes() == before

    team.judge(**yaml.safe_load(found["config"]))
    after = team.week(1, "recalibrate")
    assert (after.rules, after.result["decision"]) == ([], "keep")
    assert after.result["comparison"]["low"] > 0


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_recommended_for_pure_noise(team, provider, seed):
    plant(team, provider, None, seed=seed, noise=50)
    result = team.week(0, "recalibrate", "--try-fixes").result
    assert (result["fix"], result["decision"]) == (None, "rebuild")
    assert "No fix was found" in result["decision_reason"]


def test_the_fix_finder_stays_within_max_calls(team, provider):
    plant(team, provider, "length", max_calls=500)
    result = team.week(0, "recalibrate", "--try-fixes").result
    assert "past max_calls" in result["notes"][0]
    assert len(provider.requests) <= 500


def test_pairs_run_in_both_orders_but_kappa_is_productions(team, provider):
    plant(team, provider, "position", True, order="fixed")
    recalibrated, canary = team.week(0, "recalibrate").result, team.week(0).result
    assert recalibrated["kappa"] == canary["kappa"]
    assert (canary["measures"]["flip_rate"]["value"], recalibrated["measures"]["flip_rate"]["n"]) == (
        None,
        200,
    )


def test_holdout_and_slices_are_shown_apart_and_disagreements_carry_reasons(team, provider):
    held = [item(n, label=truth(n), split="holdout", topic="tax") for n in range(100, 120)]
    team.golden([row | {"topic": "post"} for row in golden(100)] + held)
    provider.wrong = set(range(100, 110))
    result = team.week(0, "recalibrate").result
    assert (result["n"], result["measures"]["holdout_kappa"]["value"]) == (120, 0)
    assert flagged(result) == {"slice:topic=tax"}
    assert "Checked item 100" in result["disagreements"][0]["reason"]


def test_examples_are_never_scored_and_are_rotated(team, provider):
    def swayed(request):
        first_example = request.prompt.split("<example_input>\nQuestion ")[1][0]
        return f"Verdict: {truth(request.number + (first_example == '1' and request.number < 20))}"

    provider.answer = swayed
    team.judge(mitigations={"examples": ["t0", "t1"]})
    result = team.week(0, "recalibrate").result
    assert (result["n"], flagged(result)) == (38, {"example_agreement"})


def test_a_kappa_just_under_the_line_never_passes(team, provider):
    provider.wrong = set(range(9))
    ran = team.week(0, "recalibrate")
    assert (ran.rules, ran.result["decision"]) == (["dip"], "fix")
    assert "more labels would settle it" in ran.result["decision_reason"]


def test_experts_label_twice_splits_are_adjudicated_and_the_decision_becomes_final(team, slack):
    team.traffic(traffic(), experts=["one", "two"], size=50)
    assert team.week(0, "recalibrate").result["provisional"]
    folder = team.root / "reviews/support" / QUARTER
    numbers = list(on_page(folder / "one.html").values())
    assert sorted(numbers) == sorted(on_page(folder / "two.html").values())

    split = set(numbers[:4])
    files = team.labels(QUARTER, "one"), team.labels(QUARTER, "two", lambda n: truth(n + (n in split)))
    shared = team.week(1, "labels", "import", *files).result
    assert (shared["kind"], shared["decision"], shared["provisional"]) == ("expert_review", "keep", False)
    assert "the ceiling" in shared["decision_reason"]
    assert set(on_page(folder / "adjudication.html").values()) == split
    assert (
        shared["kappa"]
        < team.week(1, "labels", "import", team.labels(QUARTER, "adjudication")).result["kappa"]
    )


def test_compare_gates_on_a_regression_beyond_noise(team, provider):
    errors = {"support": 2, "close": 3, "worse": 14}
    provider.answer = lambda r: f"Verdict: {truth(r.number + (r.number < errors[r.body['model']]))}"
    for name in errors:
        team.judge(name, model=name)
    assert [
        team.run("compare", "support", "close").status,
        team.run("compare", "worse", "support").status,
    ] == [0, 0]
    ran = team.run("compare", "support", "worse")
    paired = ran.document["comparison"]
    assert (ran.status, paired["difference"], len(paired["broken"])) == (3, pytest.approx(-0.6), 12)
    assert team.sql("from kappa_trend") == []


def test_compare_reads_an_old_version_from_the_store(team, provider):
    old = team.week(0).result["version"]
    team.judge(params={"seed": 1})
    provider.requests.clear()
    provider.wrong = set(range(12))
    assert (team.run("compare", f"support@{old}", "support").status, len(provider.requests)) == (3, 40)


def test_on_an_ordinal_scale_compare_gives_the_p_value_of_its_own_finding(team, provider):
    def score(request):
        """The candidate mends a few near misses, and makes as many wild ones."""
        number, label = request.number, request.number % 5 + 1
        if request.body["model"] == "candidate":
            return 6 - label if number < 25 and label in (1, 5) else label
        return label + 1 if number > 75 and label in (2, 3) else label

    provider.answer = lambda request: f"Verdict: {score(request)}"
    team.golden([item(number, label=number % 5 + 1) for number in range(100)])
    for name in ("support", "candidate"):
        team.judge(name, model=name, scale={"kind": "ordinal"})
    found = team.run("compare", "support", "candidate").document["comparison"]
    assert (len(found["broken"]), len(found["fixed"]), found["worse"]) == (10, 10, True)
    assert found["p"] < 0.05
