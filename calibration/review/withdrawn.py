"""The labels that `golden add` wrote, and that their review no longer gives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from calibration.inputs.items import Item
from calibration.judges.judge import Judge
from calibration.scales import Form
from calibration.scoring import weighting
from calibration.scoring.batch import Sample


@dataclass(frozen=True)
class Withdrawn:
    form: Form
    labels: Mapping[tuple[str, str], str]
    """By content and criterion. They were taken back, corrected, or disputed by a second reviewer."""

    @classmethod
    def of(cls, judge: Judge, added: Mapping[tuple[str, str], str], samples: Iterable[Sample]) -> "Withdrawn":
        written = {cell: label for cell, label in added.items() if label}
        standing = set[tuple[tuple[str, str], str]]()
        for sample in samples if written else ():
            contents = {item.id: item.content for item in sample.items}
            # Labels from the traffic leave a batch unless the tool is blind, and no reviewer took those back.
            pulled = (one for one in sample.assignments if one.elsewhere and not one.saved_at)
            for answer in () if judge.config.review.blind_in_tool else pulled:
                written.pop((sample.items[answer.item].content, answer.criterion), None)
            for one in weighting.reviewed(sample):
                standing |= {
                    ((contents[one.item.id], name), label) for name, label in one.clear_labels.items()
                }
        return cls(judge.form, dict(written.items() - standing))

    def on(self, item: Item) -> list[str]:
        """The criteria. A label that was changed in the file is the team's own decision."""
        content = item.content(self.form) if self.labels else ""
        return [name for name, own in item.labelled.items() if own.final == self.labels.get((content, name))]

    def taken_from(self, item: Item) -> Item | None:
        """None if it is left with no label."""
        if not (criteria := self.on(item)):
            return item
        cleared = item.labelled | {name: replace(item.on(name), final="") for name in criteria}
        labelled = {name: own for name, own in cleared.items() if own.standing}
        return replace(item, labelled=labelled) if labelled else None
