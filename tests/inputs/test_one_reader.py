"""What is read depends neither on a file's size, nor on its format, nor on what it is read for."""

import gzip
import json
import tempfile
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from team import golden, invoke, item, traffic, truth, write_csv, write_lines

from calibration.inputs import formats
from calibration.inputs.scan import scan
from calibration.inputs.tables import Columns, Row
from calibration.inputs.whole_table import read_table

FEBRUARY = "2025-02-14T09:00:00Z"
ODD_LINES = {
    rb'{"id": "a", "v": "half \ud83d"}': [("a", "half ?")],
    rb'{"id": "a", "v": "whole \ud83d\ude00"}': [("a", "whole 😀")],
    b'{"id": NaN, "v": "x"}': [(None, "x")],
    b'{"id": "a", "v": "NaN"}': [("a", "NaN")],
    b'{"id": "a", "v": "first", "v": "last"}': [("a", "last")],
    b'{"id": "a", "v": "x", "n": 1, "n": 2}': [("a", "x")],
    b'{"id": "a", "v": "x"}{"id": "b", "v": "y"}': [("a", "x"), ("b", "y")],
    b'{"ID": "a", " V ": "x"}': [("a", "x")],
    b'{"id": "a", "v": "x", "V": null}': [("a", "x")],
    b'{"id": 7, "v": 0.5}\r': [("7", "0.5")],
    b'{"id": "a", "v": {"b": [true]}}': [("a", '{"b":[true]}')],
    b'{"id": "a", "v": "x", "ordinality": 1, "_file": 2}': [("a", "x")],
    b'{"rows": [{"id": "a", "v": "x"}]}': [("a", "x")],
    b'{"id": null, "v": ""}': [],
    b"": [],
    b" \t": [],
}
BROKEN_LINES = [
    b'{"id": "a", "v": "cut',
    b'{"id": "a", "v": "caf\xe9"}',
    b"\0\0",
    b"null",
    b'{"id": 1, "v": 2, "V": 3}',
]
ODD_ROWS = {
    b'a,  "x, y"': [("a", "x, y")],
    b'a,"x, y"  ': [("a", "x, y")],
    b'007,"two\nlines"\r': [("007", "two\nlines")],
    b'a,12" long': [("a", '12" long')],
    b"a": [("a", "")],
    b"a,x,,": [("a", "x")],
    b"id,v": [],
    b",": [],
}
BROKEN_ROWS = [b"a,x,y", b"a,caf\xe9", b'a,"x" y']
FORMS = {
    ".jsonl": (b"", b'{"id": "pad", "v": "%s"}', ODD_LINES, BROKEN_LINES),
    ".csv": (b"id,v\n", b"pad,%s", ODD_ROWS, BROKEN_ROWS),
}


def read(suffix, lines, padding=0, at=0):
    """The rows but for the padding, and how many lines were left out."""
    header, pad, *_ = FORMS[suffix]
    every = [pad % b"x", *lines[:at], *[pad % (b"x" * 200)] * padding, *lines[at:]]
    with (
        tempfile.TemporaryDirectory() as folder,
        scan("rows", Columns(("id", "v")), (), forgiving=True) as source,
    ):
        (path := Path(folder, f"a{suffix}")).write_bytes(
            b"\xef\xbb\xbf\n" * (at % 2) + header + b"\n".join(every)
        )
        source.of_files([path])
        assert source.rows("select count(*) from source where id = 'pad'") == [(padding + 1,)]
        rows = source.rows("select id, v from source where id is distinct from 'pad'")
        return sorted(rows, key=str), source.left_out.lines.total()


@pytest.mark.parametrize("suffix", FORMS)
@settings(max_examples=25)
@given(st.data())
def test_padding_a_file_never_changes_what_is_read(suffix, data):
    *_, odd, broken = FORMS[suffix]
    lines = data.draw(st.lists(st.sampled_from([*odd, *broken]), max_size=8))
    expected = (
        sorted((row for line in lines for row in odd.get(line, ())), key=str),
        sum(map(broken.count, lines)),
    )
    padding, at = data.draw(st.sampled_from([0, 3, 2500])), data.draw(st.integers(0, len(lines)))
    assert read(suffix, lines, padding, at) == expected


