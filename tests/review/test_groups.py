"""Simulated judges that grade the same traffic, and simulated reviewers with little time."""

from itertools import islice

import pytest
from team import item, on_page, truth, write_csv, write_lines

from calibration.alerts import turns
from calibration.alerts.turns import Claim

PASS_OR_FAIL = {"kind": "categorical", "labels": ["PASS", "FAIL"]}
NAMES = ("a", "b", "c")


def verdict(name, number):
    """Judge c is wrong on every fifth pair of items."""
    return truth(number + (name == "c" and number % 10 < 2))


def configure(team, names=NAMES, **review):
    rows = [item(n, **{name: verdict(name, n) for name in NAMES}) for n in range(1000, 2200)]
    write_lines(team.root / "traffic.jsonl", rows)
    judges = {
        name: {"provider": "none", "model": name, "scale": PASS_OR_FAIL}
        | {"traffic": {"path": "traffic.jsonl", "columns": {"verdict": name}}}
        for name in names
    }
    team.configure(judges=judges, review={"reviewers": ["ann", "bob"], "size": 50} | review)
    return rows


def labelled(team, folder, who, columns, label=truth):
    shown = on_page(team.root / "reviews" / folder / f"{who}.html").items()
    rows = [{"review_id": name} | dict.fromkeys(columns, label(n)) for name, n in shown]
    return write_csv(team.root / "inbox" / f"{folder.replace('/', '-')}-{who}.csv", rows)


def kappas(ran):
    return {(one["judge"], one["criterion"]): one["kappa"] for one in ran.document["results"]}


def drawn(ran):
    return [batch["judge"] for batch in ran.document["batches"]]


def test_a_group_reads_each_item_once_and_each_judge_gets_its_own_result(team, slack):
    configure(team, group="desk")
    ran = team.run("run-due", day="2025-03-03")
    assert drawn(ran) == list(NAMES)
    assert len({tuple(batch["files"]) for batch in ran.document["batches"]}) == 1
    assert slack.titles == ["desk: spot-check 2025-03 is ready to label"]
    assert "ann (30 items), bob (30 items)" in slack.texts[0]

    labelled(team, "desk/2025-03", "ann", [f"label.{name}" for name in NAMES])
    team.run("follow-up", day="2025-03-09")
    assert [text.count("bob (90 labels)") for text in slack.texts if "is due on" in text] == [1]
    labelled(team, "desk/2025-03", "bob", [f"Label.{name}" for name in NAMES])
    found = kappas(team.run("follow-up", day="2025-03-10"))
    assert (found["a", None], found["b", None]) == (1, 1)
    assert 0.35 < found["c", None] < 0.85


def test_an_item_counts_for_those_that_graded_it_through_a_rename(team):
    rows = configure(team, group="desk")
    own = [item(n, verdict={"tone": truth(n), "safe": truth(n)}) for n in range(1000, 1600)]
    write_lines(team.root / "own.jsonl", own)
    criteria = {name: {"scale": PASS_OR_FAIL} for name in ("tone", "safe")}
    team.judge("c", scale=None, criteria=criteria, traffic="own.jsonl")
    write_lines(team.root / "traffic.jsonl", rows)
    team.run("spot-check", day="2025-03-03")
    team.config["judges"]["renamed"] = team.config["judges"].pop("c")
    team.configure()
    columns = ["label.a", "label.b", "label.c.tone", "label.c.safe"]
    files = [labelled(team, "desk/2025-03", who, columns) for who in ("ann", "bob")]
    numbers = {
        n for who in ("ann", "bob") for n in on_page(team.root / f"reviews/desk/2025-03/{who}.html").values()
    }
    results = team.run("labels", "import", *files, day="2025-03-04").document["results"]
    graded = sum(number < 1600 for number in numbers)
    assert [(one["judge"], one["n"], one["kappa"]) for one in results] == [
        ("a", 50, 1),
        ("b", 50, 1),
        *[("renamed", graded, 1)] * 2,
    ]
    assert 25 < graded < 50


def test_one_judges_broken_traffic_holds_up_no_other(team):
    configure(team, group="desk")
    team.judge("a", traffic={"path": "traffic.jsonl", "columns": {"verdict": "gone"}})
    ran = team.run("spot-check", day="2025-03-03")
    assert (drawn(ran), ran.rules, ran.errors.startswith("a: ")) == (["b", "c"], ["bad_data"], True)


