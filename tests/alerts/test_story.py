"""What people are told: that it is true, that it is plain, and that its advice can be followed."""

import re

import pandas as pd
import pytest
import yaml
from servers import refusal
from team import PAIRWISE, golden, invoke, item, monday, on_page, traffic, truth, write_csv

from calibration.alerts import measure_words
from calibration.alerts.alert import Rule
from calibration.config import JudgeConfig
from calibration.stats.measure import Measure
from judgewatch import JudgewatchError, load_judge

JARGON = "|".join([r"p = ", *(name for name in [*Rule, *measure_words.MEASURES] if "_" in name)])


def judge(ran):
    return ran.document["judges"][0]


def cause(ran):
    return judge(ran)["diagnosis"]["cause"]


def status(team, week):
    return team.text("status", "--date", str(monday(week)))


def with_raters(splits, first=0):
    """Two simulated raters, who differ on some items."""
    return [
        item(n, label=truth(n), label_a=truth(n + (n - first < splits)), label_b=truth(n))
        for n in range(first, first + 40)
    ]


def test_a_slow_decay_is_one_story_in_every_place(team, provider, slack):
    for week, wrong in enumerate([2, 2, 2, 2, 2, 2, 6, 8, 10, 13, 14, 16]):
        provider.wrong = set(range(wrong))
        ran = team.week(week)
    summary = (
        "Since February, support agrees with your reviewers less and less. "
        "It now gets 16 of 40 golden-set items wrong, up from 2. Don't rely on its scores."
    )
    assert (judge(ran)["summary"], slack.posts[-1]["text"]) == (summary, summary)
    assert summary in status(team, 11)
    assert [title.removeprefix("support: ") for title in slack.titles] == [
        "a heads-up",
        "it has changed",
        "its scores are in doubt",
        "don't rely on its scores",
    ]
    for heading in ("How sure", "Likely cause", "What to do", "What will clear it"):
        assert f"\n{heading}: " in slack.texts[-1]
    assert not re.search(JARGON, "".join(text.partition("Details:")[0] for text in slack.texts))


def test_an_open_alert_speaks_of_today(team, provider):
    provider.wrong = set(range(9))
    for week in (0, 13):
        (alert,) = judge(team.week(week, "recalibrate"))["alerts"]
    assert "0.55, in recalibration 2025-Q2" in alert["detail"]
    assert "fallen short in 2 recalibrations in a row" in status(team, 13)
    assert "chance" not in status(team, 13).partition("Likely cause")[0]


def test_a_judge_that_has_not_run_for_weeks_is_unknown(team):
    team.week(0, "run-due")
    assert [judge(team.week(week, "status"))["level"] for week in (1, 2, 20)] == ["ok", None, None]
    ran = team.week(20, "status")
    assert (ran.status, judge(ran)["next"]) == (4, "judgewatch canary support")
    assert "last measured on 2025-01-06, 20 weeks ago" in judge(ran)["summary"]


def test_a_slower_schedule_keeps_a_result_fresh_for_longer(team):
    team.configure(schedules={"canary": "0 6 6 * *"})
    team.week(0)
    assert [judge(team.week(week, "status"))["level"] for week in (6, 9)] == ["ok", None]


def test_an_edited_judge_whose_only_run_failed_is_unknown(team, provider):
    team.week(0)
    team.judge(model="simulated-other")
    assert "new version has no result yet" in judge(team.week(0, "status"))["summary"]
    provider.answer = lambda _: refusal(401)
    ran = team.week(1)
    assert (judge(ran)["level"], "is not known" in judge(ran)["summary"]) == (None, True)
    assert "othing" not in status(team, 1)


def test_a_swap_is_named_in_its_first_week_and_after_it_is_accepted(team, provider):
    team.golden(with_raters(16))
    provider.wrong = set(range(11))
    assert [cause(team.week(week)) for week in range(3)] == ["rubric_unclear"] * 3
    provider.wrong = set(range(20, 37))
    assert [cause(team.week(week)) for week in (3, 4)] == ["judge_changed"] * 2
    assert "warning: its last kappa is 0.15, under 0.60" in team.text("baseline", "accept")
    assert [cause(team.week(week)) for week in (5, 6)] == ["judge_changed"] * 2
    assert "agree with each other at only 0.21" in status(team, 6)


