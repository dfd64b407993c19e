"""Whole recalibrations of simulated judges with one planted bias, or none, on 100 items."""

import logging
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import judgewatch
from benchmarks import planted, projects
from benchmarks.table import Table, seeded
from judgewatch.demo.loopback import completion, loopback

PLANTED = {
    False: (None, "noise", "leniency", "length", "style", "self", "injection"),
    True: (None, "position", "length", "style", "self", "injection"),
}


def flagged(bias, pairwise, seed):
    """Whether the planted bias was flagged, and whether anything else was."""

    async def answer(request):
        body = await request.json()
        return completion(
            f"Verdict: {planted.verdict(bias, body['messages'][0]['content'], seed)}", body["model"]
        )

    logging.getLogger("judgewatch").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, loopback(answer) as url:
        scale = {"scale": {"kind": "pairwise"}} if pairwise else {}
        project = projects.make(
            Path(folder), url, planted.items(pairwise, 100, seed), concurrency=32, **scale
        )
        (result,) = judgewatch.run_cycle(project, "recalibration").results
    names = {name for name, measure in result.measures.items() if measure.flagged}
    own = planted.FLAGS.get(bias, set())
    return bool(names & own), bool(names - own)


def flags():
    table = Table("Scale", "Planted bias", "Runs", "Flagged for it", "Flagged for another")
    for pairwise, biases in PLANTED.items():
        for bias in biases:
            is_biased = bias in planted.FLAGS
            runs = 20 if is_biased else 100
            own, other = np.mean(seeded(partial(flagged, bias, pairwise), runs), axis=0)
            cells = (
                "pairs" if pairwise else "PASS/FAIL",
                bias or "none",
                runs,
                f"{own:.0%}" if is_biased else "",
            )
            table.add(*cells, f"{other:.0%}", met=own >= 0.8 if is_biased else other <= 0.05)
    return table
