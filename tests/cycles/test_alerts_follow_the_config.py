"""Open alerts follow from the results and today's config. Advice clears them, or says what will."""

import pytest
import yaml
from servers import MODEL
from team import golden, invoke, item, monday, on_page, traffic, truth, write_lines

BAD, USELESS = set(range(16)), set(range(21))


def slipping(share):
    """A simulated reviewer who gives the other label to a share of their items."""
    seen = iter(range(1000))
    return lambda number: truth(number + (next(seen) % 100 * 37 % 100 < 100 * share))


def judge(ran):
    (only,) = ran.document["judges"]
    return only


def test_going_back_to_a_bad_version_brings_back_its_alert_and_its_figure(team, provider, slack):
    provider.wrong = USELESS
    bad = team.week(0, "recalibrate").result
    team.judge(params={"seed": 1})
    provider.wrong = set()
    assert team.week(1, "recalibrate").rules == []
    team.judge(params={})
    ran = team.week(1, "status")
    assert (ran.status, ran.result["version"], ran.result["kappa"]) == (3, bad["version"], bad["kappa"])
    team.week(1, "follow-up")
    assert "Alert 2 opened, below_recalibrate" in slack.texts[2]


@pytest.fixture
def spot_checked(team):
    team.judge(auto_recalibrate=False)
    team.traffic(traffic())
    team.week(8)
    team.week(8, "spot-check")
    return lambda share: (
        team.week(8, "labels", "import", team.labels("2025-03", label=slipping(share))).result
    )


def test_alerts_follow_the_thresholds_up_and_down(team, spot_checked, slack):
    assert 0.6 < spot_checked(0.16)["kappa"] < 0.7
    team.judge(thresholds={"recalibrate": 0.85})
    assert team.week(8, "status").rules == team.week(8, "follow-up").rules == ["below_recalibrate"]
    assert "it needs 0.85" in slack.texts[-1]
    team.judge(thresholds={"recalibrate": 0.9})
    assert "Kappa is under 0.90" in team.text("alerts", "list")
    team.judge(thresholds={"recalibrate": 0.3, "rebuild": 0.2})
    assert team.week(8, "status").rules == team.week(8, "follow-up").rules == []
    assert slack.titles[-1] == "support: all is well"


def test_status_shows_todays_alerts_and_changes_nothing(team, spot_checked):
    spot_checked(0.16)
    team.judge(thresholds={"recalibrate": 0.85})
    before = (team.root / "judgewatch.duckdb").read_bytes()
    (alert,) = judge(team.week(8, "status"))["alerts"]
    assert (team.root / "judgewatch.duckdb").read_bytes() == before
    assert team.run("alerts", "silence", alert["id"], "--reason", "known").status == 0


def test_an_alert_about_traffic_comes_back_with_the_traffic(team, spot_checked):
    spot_checked(0.45)
    settings = team.config["judges"]["support"]["traffic"]
    team.judge(traffic=None)
    assert team.week(8, "follow-up").rules == []
    team.judge(traffic=settings)
    assert team.week(8, "follow-up").rules == ["below_recalibrate"]


@pytest.mark.parametrize("edit", [{}, {"params": {"seed": 1}}])
def test_a_rename_costs_no_history(team, provider, slack, edit):
    provider.wrong = BAD
    team.traffic(traffic())
    (alert,) = team.week(8).result["alerts"]
    team.week(8, "spot-check")
    labels = team.labels("2025-03")
    settings = team.config["judges"]["support"] | edit
    team.configure(judges={"between": settings})
    team.week(8, "status")
    team.configure(judges={"helpdesk": settings})
    assert team.week(8, "status").result["alerts"] == [alert]
    result = team.week(8, "labels", "import", labels).result
    assert (result["judge"], result["n"]) == ("helpdesk", 90)
    assert team.sql("select distinct judge from kappa_trend") == [("helpdesk",)]
    assert not any("resolved" in title for title in slack.titles)


def test_labels_for_a_judge_that_has_left_the_config_are_refused(team):
    team.traffic(traffic())
    team.week(8, "spot-check")
    team.configure(judges={"other": team.config["judges"]["support"] | {"model": "another"}})
    ran = team.week(8, "labels", "import", team.labels("2025-03"))
    assert (ran.status, "support, which is not in the config" in ran.errors) == (2, True)
    assert team.sql("from labels") == []


def test_a_new_versions_result_counts_even_with_an_earlier_date(team, provider):
    team.week(4)
    team.judge(params={"seed": 1})
    provider.wrong = BAD
    ran = team.week(1)
    assert (ran.result["kappa"], ran.status, ran.rules) == (0.2, 3, ["below_recalibrate"])


def test_the_experts_batch_follows_an_export_that_came_late(team):
    team.traffic(traffic(time="2025-02-14"))
    assert team.run("run-due", day="2025-04-01").document["batches"] == []
    team.traffic(traffic(time="2025-03-14"), experts=["eve"])
    kinds = [
        [b["kind"] for b in team.run("follow-up", day=f"2025-04-0{d}").document["batches"]] for d in (2, 3)
    ]
    assert kinds == [["spot_check", "expert_review"], []]


def test_each_new_served_model_is_told_once(team, provider, slack):
    team.week(0)
    for week, served in enumerate(["second", "third", "second"], 1):
        provider.served = served
        assert team.week(week).rules == ["model_changed"]
    assert ["serves third" in text for text in slack.texts] == [False, True]