@pytest.mark.parametrize("suffix", FORMS)
def test_nor_does_padding_past_duckdbs_buffers(suffix):
    *_, odd, broken = FORMS[suffix]
    lines = [*odd, *broken] * 2
    assert read(suffix, lines, padding=170_000 if suffix == ".jsonl" else 25_000, at=len(lines) // 2) == read(
        suffix, lines
    )


def test_a_whole_table_has_the_rows_that_its_file_decodes_to_under_their_line_numbers(tmp_path):
    lines = [
        line for line in ODD_LINES if not line.startswith((b'{"rows', b'{"ID', b'{"id": "a", "v": "x", '))
    ]
    (path := tmp_path / "a.jsonl").write_bytes(b"\xef\xbb\xbf" + b"\n\n".join(lines[::-1]))
    decoded = formats.records(path)

    def stored(cells):
        return {
            key: "half ?" if str(cell).startswith("half") else cell for key, cell in cells.items() if cell
        }

    assert read_table(path, Columns(("id",)), 100).rows == [
        Row(row.number, stored(row.cells)) for row in decoded
    ]


def audit(path, *more):
    return invoke(
        "audit", path, "--scale", "PASS,FAIL", "--judge-column", "judge", "--human-column", "human", *more
    )


def test_a_run_of_lines_that_spell_a_key_otherwise_counts(tmp_path):
    def row(n):
        return {"judge": truth(n)} | ({"Human": truth(n + 1)} if 1700 <= n < 2000 else {"human": truth(n)})

    result = audit(write_lines(tmp_path / "a.jsonl", map(row, range(4000)))).result
    assert (result["n"], result["kappa"]) == (4000, pytest.approx(0.85))


def test_a_key_that_few_rows_have_is_found(tmp_path):
    rows = [{"id": n, "judge": truth(n), "text": "x" * 500} for n in range(12_000)]
    rows[7000:7060] = [row | {"human": truth(n)} for n, row in enumerate(rows[7000:7060])]
    assert audit(write_lines(tmp_path / "a.jsonl", rows)).result["n"] == 60


def draw(team, **origin):
    team.judge(traffic={"path": "logs/*"} | origin)
    ran = team.run("spot-check", day="2025-03-03")
    assert ran.status == 0, ran.errors
    return ran.document["batches"][0]


@pytest.mark.parametrize("ungraded", [{"verdict": None}, {"verdict": "NaN", "time": "2025-02-13T09:00:00Z"}])
def test_a_row_that_was_exported_before_it_was_graded_counts_as_graded(team, ungraded):
    rows = traffic(400, time=FEBRUARY)
    write_lines(team.root / "logs/1.jsonl", [row | ungraded for row in rows[1::2]])
    write_lines(team.root / "logs/2.jsonl", rows)
    batch = draw(team)
    assert (batch["traffic"], batch["notes"]) == (
        {"PASS": 200, "FAIL": 200},
        ["200 repeated rows: counted once"],
    )


def test_half_an_emoji_in_json_inside_a_string_loses_no_verdict(team):
    rows = [
        row | {"said": json.dumps({"why": "cut \ud83d", "verdict": row.pop("verdict")})}
        for row in traffic(100)
    ]
    write_lines(team.root / "logs/a.jsonl", rows)
    assert draw(team, columns={"verdict": "said.verdict"})["traffic"] == {"PASS": 50, "FAIL": 50}


def test_nan_in_parquet_is_no_version(team):
    lines = write_lines(team.root / "rows.jsonl", traffic(100))
    (team.root / "logs").mkdir()
    duckdb.sql(f"copy (select *, 'nan'::double as version from '{lines}') to '{team.root}/logs/a.parquet'")
    assert draw(team)["notes"] == []


