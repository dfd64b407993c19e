"""Input past a stated limit is refused under a cap on memory and processor time."""

import json
import resource
import sys
import zipfile

import pytest
from team import finish, golden, item, write_lines

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def huge_file(path):
    with path.open("wb") as file:
        file.truncate(2**31)


def zip_bomb(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("s.xml", "w") as part,
    ):
        for _ in range(200):
            part.write(bytes(2**20))


def nested(depth):
    return lambda path: path.write_text(
        json.dumps(item(0, label="PASS", x="?")).replace('"?"', "[" * depth + "]" * depth)
    )


@pytest.mark.parametrize(
    ("name", "make", "complaint"),
    [
        ("a.jsonl", huge_file, "limit of 256 MB"),
        ("a.xlsx", zip_bomb, "limit of 128 MB"),
        ("a.jsonl", lambda path: write_lines(path, golden(200_000)), "limit of 20,000 rows"),
        (
            "a.jsonl",
            lambda path: write_lines(path, [item(0, output="x" * 2_000_001)]),
            "2,000,000 characters",
        ),
        ("a.jsonl", nested(60), "50 levels"),
        ("a.jsonl", nested(1_000_000), "nested over"),
    ],
)
def test_a_golden_set_past_a_limit_is_refused(team, name, make, complaint):
    make(team.root / name)
    team.judge(golden_set=name)
    ran = finish(team.start("canary", preexec_fn=capped))
    assert ran.status == 2
    assert complaint in ran.errors


def test_a_config_that_expands_without_end_is_refused(team):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 9)}]" for n in range(12)]
    team.write("judgewatch.yaml", "\n".join(levels))
    assert "more than 100,000 values" in finish(team.start("status", preexec_fn=capped)).errors
