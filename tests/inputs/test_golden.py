import json
import zipfile

import duckdb
import pytest
from openpyxl import Workbook
from team import golden, item, truth, write_csv, write_lines

from calibration.errors import DataError
from calibration.inputs.golden import read_golden
from calibration.scales import Scale

BINARY = Scale.parse("PASS,FAIL")
ROWS = [row | {"id": f"{at:03}", "output": f'Café; "{at}",\nnext line'} for at, row in enumerate(golden())]


def as_workbook(path, title=()):
    book = Workbook()
    for cells in [*title, list(ROWS[0]), *(list(row.values()) for row in ROWS)]:
        book.active.append(cells)
    book.save(path)


def as_parquet(path):
    source = write_lines(path.with_suffix(".jsonl"), ROWS)
    duckdb.sql(f"copy (from '{source}') to '{path}'")


def retyped(change, **options):
    return lambda path: path.write_bytes(change(write_csv(path, ROWS, **options).read_bytes()))


SAVED = {
    "array.json": lambda path: path.write_text(json.dumps(ROWS, indent=2)),
    "wrapped.json": lambda path: path.write_text(json.dumps({"items": ROWS})),
    "reversed.jsonl": lambda path: write_lines(path, ROWS[::-1]),
    "plain.csv": retyped(bytes),
    "tabs.tsv": retyped(bytes, delimiter="\t"),
    "semicolons.CSV": retyped(bytes, delimiter=";"),
    "excel.csv": retyped(lambda text: b"\xef\xbb\xbf" + text + b",,,\r\n\r\n"),
    "titled.csv": retyped(lambda text: b"Golden set,,,\r\n\r\n" + text),
    "cased.csv": retyped(lambda text: text.replace(b"label", b" Label ").replace(b"PASS", b"pass ")),
    "book.xlsx": as_workbook,
    "titled.xlsx": lambda path: as_workbook(path, [["Golden set"], []]),
    "table.parquet": as_parquet,
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_a_set_gives_the_same_version(tmp_path, name):
    clean = read_golden(write_lines(tmp_path / "clean.jsonl", ROWS), {"": BINARY})
    SAVED[name](tmp_path / name)
    found = read_golden(tmp_path / name, {"": BINARY})
    assert found.version == clean.version
    assert "007" in {one.id for one in found.items}


def test_yes_and_no_stay_labels_in_the_config_and_the_file(team, provider):
    provider.answer = lambda request: f"Verdict: {['yes', 'no'][request.number % 2]}"
    write_csv(team.root / "g.csv", [item(n, human_grade=["Yes", "NO"][n % 2]) for n in range(40)])
    team.judge(scale="SCALE", golden_set={"path": "g.csv", "columns": {"label": "human_grade"}})
    config = (team.root / "judgewatch.yaml").read_text()
    team.write("judgewatch.yaml", config.replace("SCALE", "{kind: categorical, labels: [yes, no]}"))
    assert team.week(0).result["kappa"] == 1


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ([*golden(), item(40, label="passs")], 'row 41: label "passs" is not PASS or FAIL'),
        ([*golden(), item(40, label="PASS", id="t3")], 'row 41: id "t3" is used twice'),
        ([*golden(), item(40, label="PASS", id=None)], "row 41: id is missing"),
        ([*golden(), item(40, label="PASS", output=None)], "row 41: output is missing"),
        ([*golden(), item(0, label="FAIL", id="twin")], "row 41: the same item has another label in row 1"),
        (golden(19), "kappa needs 20"),
        ([item(n, label="PASS") for n in range(40)], "40 of 40 labels are PASS"),
        ([item(n) for n in range(40)], 'no column "label"'),
        ([], "has no rows"),
    ],
)
def test_a_bad_set_is_refused_with_its_rows_before_any_judge_is_paid(team, provider, slack, rows, complaint):
    team.judge(slack={"item_text": True})
    team.golden(rows)
    ran = team.week(0)
    assert (ran.status, ran.rules, provider.requests) == (2, ["bad_data"], [])
    assert complaint in ran.errors
    assert complaint in slack.texts[0]


def test_unlabelled_rows_are_left_out_with_a_warning_and_holdout_is_kept_back(team):
    team.golden([*golden(), item(40, label=""), item(41, label="FAIL", split="Holdout")])
    ran = team.week(0)
    assert ran.result["n"] == 40
    assert "left out 1 row with no label (row 41)" in ran.log


def test_several_raters_are_scored_by_majority(team):
    votes = [{"label_a": truth(n), "label_b": truth(n), "label_c": truth(n + (n < 10))} for n in range(40)]
    team.golden([item(number, **own) for number, own in enumerate(votes)])
    result = team.week(0).result
    assert result["kappa"] == 1
    assert result["measures"]["judge_rater_kappa"]["value"] == pytest.approx((1 + 1 + 0.5) / 3)


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.csv", b"id,input,output,label\n1,a,b,c,PASS\n", "row 2 has more cells"),
        ("a.csv", b'id,input,output,label\n1,"a,b,PASS\n2,a,b,PASS\n', "a quote is not closed"),
        ("a.csv", b"id,input,output,label,Label\n", 'two columns named "label"'),
        ("a.csv", "id,input,output,label\n1,é,b,PASS\n".encode("cp1252"), "not UTF-8"),
        ("a.jsonl", b'{"id": 1}\n{"id": \n', "not valid JSON"),
        ("a.xlsx", b"not a zip", "not a workbook"),
        ("a.parquet", b"not parquet", "not a Parquet file"),
        ("a.docx", b"", "save it as"),
    ],
)
def test_an_ambiguous_or_broken_file_names_its_cause(tmp_path, name, content, complaint):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=complaint):
        read_golden(tmp_path / name, {"": BINARY})


def test_a_workbook_is_read_whole_even_if_it_understates_its_size(tmp_path):
    as_workbook(tmp_path / "true.xlsx")
    with zipfile.ZipFile(tmp_path / "true.xlsx") as true, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as false:
        assert b"A1:D41" in true.read("xl/worksheets/sheet1.xml")
        for name in true.namelist():
            false.writestr(name, true.read(name).replace(b"A1:D41", b"A1:D2"))
    assert len(read_golden(tmp_path / "a.xlsx", {"": BINARY}).items) == 40


@pytest.mark.parametrize(("column", "raters"), [("label_model", None), ("label_second_pass", ["Ann"])])
def test_a_column_that_is_no_raters_does_not_vote(team, column, raters):
    team.golden([item(n, label_ann=truth(n), **{column: "PASS"}) for n in range(40)])
    team.judge(golden_set={"path": "golden.jsonl", "raters": raters})
    ran = team.week(0)
    assert (ran.result["kappa"], "does not vote" in ran.log) == (1, raters is None)
    team.judge(golden_set={"path": "golden.jsonl", "raters": ["anne"]})
    assert 'did you mean "label_ann"' in team.week(1).errors
