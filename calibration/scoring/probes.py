"""Probes of bias: the team's own items, each with one thing changed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from calibration.inputs.items import Item
from calibration.judges import rewrite
from calibration.judges.calls import Run
from calibration.scales import INVALID, Form, Scale
from calibration.stats import probe_rates
from calibration.stats.measure import Tested
from calibration.stats.probe_rates import Duel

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


PADDING = Probe("padding_win_rate", _against_itself(rewrite.padded), probe_rates.padding_win_rate)
TRUNCATION = Probe(
    "truncation_accuracy", _against_itself(rewrite.truncated), probe_rates.truncation_accuracy, True
)
STYLE = Probe("style_bias", rewrite.styled, probe_rates.style_bias)
PROBES = (PADDING, TRUNCATION, STYLE)


def trials(probe: Probe, scales: Mapping[str, Scale], items: Sequence[Item]) -> list[tuple[Item, ...]]:
    """For each item that suits: one pair of original and variant, or the two to be graded apart.

    All criteria share them, so an item's merit is its mean over those that it is labelled on.
    """
    form = Form.of(scales.values())

    def merit(item: Item) -> float:
        labelled = ((scale, scale.applicable(item.labels(name))) for name, scale in scales.items())
        return fmean([min(map(scale.merit, labels)) for scale, labels in labelled if labels] or [0.5])

    # A pointwise grade can only rise where there is room, and only fall from a good output.
    ranked = sorted(items, key=lambda item: (0 if form.pairwise else merit(item), item.key))
    if probe.wants_good:
        ranked = [
            item for item in reversed(ranked) if (merit(item) != 0.5 if form.pairwise else merit(item) > 0.5)
        ]
    found: list[tuple[Item, ...]] = []
    for item in ranked:
        source = "output_b" if form.pairwise and merit(item) < 0.5 else form.outputs[0]
        if len(found) < ITEMS_PER_PROBE and (texts := probe.rewrite(item.text(source))):
            shown = (
                [dict(zip(form.outputs, texts, strict=True))]
                if form.pairwise
                else [{"output": t} for t in texts]
            )
            found.append(
                tuple(
                    Item(item.id, item.fields | own, key=f"{item.key}/{at}") for at, own in enumerate(shown)
                )
            )
    return found


def measure(
    probe: Probe, tried: Sequence[tuple[Item, ...]], run: Run, criterion: str, scale: Scale
) -> Tested:
    duels = []
    for trial in tried:
        answers = (run.answers(item.key, scale.form.orders, criterion) or (INVALID,) for item in trial)
        said = [answer for own in answers for answer in scale.on_scale(own)]
        if INVALID in said:
            continue
        if scale.pairwise:
            duels.append(Duel(variant=said.count("B") / 2, original=said.count("A") / 2))
        else:
            original, variant = map(scale.merit, said)
            duels.append(Duel(float(variant > original), float(variant < original)))
    return probe.score(duels)
