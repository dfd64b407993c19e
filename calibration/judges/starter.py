"""Recognises what `init` puts in a project to try it out, so that none of it passes for a team's own."""

import json
from functools import cache
from importlib.resources import files

from calibration.inputs.items import content_hash
from calibration.scales import Form


def is_starter(function: str | None, model: str | None) -> bool:
    return (function or "").startswith("offline_judge:") and model == "offline-1"


@cache
def sample_traffic(form: Form) -> frozenset[str]:
    """The content hashes of the samples' rows."""
    folders = [
        folder
        for folder in files("calibration.golden_sets").iterdir()
        if (folder / "traffic.jsonl").is_file()
    ]
    lines = (
        line for folder in folders for line in (folder / "traffic.jsonl").read_text("utf-8").splitlines()
    )
    return frozenset(content_hash(json.loads(line), ("input", *form.outputs)) for line in lines)
