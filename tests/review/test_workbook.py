import shutil
import subprocess
from itertools import pairwise

import pytest
from openpyxl import load_workbook
from team import on_page, traffic, truth, write_csv


def drawn(team, **fields):
    team.traffic(traffic(**fields))
    team.run("spot-check", day="2025-03-03")
    return team.root / "reviews/support/2025-03/reviewer.xlsx"


def filled_in(path):
    book = load_workbook(path)
    for _, label, question, *_ in book["Items"].iter_rows(min_row=2):
        label.value = truth(int(question.value.split()[1])).lower()
    book.save(path)
    return path


def test_it_has_the_pages_items_in_an_order_that_hides_the_verdicts(team):
    path = drawn(team)
    sheet = load_workbook(path)["Items"]
    header, *rows = sheet.values
    shown = on_page(path.with_suffix(".html"))
    assert header == ("review_id", "label", "Input", "Output", "note")
    assert [row[0] for row in rows] == list(shown)
    assert 25 < sum(truth(a) != truth(b) for a, b in pairwise(shown.values())) < 65
    assert str(sheet.data_validations.dataValidation[0].sqref) == "B2:B91"


def test_a_formula_stays_text_and_a_long_text_is_marked_as_cut(team):
    cell = load_workbook(drawn(team, output="=1+1" + "😀" * 20_000))["Items"]["D2"]
    assert (cell.data_type, cell.value[:4]) == ("s", "=1+1")
    assert "[CUT" in cell.value
    assert len(cell.value.encode("utf-16-le")) <= 2 * 32_767


def test_a_filled_workbook_is_imported_and_a_blank_one_is_refused(team):
    path = drawn(team)
    assert "holds no labels" in team.run("labels", "import", path).errors
    assert team.run("labels", "import", filled_in(path)).result["kappa"] == 1


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not on the PATH")
@pytest.mark.parametrize("form", ["xlsx", "csv:Text - txt - csv (StarCalc):59,34,76"])
def test_what_libreoffice_makes_of_it_is_imported(team, tmp_path, form):
    profile, path = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", filled_in(drawn(team))
    convert = ["soffice", profile, "--headless", "--convert-to", form, "--outdir", tmp_path / "out", path]
    subprocess.run(convert, check=True, capture_output=True)
    assert team.run("labels", "import", *(tmp_path / "out").iterdir()).result["kappa"] == 1


def test_sent_again_it_undoes_no_correction_from_another_file(team):
    def after(**cells):
        book = load_workbook(path)
        for place, value in cells.items():
            book["Items"][place] = value
        book.save(path)
        team.run("labels", "import", path)
        return team.sql(f"select arg_max(label, id) from labels where review_id = '{first}'")

    path = filled_in(drawn(team))
    first, label = (cell.value for cell in load_workbook(path)["Items"][2][:2])
    other = "FAIL" if label.upper() == "PASS" else "PASS"
    assert after() == [(label.upper(),)]
    team.run("labels", "import", write_csv(team.root / "fix.csv", [{"review_id": first, "label": other}]))
    assert after(C3="A note on another item.") == [(other,)]
    assert (after(B2=other), after(B2=label)) == ([(other,)], [(label.upper(),)])
