from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.scales import Scale
from calibration.stats import drift_tests

BINARY, ORDINAL = Scale.parse("PASS,FAIL"), Scale.parse("1-3")
LABELS = [(["PASS", "FAIL"][number % 2],) for number in range(100)]


def run(wrong=()):
    return [(["PASS", "FAIL"][number % 2 ^ (number in wrong)],) for number in range(100)]


@given(st.lists(st.lists(st.sampled_from("123"), min_size=5, max_size=5), min_size=1, max_size=5))
def test_both_p_values_match_brute_force(items):
    labels, verdicts = [item[0] for item in items], [item[1:] for item in items]
    *baseline, today = [[(own[at],) for own in verdicts] for at in range(4)]
    found = drift_tests.compare(ORDINAL, [(label,) for label in labels], baseline, [today])

    changed = [[sum(other != one for other in own) for one in own] for own in verdicts]
    worse = [[abs(int(one) - int(label)) for one in own] for own, label in zip(verdicts, labels, strict=True)]
    for shift, scores in ((found.changed, changed), (found.worse, worse)):
        observed = sum(own[-1] for own in scores)
        assert shift.p == pytest.approx(np.mean([sum(choice) >= observed for choice in product(*scores)]))
    assert found.worse.effect == pytest.approx(sum(own[-1] - np.mean(own[:-1]) for own in worse))


def test_a_swap_that_leaves_kappa_unchanged_is_unusual():
    found = drift_tests.compare(BINARY, LABELS, [run(range(10))] * 5, [run(range(10, 20))])
    assert (found.unusual, found.changed.effect, found.worse.effect) == (True, 20, 0)


def test_a_significant_change_under_the_minimum_effect_is_ordinary():
    found = drift_tests.compare(BINARY, LABELS, [run()] * 12, [run({0, 1})])
    assert found.changed.p < 0.01
    assert not found.unusual


def test_drift_is_not_measurable_on_two_runs():
    assert drift_tests.compare(BINARY, LABELS, [run()] * 2, [run(range(50))]) is None


def test_an_item_uses_only_the_runs_that_answered_it():
    gappy = [None] * 50 + run()[50:]
    found = drift_tests.compare(BINARY, LABELS, [run(), run(), gappy], [run({0, 99})])
    assert found.worse.p == pytest.approx(1 / 3 * 1 / 4)


def test_a_decline_must_clear_the_baselines_own_noise():
    falling = [run(), run({0, 1}), run({0, 1, 2, 3})]
    assert drift_tests.declines(BINARY, LABELS, [run()] * 5, falling)
    assert not drift_tests.declines(BINARY, LABELS, [run({at, at + 5}) for at in range(5)], falling)
    assert not drift_tests.declines(BINARY, LABELS, [run()] * 5, [run(), run({0}), run({0, 1})])


@given(st.lists(st.lists(st.sampled_from("123"), min_size=5, max_size=5), min_size=1, max_size=3))
def test_pooled_p_values_match_brute_force(varied):
    # These six always move by enough for the pooled test to be made.
    items = [*varied, *[list("11122")] * 6]
    runs = [[(own[at],) for own in items] for at in range(5)]

    def scores(own, recent):
        older = [own[at] for at in range(5) if at not in recent]
        return sum(own[at] != one for at in recent for one in older), sum(int(own[at]) - 1 for at in recent)

    found = drift_tests.compare(ORDINAL, [("1",)] * len(items), runs[:3], runs[3:])
    for which, shift in enumerate((found.changed, found.worse)):
        ways = Counter([0])
        for own in items:
            before, ways = ways, Counter()
            for total, two in product(before, combinations(range(5), 2)):
                ways[total + scores(own, two)[which]] += before[total]
        observed = sum(scores(own, (3, 4))[which] for own in items)
        as_extreme = sum(n for total, n in ways.items() if total >= observed)
        assert shift.p == pytest.approx(as_extreme / ways.total(), rel=1e-4)


def test_a_change_too_small_for_one_week_shows_over_four_and_one_bad_week_never_does():
    assert drift_tests.compare(BINARY, LABELS, [run()] * 12, [run({0, 1})] * 4).unusual
    assert drift_tests.compare(BINARY, LABELS, [run()] * 12, [run(), run(range(50)), run(), run()]) is None


def test_noise_and_a_small_set_each_raise_the_smallest_fall_that_shows():
    steady, noisy = [run(range(10))] * 5, [run(range(at, 100, 10)) for at in range(5)]
    assert drift_tests.smallest_fall(BINARY, LABELS, steady, 12) == pytest.approx(3 / 50)
    assert drift_tests.smallest_fall(BINARY, LABELS[:50], [own[:50] for own in steady], 12) == pytest.approx(
        3 / 25
    )
    assert drift_tests.smallest_fall(BINARY, LABELS, noisy, 12) > 0.12
