"""Traffic and verdicts as teams have them."""

import gzip
import json
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from team import golden, invoke, item, traffic, truth, write_csv, write_lines

import judgewatch

CASES = Path(__file__).with_name("cases")
FEBRUARY, JANUARY = "2025-02-14T09:00:00Z", "2025-01-14T09:00:00Z"


def audit(path, *more, scale="Yes,No"):
    return invoke(
        "audit", path, "--scale", scale, "--judge-column", "judge", "--human-column", "human", *more
    )


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("bare-quote.tsv", [], {"n": 40, "kappa": 0.8, "notes": []}),
        ("row-per-rater.csv", ["--rater-column", "rater"], {"n": 40, "kappa": 0.8, "notes": []}),
        ("nan-verdict.csv", [], {"n": 40, "missing": 2, "invalid": 0, "kappa": 0.8}),
        ("nan-verdict.jsonl", [], {"n": 40, "missing": 2, "invalid": 0, "kappa": 0.8}),
        ("wild-scores.csv", ["--cuts", "60", "--range", "0-100"], {"invalid": 2, "notes": []}),
    ],
)
def test_awkward_files_give_the_right_figures(name, options, expected):
    result = audit(CASES / name, *options).result
    assert {key: result[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("name", "options", "note"),
    [
        ("row-per-rater.csv", [], "ids repeat in 160 rows"),
        ("wild-scores.csv", ["--cuts", "60"], "outliers in 2 rows are taken as scores (959595, 8.1e120)"),
    ],
)
def test_what_may_be_misread_gets_a_note(name, options, note):
    assert note in audit(CASES / name, *options).result["notes"][0]


def test_a_quote_in_a_tsv_swallows_no_rows(tmp_path):
    texts = {3: '"Opens a quote', 30: 'is 12"'}
    lines = [f"{texts.get(n, 'plain')}\t{truth(n)}\t{truth(n)}" for n in range(40)]
    (tmp_path / "a.tsv").write_text("\n".join(["answer\tjudge\thuman", *lines]))
    assert audit(tmp_path / "a.tsv", scale="PASS,FAIL").result["n"] == 40


def test_rows_for_each_rater_equal_a_column_for_each():
    rows = pd.read_csv(CASES / "row-per-rater.csv")
    wide = rows.pivot(index=["id", "judge"], columns="rater", values="human").reset_index()
    by_row = judgewatch.audit(rows, "Yes,No", "judge", "human", rater_column="rater")
    assert by_row.measures == judgewatch.audit(wide, "Yes,No", "judge", sorted(set(rows.rater))).measures

    crowd = judgewatch.audit(rows.assign(rater=rows.index), "Yes,No", "judge", "human", rater_column="rater")
    assert (crowd.kappa, crowd.measures["rater_alpha"]) == (by_row.kappa, by_row.measures["rater_alpha"])
    with pytest.raises(judgewatch.JudgewatchError, match="has two labels from one rater"):
        judgewatch.audit(rows.assign(rater="r"), "Yes,No", "judge", "human", rater_column="rater")


@pytest.mark.parametrize("scale", ["1,2,3,4,5", [1, 2, 3, 4, 5], [5, 4, 3, 2, 1]])
def test_a_list_of_scores_is_the_ordinal_scale(scale):
    frame = pd.DataFrame({"human": [1, 2, 3, 4] * 10, "judge": [2, 3, 4, 5] * 10})
    result = judgewatch.audit(frame, scale, "judge", "human")
    assert result.kappa == judgewatch.audit(frame, "1-5", "judge", "human").kappa
    assert result.measures["leniency_gap"].value == pytest.approx(1)
    assert "unordered labels" in judgewatch.audit(frame, "1,2,3,4,5,7", "judge", "human").notes[0]


def draw(team, path="logs/**/*", day="2025-03-03"):
    team.judge(traffic=path)
    ran = team.run("spot-check", day=day)
    assert ran.status == 0, ran.errors
    return ran.document["batches"][0]


def test_a_warehouses_times_are_read(team):
    assert sum(draw(team, str(CASES / "warehouse-times.csv"), "2026-03-02")["traffic"].values()) > 100


def test_a_row_in_two_exports_counts_once_but_a_shared_id_does_not(team):
    rows = traffic(400, time=FEBRUARY)
    write_lines(team.root / "logs/all.jsonl", [*rows, item(2000, id="t1000", verdict="PASS", time=FEBRUARY)])
    write_csv(team.root / "logs/failures.csv", [row | {"verdict": "fail"} for row in rows[1::2]])
    batch = draw(team)
    assert (batch["traffic"], batch["notes"]) == (
        {"PASS": 201, "FAIL": 200},
        ["200 repeated rows: counted once"],
    )


@pytest.mark.parametrize("key", ["time", "Time"])
def test_a_key_that_starts_late_is_read_and_the_rows_before_it_refuse_nothing(team, key):
    late = traffic(100, 20_000, **{key: JANUARY}) + traffic(100, 30_000, **{key: FEBRUARY})
    write_lines(team.root / "logs/all.jsonl", traffic(12_000) + late)
    batch = draw(team)
    assert batch["traffic"] == {"PASS": 50, "FAIL": 50}
    assert batch["notes"] == ["12,000 rows with no readable time: left out (all.jsonl)"]


@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet"])
def test_a_folders_name_overrides_no_column(team, form):
    lines = write_lines(
        team.root / "rows.jsonl", traffic(100, time=JANUARY) + traffic(60, 2000, time=FEBRUARY)
    )
    (folder := team.root / "logs/time=2025-02-28").mkdir(parents=True)
    duckdb.sql(f"copy (from '{lines}') to '{folder}/rows.{form}'")
    assert sum(draw(team)["traffic"].values()) == 60


def old_file(name, tail, write=write_lines):
    def make(logs):
        with write(logs / name, traffic(100, 5000, time=JANUARY)).open("ab") as file:
            file.write(tail)

    return make


def damaged_parquet(logs):
    lines = write_lines(logs.parent / "old.jsonl", traffic(100, 5000, time=JANUARY))
    duckdb.sql(f"copy (from '{lines}') to '{logs}/old.parquet'")
    with (logs / "old.parquet").open("r+b") as file:
        file.write(b"PAR1" + bytes(200))


def oversized(size):
    return json.dumps(item(1, output="x" * size, verdict="PASS", time=JANUARY)).encode() + b"\n"


@pytest.mark.parametrize(
    ("make", "note"),
    [
        (
            old_file("old.jsonl", b'{"id": "t1", "input": "caf\xc3'),
            "1 line that can't be read: left out (old.jsonl",
        ),
        (
            old_file("old.csv", b't1,"Question', write_csv),
            "1 line that can't be read: left out (old.csv row 102",
        ),
        (old_file("old.jsonl", oversized(40_000_000)), "over the limit of 2,000,000 characters"),
        (
            lambda logs: (logs / "old.parquet").touch(),
            "1 file that can't be read: left out (old.parquet is empty",
        ),
        (lambda logs: (logs / "old.gz").write_bytes(gzip.compress(b"")), "old.gz: save it as"),
        (damaged_parquet, "old.parquet is empty, or not a Parquet file"),
        (lambda logs: write_csv(logs / "old.csv", golden()), 'old.csv has no column "verdict"'),
        (
            lambda logs: write_lines(logs / "old.jsonl", traffic(900, time="soon")),
            "900 rows with no readable time",
        ),
        (lambda logs: write_lines(logs / "old.jsonl", traffic(900, time="01/02/2024")), None),
    ],
)
def test_what_is_wrong_in_an_old_file_is_left_out_and_named(team, make, note):
    write_lines(team.root / "logs/new.jsonl", traffic(100, time=FEBRUARY))
    make(team.root / "logs")
    batch = draw(team)
    assert batch["traffic"] == {"PASS": 50, "FAIL": 50}
    assert [note in found for found in batch["notes"]] == [True] * bool(note)


@pytest.mark.parametrize(
    ("tail", "complaint"),
    [
        (b"{broken\n" * 100, "broken text"),
        (b'{"id": 1, "verdict": "PASS", "time": "soon"}\n' * 100, "readable time"),
    ],
)
def test_many_faults_among_this_months_rows_still_refuse_it(team, tail, complaint):
    with write_lines(team.root / "new.jsonl", traffic(100, time=FEBRUARY)).open("ab") as file:
        file.write(tail)
    team.judge(traffic="new.jsonl")
    ran = team.run("spot-check", day="2025-03-03")
    assert (ran.rules, complaint in ran.errors) == (["bad_data"], True)


def test_a_month_whose_only_file_is_unreadable_is_not_called_empty(team):
    write_lines(team.root / "logs/old.jsonl", traffic(100, time=JANUARY))
    shutil.copy(team.root / "rubric.md", team.root / "logs/new.parquet")
    team.judge(traffic="logs/*")
    ran = team.run("spot-check", day="2025-03-03")
    assert (ran.rules, "new.parquet" in ran.errors) == (["bad_data"], True)


@pytest.mark.parametrize(
    ("name", "write", "at", "line"),
    [
        ("a.csv", write_csv, 10, 't9,"Question cut\n'),
        ("a.jsonl", write_lines, 0, '{"id": "t1", "input": "Q",\n'),
    ],
)
def test_a_line_that_was_cut_off_takes_no_other_with_it(team, name, write, at, line):
    path = write(team.root / "logs" / name, traffic(50, time=JANUARY) + traffic(100, 2000, time=FEBRUARY))
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join([*lines[:at], line, *lines[at:]]))
    batch = draw(team)
    assert (batch["traffic"], batch["notes"][0][:6]) == ({"PASS": 50, "FAIL": 50}, "1 line")
