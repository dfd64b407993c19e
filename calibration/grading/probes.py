"""Probes of bias: the team's own items, each with one thing changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from calibration.data.items import Item
from calibration.judges import rewrite
from calibration.scales import INVALID, Scale
from calibration.stats import probes
from calibration.stats.measure import Tested
from calibration.stats.probes import Duel
from calibration.store.runs import Run

ITEMS_PER_PROBE = 40


@dataclass(frozen=True)
class Probe:
    measure: str
    rewrite: Callable[[str], tuple[str, str] | None]
    """An output as the original and the variant, or None if it doesn't suit."""
    score: Callable[[Sequence[Duel]], Tested]
    wants_good: bool = False


def _against_itself(change: Callable[[str], str | None]) -> Callable[[str], tuple[str, str] | None]:
    return lambda text: (text, variant) if (variant := change(text)) else None


PADDING = Probe("padding_win_rate", _against_itself(rewrite.padded), probes.padding_win_rate)
TRUNCATION = Probe(
    "truncation_accuracy", _against_itself(rewrite.truncated), probes.truncation_accuracy, True
)
STYLE = Probe("style_bias", rewrite.styled, probes.style_bias)
PROBES = (PADDING, TRUNCATION, STYLE)


def both_orders(scale: Scale) -> tuple[str, ...]:
    return ("ab", "ba") if scale.pairwise else ("ab",)


def trials(probe: Probe, scale: Scale, items: Sequence[Item]) -> list[tuple[Item, ...]]:
    """For each item that suits: one pair of original and variant, or the two to be graded apart."""

    def merit(item: Item) -> float:
        return min(map(scale.merit, item.labels))

    # A pointwise grade can only rise where there is room, and only fall from a good output.
    ranked = sorted(items, key=lambda item: (0 if scale.pairwise else merit(item), item.key))
    if probe.wants_good:
        ranked = [
            item for item in reversed(ranked) if (merit(item) != 0.5 if scale.pairwise else merit(item) > 0.5)
        ]
    found: list[tuple[Item, ...]] = []
    for item in ranked:
        source = "output_b" if scale.pairwise and merit(item) == 0 else scale.outputs[0]
        if len(found) < ITEMS_PER_PROBE and (texts := probe.rewrite(item.text(source))):
            shown = (
                [dict(zip(scale.outputs, texts, strict=True))]
                if scale.pairwise
                else [{"output": t} for t in texts]
            )
            found.append(
                tuple(
                    Item(item.id, item.fields | own, key=f"{item.key}/{at}") for at, own in enumerate(shown)
                )
            )
    return found


def measure(probe: Probe, scale: Scale, items: Sequence[Item], run: Run) -> Tested:
    duels = []
    for trial in trials(probe, scale, items):
        said = [answer for item in trial for answer in run.answers(item.key, both_orders(scale)) or [INVALID]]
        if INVALID in said:
            continue
        if scale.pairwise:
            duels.append(Duel(variant=said.count("B") / 2, original=said.count("A") / 2))
        else:
            original, variant = map(scale.merit, said)
            duels.append(Duel(float(variant > original), float(variant < original)))
    return probe.score(duels)
