import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
SOURCES = {
    "judgewatch": "judgewatch",
    "calibration": "calibration",
    "flows": "judgewatch/flows",
    "sql": "calibration/sql",
    "golden_sets": "calibration/golden_sets",
}


@pytest.mark.slow
def test_the_wheel_holds_every_file_and_runs_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    expected = set()
    for folder, home in SOURCES.items():
        shutil.copytree(CHECKOUT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
        expected |= {f"{home}/{p.relative_to(source / folder)}" for p in (source / folder).rglob("*.*")}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(*source.glob("dist/*.whl")) as wheel:
        assert {name for name in wheel.namelist() if "dist-info" not in name} == expected
        wheel.extractall(site)

    # Without `site`, the checkout's editable install is out of reach.
    path = {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])}
    for command in ("init", "canary"):
        run = [sys.executable, "-S", "-m", "judgewatch", command, "--json"]
        done = subprocess.run(run, cwd=tmp_path, env=os.environ | path, capture_output=True, check=True)
    assert json.loads(done.stdout)["results"][0]["level"] == "ok"


def test_no_two_modules_share_a_name():
    names = [
        path.stem for folder in ("judgewatch", "calibration") for path in (CHECKOUT / folder).rglob("*.py")
    ]
    assert {name for name in names if names.count(name) > 1} == {"__init__"}
