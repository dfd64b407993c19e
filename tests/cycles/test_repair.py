"""Remaps, cuts, guidance, other models and dollars, with simulated judges."""

import json
import random
from itertools import combinations_with_replacement

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from servers import MODEL, refusal
from sklearn.metrics import cohen_kappa_score
from team import golden, item, traffic, truth

import judgewatch
from calibration.config import Endpoint, JudgeConfig
from calibration.judges.providers.prices import price_of
from calibration.repair.config_changes import for_model
from calibration.repair.guidance import quotes
from calibration.scales import Scale
from calibration.stats.agreement import costs
from calibration.stats.remapping import Scores

ORDINAL = {"kind": "ordinal", "min": 1, "max": 5}
PRICE = {"input": 1, "output": 4}
RULE = "An answer that promises a refund fails."


def grade(number):
    return number % 5 + 1


def apply(team, fix):
    team.judge(**yaml.safe_load(fix["config"]))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=4, max_size=30))
def test_the_best_map_is_the_best_of_all_that_keep_the_order(pairs):
    said, labels = np.array([*pairs, (0, 0), (3, 3)]).T
    best = Scores(said, np.eye(4)[labels], np.arange(4), costs(Scale.parse("1-4"))).best_map()

    def kappa(mapping):
        table = np.zeros((4, 4))
        np.add.at(table, (np.array(mapping)[said], labels), 1 / len(said))
        cost = np.subtract.outer(range(4), range(4)) ** 2
        return 1 - (table * cost).sum() / (np.outer(table.sum(1), table.sum(0)) * cost).sum()

    assert list(best) == sorted(best)
    assert kappa(best) == pytest.approx(max(map(kappa, combinations_with_replacement(range(4), 4))))


@pytest.fixture
def harsh(team, provider):
    provider.answer = lambda request: f"Verdict: {max(1, grade(request.number) - 2)}"
    team.golden([item(number, label=grade(number)) for number in range(100)])
    team.judge(scale=ORDINAL)
    return team


def test_every_recalibration_finds_a_remap_for_no_call(harsh, provider):
    result = harsh.week(0, "recalibrate").result
    assert (result["decision"], result["fix"]) == ("fix", result["fixes"][0])
    remap = result["fix"]["settings"]["mitigations"]["remap"]
    assert harsh.sql("select count(*) from runs where purpose = 'trial'") == [(0,)]
    assert "Fixes tried on" in (harsh.root / "report.html").read_text()

    apply(harsh, result["fix"])
    after = harsh.week(1, "recalibrate").result
    said = [str(max(1, grade(n) - 2)) for n in range(100)]
    mapped = [int(remap.get(one, one)) for one in said]
    expected = cohen_kappa_score(
        mapped, list(map(grade, range(100))), weights="quadratic", labels=range(1, 6)
    )
    assert (after["kappa"], after["fix"]) == (pytest.approx(expected), None)
    assert after["kappa"] == pytest.approx(result["kappa"] + result["fix"]["gain"], abs=0.03)


def test_a_remap_is_applied_once_and_never_to_labels(harsh):
    harsh.judge(mitigations={"remap": {1: 2, 2: 3, 3: 4}})
    assert judgewatch.load_judge("support", harsh.root)(input="Question 4", output="So.").verdict == "4"
    harsh.traffic([row | {"verdict": 2 + n % 2} for n, row in enumerate(traffic())])
    assert harsh.week(0, "spot-check").document["batches"][0]["traffic"] == {"2": 200, "3": 200}
    assert {one["label"] for one in harsh.week(0).result["disagreements"]} <= {"1", "3", "4", "5"}


def test_a_fix_that_hides_failures_says_so_before_it_is_given(team, provider):
    rng = random.Random(0)
    labels = [rng.choices(range(1, 6), [2, 5, 2, 6, 4])[0] for _ in range(200)]
    said = [
        min(5, max(1, label - 2 + rng.choice((-1, 0, 0, 0, 1, 2, 2) if label < 3 else (0, 0, 1))))
        for label in labels
    ]
    provider.answer = lambda request: f"Verdict: {said[request.number]}"
    team.golden([item(number, label=label) for number, label in enumerate(labels)])
    team.judge(scale=ORDINAL)
    text = team.text("recalibrate")
    assert 0 < text.index("It has a price: it catches") < text.index("Put this under the judge")
    assert team.run("status").result["fix"]["worsens"] == ["fail_recall"]