@pytest.mark.parametrize(("splits", "expected"), [(14, "rubric_unclear"), (0, "unknown")])
def test_golden_sets_that_share_no_item_are_not_compared(team, provider, splits, expected):
    team.week(0)
    team.golden(with_raters(splits, first=100))
    provider.wrong = set(range(100, 114))
    ran = team.week(1)
    assert (cause(ran), "up from" in judge(ran)["summary"]) == (expected, False)


def test_new_labels_on_the_same_items_are_the_teams_change_for_as_long_as_that_is_so(team):
    team.week(0)
    team.golden([row | {"label": truth(at + (at < 14))} for at, row in enumerate(golden())])
    assert {cause(team.week(week)) for week in range(1, 9)} == {"team_changed"}


def test_labels_that_are_changed_bit_by_bit_are_the_teams_change(team):
    for week, flipped in enumerate([0, 4, 8, 13]):
        team.golden([row | {"label": truth(at + (at < flipped))} for at, row in enumerate(golden())])
        ran = team.week(week)
    assert cause(ran) == "team_changed"


def test_an_outage_is_not_told_in_another_alerts_words(team, provider, slack):
    team.week(0)
    provider.served = "other"
    team.week(1)
    provider.answer = lambda _: refusal(401)
    team.week(2)
    assert slack.titles[-1] == "support: a run failed; it still needs a look"
    assert not re.search("How sure|clear it|in doubt", slack.texts[-1])


