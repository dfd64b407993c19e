"""One batch for several criteria, from the draw to the golden set."""

import json
import shutil
import subprocess
from collections import Counter

import pytest
from openpyxl import load_workbook
from several import SCALES, alerts, by_criterion, dotted, golden, rows_of, truths
from sklearn.metrics import cohen_kappa_score
from team import on_page, write_csv, write_lines

MONTH, DAY, DUE = "2025-03", "2025-03-03", "2025-03-13"
FOLDER = f"reviews/support/{MONTH}"
PERFECT = dict.fromkeys(SCALES, 1)


def draw(team, judge, **review):
    team.traffic(judge.traffic(), **review)
    return team.run("spot-check", day=DAY)


def test_each_criterion_is_weighted_back_by_the_chances_of_the_draw(team, judge, slack):
    judge.wrong["safe"] = set(range(1000, 1600, 9))
    rows = judge.traffic()
    (batch,) = draw(team, judge).document["batches"]
    mix = {name: Counter(row["verdict"][name] for row in rows) for name in SCALES}
    assert batch["traffic"] == mix
    numbers = list(on_page(team.root / FOLDER / "reviewer.html").values())
    assert len(set(numbers)) == 90

    def share(number):
        return 0.3 / 600 + 0.7 / 4 * sum(
            1 / len(mix[c]) / mix[c][v] for c, v in judge.verdicts(number).items()
        )

    said = [judge.verdicts(number)["safe"] for number in numbers]
    in_row = Counter()
    for number, verdict in zip(numbers, said, strict=True):
        in_row[verdict] += 1 / share(number)
    weights = [mix["safe"][v] / share(n) / in_row[v] for n, v in zip(numbers, said, strict=True)]
    expected = cohen_kappa_score(said, [truths(n)["safe"] for n in numbers], sample_weight=weights)
    ran = team.run("labels", "import", judge.labels(MONTH), day=DAY)
    assert by_criterion(ran) == PERFECT | {"safe": pytest.approx(expected)}
    assert len(slack.posts) == 2
    assert "reviewer (90 items)" in slack.texts[0]


def as_columns(team, rows):
    return {"path": write_csv(team.root / "t.csv", [dotted(row, "verdict") for row in rows]).name}


def as_pandas_saves_it(team, rows):
    return {"path": write_csv(team.root / "t.csv", rows).name}


def under_another_name(team, rows):
    renamed = [
        dotted({"grade" if key == "verdict" else key: cell for key, cell in row.items()}, "grade")
        for row in rows
    ]
    return {"path": write_lines(team.root / "t.jsonl", renamed).name, "columns": {"verdict": "grade"}}


def a_column_each(team, rows):
    flat = [{key: cell for key, cell in row.items() if key != "verdict"} | row["verdict"] for row in rows]
    return {
        "path": write_csv(team.root / "t.csv", flat).name,
        "columns": {"verdict": {name: name for name in SCALES}},
    }


def with_reasons(team, rows):
    def logged(row):
        return json.dumps(
            {name.title(): {"reason": "It's so.", "verdict": v} for name, v in row["verdict"].items()}
        )

    return {"path": write_lines(team.root / "t.jsonl", [row | {"verdict": logged(row)} for row in rows]).name}


@pytest.mark.parametrize(
    "save", [as_columns, as_pandas_saves_it, under_another_name, a_column_each, with_reasons]
)
def test_traffic_is_read_however_it_holds_its_verdicts(team, judge, save):
    rows = judge.traffic(200)
    team.judge(traffic=save(team, rows))
    (batch,) = team.run("spot-check", day=DAY).document["batches"]
    assert batch["traffic"] == {name: Counter(row["verdict"][name] for row in rows) for name in SCALES}


def test_plain_verdicts_are_refused_and_a_criterion_with_none_is_an_alert(team, judge):
    team.traffic([row | {"verdict": "PASS"} for row in judge.traffic()])
    assert (
        "no verdict by criterion, as an object or in columns such as verdict.faithful"
        in team.run("spot-check", day=DAY).errors
    )
    judge.silent = {"tone"}
    assert alerts(draw(team, judge)) == {("tone", "bad_data")}
    assert "label.tone" not in (team.root / FOLDER / "reviewer.html").read_text("utf-8")


def test_an_item_labelled_on_some_criteria_counts_for_those(team, judge):
    draw(team, judge)
    labels = judge.labels(
        MONTH, label=lambda n: truths(n) | {"safe": "", "tone": truths(n)["tone"] * (n % 2)}
    )
    ran = team.run("labels", "import", labels, day=DAY)
    odd = sum(number % 2 for number in on_page(team.root / FOLDER / "reviewer.html").values())
    assert (by_criterion(ran, "n")["tone"], by_criterion(ran, "n")["faithful"], alerts(ran)) == (
        odd,
        90,
        set(),
    )
    assert "safe" not in by_criterion(ran)
    assert ("safe", "review_overdue") in alerts(team.run("follow-up", day=DUE))
    late = team.run("labels", "import", judge.labels(MONTH), day=DUE)
    assert by_criterion(late) == PERFECT
    assert "review_overdue" not in late.rules
    assert team.sql("select count(*) from kappa_trend where kind = 'spot_check'") == [(4,)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"label.tones": "4"}, 'row 2: label is given for "tones", which is no criterion'),
        ({"label": "PASS"}, "row 2: label is one plain label"),
        ({"label.tone": "N/A"}, 'row 2: label.tone "N/A" is not 1, 2, 3, 4 or 5'),
    ],
)
def test_a_bad_return_names_the_row_and_the_criterion(team, judge, cells, message):
    draw(team, judge)
    first, *_ = rows_of(judge.labels(MONTH))
    assert message in team.run("labels", "import", write_csv(team.root / "bad.csv", [first | cells])).errors


