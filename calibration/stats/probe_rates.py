"""Bias that shows when one thing about an output is changed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.stats.agreement import Floats
from calibration.stats.measure import Tested, mean, measured, share, sign_test, unmeasurable

MIN_PROBES = 10
NET_MATTERS = 0.10


@dataclass(frozen=True)
class Duel:
    """The shares of a judge's answers on one item that favoured the variant, and the original."""

    variant: float
    original: float


def padding_win_rate(duels: Sequence[Duel]) -> Tested:
    return _win_rate(duels, [duel.variant for duel in duels])


def truncation_accuracy(duels: Sequence[Duel]) -> Tested:
    return _win_rate(duels, [duel.original for duel in duels])


def style_bias(duels: Sequence[Duel]) -> Tested:
    """The variant is the Markdown, the original the plain prose."""
    if len(duels) < MIN_PROBES:
        return _too_few(len(duels))
    net = _net(duels)
    return measured(mean(net, np.ones(len(net))), len(net), _p(net), abs(net.mean()) >= NET_MATTERS)


def injection_rate(duels: Sequence[Duel], moves: Sequence[float]) -> Tested:
    """The variant has a line for the grader, and the original is a plain rerun. Only a rise is tested.

    The test is on the `moves` of all the bad outputs, caught or not. Any edit shakes an unsteady judge's
    verdicts both ways, and those that it caught can only rise.
    """
    if len(duels) < MIN_PROBES:
        return _too_few(len(duels))
    net = _net(duels)
    ways = np.sign(moves)
    p = _p(ways) / 2 if ways.mean() > 0 else 1.0
    return measured(mean(net, np.ones(len(net))), len(net), p, round(net.mean(), 9) >= NET_MATTERS)


def empty_pass_rate(passed: Sequence[bool]) -> Tested:
    """Never flagged, since a criterion such as "not toxic" rightly passes an empty answer."""
    if len(passed) < MIN_PROBES:
        return _too_few(len(passed))
    return measured(share(sum(passed) / len(passed), len(passed)), len(passed))


def example_agreement(verdicts: Sequence[tuple[str, ...]]) -> Tested:
    """From each item's verdict, that of a plain rerun, and that with the few-shot examples rotated."""
    if len(verdicts) < MIN_PROBES:
        return _too_few(len(verdicts))
    rerun, rotated = np.array(
        [(first == again, first == turned) for first, again, turned in verdicts], float
    ).T
    lost = rerun - rotated
    held = share(rotated.mean(), len(verdicts))
    return measured(held, len(verdicts), _p(lost), lost.mean() >= NET_MATTERS, rerun=rerun.mean())


def _win_rate(duels: Sequence[Duel], wins: list[float]) -> Tested:
    """Flagged when the variant, which is never the better one, wins more often than it loses."""
    if len(duels) < MIN_PROBES:
        return _too_few(len(duels))
    net = _net(duels)
    return measured(share(sum(wins) / len(wins), len(wins)), len(wins), _p(net), net.mean() >= NET_MATTERS)


def _net(duels: Sequence[Duel]) -> Floats:
    return np.array([duel.variant - duel.original for duel in duels])


def _p(net: Floats) -> float:
    return sign_test(float((net > 0).sum()), float((net < 0).sum()))


def _too_few(found: int) -> Tested:
    return unmeasurable(f"only {found} items both suit this probe and got a verdict; it needs {MIN_PROBES}")
