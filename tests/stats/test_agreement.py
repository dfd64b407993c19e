import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from calibration.scales import INVALID, Scale
from calibration.stats.agreement import Tally, kappa, kappa_gain, kappa_interval, why_undefined

BINARY, ORDINAL = Scale.parse("PASS,FAIL"), Scale.parse("1-5")


def tally(scale, pairs):
    return Tally.of(scale, (((verdict,), (label,)) for verdict, label in pairs))


def table(pp, pf, fp, ff):
    return (
        [("PASS", "PASS")] * pp + [("PASS", "FAIL")] * pf + [("FAIL", "PASS")] * fp + [("FAIL", "FAIL")] * ff
    )


def samples(verdicts, labels):
    return st.lists(st.tuples(st.sampled_from(verdicts), st.sampled_from(labels)), min_size=20, max_size=80)


@given(samples(["A", "B", "tie", INVALID], ["A", "B", "tie"]))
def test_plain_kappa_matches_scikit_learn_with_invalid_as_a_class(pairs):
    scale = Scale.of_pairs()
    assume(len({label for _, label in pairs}) > 1)
    assert kappa(scale, tally(scale, pairs)) == pytest.approx(
        cohen_kappa_score(*zip(*pairs, strict=True)), abs=1e-8
    )


@given(samples(["1", "2", "5"], ["1", "4", "5"]))
def test_weighted_kappa_matches_scikit_learn_and_unused_levels_keep_their_place(pairs):
    assume(len({label for _, label in pairs}) > 1)
    expected = cohen_kappa_score(*zip(*pairs, strict=True), labels=list("12345"), weights="quadratic")
    assert kappa(ORDINAL, tally(ORDINAL, pairs)) == pytest.approx(expected, abs=1e-8)


@given(samples(["PASS", "FAIL"], ["PASS", "FAIL"]), st.integers(1, 10_000), st.integers(1, 10_000))
def test_stratified_kappa_matches_scikit_learn_with_sample_weights(pairs, passes, fails):
    verdicts, labels = zip(*pairs, strict=True)
    assume(len(set(verdicts)) == len(set(labels)) == 2)
    traffic = {"PASS": passes, "FAIL": fails}
    weights = [traffic[verdict] / verdicts.count(verdict) for verdict in verdicts]
    found = kappa(BINARY, Tally.stratified(BINARY, ((v, (label,), 1) for v, label in pairs), traffic))
    assert found == pytest.approx(cohen_kappa_score(verdicts, labels, sample_weight=weights), abs=1e-8)


def test_a_kappa_of_exactly_the_threshold_is_never_under_it():
    assert {kappa(BINARY, tally(BINARY, table(4 * n, n, n, 4 * n))) for n in range(2, 60)} == {0.6}


def test_a_constant_judge_is_a_real_zero_but_constant_labels_are_undefined():
    assert kappa(BINARY, tally(BINARY, table(20, 20, 0, 0))) == 0
    assert why_undefined(tally(BINARY, table(20, 20, 0, 0))) is None
    assert "every item the label PASS" in why_undefined(tally(BINARY, table(20, 0, 20, 0)))
    assert "only 19" in why_undefined(tally(BINARY, table(10, 0, 0, 9)))


def test_perfect_agreement_on_few_items_is_not_certainty():
    found = kappa_interval(BINARY, tally(BINARY, table(10, 0, 0, 10)))
    assert found.value == found.high == 1
    assert 0.5 < found.low < 0.8


def test_without_ties_each_order_counts_as_half_an_item():
    scale = Scale.of_pairs(ties=False)
    judged = [(("A", "A"), "A")] * 12 + [(("B", "B"), "B")] * 9 + [(("A", "B"), "B")] * 7
    halves = [(verdict, label) for answers, label in judged for verdict in answers]
    whole = Tally.of(scale, ((answers, (label,)) for answers, label in judged))
    assert whole.n == 28
    assert kappa(scale, whole) == pytest.approx(cohen_kappa_score(*zip(*halves, strict=True)))


def test_a_split_vote_is_shared_between_its_labels():
    split = Tally.of(BINARY, [(("PASS",), ("FAIL", "PASS"))] * 10) + tally(BINARY, table(10, 0, 0, 10))
    assert kappa(BINARY, split) == kappa(BINARY, tally(BINARY, table(15, 5, 0, 10)))


def test_an_unlabelled_stratum_of_any_size_that_matters_is_inconclusive():
    judged = [("PASS", ("PASS",), 1)] * 20 + [("PASS", ("FAIL",), 1)] * 5
    assert "called FAIL" in why_undefined(Tally.stratified(BINARY, judged, {"PASS": 980, "FAIL": 20}))
    assert why_undefined(Tally.stratified(BINARY, judged, {"PASS": 995, "FAIL": 5})) is None


def test_the_interval_covers_the_truth_with_skewed_labels():
    shares, rng = np.array([0.87, 0.03, 0.03, 0.07]), np.random.default_rng(0)
    truth = kappa(BINARY, tally(BINARY, table(*(100 * shares).round().astype(int))))
    drawn = [tally(BINARY, table(*rng.multinomial(100, shares))) for _ in range(300)]
    intervals = [kappa_interval(BINARY, one) for one in drawn if not why_undefined(one)]
    assert np.mean([one.low <= truth <= one.high for one in intervals]) >= 0.92


def test_a_gain_is_paired_so_shared_errors_do_not_widen_it():
    def gain(shared_errors, fixed):
        right = [((label,), (label,), (label,)) for label in BINARY.labels] * 30
        wrong = [(("PASS",), ("PASS",), ("FAIL",))] * shared_errors
        return kappa_gain(
            BINARY, [(*one, 1.0) for one in right + wrong + [(("FAIL",), ("PASS",), ("PASS",))] * fixed]
        ).interval

    assert gain(25, 10).low > 0
    assert gain(25, 1).low < 0 < gain(25, 1).value
