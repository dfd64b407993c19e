"""No golden set yet, labels made elsewhere, and the pass rate that a product owner wants."""

import json

import pytest
import yaml
from sklearn.metrics import cohen_kappa_score
from team import invoke, item, monday, on_page, traffic, truth, write_csv, write_lines


def month(name, first, size=200, **more):
    return traffic(size, first, time=f"{name}-02T10:00:00Z", **more)


@pytest.fixture
def no_golden(team):
    team.traffic(month("2025-01", 1000), size=50)
    team.judge(golden_set=None)
    return team


def test_a_first_batch_is_watched_for_drift_at_once_and_scored_when_labels_come(
    no_golden, provider, slack, heartbeat
):
    team = no_golden
    first = team.week(0, "run-due")
    assert (first.result["kappa"], first.result["cycle"], first.rules, slack.pings) == (None, True, [], 1)
    assert len(provider.requests) == 3 * 50
    assert team.run("follow-up", day="2025-01-07").document["results"] == []
    provider.wrong = set(range(1000, 1200, 3))
    assert [team.week(week).rules for week in (1, 2)] == [["unusual_run"], ["drift"]]
    assert "Have its first batch labelled" in slack.texts[-1]

    team.run("labels", "import", team.labels("2025-01"), day=monday(2))
    numbers = list(on_page(team.root / "reviews/support/2025-01/reviewer.html").values())
    said = [truth(n + (n in provider.wrong)) for n in numbers]
    assert team.week(2).result["kappa"] == pytest.approx(cohen_kappa_score(said, list(map(truth, numbers))))
    assert team.sql("select period from kappa_trend where kind = 'canary'") == [("2025-W04",)]


def test_golden_add_writes_the_file_and_the_canary_carries_on(no_golden, provider):
    team = no_golden
    team.week(0)
    assert "no reviewed items" in team.text("golden", "add")
    team.run("labels", "import", team.labels("2025-01"), day=monday(0))
    before = team.week(1).result
    assert "golden_set: golden_sets/support.jsonl" in team.text("golden", "add")
    team.judge(golden_set="golden_sets/support.jsonl")
    calls, after = len(provider.requests), team.week(2).result
    assert (after["golden_version"], after["kappa"], len(provider.requests) - calls) == (
        before["golden_version"],
        1,
        50,
    )


def test_a_first_batch_comes_from_old_logs_and_outlives_keep_text_days(no_golden):
    team = no_golden
    team.configure(keep_text_days=7)
    assert "its 50 items await their labels" in team.week(20).result["reason"]
    team.week(22, "follow-up")
    assert "its 50 items await their labels" in team.week(23).result["reason"]
    team.run("forget", (team.root / "reviews/support/2025-05/ids.txt").read_text().split()[0])
    assert "its 49 items" in team.week(24).result["reason"]


def labelled(rows, wrong=10):
    """People label every FAIL verdict and a few PASS ones, and overturn some of the first."""
    for at, row in enumerate(rows):
        if row["verdict"] == "FAIL" or at < 40:
            row["review"] = {
                "grade": "PASS" if row["verdict"] == "FAIL" and at < 2 * wrong else row["verdict"]
            }
    return rows


@pytest.fixture
def three_months(team):
    rows = [
        *labelled(month("2025-01", 1000)),
        *labelled(month("2025-02", 2000)),
        *labelled(month("2025-03", 3000), 90),
    ]
    write_lines(team.root / "traffic.jsonl", rows)
    team.judge(traffic={"path": "traffic.jsonl", "columns": {"label": "review.grade"}})
    return rows


def test_three_months_of_labels_give_three_kappas_and_no_more_than_a_heads_up(team, three_months, slack):
    ran = team.run("labels", "pull", day="2025-04-02")
    first = [row for row in three_months[:200] if "review" in row]
    weights = [1 if row["verdict"] == "FAIL" else 5 for row in first]
    expected = cohen_kappa_score(
        [r["verdict"] for r in first], [r["review"]["grade"] for r in first], sample_weight=weights
    )
    assert [(one["period"], one["kappa"]) for one in ran.document["results"]] == [
        ("2025-01", pytest.approx(expected)),
        ("2025-02", pytest.approx(expected)),
        ("2025-03", pytest.approx(0.1)),
    ]
    assert (ran.status, ran.rules, ran.document["judges"][0]["level"]) == (0, ["dip"], "watch")
    assert "neither random nor blind" in slack.texts[0]
    assert len(team.run("labels", "pull", "--since", "2025-02", day="2025-04-02").document["results"]) == 2
    assert team.sql("select count(*) from results") == [(3,)]


def test_a_draw_takes_no_labels_from_a_month_that_has_its_result(team, three_months):
    before = team.run("labels", "pull", day="2025-04-02")
    team.run("spot-check", day="2025-04-02")
    after = team.run("labels", "pull", day="2025-04-02")
    assert (after.document["results"], after.rules) == (before.document["results"], ["dip"])


