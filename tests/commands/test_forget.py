"""After erasure an item's text is in no byte that judgewatch wrote, and every figure stands."""

import shutil
import zipfile

import pytest
from openpyxl import load_workbook
from servers import refusal
from snapshot import FORMATS, LAST_WEEK
from team import golden, on_page, traffic, truth, write_csv, write_lines

FIGURES = "from kappa_trend order by all", "from measure_trend order by all"
MONTH = "2025-03"


def secret(number):
    """Without repeats, so that the store's compression would not hide it."""
    return f"zq{number}xKvW7"


def holders(team, text, but=()):
    """The files that hold a text, and the store if any of its rows does."""
    found = []
    for path in (path for path in team.root.rglob("*") if path.is_file() and path.name not in but):
        parts = [path.read_bytes()]
        if path.suffix == ".xlsx":
            with zipfile.ZipFile(path) as book:
                parts = list(map(book.read, book.namelist()))
        found += [path.name] * any(text.encode() in part for part in parts)
    with team.notebook() as store:
        rows = [store.table(table).fetchall() for (table,) in store.sql("show tables").fetchall()]
    return sorted({*found, *["the store's rows"] * (text in str(rows))})


def standing(team, week):
    """The status, but for the reasons of mistakes, which may quote an item."""
    status = team.week(week, "status").document
    for mistake in (one for result in status["results"] for one in result["disagreements"]):
        del mistake["reason"]
    return status


def private(rows):
    return [row | {"output": f"{secret(row['id'][1:])}. {row['output']}"} for row in rows]


@pytest.fixture
def reviewed(team, provider, slack):
    """A judge that quotes its items, and a workbook that came back with notes. Gives a drawn number."""
    team.judge(slack={"item_text": True})
    provider.wrong = set(range(16))
    provider.answer = lambda request: f"It says {request.tag('output')}\n{provider.honest(request)}"
    team.golden(private(golden()))
    team.traffic(private(traffic(120)), size=50)
    slack.fault = lambda _: refusal(404)
    team.week(8, "run-due")
    folder = team.root / "reviews/support" / MONTH
    numbers, book = on_page(folder / "reviewer.html"), load_workbook(folder / "reviewer.xlsx")
    for name, label, *_, note in book["Items"].iter_rows(min_row=2):
        number = numbers[name.value]
        label.value, note.value = truth(number + (number % 3 == 0)), f"about {secret(number)}"
    book.save(folder / "reviewer.xlsx")
    (team.root / "inbox").mkdir()
    shutil.copy(folder / "reviewer.xlsx", team.root / "inbox")
    team.week(8, "follow-up")
    shutil.copy(team.root / "judgewatch.duckdb", team.root / "judgewatch.duckdb.format-1.bak")
    return min(number for number in numbers.values() if number % 3 == 0)


def test_a_reviewed_item_is_erased_everywhere_and_every_figure_stands(team, reviewed):
    figures, status = list(map(team.sql, FIGURES)), standing(team, 8)
    assert {"the store's rows", "report.html", "reviewer.html", "reviewer.xlsx"} < set(
        holders(team, secret(reviewed))
    )
    done = team.run("forget", f"t{reviewed}", "t-unknown").document
    assert holders(team, secret(reviewed)) == ["traffic.jsonl"]
    assert (done["items"], done["unknown"], done["still_in"]) == (
        1,
        ["t-unknown"],
        [str(team.root / "traffic.jsonl")],
    )
    assert (list(map(team.sql, FIGURES)), standing(team, 8)) == (figures, status)
    assert done["backups_removed"] == ["judgewatch.duckdb.format-1.bak"]

    rows = list(load_workbook(team.root / "reviews/support" / MONTH / "reviewer.xlsx")["Items"].values)
    assert [sum(bool(row[at]) for row in rows[1:]) for at in (1, -1)] == [50, 49]
    assert team.run("golden", "add", "--period", MONTH).document["items"] == 49


def test_a_golden_item_is_erased_with_its_replies_and_never_judged_again(team, provider, slack, reviewed):
    assert team.run("forget", "t0").document["still_in"] == [str(team.root / "golden.jsonl")]
    assert holders(team, secret(0)) == ["golden.jsonl"]
    slack.fault, provider.requests = lambda _: None, []
    assert team.week(9).result["n"] == 39
    assert 0 not in {request.number for request in provider.requests}
    assert (secret(0) in str(slack.posts), secret(1) in str(slack.posts)) == (False, True)
    assert holders(team, secret(0)) == ["golden.jsonl"]


def test_a_reply_that_an_alert_quotes_is_erased_there_too(team, provider):
    team.golden(private(golden()))
    provider.answer = lambda request: request.tag("output")[:12]
    quoted = team.week(0).result["reason"].split('"')[1].partition(".")[0]
    team.run("forget", f"t{quoted[2:].partition('x')[0]}")
    assert holders(team, quoted) == ["golden.jsonl"]


def test_an_item_that_was_never_drawn_never_will_be(team):
    team.traffic(traffic(60))
    team.run("forget", "t1000", "t1001")
    team.week(8, "spot-check")
    assert sorted(on_page(team.root / "reviews/support" / MONTH / "reviewer.html").values())[0] == 1002