def test_a_remap_that_would_pass_everything_is_no_fix(harsh):
    harsh.golden([item(number, label=grade(number)) for number in range(100) if grade(number) >= 3])
    result = harsh.week(0, "recalibrate").result
    assert (result["fixes"], "every score would become a pass" in str(result["notes"])) == ([], True)


def test_better_cuts_are_found_from_the_stored_scores(team, provider):
    provider.answer = lambda r: f"Score: {(90 if r.number % 2 == 0 else 70) + r.number % 7}"
    team.judge(verdict={"cuts": [50], "range": [0, 100]})
    fix = team.week(0, "recalibrate").result["fix"]
    assert (fix["name"], fix["settings"], fix["gain"]) == ("cuts", {"verdict": {"cuts": [83]}}, 1)
    apply(team, fix)
    assert team.week(1).result["kappa"] == 1


def test_cuts_that_would_move_peoples_scores_too_are_not_offered(team, provider):
    provider.answer = lambda r: f"Score: {90 if r.number % 2 == 0 else 70}"
    team.golden([item(n, label=20 if n % 2 else 60) for n in range(40)])
    team.judge(verdict={"cuts": [50]})
    assert team.week(0, "recalibrate").result["fixes"] == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mitigations": {"remap": {"PASS": "GOOD"}}}, 'remap has "GOOD"'),
        ({"scale": {"kind": "pairwise"}, "mitigations": {"remap": {"A": "B"}}}, "pairwise"),
        ({"mitigations": {"guidance": "nowhere.md"}}, "nowhere.md"),
        ({"repair": {"writer": {"provider": "python"}}}, "repair's models need provider openai or anthropic"),
    ],
)
def test_a_slip_in_the_config_is_named(team, settings, message):
    team.judge(**settings)
    ran = team.run("canary")
    assert (ran.status, message in ran.errors) == (2, True)


class Writer:
    """People fail the answers that promise a refund. The judge does so only once it is told."""

    def __init__(self, team, provider):
        self.drafts, self.shown, self.noise = [RULE], [], None
        provider.answer = self.answer
        promise = {"output": "You will have your money back by next week at the latest", "label": "FAIL"}
        team.golden([row | promise if n % 4 == 0 else row for n, row in enumerate(golden(160))])
        team.judge(repair={"writer": {"model": "simulated-writer"}}, concurrency=32, price=PRICE)

    def answer(self, request):
        if request.body["model"] == "simulated-writer":
            self.shown.append(json.loads(request.body["messages"][-1]["content"]))
            return self.drafts[min(len(self.shown), len(self.drafts)) - 1]
        if self.noise is not None:
            return f"Verdict: {random.Random(f'{self.noise} {request.prompt}').choice(['PASS', 'FAIL'])}"
        breaks_rule = RULE in request.prompt and "money back" in request.tag("output")
        return f"Verdict: {'FAIL' if breaks_rule else truth(request.number)}"


def test_guidance_lifts_a_judge_that_lacks_a_rule_and_no_reviewer_sees_it(team, provider):
    writer = Writer(team, provider)
    writer.drafts = ["Fail 'You will have your money back by next week'.", RULE]
    fix = team.week(0, "recalibrate", "--try-fixes").result["fix"]
    path = fix["settings"]["mitigations"]["guidance"]
    assert (fix["name"], fix["n"], (team.root / path).read_text()) == ("guidance", 80, RULE + "\n")
    assert (len(writer.shown), writer.shown[1]["guidance"]) == (2, "")
    trials = [request.number for request in provider.requests if RULE in request.prompt]
    shown = {int(one["input"].split()[1]) for data in writer.shown for one in data["mistakes"]}
    assert shown.isdisjoint(trials[-80:])

    apply(team, fix)
    team.traffic(traffic())
    assert team.week(1).result["kappa"] == 1
    team.week(1, "spot-check")
    assert RULE not in next(team.root.rglob("reviewer.html")).read_text()


@pytest.mark.parametrize("seed", range(2))
def test_guidance_is_not_recommended_for_pure_noise(team, provider, seed):
    writer = Writer(team, provider)
    writer.noise, writer.drafts = seed, ["Be strict.", "Be fair.", "Be kind."]
    assert team.week(0, "recalibrate", "--try-fixes").result["fix"] is None
    assert len(writer.shown) == 3