def test_follow_up_takes_a_late_label_in_place_of_the_months_result(team, three_months):
    team.run("labels", "pull", day="2025-04-02")
    write_lines(team.root / "traffic.jsonl", [*three_months[:400], *labelled(month("2025-03", 3000), 0)])
    assert "dip" not in team.run("follow-up", day="2025-04-03").rules
    assert team.sql("select period, kappa from kappa_trend where kind = 'outside'")[2:] == [("2025-03", 1)]


def test_labels_are_imported_by_the_items_own_ids(team):
    team.traffic(month("2025-02", 1000), size=50)
    team.run("spot-check", day="2025-03-03")
    rows = [{"ID": f"t{n}", "Label": truth(n), "rater": "ann"} for n in range(1000, 1200)]
    stranger = write_csv(team.root / "bad.csv", [*rows, {"ID": "t7", "Label": "PASS", "rater": "ann"}])
    assert '1 id (such as "t7")' in team.run("labels", "import", stranger, day="2025-03-04").errors
    assert team.sql("select count(*) from labels") == [(0,)]
    ran = team.run("labels", "import", write_csv(team.root / "own.csv", rows), day="2025-03-04")
    assert [(one["kind"], one["n"], one["kappa"]) for one in ran.document["results"]] == [
        ("outside", 150, 1),
        ("spot_check", 50, 1),
    ]


def test_a_slices_pass_rate_is_corrected_by_its_own_labels_of_three_batches(team):
    def people(number):
        return "FAIL" if number % 10 in (0, 2) else truth(number)

    rates = []
    for at, (name, day) in enumerate(
        [("2025-01", "2025-02-03"), ("2025-02", "2025-03-03"), ("2025-03", "2025-04-01")], 1
    ):
        rows = [
            row | {"area": "billing" if n % 10 < 4 else "other"}
            for n, row in enumerate(month(name, 1000 * at))
        ]
        write_lines(team.root / "traffic.jsonl", rows)
        team.judge(traffic={"path": "traffic.jsonl", "slices": ["area"]}, review={"size": 50})
        team.run("spot-check", day=day)
        rates.append(
            team.run("labels", "import", team.labels(day[:7], label=people), day=day).result["measures"]
        )
    assert "needs 30" in rates[0]["pass_rate:area=billing"]["reason"]
    billing, other = (rates[-1][f"pass_rate:area={area}"] for area in ("billing", "other"))
    assert (billing["value"], billing["parts"]["judge"], other["value"]) == (0, 0.5, 0.5)
    assert "pass rate for area=billing: 0% (0% to" in team.text("status")
    assert "Pass rate for area=billing" in (team.root / "report.html").read_text()
    assert (
        team.sql("select count(value) from measure_trend where measure = 'pass_rate:area=other'")[0][0] >= 2
    )


def test_init_reads_nested_logs_and_says_what_it_could_not_tell(tmp_path, monkeypatch):
    def logged(n):
        scores = [{"name": "helpful", "value": 0.2 + 0.6 * (n % 2 == 0), "comment": "So."}]
        response = {"id": "r", "choices": [{"message": {"content": item(n)["output"]}}]}
        request = {"model": "m", "messages": [{"role": "user", "content": f"Question {n}"}]}
        return {
            "trace_id": f"t{n}",
            "ts": "2025-01-02",
            "request": request,
            "response": json.dumps(response),
            "scores": scores,
            "review": {"grade": truth(n)},
        }

    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "logs/a.jsonl", map(logged, range(60)))
    (doubt,) = invoke("init", "watch", "--from", "logs/*.jsonl").document["doubts"]
    assert "from which score an output passes" in doubt
    rows = [
        one["text"]
        for one in invoke("check", "--project", "watch").document["checks"]
        if "traffic row" in one["text"]
    ]
    assert (len(rows), "user: Question" in rows[0], "comes first" in rows[0]) == (3, True, True)
    assert invoke("labels", "pull", "--project", "watch").result["kappa"] == 1


def in_traffic(team, rows, **more):
    write_lines(team.root / "traffic.jsonl", rows)
    team.judge(traffic={"path": "traffic.jsonl"}, review={"size": 50, "blind_in_tool": True}, **more)


def kappas(ran):
    return [(one["kind"], one["n"], one["kappa"]) for one in ran.document["results"]]


def test_labels_that_people_picked_do_not_pass_for_a_random_batch(team):
    rows = month("2025-02", 1000, 60)
    in_traffic(team, rows)
    team.run("spot-check", day="2025-03-03")
    in_traffic(team, [row | {"label": truth(n + 1)} if n < 30 else row for n, row in enumerate(rows)])
    ran = team.run("labels", "pull", day="2025-03-20")
    assert ran.rules == ["review_overdue"]


