"""Length-controlled win rates: what each system would win if both outputs were equally long."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from calibration.stats.agreement import Floats, Interval
from calibration.stats.measure import Tested, Z, measured, unmeasurable

MIN_COMPARISONS = 200
SYSTEM_RIDGE = 0.01
PROMPT_RIDGE = 1.0
NEWTON_STEPS = 50


@dataclass(frozen=True)
class Comparisons:
    """Pairs as columns. `a_wins` is 0, 0.5 or 1; a prompt of 0 is an unknown one."""

    system_a: list[str]
    system_b: list[str]
    prompt: list[int]
    length_difference: Floats
    a_wins: Floats
    count: Floats


def win_rates(pairs: Comparisons) -> dict[str, Tested]:
    """A logistic fit on system, length difference and prompt, evaluated at equal length."""
    from scipy import sparse
    from scipy.sparse.linalg import splu
    from scipy.special import expit

    if pairs.count.sum() < MIN_COMPARISONS:
        reason = f"only {pairs.count.sum():.0f} comparisons between named systems; it needs {MIN_COMPARISONS}"
        return {"win_rate": unmeasurable(reason)}
    systems = sorted({*pairs.system_a, *pairs.system_b})
    a, b = np.array(pairs.system_a), np.array(pairs.system_b)
    side = np.column_stack([(a == name).astype(float) - (b == name) for name in systems])
    spread = np.sqrt(np.average(pairs.length_difference**2, weights=pairs.count)) or 1.0
    length = np.tanh(pairs.length_difference / spread)

    # A prompt's difficulty is how hard the commonest opponent is to beat on it.
    opponent = side[:, (pairs.count @ np.abs(side)).argmax()]
    met = Counter(prompt for prompt, faced in zip(pairs.prompt, opponent, strict=True) if prompt and faced)
    column = {prompt: index for index, prompt in enumerate(p for p, times in met.items() if times > 1)}
    rows = [row for row, prompt in enumerate(pairs.prompt) if prompt in column]
    places = (rows, [column[pairs.prompt[row]] for row in rows])
    prompts = sparse.csr_array((opponent[rows], places), shape=(len(a), len(column)))

    design = sparse.hstack([side, length[:, None], prompts], format="csr")
    equal_length = sparse.hstack([side, np.zeros((len(a), 1)), prompts], format="csr")
    ridge = np.array([SYSTEM_RIDGE] * (len(systems) + 1) + [PROMPT_RIDGE] * len(column))
    weights = np.zeros(len(ridge))
    for _ in range(NEWTON_STEPS):
        p = expit(design @ weights)
        curvature = design.T @ sparse.diags_array(pairs.count * p * (1 - p)) @ design
        hessian = splu(sparse.csc_array(curvature + sparse.diags_array(ridge)))
        step = hessian.solve(design.T @ (pairs.count * (pairs.a_wins - p)) - ridge * weights)
        weights += step
        if np.abs(step).max() < 1e-8:
            break

    p = expit(equal_length @ weights)
    found = {}
    for name, own in zip(systems, side.T, strict=True):
        played = pairs.count @ np.abs(own)
        signed = pairs.count * own / played
        rate = 0.5 + signed @ (p - 0.5)
        raw = 0.5 + signed @ (pairs.a_wins - 0.5)
        gradient = equal_length.T @ (signed * p * (1 - p))
        half = Z * np.sqrt(gradient @ hessian.solve(gradient))
        interval = Interval(float(rate), float(max(0, rate - half)), float(min(1, rate + half)))
        found[f"win_rate:{name}"] = measured(interval, played, raw=raw)
    return found