@pytest.mark.parametrize(("raters", "expected"), [(True, "reviewers_disagree"), (False, "rubric_unclear")])
def test_reviewers_who_disagree_are_named(team, raters, expected):
    team.golden(with_raters(0) if raters else golden())
    team.traffic(traffic(), reviewers=["careful", "hasty"], overlap=0.5)
    team.week(8)
    team.week(8, "spot-check")
    files = team.labels("2025-03", "careful"), team.labels("2025-03", "hasty", lambda n: truth(n // 2))
    assert cause(team.week(8, "labels", "import", *files)) == expected
    pages = (on_page(team.root / f"reviews/support/2025-03/{name}.html") for name in ("careful", "hasty"))
    shared = set.intersection(*(set(page.values()) for page in pages))
    listed = (team.root / "report.html").read_text().count("(hasty), judge")
    assert listed == sum(truth(n) != truth(n // 2) for n in shared) > 0


def test_reviewers_who_disagree_get_a_remark_even_if_no_alert_is_open(team, slack):
    team.traffic(traffic(), reviewers=["careful", "hasty"], overlap=0.3)
    team.week(8, "spot-check")
    careful = team.labels("2025-03", "careful")
    shared = set(on_page(team.root / "reviews/support/2025-03/careful.html").values())
    hasty = team.labels("2025-03", "hasty", lambda n: truth(n // 2 if n in shared else n))
    assert team.week(8, "labels", "import", careful, hasty).rules == []
    for shown in (slack.texts[-1], status(team, 8)):
        assert "The reviewers agree with each other at only" in shown


def test_a_harsh_judge_is_called_harsher(team, provider, slack):
    team.judge(scale={"kind": "ordinal", "min": 1, "max": 5})
    team.golden([item(n, label=1 + n % 5) for n in range(40)])
    provider.answer = lambda request: f"Verdict: {max(1, request.number % 5 - 2)}"
    team.week(0)
    assert "It is 1.8 points harsher than people." in slack.texts[0]
    assert "what deserves a high score" in slack.texts[0]


JUDGES = {
    "chat": {"model": "m", "rubric": "r.md"},
    "chat with mitigations": {"model": "m", "rubric": "r.md", "order": "fixed"}
    | {"mitigations": {"examples": ["t1", "007"], "paraphrase": {"model": "p"}, "guidance": "g: 1.md"}},
    "python": {"provider": "python", "function": "own:grade"},
    "panel": {"provider": "panel", "members": ["a", "b"]},
    "elsewhere": {"provider": "none", "traffic": "traffic.jsonl"},
}


@pytest.mark.parametrize("kind", JUDGES)
def test_every_setting_that_is_advised_loads_and_loses_nothing(kind):
    settings, applied = JUDGES[kind] | {"scale": PAIRWISE}, 0
    before = JudgeConfig.model_validate(settings)
    for name in measure_words.MEASURES:
        for value in (-0.3, 0.7):
            advice = measure_words.flaw(name, Measure(value), before.scales[""]).remedy(before)
            assert advice.startswith("set ") or not re.search(r"mitigations|order:", advice)
            if advice.startswith("set "):
                changed = JudgeConfig.model_validate(settings | yaml.safe_load(advice.removeprefix("set ")))
                kept = before.mitigations.model_dump(exclude_defaults=True).items()
                assert changed != before
                assert all(changed.mitigations.model_dump(exclude_defaults=True)[k] == v for k, v in kept)
                applied += 1
    assert bool(applied) is (kind != "elsewhere")


def test_labels_import_offers_no_mapping(team):
    wrong = write_csv(team.root / "labels.csv", [{"ticket": "t1", "label": "PASS"}])
    errors = team.run("labels", "import", wrong).errors
    assert ("review_id" in errors, "map it" in errors) == (True, False)


def test_an_old_versions_overdue_review_is_not_the_next_step(team):
    team.traffic(traffic())
    team.week(8)
    team.week(8, "spot-check")
    team.week(10)
    assert "missing labels" in team.text("follow-up", "--date", str(monday(10)))
    team.judge(model="simulated-other")
    assert "review_overdue" in team.week(11).rules
    assert "missing labels" not in status(team, 11)


def test_a_search_that_finds_no_fix_says_one_thing_whatever_another_judge_lacks(team, provider):
    team.write("own.py", "def grade(item):\n    return ['PASS', 'FAIL'][int(item['input'][9:]) // 2 % 2]")
    team.judge(provider="python", function="own:grade")
    team.judge("other", rubric="missing.md")
    said = team.text("recalibrate", "support", "--try-fixes")
    assert "No fix was found" in said
    assert not re.search("helps|[Tt]rying fixes|look for a fix|missing.md", said)


def test_experts_differences_are_mentioned_with_their_files(team):
    team.traffic(traffic(), experts=["one", "two"])
    team.week(8, "recalibrate")
    files = team.labels("2025-Q1", "one"), team.labels("2025-Q1", "two", lambda n: truth(n + (n % 20 == 0)))
    said = team.text("labels", "import", *map(str, files), "--date", str(monday(8)))
    for shown in (said, status(team, 8)):
        assert "reviews/support/2025-Q1/adjudication.html" in shown


def test_suspects_end_with_their_total_their_order_and_the_next_step(team, provider):
    provider.wrong = set(range(5))
    team.week(0)
    *_, total, step = team.text("golden", "suspects", "--limit", "2").splitlines()
    assert total.startswith("This is 2 of 5 doubtful labels. The most doubtful come first")
    assert step.endswith("judgewatch recalibrate support")


def test_an_audit_takes_thresholds(tmp_path):
    rows = [{"judge": truth(n + (n < 30)), "human": truth(n)} for n in range(400)]
    audit = ["audit", write_csv(tmp_path / "v.csv", rows), "--scale", "PASS,FAIL"]
    audit += ["--judge-column", "judge", "--human-column", "human"]
    runs = [
        invoke(*audit, "--thresholds", lines) for lines in ("0.6,0.4", "0.95", "0.4,0.95", "high", "1,2,3")
    ]
    assert [ran.status for ran in runs] == [0, 3, 3, 2, 2]


def test_a_candidate_needs_no_golden_set_and_is_said_to_be_unwatched(team, slack):
    team.judge("candidate", model="simulated-other")
    team.week(0)
    team.judge("candidate", golden_set=None)
    assert [one["judge"] for one in team.week(1).document["judges"]] == ["support"]
    team.week(2)
    assert slack.titles == ["candidate: no longer watched"]
    assert all("candidate" in team.text(command) for command in ("status", "check"))
    for pair in (["support", "candidate"], ["candidate", "support"]):
        assert team.run("compare", *pair).document["comparison"]["n"] == 40


def test_a_loaded_judge_takes_a_pandas_row(team, provider):
    frame = pd.DataFrame([item(1, reference=None), item(2, reference="Two")])
    loaded = load_judge("support", team.root)
    assert [loaded(frame.iloc[0]).verdict, loaded(list(frame.itertuples())[1]).verdict] == ["FAIL", "PASS"]
    assert "nan" not in provider.requests[0].prompt.lower()
    with pytest.raises(JudgewatchError, match="one item"):
        loaded(frame)
