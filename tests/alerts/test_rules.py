"""The rules, on made-up results of 100 items with balanced labels."""

from dataclasses import replace
from datetime import date
from itertools import groupby

import pytest

from calibration.alerts.findings import findings
from calibration.alerts.history import History
from calibration.alerts.setup import Setup
from calibration.periods import Kind, Use
from calibration.scales import Scale
from calibration.scoring.baseline import joined
from calibration.scoring.result import Canary, Result, Score
from calibration.scoring.scorer import Subject, score
from calibration.stats.agreement import Tally
from calibration.stats.drift_tests import Drift, Shift
from calibration.stats.measure import Measure

DAY = date(2025, 1, 1)
SCALE = Scale.parse("PASS,FAIL")
ORDINARY, UNUSUAL, LINGERING = (Drift(Shift(*s), Shift(0, 1), 100) for s in ((0, 1), (9, 0.001), (2, 0.2)))


def result(kappa, kind=Kind.CANARY, version="v1", cycle=True, **more):
    errors = round(50 * (1 - kappa))
    cells = {("PASS", "FAIL"): errors // 2, ("FAIL", "PASS"): errors - errors // 2}
    cells |= {(label, label): 50 - n for (_, label), n in cells.items()}
    tally = Tally.of_counts(SCALE, {((said,), (label,)): n for (said, label), n in cells.items()})
    measures, detail = more.pop("measures", {}), Canary(more.pop("run", 1), "golden", **more)
    scored = score(Subject("judge", version, kind, DAY), SCALE, tally)
    return replace(scored, detail=detail, measures=measures, cycle=cycle)


def story(*steps, kind=Kind.CANARY, resets=()):
    """The open rules after each step, which is a kappa or a result."""
    results, seen = [], []
    for step in steps:
        results.append(step if isinstance(step, Result) else result(step, kind))
        uses = [Use(version, DAY) for version, _ in groupby(one.version for one in results)]
        history = History("judge", tuple(uses), results=tuple(results), resets=resets)
        found = findings(history, kind, Setup(uses[-1].version, watched=True, has_traffic=True))
        seen.append(" ".join(sorted(finding.rule for finding in found)))
    return seen


def test_one_low_week_is_a_dip_that_needs_eight_good_ones():
    assert story(0.8, 0.58, *[0.6] * 8) == ["", *["dip"] * 8, ""]


def test_two_low_weeks_need_drift_or_a_low_mean():
    assert story(0.8, 0.8, 0.56, 0.56)[-1] == "dip"
    assert story(0.6, 0.56, 0.56)[-1] == "below_recalibrate"
    drifting = [result(0.56, drift=UNUSUAL)] * 2
    assert story(0.8, 0.8, *drifting)[-2:] == ["dip unusual_run", "below_recalibrate drift"]


def test_a_plainly_bad_week_opens_at_once_and_three_mean_rebuild():
    assert story(0.38, 0.38, 0.38) == [*["below_recalibrate"] * 2, "below_rebuild below_recalibrate"]


@pytest.mark.parametrize("recovery", [[0.66, 0.66], [0.6, 0.6, 0.6, 0.6]])
def test_a_threshold_alert_resolves_only_on_a_sure_recovery(recovery):
    assert story(0.3, *recovery)[-2:] == ["below_recalibrate", ""]


def test_extra_and_inconclusive_runs_neither_extend_nor_break_a_streak():
    inconclusive = Result("judge", "v1", Kind.CANARY, DAY, Score(SCALE))
    assert "below_rebuild" not in story(0.3, result(0.3, cycle=False), result(0.3, cycle=False))[-1]
    assert "below_rebuild" in story(0.3, result(0.9, cycle=False), 0.3, inconclusive, 0.3)[-1]


def test_only_an_extra_recalibration_resolves_anything():
    assert story(0.3, *[result(0.9, cycle=False)] * 3)[-1] == "below_recalibrate"
    kind = Kind.RECALIBRATION
    assert story(0.3, result(0.6, kind, cycle=False), kind=kind) == ["below_recalibrate", ""]


def test_drift_needs_two_unusual_runs_in_three_and_resolves_when_the_effect_fades():
    def drifts(*tests):
        return story(*(result(0.8, drift=test) for test in tests))

    assert drifts(UNUSUAL, ORDINARY, ORDINARY, UNUSUAL) == ["unusual_run", "", "", "unusual_run"]
    assert drifts(UNUSUAL, ORDINARY, UNUSUAL, *[ORDINARY] * 4)[2:] == [*["drift"] * 4, ""]
    assert drifts(UNUSUAL, UNUSUAL, *[LINGERING] * 6)[-1] == "drift"


def test_editing_a_prompt_alone_clears_nothing():
    assert story(0.3, result(0.5, version="v2"), result(0.6, version="v2")) == [
        "below_recalibrate",
        "below_recalibrate dip",
        "dip",
    ]


def test_rebuild_counts_across_versions():
    assert "below_rebuild" in story(0.3, result(0.3, version="v2"), result(0.3, version="v3"))[-1]


def test_spot_checks_pool_their_evidence():
    assert story(0.52, 0.52, 0.52, kind=Kind.SPOT_CHECK) == ["dip", "dip", "below_recalibrate"]
    assert story(*[0.54] * 6, kind=Kind.SPOT_CHECK)[2::3] == ["dip", "below_recalibrate"]


def of_tally(tally, kind):
    detail = None if kind.on_traffic else Canary(1, "golden")
    return replace(score(Subject("judge", "v1", kind, DAY), SCALE, tally), detail=detail, cycle=True)


@pytest.mark.parametrize(("misses", "rules"), [(1, "dip"), (2, "below_recalibrate")])
def test_no_one_label_confirms_a_low_kappa_where_failures_are_rare(misses, rules):
    labels = [("PASS", ("FAIL" if at < misses else "PASS",), 1.0) for at in range(45)]
    tally = Tally.stratified(SCALE, labels + [("FAIL", ("FAIL",), 1.0)] * 45, {"PASS": 9980, "FAIL": 20})
    batch = of_tally(tally, Kind.SPOT_CHECK)
    assert (batch.value < 0.2, story(batch, kind=Kind.SPOT_CHECK)) == (True, [rules])


def test_a_golden_set_that_hangs_on_a_few_labels_confirms_nothing_by_repeating_them():
    few_failures = {("PASS", "PASS"): 95, ("PASS", "FAIL"): 2, ("FAIL", "PASS"): 1, ("FAIL", "FAIL"): 2}
    plain = Tally.of_counts(SCALE, {((said,), (label,)): n for (said, label), n in few_failures.items()})
    passes = [(("PASS",), ("FAIL" if at < 3 else "PASS",), 1.92) for at in range(45)]
    weighted = Tally.weighted(SCALE, passes + [(("FAIL",), ("FAIL",), 0.08)] * 45)
    for tally in (plain, weighted):
        assert story(*(of_tally(tally, Kind.CANARY) for _ in range(4))) == ["dip"] * 4


def test_three_falling_months_are_a_decline_only_beyond_noise():
    assert story(0.8, 0.78, 0.76, kind=Kind.SPOT_CHECK)[-1] == ""
    assert story(0.92, 0.8, 0.64, kind=Kind.SPOT_CHECK)[-1] == "decline"


def test_an_extra_recalibration_resolves_a_decline():
    kind = Kind.RECALIBRATION
    assert story(0.92, 0.8, 0.64, result(0.9, kind, cycle=False), kind=kind)[-2:] == ["decline", ""]


def test_a_bias_resolves_only_when_it_is_measured_again():
    states = [Measure(0.5, flagged=True), Measure(reason="no verdicts"), Measure(0.0)]
    audits = [result(0.8, Kind.RECALIBRATION, measures={"padding_win_rate": state}) for state in states]
    assert story(*audits, kind=Kind.RECALIBRATION) == ["bias", "bias", ""]


def test_a_quarterly_result_needs_to_be_ninety_percent_sure():
    assert story(0.56, kind=Kind.EXPERT_REVIEW) == ["dip"]
    assert story(0.46, kind=Kind.EXPERT_REVIEW) == ["below_recalibrate"]


def test_ordinary_cycles_join_the_baseline_at_three_cycles_old_until_the_first_drift():
    def joining(*tests):
        cycles = [result(0.8, run=at, baseline=0, drift=test) for at, test in enumerate(tests)]
        return [cycle.canary.run for cycle in joined(cycles, founding_runs=5)]

    assert joining(None, ORDINARY, ORDINARY) == []
    assert joining(None, ORDINARY, UNUSUAL, ORDINARY, ORDINARY, ORDINARY) == [1, 3]
    assert joining(None, *[ORDINARY] * 30) == [1, 2, 3, 4, 5, 6, 7]
    assert joining(None, ORDINARY, ORDINARY, UNUSUAL, UNUSUAL, *[ORDINARY] * 9) == [1]
