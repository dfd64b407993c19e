import random

import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from team import invoke, write_csv

import judgewatch
from calibration.judges.rewrite import family


def bare(size=600):
    """A simulated judge that passes whatever is long, or is by its own family."""
    rng, rows = random.Random(0), []
    for number in range(size):
        human, chars, own = rng.choice(["Yes", "No"]), rng.randint(100, 900), rng.random() < 0.3
        judge = "Yes" if chars > 750 or own else human
        rows.append(
            {"session": number // 3, "human": human, "judge": judge, "chars": chars, "same_family": own}
        )
    return [row | {"judge_rerun": row["judge"] if at % 10 else "Maybe"} for at, row in enumerate(rows)]


def audit(path, *more, scale="Yes,No"):
    return invoke(
        "audit", path, "--scale", scale, "--judge-column", "judge", "--human-column", "human", *more
    )


def test_a_bare_file_gives_kappa_and_every_measure_that_its_columns_allow(tmp_path):
    rows = bare()
    columns = [
        "--length-column",
        "chars",
        "--same-family-column",
        "same_family",
        "--rerun-column",
        "judge_rerun",
    ]
    result = audit(write_csv(tmp_path / "a.csv", rows), *columns).result
    frame = pd.DataFrame(rows)
    assert result["kappa"] == pytest.approx(cohen_kappa_score(frame.judge, frame.human))
    assert result["measures"]["rerun_agreement"]["value"] == pytest.approx(0.9)
    assert result["measures"]["length_gap"]["flagged"]
    gaps = ((frame.judge == "Yes").astype(int) - (frame.human == "Yes")).groupby(frame.same_family).mean()
    assert result["measures"]["self_preference_gap"]["value"] == pytest.approx(gaps[True] - gaps[False])


def test_a_dataframe_of_booleans_and_scores_needs_no_conversion():
    frame = pd.DataFrame(
        {"human": [True, False] * 30, "judge": [0.9, 0.2] * 27 + [0.5, 0.5] * 2 + [None, 0.1]}
    )
    result = judgewatch.audit(frame, "True,False", "judge", "human", cuts=[0.5])
    known = frame.dropna()
    assert (result.n, result.missing) == (59, 1)
    assert result.kappa == pytest.approx(cohen_kappa_score(known.judge >= 0.5, known.human))


def test_a_swapped_column_gives_both_orders(tmp_path):
    rows = [
        {"human": "AB"[n % 2], "judge": "A" if n < 20 else "AB"[n % 2], "ba": "AB"[n % 2]} for n in range(100)
    ]
    result = audit(write_csv(tmp_path / "a.csv", rows), "--swapped-column", "ba", scale="pairwise").result
    assert (result["agreement"], result["measures"]["flip_rate"]["value"]) == (0.9, 0.1)


def test_an_off_scale_label_is_refused_until_it_has_an_alias(tmp_path):
    path = write_csv(tmp_path / "a.csv", [*bare(), bare()[0] | {"human": "Yep"}])
    assert 'human "Yep" in 1 row' in audit(path).errors
    assert audit(path, "--alias", "Yep=Yes").result["n"] == 601


@pytest.mark.parametrize("separator", [",", "'", " ", "\u00a0", "\u202f", "."])
def test_thousands_in_lengths_are_read_or_refused_where_ambiguous(tmp_path, separator):
    def audited(spell):
        rows = [row | {"chars": spell(3 * row["chars"])} for row in bare()]
        return audit(write_csv(tmp_path / "a.csv", rows), "--length-column", "chars")

    ran = audited(lambda length: f"{length:,}".replace(",", separator))
    assert "not a whole number" in ran.errors if separator == "." else ran.result == audited(float).result


def test_too_few_rows_are_inconclusive(tmp_path):
    ran = audit(write_csv(tmp_path / "a.csv", bare(19)))
    assert (ran.status, ran.result["kappa"]) == (4, None)


def test_a_title_and_empty_rows_change_nothing(tmp_path):
    path = write_csv(tmp_path / "a.csv", bare(), delimiter=";")
    clean = audit(path, "--length-column", "chars").result
    path.write_bytes(b"\xef\xbb\xbfExport\r\n\r\n" + path.read_bytes() + b";;;;;\r\n\r\n")
    assert audit(path, "--length-column", "chars").result == clean


@pytest.mark.parametrize(("word", "options"), [("n/a", {}), ("skip", {"not_applicable": "skip"})])
def test_rows_that_people_found_not_applicable_are_left_out_of_kappa(word, options):
    rows = [("PASS", "PASS")] * 20 + [("FAIL", "FAIL")] * 10 + [(word, "FAIL")] * 3
    frame = pd.DataFrame(rows + [(word, word)] * 8 + [("PASS", word)] * 2, columns=["judge", "human"])
    result = judgewatch.audit(frame, "PASS,FAIL", "judge", "human", **options)
    assert (result.n, result.invalid) == (33, 0)
    assert result.kappa == pytest.approx(cohen_kappa_score(*zip(*rows, strict=True)))
    assert result.measures["applicability"].value == pytest.approx(
        cohen_kappa_score(frame.judge == word, frame.human == word)
    )


def test_a_model_with_gpt_in_its_name_need_not_be_openais():
    names = ("gpt-4o", "gpt-3.5-turbo", "cerebras-gpt-6.7B", "gpt-neox-20b")
    assert [family(name) == "openai" for name in names] == [True, True, False, False]