def test_a_gzipped_log_is_read(team):
    plain = write_csv(team.root / "rows.csv", traffic(100))
    (team.root / "logs").mkdir()
    (team.root / "logs/a.csv.gz").write_bytes(gzip.compress(plain.read_bytes()))
    assert draw(team)["traffic"] == {"PASS": 50, "FAIL": 50}


def batches(rows, environment):
    return {"time": FEBRUARY, "batches": [{"env": environment, "calls": rows[at::2]} for at in (0, 1)]}


def test_rows_and_where_pick_from_any_log(team):
    january = batches(traffic(40, 3000), "Production") | {"time": "2025-01-14"}
    logs = [batches(traffic(100), "Production"), batches(traffic(60, 2000), "staging"), january]
    write_lines(team.root / "logs/a.jsonl", logs)
    team.judge(traffic={"path": "logs/*", "rows": "batches[*].calls[*]", "where": {"env": "prod"}})
    assert '(env is "Production", "staging")' in team.run("spot-check", day="2025-03-03").errors
    team.judge(traffic={"path": "logs/*", "rows": "batches[*].call[*]"})
    assert "These paths exist: batches[0].calls[0]" in team.run("spot-check", day="2025-03-03").errors
    batch = draw(team, rows="batches[*].calls[*]", where={"env": "production"})
    assert batch["traffic"] == {"PASS": 50, "FAIL": 50}
    assert "logs/a.jsonl" in team.text("forget", "t2000")


def test_audit_takes_rows_and_where(tmp_path):
    def calls(wrong):
        return [
            {"judge": truth(n + wrong), "human": truth(n), "tags": [{"k": "env", "v": wrong}]}
            for n in range(40)
        ]

    (path := tmp_path / "a.json").write_text(json.dumps({"run": 1, "calls": calls(0) + calls(1)}, indent=1))
    result = audit(path, "--rows", "calls[*]", "--where", "tags[k=env].v=0").result
    assert (result["n"], result["kappa"]) == (40, 1)


def test_a_golden_set_takes_where(team):
    team.golden([*(row | {"kept": True} for row in golden()), item(51, label="PASS", kept=False)])
    team.judge(golden_set={"path": "golden.jsonl", "where": {"kept": True}})
    result = team.week(0).result
    assert (result["n"], result["kappa"]) == (40, 1)


def test_rows_may_be_under_a_lone_key_in_any_case_and_lines_without_them_are_counted(team):
    logs = [{"batches": [{"calls": traffic(60)}]}, {"Batches": [{"calls": traffic(40, 2000)}]}, {"ping": 1}]
    write_lines(team.root / "logs/a.jsonl", logs)
    batch = draw(team, rows="batches[*].calls[*]")
    assert (batch["traffic"], batch["notes"]) == (
        {"PASS": 50, "FAIL": 50},
        ["1 record with no rows: left out (a.jsonl row 3 has no rows at batches[*].calls[*])"],
    )


@pytest.mark.parametrize("beside", [{}, {"run": 1}])
def test_init_finds_the_rows_where_a_line_holds_many(tmp_path, beside):
    logs = [beside | {"batches": [{"size": 2, "calls": traffic(2, 2 * n)}]} for n in range(40)]
    invoke("init", tmp_path, "--from", write_lines(tmp_path / "a.jsonl", logs))
    assert "batches[*].calls[*]" in (tmp_path / "judgewatch.yaml").read_text()


def test_audit_passes_over_an_ungraded_copy_and_where_takes_numbers_and_any_letters(tmp_path):
    rows = [{"id": n, "judge": truth(n), "human": truth(n), "v": 1.0, "city": "İzmir"} for n in range(40)]
    path = write_lines(tmp_path / "a.jsonl", [*(row | {"judge": None} for row in rows[:8]), *rows])
    result = audit(path, "--where", "v=1", "--where", "city=İzmir").result
    assert (result["n"], result["missing"], result["kappa"]) == (40, 0, 1)
