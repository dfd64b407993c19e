from collections import Counter

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import binomtest

from calibration.scales import Scale
from calibration.stats import bias_measures, leniency, mix, raters
from calibration.stats.agreement import Interval, Tally
from calibration.stats.measure import flag, measured, share, sign_test
from calibration.stats.win_rates import Comparisons, win_rates

BINARY = Scale.parse("PASS,FAIL")
VOTES = st.lists(st.lists(st.sampled_from([1, 2, 4, None]), min_size=3, max_size=3), min_size=25, max_size=50)


@pytest.mark.parametrize(
    ("scale", "level"), [(Scale("categorical", tuple("1234")), "nominal"), (Scale.parse("1-4"), "interval")]
)
@given(items=VOTES)
def test_alpha_matches_the_krippendorff_package(scale, level, items):
    units = Counter((tuple(sorted(str(vote) for vote in votes if vote)), 1.0) for votes in items)
    found = raters.alpha(scale, units)
    assume(found)
    expected = krippendorff.alpha(np.array(items, float).T, level_of_measurement=level)
    assert found.value == pytest.approx(expected)


@given(st.integers(0, 80), st.integers(1, 80))
def test_the_sign_test_and_wilsons_interval_match_scipy(wins, losses):
    expected, found = binomtest(wins, wins + losses), share(wins / (wins + losses), wins + losses)
    assert sign_test(wins, losses) == pytest.approx(expected.pvalue)
    assert (found.low, found.high) == pytest.approx(expected.proportion_ci(method="wilson"), abs=1e-6)


def test_a_flag_needs_holms_correction_and_a_size_that_matters():
    tests = {"tiny": (0.001, False), "real": (0.016, True), "lucky": (0.03, True), "last": (0.04, True)}
    found = flag({name: measured(Interval(0, 0, 0), 1, p, matters) for name, (p, matters) in tests.items()})
    assert [name for name, measure in found.items() if measure.flagged] == ["real"]


def test_flips_are_bias_only_when_they_favour_a_slot():
    def flagged(first, second):
        counts = {("A", "A"): 35, ("B", "B"): 35, ("A", "B"): first, ("B", "A"): second}
        return {
            name: (m.value, m.flagged) for name, m in flag(bias_measures.position_both_orders(counts)).items()
        }

    assert flagged(15, 15) == {"flip_rate": (0.3, False), "first_slot_rate": (0.5, False)}
    assert flagged(30, 0) == {"flip_rate": (0.3, True), "first_slot_rate": (0.65, True)}


def test_leniency_measures_are_weighted_back_to_the_traffic():
    judged = [("PASS", ("PASS",), 1)] * 36 + [("PASS", ("FAIL",), 1)] * 4 + [("FAIL", ("FAIL",), 1)] * 40
    found = flag(
        leniency.table_measures(BINARY, Tally.stratified(BINARY, judged, {"PASS": 900, "FAIL": 100}))
    )
    assert found["pass_rate"].value == pytest.approx(0.81)
    assert found["leniency_gap"].value == pytest.approx(0.09)
    assert found["fail_recall"].value == pytest.approx(0.1 / 0.19)


def test_a_judge_that_crowds_the_middle_scores_is_flagged():
    scale = Scale.parse("1-5")
    judged = [(("3" if label < "4" else "4",), (label,)) for label in "12345" * 20]
    crowding = flag(leniency.table_measures(scale, Tally.of(scale, judged)))["score_concentration"]
    assert (crowding.value, crowding.flagged) == (pytest.approx(1), True)
    assert crowding.parts["people"] == pytest.approx(0.4)


def test_preferring_longer_outputs_is_no_bias_where_people_do_too():
    judged = [(("A",), ("A",))] * 90 + [(("B",), ("B",))] * 10
    lengths = np.array([[200.0, 100.0]] * 100)
    found = flag(bias_measures.length(bias_measures.Sample.of(Scale.of_pairs(), judged), lengths))
    assert (found["verbosity_bias"].value, found["verbosity_bias"].flagged) == (0, False)


def test_length_control_removes_a_win_that_length_alone_bought():
    rng = np.random.default_rng(0)
    extra = rng.normal(100, 150, 2000)
    wins = (rng.random(2000) < 1 / (1 + np.exp(-2 * np.tanh(extra / 180)))).astype(float)
    found = win_rates(Comparisons(["long"] * 2000, ["short"] * 2000, [0] * 2000, extra, wins, np.ones(2000)))
    rate = found["win_rate:long"].measure
    assert rate.parts["raw"] > 0.62
    assert rate.low < 0.5 < rate.high


def test_a_shift_in_the_mix_must_be_both_real_and_large():
    assert not mix.shifts({"PASS": 900_000, "FAIL": 100_000}, {"PASS": 890_000, "FAIL": 110_000})
    assert not mix.shifts({"PASS": 27, "FAIL": 3}, {"PASS": 22, "FAIL": 8})
    assert mix.shifts({"PASS": 900, "FAIL": 100}, {"PASS": 750, "FAIL": 250})["FAIL"] == (0.1, 0.25)
