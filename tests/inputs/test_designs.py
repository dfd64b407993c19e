import random
from collections import Counter

import pytest

from calibration.inputs.items import Item
from calibration.inputs.sampling_designs import Candidate, design

ROWS = [{"a": "rare" if n < 3 else "common", "b": "xy"[n % 4 == 0]} for n in range(200)]
MIX = {name: Counter(row[name] for row in ROWS) for name in "ab"}


def drawn(seed, reach=10**6):
    rng, batch = random.Random(seed), design(MIX, 50, reach)
    for number, verdicts in enumerate(ROWS):
        if (luck := rng.random()) < reach * batch.shares.of(verdicts):
            batch.offer(Candidate(luck, str(number), Item(str(number), {}), verdicts))
    return batch.drawn() if batch.has_enough() else None


def test_rows_are_drawn_as_often_as_their_stored_chances_say():
    batches = list(map(drawn, range(400)))
    times = Counter(one.item.id for batch in batches for one in batch)
    chances = {one.item.id: one.chance for batch in batches for one in batch}
    assert sum(chances.values()) == pytest.approx(50)
    assert [(chances[name], times[name]) for name in "012"] == [(1, 400)] * 3
    for chance in set(chances.values()):
        alike = [times[name] / 400 for name in chances if chances[name] == chance]
        assert sum(alike) / len(alike) == pytest.approx(chance, rel=0.03)


def test_a_draw_from_the_fetched_rows_is_the_draw_from_all_of_them():
    found = [(drawn(seed, reach=75), drawn(seed)) for seed in range(50)]
    assert all(part in (None, whole) for part, whole in found)
    assert 0 < sum(part is None for part, _ in found) < 50


def test_a_small_batch_for_many_criteria_holds_every_verdict_of_each():
    rows = [
        {name: "FAIL" if n % 25 == at else "PASS" for at, name in enumerate("abcdefgh")} for n in range(1000)
    ]
    mix = {name: Counter(row[name] for row in rows) for name in rows[0]}
    for seed in range(20):
        rng, batch = random.Random(seed), design(mix, 50, 10**6)
        for number, verdicts in enumerate(rows):
            batch.offer(Candidate(rng.random(), str(number), Item(str(number), {}), verdicts))
        failed = Counter(name for one in batch.drawn() for name in mix if one.verdicts[name] == "FAIL")
        assert (len(batch.drawn()), len(failed), min(failed.values()) >= 2) == (50, 8, True)