def test_experts_adjudicate_only_the_criteria_that_they_split_on(team, judge):
    team.traffic(judge.traffic(), experts=["ann", "bo"])
    team.run("recalibrate", day=DAY)
    folder = team.root / "reviews/support/2025-Q1"
    split = set(list(on_page(folder / "bo.html").values())[:5])

    def bos(number):
        return truths(number) | ({"tone": str((number + 1) % 5 + 1)} if number in split else {})

    team.run("labels", "import", judge.labels("2025-Q1", "ann"), judge.labels("2025-Q1", "bo", bos), day=DAY)
    assert set(on_page(folder / "adjudication.html").values()) == split
    assert next(load_workbook(folder / "adjudication.xlsx")["Items"].values)[:3] == (
        "review_id",
        "label.tone",
        "Input",
    )
    settled = judge.labels("2025-Q1", "adjudication", lambda n: truths(n) | {"safe": "no"})
    ran = team.run("labels", "import", settled, day=DAY)
    assert (by_criterion(ran), by_criterion(ran, "decision")) == (PERFECT, dict.fromkeys(SCALES, "keep"))
    assert "15 labels passed over, on questions that were not asked" in ran.log


@pytest.mark.parametrize("name", ["golden.jsonl", "golden.csv"])
def test_golden_add_writes_labels_as_the_file_has_them_and_follows_a_correction(team, judge, name):
    if name.endswith("csv"):
        team.judge(golden_set=write_csv(team.root / name, [dotted(row, "label") for row in golden()]).name)
    draw(team, judge, size=50)
    team.run("labels", "import", judge.labels(MONTH, label=lambda n: truths(n) | {"safe": "can't tell"}))
    assert team.run("golden", "add").document["items"] == 50
    assert by_criterion(team.run("canary"), "n")["faithful"] == 110
    team.run("labels", "import", judge.labels(MONTH))
    added = team.run("golden", "add").document
    assert (added["corrected"], added["in_place"]) == (50, True)
    ran = team.run("canary")
    assert (by_criterion(ran), by_criterion(ran, "n")["safe"]) == (PERFECT, 110)


def test_a_month_goes_through_the_page_by_keyboard(team, judge, visit):
    draw(team, judge, size=50)
    page = visit(team.root / FOLDER / "reviewer.html")
    assert "The rubric of faithful." in page.inner_text("#rubrics")
    keys = {"PASS": "p", "FAIL": "f", "N/A": "n", "yes": "y", "no": "n"}
    for done, number in enumerate(on_page(team.root / FOLDER / "reviewer.html").values()):
        if done == 3:
            # A slip on the first row is put right before the item is finished.
            page.keyboard.press("?")
            page.reload()
            page.keyboard.press("ArrowUp")
        for label in truths(number).values():
            page.keyboard.press(keys.get(label, label))
            page.keyboard.press("Enter")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(saved := team.root / "saved.csv")
    ran = team.run("labels", "import", saved, day=DAY)
    assert (by_criterion(ran), by_criterion(ran, "n")["faithful"]) == (PERFECT, 50)


def test_on_a_phone_the_item_comes_first_and_every_row_can_be_tapped(team, judge, visit):
    draw(team, judge, size=50)
    page = visit(
        team.root / FOLDER / "reviewer.html",
        viewport={"width": 360, "height": 700},
        has_touch=True,
        is_mobile=True,
    )
    assert page.locator("article:visible").bounding_box()["y"] < page.locator("#labels").bounding_box()["y"]
    for name, label in truths(2).items():
        assert page.inner_text("#count") == "0 of 50"
        page.get_by_role("group", name=name).locator(f'[data-label="{label}"]').tap()
    assert page.inner_text("#count") == "1 of 50"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not on the PATH")
def test_a_month_goes_through_a_workbook_that_libreoffice_saved_again(team, judge, tmp_path):
    draw(team, judge)
    book = load_workbook(path := team.root / FOLDER / "reviewer.xlsx")
    for _, *labels, question, _, _ in book["Items"].iter_rows(min_row=2):
        for cell, label in zip(labels, truths(int(question.value.split()[1])).values(), strict=True):
            cell.value = int(label) if label.isdigit() else label.lower()
    book.save(path)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "out", path]
    subprocess.run(convert, check=True, capture_output=True)
    assert by_criterion(team.run("labels", "import", tmp_path / "out" / path.name)) == PERFECT
