import shutil
from itertools import permutations

import pytest
from sklearn.metrics import cohen_kappa_score
from team import item, on_page, traffic, truth, write_csv

MONTH, FIRST = "2025-03", "2025-03-03"


@pytest.fixture
def batch(team):
    team.judge(auto_recalibrate=False)
    team.traffic(traffic())
    team.run("spot-check", day=FIRST)


def take(team, *files, day="2025-03-04"):
    return team.run("labels", "import", *files, day=day)


def slips(count):
    """A reviewer who gives the other label to their first few items."""
    seen = iter(range(1000))
    return lambda number: truth(number + (next(seen) < count))


def test_asking_twice_in_a_month_gives_the_same_batch_and_one_request(team, batch, slack):
    page = team.root / "reviews/support" / MONTH / "reviewer.html"
    before = page.read_bytes()
    page.unlink()
    assert team.run("spot-check", day="2025-03-20").status == 0
    assert page.read_bytes() == before
    assert slack.titles == ["support: spot-check 2025-03 is ready to label"]


def test_a_lenient_judge_on_mostly_passing_traffic_is_caught(team):
    def label(number):
        return "FAIL" if number % 20 == 0 or number % 9 == 1 else "PASS"

    team.week(8)
    team.traffic([item(n, verdict="FAIL" if n % 20 == 0 else "PASS") for n in range(1000, 21_000)], size=100)
    team.run("spot-check", day=FIRST)
    ran = take(team, team.labels(MONTH, label=label))

    numbers = on_page(team.root / "reviews/support" / MONTH / "reviewer.html").values()
    verdicts, labels = ["FAIL" if n % 20 == 0 else "PASS" for n in numbers], list(map(label, numbers))
    weights = [0.95 if verdict == "PASS" else 0.05 for verdict in verdicts]
    assert cohen_kappa_score(verdicts, labels) > 0.8
    assert ran.result["kappa"] == pytest.approx(cohen_kappa_score(verdicts, labels, sample_weight=weights))
    assert ran.result["kappa"] < 0.6
    assert ran.document["judges"][0]["diagnosis"]["cause"] == "traffic_changed"


def test_partial_returns_add_up(team, batch, slack):
    assert take(team, team.labels(MONTH, first=30)).document["results"] == []
    assert take(team, team.labels(MONTH)).result["n"] == 90
    assert slack.titles[-1] == "support: spot-check result for 2025-03"


def test_a_correction_supersedes_and_an_old_file_again_changes_nothing(team, batch):
    wrong = team.labels(MONTH, label=slips(35), name="first.csv")
    assert take(team, wrong).rules == ["below_recalibrate"]
    assert take(team, team.labels(MONTH)).rules == []
    assert take(team, wrong).document["results"] == []
    assert team.sql("select kappa from kappa_trend") == [(1,)]
    assert team.sql("select count(*) from labels") == [(90 + 35,)]


def test_a_file_is_taken_whole_or_not_at_all(team, batch):
    first, second, *_ = on_page(team.root / "reviews/support" / MONTH / "reviewer.html")
    rows = [(first, "pass"), (second, "passs"), ("r-unknown", "PASS"), (first, "FAIL")]
    ran = take(team, write_csv(team.root / "l.csv", [{"Review ID": a, "Label": b} for a, b in rows]))
    assert ran.status == 2
    for problem in (
        'row 3: label "passs"',
        'row 4: review_id "r-unknown"',
        f"row 5: {first} has another label",
    ):
        assert problem in ran.errors
    assert team.sql("from labels") == []


def test_cant_tell_completes_a_batch_without_counting(team, batch):
    result = take(team, team.labels(MONTH, label=lambda n: "Can't tell" if n % 7 == 0 else truth(n))).result
    assert (result["kappa"], result["n"] + result["missing"]) == (1, 90)
    assert result["missing"] > 0