def test_one_judge_can_forget_what_another_keeps(team, provider):
    team.judge("other")
    team.week(0)
    assert (
        "the store, for the judge other"
        in team.run("forget", "t0", "--judge", "support").document["still_in"]
    )
    assert [result["n"] for result in team.week(1).document["results"]] == [39, 40]


def test_a_late_label_for_an_erased_item_counts_but_its_note_is_not_kept(team):
    team.traffic(private(traffic(60)))
    team.week(8, "spot-check")
    shown = on_page(team.root / "reviews/support" / MONTH / "reviewer.html")
    team.run("forget", "t1000")
    rows = [{"review_id": name, "label": truth(n), "note": secret(n)} for name, n in shown.items()]
    write_csv(team.root / "inbox/labels.csv", rows)
    team.week(8, "follow-up")
    assert team.sql("select n from kappa_trend where kind = 'spot_check'") == [(60,)]
    assert holders(team, secret(1000)) == ["traffic.jsonl"]


def test_an_erasure_that_was_cut_short_is_finished_by_the_next_follow_up(team, reviewed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("calibration.review.clearing.clear", lambda *_: 1 / 0)
        assert "ZeroDivisionError" in team.text("forget", f"t{reviewed}", "--json")
    team.week(8, "follow-up")
    assert holders(team, secret(reviewed)) == ["traffic.jsonl"]


def test_text_past_its_age_is_erased_but_golden_items_stay(team, provider, reviewed):
    figures = list(map(team.sql, FIGURES))
    team.judge(auto_recalibrate=False)
    team.configure(keep_text_days=3)
    team.run("follow-up", day="2025-03-06")
    assert "the store's rows" in holders(team, secret(reviewed))
    team.run("follow-up", day="2025-03-07")
    assert holders(team, secret(reviewed)) == ["traffic.jsonl"]
    assert (holders(team, "It says"), "the store's rows" in holders(team, secret(0))) == ([], True)
    assert list(map(team.sql, FIGURES)) == figures
    assert "unusual_run" not in team.week(9).rules


def test_what_the_first_format_stored_can_be_erased(team):
    shutil.unpack_archive(FORMATS / "1.tar.xz", team.root)
    before = standing(team, LAST_WEEK)
    team.run("forget", "t0", "t38")
    own_files = ("golden.jsonl", "pairs.jsonl")
    assert [holders(team, text, own_files) for text in ("Answer 0 ", "Checked item 0.", "Answer 38 ")] == [
        []
    ] * 3
    assert standing(team, LAST_WEEK) == before


def test_a_shared_item_goes_once_every_judge_has_forgotten_it(team):
    team.golden(private(golden()))
    team.judge("other")
    team.week(0)
    for name in ("support", "other"):
        done = team.run("forget", "t3", "--judge", name).document
    assert (holders(team, secret(3)), len(done["still_in"])) == (["golden.jsonl"], 1)


def test_what_was_typed_in_place_of_a_label_is_erased_from_its_alert(team):
    team.traffic(traffic(60))
    team.week(8, "spot-check")
    team.labels(MONTH, label=lambda n: secret(n) if n == 1000 else truth(n), name="inbox/bad.csv")
    team.week(8, "follow-up")
    assert str(team.root / "inbox/bad.csv") in team.run("forget", "t1000").document["still_in"]
    assert holders(team, secret(1000)) == ["bad.csv"]


def test_nobody_is_chased_for_an_erased_batch_nor_told_to_add_one(team):
    team.judge(auto_recalibrate=False)
    team.traffic(traffic())
    team.configure(keep_text_days=12)
    team.week(4, "spot-check")
    team.week(4, "labels", "import", team.labels("2025-02", label=lambda n: truth(n + (n % 5 < 2))))
    team.week(4)
    assert team.week(4, "status").document["judges"][0]["next"] == "judgewatch golden add support"
    assert "golden add" not in team.week(8, "follow-up").document["judges"][0]["next"]
    assert "review_overdue" in team.run("follow-up", day="2025-03-14").rules
    assert "review_overdue" not in team.run("follow-up", day="2025-03-17").rules


@pytest.mark.parametrize("named", ["t0", "only-in-traffic"])
def test_a_copy_under_another_id_and_with_another_column_goes_too(team, provider, named):
    private = {"input": "Question 0", "output": "Write to ann@example.com."}
    rows = golden()
    rows[0] |= private
    team.golden([*rows, rows[0] | {"id": "copy", "area": "billing"}])
    team.traffic([{"id": "only-in-traffic", "verdict": "PASS", **private}])
    provider.wrong = {0}
    team.week(0)
    assert "ann@example.com" in (team.root / "report.html").read_text()
    assert team.run("forget", named).document["items"] == 2
    for name in ("report.html", "judgewatch.duckdb"):
        assert b"ann@example.com" not in (team.root / name).read_bytes()
    assert team.sql("from items where contains(fields, 'example.com')") == []


def test_another_judges_item_that_only_shares_a_copys_id_stays(team):
    rows = golden()
    write_lines(team.root / "other.jsonl", [row | {"output": f"Other. {row['output']}"} for row in rows])
    team.golden([*rows, rows[6] | {"id": "cust-99"}])
    team.judge("other", golden_set="other.jsonl")
    team.week(0)
    assert team.run("forget", "cust-99").document["still_in"] == [str(team.root / "golden.jsonl")]
    assert [result["n"] for result in team.week(1).document["results"]] == [39, 40]