def test_a_groups_experts_get_one_batch_and_one_adjudication(team, slack):
    configure(team, group="desk", experts=["one", "two"])
    assert drawn(team.run("recalibrate", day="2025-03-03")) == list(NAMES)
    columns = [f"label.{name}" for name in NAMES]
    files = [
        labelled(team, "desk/2025-Q1", "one", columns),
        labelled(team, "desk/2025-Q1", "two", columns, lambda n: truth(n + (n % 7 == 0))),
    ]
    team.run("labels", "import", *files, day="2025-03-04")
    assert [title.split()[-1] for title in slack.titles if "is ready" in title] == ["label", "adjudicate"]
    settled = labelled(team, "desk/2025-Q1", "adjudication", columns)
    assert kappas(team.run("labels", "import", settled, day="2025-03-05"))["a", None] == 1


def test_with_no_experts_the_latest_spot_check_serves(team):
    team.traffic([item(n, verdict=truth(n // 2)) for n in range(1000, 1400)], size=50)
    team.run("spot-check", day="2025-03-03")
    team.run("labels", "import", team.labels("2025-03"), day="2025-03-04")
    ran = team.run("recalibrate", day="2025-03-05")
    assert (drawn(ran), ran.result["decision"], ran.result["provisional"]) == ([], "rebuild", False)
    assert "on live traffic" in ran.result["decision_reason"]


def test_judges_take_turns_and_waiting_is_no_missed_cycle(team):
    configure(team, items_per_month=100)
    order = []
    for month in range(3, 8):
        ran = team.run("run-due", day=f"2025-{month:02}-03")
        (name,) = drawn(ran)
        order.append(name)
        for who in ("ann", "bob"):
            labelled(team, f"{name}/2025-{month:02}", who, ["label"], lambda n, name=name: verdict(name, n))
        ran = team.run("run-due", day=f"2025-{month:02}-04")
        assert (drawn(ran), ran.rules) == ([], [])
    assert (order, ran.status) == (list("abcab"), 0)
    story = team.text("status", "c", "--date", "2025-07-04")
    assert "When last checked, in May, c agreed with your reviewers" in story
    assert (
        "in May 2025. It takes turns for their time, and its next batch is expected in August 2025" in story
    )
    team.judge("c", model="another-model")
    assert "an earlier version's live traffic in May 2025" in team.text("status", "c", "--date", "2025-07-04")
    team.configure(review=team.config["review"] | {"items_per_month": 400})
    assert "its next batch is expected" not in team.text("status", "c", "--date", "2025-07-04")
    team.configure(review=team.config["review"] | {"items_per_month": 100})
    assert drawn(team.run("spot-check", "c", day="2025-07-05")) == ["c"]


def test_a_judge_that_cant_be_drawn_from_gives_up_its_turn_and_is_still_told_of(team):
    configure(team, items_per_month=100)
    team.run("run-due", day="2025-03-03")
    team.judge("b", traffic={"path": "gone.jsonl"})
    team.config["judges"] = {name: team.config["judges"][name] for name in "abc"}
    ran = team.run("run-due", day="2025-04-03")
    assert (drawn(ran), "no_traffic" in ran.rules) == (["c"], True)


def test_a_batch_shrinks_to_what_the_reviewers_can_read(team, slack):
    configure(team, names=["a"], size=90, items_per_month=72)
    team.run("spot-check", day="2025-03-03")
    assert "ann (36 items), bob (36 items)" in slack.texts[0]


def test_news_goes_first_and_nobody_waits_for_ever():
    calm = [Claim(name, 100, waited, is_new=False) for name, waited in zip("abc", (1, 3, 2), strict=True)]
    news = Claim("d", 100, 1, is_new=False, is_troubled=True, has_news=True)
    assert [claim.group for claim in turns.queue([*calm, news], 120)] == list("dbca")
    troubled = [Claim(name, 100, is_troubled=True) for name in "xyz"]
    months = [taken[0].group for taken in islice(turns.months_ahead([*troubled, *calm], 120), 60)]
    assert all(set(months[at : at + 18]) == set("abcxyz") for at in range(42))


def test_check_says_what_people_will_be_asked_for_and_suggests_a_group(team):
    configure(team, items_per_month=130)
    apart = team.run("check").document
    assert apart["review"].items() >= {"items_per_month": 120, "answers_per_month": 120}.items()
    assert max(apart["review"]["months_between_batches"].values()) == 2
    assert any("a, b, c grade the same items" in one["text"] for one in apart["checks"])
    configure(team, items_per_month=130, group="desk")
    together = team.run("check").document
    assert together["review"].items() >= {"items_per_month": 60, "answers_per_month": 180}.items()
    assert not any(one["state"] == "warning" for one in together["checks"])


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"review": {"reviewers": ["cy"]}}, "review.reviewers differs"),
        ({"scale": {"kind": "pairwise"}}, "one is pairwise"),
    ],
)
def test_judges_that_cant_share_a_batch_are_refused(team, settings, said):
    configure(team, group="desk")
    team.judge("b", **settings)
    assert said in team.run("check").errors