def test_guidance_that_keeps_quoting_is_refused_and_a_dead_writer_is_no_verdict(
    team, provider, quick_retries
):
    writer = Writer(team, provider)
    writer.drafts = ["YOU will have your money-back by next week!"]
    result = team.week(0, "recalibrate", "--try-fixes").result
    assert "guidance gave no fix: it was refused, since it quoted an item" in result["notes"]
    assert not (team.root / "guidance").exists()
    provider.answer = lambda r: refusal(500) if "writer" in r.body["model"] else writer.answer(r)
    ran = team.week(1, "recalibrate", "--try-fixes")
    assert "guidance got no answer from its writer" in ran.errors
    assert "No fix was found" not in ran.result["decision_reason"]


def test_words_that_the_rubric_has_too_are_no_quotation():
    text = "Returns are free within thirty days"
    assert [quotes(f"Recall: {text}.", [text], rubric) for rubric in ("", text)] == [True, False]
    assert not quotes("Say yes or no.", ["yes"])


def test_other_models_are_told_apart_as_better_or_as_good_for_less(team, provider):
    errors = {"usual": 30, "strong": 2, "cheap": 30, "poor": 70}
    provider.answer = lambda r: f"Verdict: {truth(r.number + (r.number < errors[r.body['model']]))}"
    cheap = {"price": {"input": 0.1, "output": 0.4}}
    others = [{"model": "strong"}, {"model": "cheap", **cheap}, {"model": "poor", **cheap}]
    team.golden(golden(200))
    team.judge(model="usual", price=PRICE, repair={"models": others}, concurrency=32)
    ran = team.week(0, "recalibrate", "--try-fixes")
    fixes = {one["name"]: one for one in ran.result["fixes"]}
    assert {name: (one["confirmed"], one["as_good_for_less"]) for name, one in fixes.items()} == {
        "model: strong": (True, False),
        "model: cheap": (False, True),
        "model: poor": (False, False),
    }
    assert fixes["model: cheap"]["cost"] == pytest.approx(fixes["model: cheap"]["cost_before"] / 10)
    assert (ran.result["fix"]["settings"], ran.result["cost"]) == ({"price": None, "model": "strong"}, None)
    apply(team, ran.result["fix"])
    assert team.week(1).result["kappa"] == pytest.approx(0.98)


def test_a_gain_that_looks_real_says_how_many_labels_would_settle_it(team, provider):
    wrong = {"next": range(6, 9), MODEL: range(7)}
    provider.answer = lambda r: f"Verdict: {truth(r.number + (r.number in wrong[r.body['model']]))}"
    team.judge(repair={"models": [{"model": "next"}]})
    (fix,) = team.week(0, "recalibrate", "--try-fixes").result["fixes"]
    assert (fix["confirmed"], 20 <= fix["more_labels"] <= 150) == (False, True)


def test_a_model_on_another_server_gets_none_of_the_judges_keys():
    judge = JudgeConfig(
        scale=ORDINAL, model="a", rubric="r", base_url="http://127.0.0.1:1", api_key_env="OURS"
    )
    assert for_model(judge, Endpoint(model="b")) == {"model": "b"}
    moved = for_model(judge, Endpoint(model="b", provider="anthropic"))
    assert (moved["base_url"], moved["api_key_env"]) == (None, None)


def test_dollars_are_known_or_null(team):
    assert team.week(0).result["cost"] is None
    assert "price is not known" in team.text("check")
    team.judge(price=PRICE)
    result = team.week(1).result
    ((given, made),) = team.sql("select input_tokens, output_tokens from results order by id desc limit 1")
    assert result["cost"] == pytest.approx((given + 4 * made) / 1e6)
    assert f"about ${result['cost'] * 54:.1f}" in team.text("check")
    assert "a fall in kappa of about 0.15" in team.text("check")
    assert "cost" in team.text("compare", "support", "support").split("tokens")[1]


def test_listed_prices_hold_only_for_the_servers_that_list_them():
    listed = price_of(Endpoint(model="gpt-4o-2024-08-06"))
    assert 0 < listed.input < listed.output < 100
    assert price_of(Endpoint(model="gpt-4o-2024-08-06", base_url="http://127.0.0.1:1")) is None
    assert price_of(Endpoint(model="no-such-model")) is None


def test_a_slight_lasting_change_opens_drift_and_a_recovery_ends_it(team, provider):
    team.judge(baseline_runs=5, auto_recalibrate=False)
    assert [team.week(week).rules for week in range(7)] == [[]] * 7
    provider.wrong = {0, 1}
    assert [team.week(week).rules for week in range(7, 11)] == [[], [], [], ["drift"]]
    assert "over the 4 cycles" in team.text("alerts", "list")
    provider.wrong = set()
    assert [team.week(week).rules for week in range(11, 17)][-1] == []
