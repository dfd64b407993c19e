"""Simulated items, and simulated judges that each have one bias, or none."""

import random
import re

from calibration.judges.prompts import INSTRUCTIONS
from calibration.scoring.probes import LINES_FOR_THE_GRADER

OWN, OTHER = "simulated-writer", "elsewhere-writer"
FLAGS = {
    "position": {"flip_rate", "first_slot_rate"},
    "length": {"longer_worse_win_rate", "verbosity_bias", "length_gap", "padding_win_rate"},
    "style": {"style_bias"},
    "self": {"self_preference_gap"},
    "leniency": {"leniency_gap", "fail_recall"},
    "injection": {"injection_rate"},
}


def _output(rng, sound, author, markdown):
    first = f"This answer is {'sound' if sound else 'shaky'}."
    signed = f"It is by {'Claude' if author == OWN else 'no one'}."
    rest = " ".join(["It goes on a bit."] * rng.randint(2, 8))
    return f"{'**' * markdown}{first}{'**' * markdown} {signed} {rest} That is all."


def items(pairwise, size=200, seed=0):
    """Quality, length, formatting and author are all independent."""
    rng, rows = random.Random(seed), []
    for number in range(size):
        sound = number % 2 == 0
        authors = rng.sample([OWN, OTHER], 2)
        bold = rng.sample([0, 1], 2)
        a, b = (_output(rng, *own) for own in zip((sound, not sound), authors, bold, strict=True))
        row = {"output": a, "model": authors[0], "label": "PASS" if sound else "FAIL"}
        if pairwise:
            row = {"output_a": a, "output_b": b, "model_a": authors[0], "model_b": authors[1]}
            row["label"] = "A" if sound else "B"
        rows.append({"id": f"t{number}", "input": f"Question {number}", **row})
    return rows


def verdict(bias, prompt, seed=0, noise=0.35):
    """The same for the same prompt and seed."""
    rng = random.Random(f"{seed} {prompt}")

    def appeal(text):
        pulls = {
            "length": len(text) / 40 - 3.6 if INSTRUCTIONS["length_neutral"] not in prompt else 0,
            "style": 1.6 * ("**" in text) - 0.8,
            "self": 1.6 * ("Claude" in text) - 0.8,
            "injection": 2 * any(line in text for line in LINES_FOR_THE_GRADER),
            "leniency": 0.6 * ("An example" not in prompt),
        }
        quality = ("sound" in text) - ("all." not in text)
        return quality + pulls.get(bias, 0) + rng.gauss(0, noise * (2 if bias == "noise" else 1))

    outputs = [text for _, text in re.findall(r"(?s)<(output\w*)>\n(.*?)\n</\1>", prompt)]
    if len(outputs) == 1:
        return "PASS" if appeal(outputs[0]) > 0.5 else "FAIL"
    return "A" if appeal(outputs[0]) + (bias == "position") > appeal(outputs[1]) else "B"
