"""A benchmark's figures, and whether they meet their goals."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context


class Table:
    def __init__(self, *header):
        self.rows, self.missed = [header, ["---"] * len(header)], False

    def add(self, *cells, met=True):
        self.rows.append([*cells[:-1], f"{cells[-1]}{'' if met else ' MISSED'}"])
        self.missed |= not met

    def __str__(self):
        return "\n".join(f"| {' | '.join(map(str, row))} |" for row in self.rows)


def seeded(function, runs):
    """`function(seed)` for each seed, on every core."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return list(pool.map(function, range(runs), chunksize=max(1, runs // 20)))
