import json

import duckdb
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from team import golden, invoke, truth, write_csv, write_lines

import judgewatch
from calibration.inputs.paths import follow, in_sql, leaves, opened, parse
from calibration.text import cell_text

ROW = {
    "a": {"b": [{"name": "x", "v": 1}, {"name": "y", "v": 2}, {"name": "x", "v": 3}], "c.d": {"e": "dotted"}},
    "text": json.dumps({"inner": json.dumps({"deep": ["it's", 'a "b"']})}),
    "plain": "no JSON",
}


def by_sql(row, path, as_json=False):
    return duckdb.execute(f"select {in_sql('$1', parse(path), as_json)}", [json.dumps(row)]).fetchall()[0][0]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("a.b[1].v", "2"),
        ("a.b[-1].v", "3"),
        ("a.b[name=x].v", "3"),
        ("a.b[v=2].name", "y"),
        ("a.c.d.e", "dotted"),
        ("text.inner.deep[0]", "it's"),
        ("text.inner.deep[-1]", 'a "b"'),
        *(
            (path, "")
            for path in ("a.b[3].v", "a.b[-4]", "a.b[name=z'].v", "a[0]", "a[name=x]", "plain.x", "a.b.v")
        ),
    ],
)
def test_python_and_sql_follow_a_path_alike(path, expected):
    assert (cell_text(follow(ROW, parse(path))), by_sql(ROW, path) or "") == (expected, expected)


KEYS = st.sampled_from(["k", "a b", "é", "x.y", 'q"', "*"])
TREES = st.recursive(
    st.integers(0, 9) | st.sampled_from(["t", "it's"]),
    lambda inner: (
        st.dictionaries(KEYS, inner, max_size=2)
        | st.lists(inner, max_size=2)
        | st.dictionaries(KEYS, inner, min_size=1, max_size=1).map(json.dumps)
    ),
    max_leaves=5,
)


@given(TREES)
def test_every_path_that_is_said_to_exist_leads_to_its_value(tree):
    for path, value in leaves({"root": tree}):
        assert opened(follow({"root": tree}, parse(path))) == value
        assert by_sql({"root": tree}, path) == cell_text(value)
        assert json.loads(by_sql({"root": tree}, path, as_json=True)) == follow({"root": tree}, parse(path))


def logged(number):
    scores = [
        {"name": "other", "value": "FAIL"},
        {"name": "helpful", "value": truth(number), "comment": "So."},
    ]
    reply = {"choices": [{"message": {"content": f"Answer {number}"}}]}
    return {
        "trace": f"t{number}",
        "request": {"messages": [{"role": "user", "content": f"Question {number}"}]},
        "response": json.dumps(reply),
        "scores": scores,
    }


COLUMNS = {
    "id": "trace",
    "input": "request.messages",
    "output": "response.choices[0].message.content",
    "verdict": "scores[name=helpful].value",
}


def save(path, rows):
    if path.suffix == ".csv":
        return write_csv(path, [{key: cell_text(cell) for key, cell in row.items()} for row in rows])
    lines = write_lines(path.with_suffix(".jsonl"), rows)
    if path.suffix == ".parquet":
        duckdb.read_json(str(lines)).write_parquet(str(path))
    return path


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
def test_nested_traffic_is_drawn_and_an_idle_path_lists_those_that_exist(team, suffix):
    path = save(team.root / f"logs{suffix}", [logged(number) for number in range(1000, 1100)]).name
    team.judge(traffic={"path": path, "columns": COLUMNS | {"verdict": "scores[name=helpfull].value"}})
    assert "These paths exist: scores[name=helpful].value" in team.run("spot-check").errors
    team.judge(traffic={"path": path, "columns": COLUMNS | {"label": "review.grade"}})
    assert team.run("spot-check", day="2025-03-03").document["batches"][0]["traffic"] == {
        "PASS": 50,
        "FAIL": 50,
    }
    assert team.run("labels", "import", team.labels("2025-03")).result["kappa"] == 1


def test_a_golden_set_takes_paths_and_a_column_with_a_dot_wins(team):
    rows = [{"id": row["id"], "x": row, "x.label": row["label"]} for row in golden()]
    rows[0]["x"] = rows[0]["x"] | {"label": "FAIL"}
    team.golden(rows)
    team.judge(
        golden_set={
            "path": "golden.jsonl",
            "columns": {key: f"x.{key}" for key in ("input", "output", "label")},
        }
    )
    assert team.week(0).result["kappa"] == 1


def test_audit_takes_paths_and_gives_a_kappa_by_month_and_slice(tmp_path):
    def row(n):
        label = truth(n + (n >= 40 and n % 4 == 0))
        return {
            "s": [truth(n), label],
            "meta": {"area": "ab"[n < 40], "at": f"2026-0{1 + (n >= 40)}-15T10:00:00Z"},
        }

    rows = list(map(row, range(80)))
    options = {"judge": "s[0]", "human": "s[-1]", "slice": "meta.area", "time": "meta.at"}
    flags = [part for name, path in options.items() for part in (f"--{name}-column", path)]
    measures = invoke(
        "audit", write_lines(tmp_path / "a.jsonl", rows), "--scale", "PASS,FAIL", *flags
    ).result["measures"]
    kappas = {name: own["value"] for name, own in measures.items() if name.startswith("kappa:")}
    assert kappas == {
        "kappa:2026-01": 1,
        "kappa:2026-02": 0.5,
        "kappa:meta.area=a": 0.5,
        "kappa:meta.area=b": 1,
    }
    framed = judgewatch.audit(pd.DataFrame(rows), "PASS,FAIL", "s[0]", "s[-1]", time_column="meta.at")
    assert framed.measures["kappa:2026-02"].value == 0.5
