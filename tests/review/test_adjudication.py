import pytest
from openpyxl import load_workbook
from team import on_page, traffic, truth, write_csv

FOLDER = "reviews/support/2025-Q1"


@pytest.fixture
def split(team):
    """Has the second of two simulated experts differ on the first so many items."""
    team.traffic(traffic(), experts=["one", "two"], size=50)
    team.run("recalibrate", day="2025-03-03")
    shown = sorted(on_page(team.root / FOLDER / "two.html").items(), key=lambda pair: pair[1])

    def on(items, day="2025-03-04"):
        rows = [
            {"review_id": name, "label": truth(n + (at < items)), "note": f"Doubt {n}." * (at < items)}
            for at, (name, n) in enumerate(shown)
        ]
        second = write_csv(team.root / "second.csv", rows)
        return team.run("labels", "import", team.labels("2025-Q1", "one"), second, day=day)

    return on


def test_more_splits_lose_neither_the_pages_work_nor_the_workbooks(team, split, visit, slack):
    split(4)
    page = visit(team.root / FOLDER / "adjudication.html")
    assert "Two experts gave different labels" in page.inner_text("#purpose")
    assert "and wrote: Doubt" in page.inner_text("article:visible")
    page.keyboard.press("p")
    last_two = list(on_page(team.root / FOLDER / "adjudication.html"))[-2:]
    sent = write_csv(team.root / "sent.csv", [{"review_id": one, "label": "PASS"} for one in last_two])
    team.run("labels", "import", sent, day="2025-03-04")
    book = load_workbook(path := team.root / FOLDER / "adjudication.xlsx")
    book["Items"]["B2"] = "FAIL"
    book.save(path)
    filled_in = path.read_bytes()

    split(6)
    page.reload()
    assert page.inner_text("#count") == "3 of 6 done"
    assert path.read_bytes() == filled_in
    assert load_workbook(path.with_stem("adjudication (2)"))["Items"].max_row == 1 + 2
    assert "adjudication (2).xlsx" in slack.texts[-1]


def test_it_is_chased_like_any_review(team, split, slack):
    split(4)
    assert "adjudication.html or .xlsx by 2025-03-14" in team.text("status", "--date", "2025-03-04")
    split(2)
    assert "The experts differ on 2 items" in team.text("status", "--date", "2025-03-04")
    for day in ("09", "10", "13", "14"):
        team.run("follow-up", day=f"2025-03-{day}")
    assert slack.titles.count("support: the adjudication of expert review 2025-Q1 is due on 2025-03-14") == 2
    assert "were to be settled by 2025-03-14" in team.text("status", "--date", "2025-03-14")
    team.run("labels", "import", team.labels("2025-Q1", "adjudication"), day="2025-03-15")
    assert "settle" not in team.text("status", "--date", "2025-03-15")


def test_a_batch_drawn_after_the_store_was_lost_overwrites_no_workbook(team):
    team.traffic(traffic())
    team.run("spot-check", day="2025-03-03")
    path = team.root / "reviews/support/2025-03/reviewer.xlsx"
    path.write_bytes(b"filled in")
    (team.root / "judgewatch.duckdb").unlink()
    team.run("spot-check", day="2025-03-03")
    assert (path.read_bytes(), path.with_stem("reviewer (2)").exists()) == (b"filled in", True)


def test_once_the_experts_agree_the_adjudicator_has_no_say(team, split):
    split(4)
    overruling = team.labels("2025-Q1", "adjudication", label=lambda n: truth(n + 1))
    split(1)
    assert len(on_page(team.root / FOLDER / "adjudication.html")) == 1
    assert team.run("labels", "import", overruling, day="2025-03-05").result["agreement"] == pytest.approx(
        0.98
    )
    assert split(0, day="2025-03-05").result["kappa"] == 1
    assert "nothing left to settle" in (team.root / FOLDER / "adjudication.html").read_text("utf-8")