def test_late_reviewers_are_reminded_then_overdue_then_scored(team, batch, slack):
    take(team, team.labels(MONTH, first=5))
    for day in range(4, 16):
        ran = team.run("follow-up", day=f"2025-03-{day:02}")
    assert ran.rules == ["review_overdue"]
    assert slack.titles[1:] == ["support: spot-check 2025-03 is due on 2025-03-13"] * 2 + [
        "support: people's labels are overdue"
    ]
    assert "reviewer (85 labels)" in slack.texts[1]
    assert team.sql("from kappa_trend where kind = 'spot_check'") == []
    assert take(team, team.labels(MONTH), day="2025-04-20").result["period"] == MONTH
    assert team.run("status", day="2025-04-20").rules == []


def test_enough_labels_are_scored_at_the_due_date(team, batch):
    take(team, team.labels(MONTH, first=60))
    team.run("follow-up", day="2025-03-13")
    assert team.sql("select n from kappa_trend where kind = 'spot_check'") == [(60,)]


def test_the_inbox_is_emptied_and_a_bad_file_stays_with_an_alert(team, batch, slack):
    team.labels(MONTH, name="inbox/good.csv")
    team.labels(MONTH, label=lambda _: "maybe", name="inbox/bad.csv")
    assert team.run("follow-up", day="2025-03-04").status == 2
    assert sorted(path.name for path in (team.root / "inbox").iterdir()) == ["bad.csv", "imported"]
    assert team.sql("select n from kappa_trend where kind = 'spot_check'") == [(90,)]
    shutil.rmtree(team.root / "inbox")
    team.run("follow-up", day="2025-03-05")
    assert [title for title in slack.titles if title.startswith("judgewatch")] == [
        "judgewatch: a file of labels can't be used",
        "judgewatch: working again",
    ]


def test_reviewers_who_disagree_with_each_other_point_at_the_rubric(team):
    team.traffic(traffic(), reviewers=["first", "second"], overlap=0.4)
    team.run("spot-check", day=FIRST)
    pages = [on_page(team.root / "reviews/support" / MONTH / f"{name}.html") for name in ("first", "second")]
    assert [len(page) for page in pages] == [63, 63]
    assert len(set(pages[0].values()) & set(pages[1].values())) == 36
    ran = take(team, team.labels(MONTH, "first"), team.labels(MONTH, "second", slips(40)))
    assert ran.result["measures"]["rater_alpha"]["value"] < 0.6
    assert ran.document["judges"][0]["diagnosis"]["cause"] == "rubric_unclear"


def test_a_result_says_when_its_rubric_is_older(team, batch):
    team.write("rubric.md", "A new rubric.")
    assert "older rubric" in take(team, team.labels(MONTH)).result["notes"][0]


def test_with_a_bot_token_the_request_carries_the_files(team, bot, slack):
    team.traffic(traffic())
    (batch,) = team.run("spot-check", day=FIRST).document["batches"]
    assert sorted(slack.uploads) == sorted((team.root / name).read_bytes() for name in batch["files"])


def saved(team, name, hour, label):
    shown = on_page(team.root / "reviews/support" / MONTH / "reviewer.html")
    rows = [
        {"review_id": one, "label": label(n), "saved_at": f"2025-03-04T{hour}:00:00.000Z"}
        for one, n in shown.items()
    ]
    return write_csv(team.root / name, rows)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_labels_that_were_saved_last_stand_in_whatever_order_they_come(team, batch, order):
    files = [
        saved(team, "a.csv", 10, truth),
        saved(team, "b.csv", 11, slips(35)),
        saved(team, "c.csv", 12, truth),
    ]
    assert take(team, *(files[at] for at in order)).result["kappa"] == 1


def test_an_alias_for_peoples_labels_makes_no_new_version_and_never_reads_a_verdict(team, batch, provider):
    version = team.week(8).result["version"]
    returned = team.labels(MONTH, label=lambda n: ["good", "FAIL"][n % 2])
    assert "label_aliases" in take(team, returned).errors
    team.judge(label_aliases={"good": "PASS"})
    assert take(team, returned).result["kappa"] == 1
    team.golden([item(n, label=["Good", "FAIL"][n % 2]) for n in range(40)])
    provider.answer = lambda request: "Verdict: good" if request.number == 0 else provider.honest(request)
    result = team.week(9).result
    assert (result["version"], result["changes"], result["invalid"]) == (version, [], 1)
