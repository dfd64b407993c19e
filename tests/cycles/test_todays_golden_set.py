"""What is said of a judge rests on the golden set and the config as they are today."""

import json

import pytest
from several import truths
from team import golden, monday, traffic, truth, write_csv
from typer.testing import CliRunner

from judgewatch.cli import app


def relabelled():
    return [row | {"label": truth(at + (at < 14))} for at, row in enumerate(golden())]


def test_changed_labels_are_not_measured_until_the_next_canary(team):
    team.week(0)
    team.golden(relabelled())
    ran = team.week(0, "status")
    (judge,) = ran.document["judges"]
    assert (ran.status, judge["level"], judge["next"]) == (4, None, "judgewatch canary support")
    assert "today's set is not measured" in judge["summary"]
    assert "gets 14 of 40 golden-set items wrong" in team.week(0).document["judges"][0]["summary"]


def test_a_set_that_cannot_be_read_is_not_measured_either(team):
    team.week(0)
    team.write("golden.jsonl", "{")
    assert team.week(0, "status").status == 4
    (team.root / "golden.jsonl").unlink()
    assert team.week(0, "status").status == 4


def test_the_same_labels_in_another_file_stay_measured(team):
    team.week(0)
    team.judge(golden_set=write_csv(team.root / "golden.csv", golden()[::-1]).name)
    assert team.week(0, "status").status == 0


def test_a_spot_check_that_is_well_does_not_hide_it(team):
    team.traffic(traffic())
    team.week(0)
    team.week(0, "spot-check")
    team.week(0, "labels", "import", team.labels("2025-01"))
    team.golden(relabelled())
    text = team.text("status", "--date", str(monday(0)))
    assert ("Today's set is not measured" in text, "golden-set items wrong" in text) == (True, False)


@pytest.mark.parametrize("command", ["canary", "report"])
@pytest.mark.parametrize("broken", ["judgewatch.yaml", "judgewatch.duckdb"])
def test_the_report_does_not_stay_green_while_nothing_is_watched(team, command, broken):
    team.week(0)
    report, path = team.root / "report.html", team.root / broken
    whole = path.read_bytes()
    path.write_text("judges: [<b>" * 1000)
    assert team.run(command).status == 2
    assert ("judgewatch has stopped" in report.read_text(), "✓" in report.read_text()) == (True, False)
    path.write_bytes(whole)
    team.week(1)
    assert "✓ ok" in report.read_text()


def test_metrics_reach_their_collector_whatever_is_wrong(team, provider):
    def metrics():
        ran = CliRunner().invoke(app, ["status", "--prometheus", "--project", str(team.root)])
        assert ran.exit_code == 0
        return ran.stdout.splitlines()

    provider.wrong = set(range(16))
    team.week(0)
    assert 'judgewatch_level{judge="support"} 3.0' in metrics()
    team.write("judgewatch.yaml", "judges: [")
    assert [line for line in metrics() if not line.startswith("#")] == ["judgewatch_problems 1.0"]


@pytest.mark.parametrize("file", ["golden.jsonl", "golden.csv"])
def test_a_withdrawn_label_is_not_scored_and_leaves_the_file(team, file):
    write_csv(team.root / "golden.csv", golden())
    team.judge(golden_set=file)
    team.traffic(traffic())
    team.week(0, "spot-check")

    def review(name, on_a_third):
        def label(number):
            return on_a_third(number) if number % 3 == 0 else truth(number)

        team.week(0, "labels", "import", team.labels("2025-01", label=label, name=name))

    def rows():
        return (team.root / file).read_text().count("Question")

    review("wrong.csv", lambda number: truth(number + 1))
    team.run("golden", "add")
    review("withdrawn.csv", lambda _: "can't tell")
    ran = team.week(1)
    assert (ran.result["kappa"], rows(), "reviewers have since changed" in ran.log) == (1, 130, True)
    team.run("golden", "add")
    assert rows() == ran.result["n"] < 115
    review("right.csv", truth)
    team.run("golden", "add")
    assert (rows(), team.week(2).result["kappa"]) == (130, 1)


def test_one_criterions_withdrawn_label_leaves_the_others(team, judge):
    team.traffic(judge.traffic())
    team.week(0, "spot-check")
    team.week(0, "labels", "import", judge.labels("2025-01"))
    team.run("golden", "add")
    team.week(
        0, "labels", "import", judge.labels("2025-01", label=lambda n: truths(n) | {"tone": "can't tell"})
    )
    team.run("golden", "add")
    added = [json.loads(line) for line in (team.root / "golden.jsonl").read_text().splitlines()[60:]]
    assert (len(added), {tuple(sorted(row["label"])) for row in added}) == (
        90,
        {("cited", "faithful", "safe")},
    )


def test_a_later_batch_serves_when_the_first_goes_unlabelled(team):
    team.traffic(traffic())
    team.judge(golden_set=None)
    assert team.week(0).result["kappa"] is None
    team.week(4, "spot-check")
    team.week(4, "labels", "import", team.labels("2025-02"))
    second = team.week(5).result
    team.week(5, "labels", "import", team.labels("2025-01"))
    later = team.week(6)
    assert (second["kappa"], later.result["golden_version"], later.rules) == (1, second["golden_version"], [])


def test_the_same_cases_twice_are_no_new_evidence_about_others(team, provider, slack):
    team.golden(golden(100))
    provider.wrong = set(range(23))
    team.week(0)
    assert team.week(1).rules == ["below_recalibrate"]
    said = slack.texts[-1]
    assert ("Very sure" in said, "Sure of the golden set, but not of other items" in said) == (False, True)
    assert "On others like them it could score anywhere from 0.3" in said
