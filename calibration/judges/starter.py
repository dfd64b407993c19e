"""Recognises what `init` puts in a project to try it out, so that none of it passes for a team's own."""

import json
from functools import cache
from importlib.resources import files

from calibration.data.items import content_hash


def is_starter(function: str | None, model: str | None) -> bool:
    return (function or "").startswith("offline_judge:") and model == "offline-1"


@cache
def sample_traffic(kind: str, outputs: tuple[str, ...]) -> frozenset[str]:
    """The content hashes of the sample for a kind of scale."""
    lines = (
        (files("calibration.golden_sets") / kind / "traffic.jsonl").read_text(encoding="utf-8").splitlines()
    )
    return frozenset(content_hash(json.loads(line), ("input", *outputs)) for line in lines)