def test_a_missed_month_is_told_once_and_ends_after_the_catch_up(team):
    team.judge(auto_recalibrate=False)
    team.traffic(traffic(1000))
    team.run("spot-check", day="2025-01-02")
    assert "cycle_missed" in team.run("follow-up", day="2025-03-04").rules
    assert "cycle_missed" not in team.run("follow-up", day="2025-03-05").rules


def test_a_rollback_within_the_week_clears_the_bad_versions_alert_at_no_cost(team, provider):
    team.week(0)
    team.judge(params={"seed": 1})
    provider.wrong = BAD
    team.week(0)
    team.judge(params={})
    ran = team.week(0, "status")
    assert (ran.status, judge(ran)["next"], ran.result["kappa"]) == (0, None, 1)


def test_a_recovering_canary_is_not_told_to_run_again_this_week(team, provider):
    provider.wrong = BAD
    team.week(0)
    team.golden([item(n, label=truth(n + (n in BAD))) for n in range(40)])
    assert judge(team.week(1))["next"] is None
    assert "on or after 2025-01-20" in team.text("status", "--date", str(monday(1)))
    assert judge(team.week(2, "status"))["next"] == "judgewatch canary support"
    assert team.week(2).rules == []


def test_after_the_experts_found_it_wanting_an_edited_judge_is_told_what_will_clear_it(team):
    team.traffic(
        traffic(1000, time="2024-12-14") + traffic(1000, 3000, time="2025-01-28"), experts=["reviewer"]
    )
    team.week(0, "run-due")
    team.week(0, "labels", "import", team.labels("2025-01"), team.labels("2025-Q1", label=slipping(0.45)))
    team.judge(params={"seed": 1})
    ran = team.week(1, "run-due")
    assert (ran.rules, judge(ran)["next"]) == (["below_recalibrate"], None)
    assert "the next expert review, on or after 2025-02-01" in team.text("status", "--date", str(monday(1)))

    assert judge(team.run("status", day="2025-02-01"))["next"] == "judgewatch follow-up"
    drawn = team.run("follow-up", day="2025-02-01").document["batches"][-1]
    assert (drawn["kind"], drawn["version"]) == ("expert_review", judge(ran)["version"])
    assert (
        "below_recalibrate"
        not in team.run("labels", "import", team.labels("2025-Q1-2"), day="2025-02-02").rules
    )


def test_a_batch_that_will_not_measure_todays_version_says_so_first(team, slack):
    team.traffic(traffic(time="2025-02-14"))
    team.week(0)
    team.judge(params={"seed": 1})
    (batch,) = team.week(8, "spot-check").document["batches"]
    assert "will not measure today's version" in batch["notes"][0]
    assert slack.texts[-1].split("\n")[1].startswith("Before you label: this batch holds the verdicts of")


@pytest.mark.parametrize("sample_left", [False, True])
def test_the_starter_leaves_no_trace(team, provider, slack, tmp_path, sample_left):
    invoke("init", project := tmp_path / "mine")
    for command in ("canary", "spot-check"):
        invoke(command, "--project", project, "--date", monday(8))
    config = yaml.safe_load((project / "judgewatch.yaml").read_text())
    own = {"provider": "openai", "function": None, "model": MODEL, "base_url": provider.url}
    config["judges"]["support"] |= own
    (project / "judgewatch.yaml").write_text(yaml.safe_dump(config | {"slack": team.config["slack"]}))
    write_lines(project / "golden_sets/support.jsonl", golden())
    write_lines(
        project / "traffic/support/ours.jsonl", traffic(**{} if sample_left else {"time": "2025-02-14"})
    )
    if not sample_left:
        (project / "traffic/support/sample.jsonl").unlink()
    team.root, provider.wrong = project, set(range(11))

    result = team.week(8).result
    (batch,) = team.week(8, "spot-check").document["batches"]
    assert (result["changes"], batch["version"], batch["notes"]) == ([], result["version"], [])
    assert min(on_page(project / "reviews/support/2025-03/reviewer.html").values()) >= 1000
    assert team.sql("select version from kappa_trend") == [(result["version"],)]
    assert len(team.run("golden", "list").document["versions"]) == 1
    assert not any("kappa went" in text or "Last cycles" in text for text in slack.texts)
    assert (project / "judgewatch.duckdb.starter.bak").exists()


def test_check_counts_every_pass_that_a_recalibration_makes(team, provider):
    team.judge(mitigations={"examples": ["t0", "t1"]})
    team.week(0, "recalibrate")
    assert f"and {len(provider.requests)} a quarter" in team.text("check")


def test_once_the_experts_are_gone_a_good_spot_check_ends_their_alert(team):
    rows = traffic(1000, time="2024-12-14") + traffic(1000, 3000, time="2025-01-28")
    team.traffic(rows, experts=["reviewer"])
    team.week(0, "run-due")
    team.week(0, "labels", "import", team.labels("2025-01"), team.labels("2025-Q1", label=slipping(0.45)))
    team.traffic(rows)
    assert team.week(4, "spot-check").rules == ["below_recalibrate"]
    assert "What will clear it: One spot-check" in team.text("status", "--date", str(monday(4)))
    assert team.week(4, "labels", "import", team.labels("2025-02")).rules == []
