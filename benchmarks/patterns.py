"""How often a planted phrase is named, and how often random mistakes seem to have a pattern."""

from functools import partial

import numpy as np

from benchmarks.table import Table, seeded
from calibration.scoring.patterns import Graded, find

TRIALS, ITEMS, MISTAKES, VOCABULARY = 1000, 100, 20, 3000
UNTUNED = 2
"""Joins every seed. The limit on p and the order of the phrases were chosen with others."""
SCRIPTS = {
    "Words": ([f"word{n}" for n in range(VOCABULARY)], " ", "gift card"),
    "No spaces": ([chr(0x5000 + n) for n in range(VOCABULARY)], "", "礼品卡"),
}


def _named(script, length, is_planted, seed):
    """Words follow Zipf's law. A planted phrase is in 13 of the 20 mistakes, and in 4% of the other items."""
    rng, (words, space, phrase) = np.random.default_rng([seed, length, UNTUNED]), SCRIPTS[script]
    chances = 1 / np.arange(1, VOCABULARY + 1)
    items = []
    for number in range(ITEMS):
        text = [
            words[at]
            for at in rng.choice(VOCABULARY, rng.integers(length // 2, 2 * length), p=chances / chances.sum())
        ]
        if is_planted and (number < 13 or (number >= MISTAKES and rng.random() < 0.04)):
            text.insert(rng.integers(len(text)), phrase)
        label = "PF"[rng.random() < (0.7 if number < MISTAKES else 0.4)]
        items.append(
            Graded(str(number), label, number < MISTAKES, [space.join(text)], [f"area={rng.integers(5)}"])
        )
    found = [pattern.phrase for pattern in find(items, "")]
    return phrase in found if is_planted else bool(found)


def phrases():
    table = Table(
        "Text", "Words an item", "A planted phrase is named", "A pattern is named in random mistakes"
    )
    for script, length in (("Words", 40), ("Words", 400), ("No spaces", 100)):
        planted = np.mean(seeded(partial(_named, script, length, True), TRIALS // 5))
        false = np.mean(seeded(partial(_named, script, length, False), TRIALS))
        table.add(script, length, f"{planted:.1%}", f"{false:.1%}", met=planted >= 0.9 and false <= 0.05)
    return table