def test_a_batch_follows_the_traffics_labels_unless_one_was_imported(team):
    rows = month("2025-02", 1000, 50)
    in_traffic(team, rows)
    team.run("spot-check", day="2025-03-03")
    in_traffic(team, [row | {"label": truth(n + (n < 6)), "rater": "ann"} for n, row in enumerate(rows)])
    assert kappas(team.run("labels", "pull", day="2025-03-04")) == [("spot_check", 50, pytest.approx(0.76))]
    withdrawn_or_replaced = [{}] * 2 + [{"label": truth(n), "rater": "bo"} for n in (2, 3)]
    kept = [{"label": truth(n + (n < 6)), "rater": "ann"} for n in range(4, 50)]
    in_traffic(team, [row | own for row, own in zip(rows, withdrawn_or_replaced + kept, strict=True)])
    corrected = [{"id": f"t{n}", "label": truth(n), "rater": "Ann"} for n in (1004, 1005)]
    team.run("labels", "import", write_csv(team.root / "own.csv", corrected), day="2025-03-05")
    assert kappas(team.run("labels", "pull", day="2025-03-05")) == [("spot_check", 48, 1)]


def test_an_imported_label_stays_with_its_month_and_can_be_taken_back(team):
    february = month("2025-02", 1000, 40)
    in_traffic(team, february)

    def imported(label):
        rows = [{"id": f"t{n}", "label": label(n)} for n in range(1000, 1040)]
        return team.run("labels", "import", write_csv(team.root / "own.csv", rows), day="2025-04-02")

    assert imported(lambda n: truth(n + (n < 1016))).rules == ["dip"]
    march = [row | {"id": old["id"]} for row, old in zip(month("2025-03", 2001, 40), february, strict=True)]
    in_traffic(team, [*february, *march])
    assert [one["period"] for one in team.run("labels", "pull", day="2025-04-02").document["results"]] == [
        "2025-02"
    ]
    in_traffic(team, february)
    assert imported(lambda n: "can't tell").rules == []


def test_of_two_verdicts_on_an_item_the_later_counts(team):
    rows = [row | {"label": row["verdict"]} for row in month("2025-02", 1000, 40)]
    earlier = [row | {"verdict": "FAIL", "time": "2025-02-01T10:00:00Z"} for row in rows]
    in_traffic(team, [*rows, *earlier])
    assert kappas(team.run("labels", "pull", day="2025-03-04")) == [("outside", 40, 1)]


@pytest.mark.parametrize(
    ("people", "columns"),
    [
        (["needs_review", "human_label"], {"label": "human_label"}),
        (["reviewer", "label"], {"rater": "reviewer"}),
        (["human_1", "human_2"], {"label_1": "human_1", "label_2": "human_2"}),
    ],
)
def test_init_tells_labels_from_their_neighbours_and_a_stray_verdict_from_the_scale(
    tmp_path, people, columns
):
    rows = [row | dict.fromkeys(people, row["verdict"]) for row in month("2025-02", 1000)]
    rows[0]["verdict"] = "ERROR"
    invoke("init", tmp_path, "--from", write_csv(tmp_path / "logs.csv", rows))
    (judge,) = yaml.safe_load((tmp_path / "judgewatch.yaml").read_text())["judges"].values()
    assert (judge["scale"]["labels"], judge["traffic"]["columns"]) == (["PASS", "FAIL"], columns)
    (result,) = invoke("labels", "pull", "--project", tmp_path).document["results"]
    assert result["kappa"] > 0.95


def test_init_leaves_out_a_score_that_few_rows_have_unless_it_is_asked_for(tmp_path):
    rows = [
        item(n, time="2025-02-03", scores={"helpful": truth(n), "safe": truth(n + 1)}) for n in range(200)
    ]
    for row in rows[:4]:
        row["scores"]["trial"] = row["scores"]["safe"]
    logs = write_lines(tmp_path / "logs.jsonl", rows)

    def criteria(folder):
        (judge,) = yaml.safe_load((folder / "judgewatch.yaml").read_text())["judges"].values()
        return list(judge["criteria"])

    (doubt, _) = invoke("init", tmp_path / "all", "--from", logs).document["doubts"]
    assert "trial should be watched: it is left out, since it has only 4 values" in doubt
    assert criteria(tmp_path / "all") == ["helpful", "safe"]
    invoke("init", tmp_path / "picked", "--from", logs, "--score", "helpful", "--score", "trial")
    assert criteria(tmp_path / "picked") == ["helpful", "trial"]


@pytest.mark.parametrize(
    ("above", "separator"),
    [("Support report,,,,\n,,,,\n", ","), ("sep=;\n", ";"), ("Exported on Monday, 3 March\n\n", "\t")],
)
def test_init_finds_a_tables_header_and_scale_as_a_cycle_would(tmp_path, above, separator):
    rows = [row | {"label": row["verdict"]} for row in month("2025-02", 1000, 40)]
    rows[0] |= {"verdict": "PASS.", "output": "a | b | c | d | e | f | g | h | i"}
    logs = write_csv(tmp_path / "logs.csv", rows, delimiter=separator)
    logs.write_text(above + logs.read_text())
    assert invoke("init", tmp_path, "--from", logs).document["doubts"] == []
    result = invoke("labels", "pull", "--project", tmp_path).result
    assert (result["n"], result["kappa"]) == (40, 1)
