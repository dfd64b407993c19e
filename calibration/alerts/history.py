"""All that is known of one judge. Every decision starts from it, and ends in a new one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from calibration.alerts.alert import Alert
from calibration.inputs.golden import GoldenUse
from calibration.inputs.items import Forgotten
from calibration.judges import definitions
from calibration.judges.definitions import Definition
from calibration.periods import SERIES, Kind, Turn, Use
from calibration.scoring.baseline import Reset
from calibration.scoring.batch import Batch, Sample
from calibration.scoring.result import Result
from calibration.scoring.series import Series


class Depth(IntEnum):
    """How much of a history was loaded."""

    NAMES = 0
    """Its versions and alerts."""
    RECENT = 1
    """With its last few results and batches, which is enough to say how a healthy judge stands."""
    WHOLE = 2


@dataclass(frozen=True)
class History:
    judge: str
    uses: tuple[Use, ...] = ()
    """Oldest first."""
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    """By version."""
    alerts: tuple[Alert, ...] = ()
    """Those that are not closed."""
    results: tuple[Result, ...] = ()
    """Those that nothing supersedes, in period order within each kind."""
    resets: tuple[Reset, ...] = ()
    batches: tuple[Batch, ...] = ()
    samples: Mapping[int, Sample] = field(default_factory=dict)
    """By batch, the items and labels of those that are in play."""
    batches_to_add: frozenset[int] = frozenset()
    """Those that `golden add` has yet to take."""
    golden_uses: tuple[GoldenUse, ...] = ()
    golden_additions: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """By content and criterion, the label that `golden add` last gave an item."""
    forgotten: Forgotten = field(default_factory=Forgotten)
    turns: tuple[Turn, ...] = ()
    """Oldest first."""
    depth: Depth = Depth.WHOLE

    @property
    def version(self) -> str | None:
        """The last that a run has seen."""
        return self.uses[-1].version if self.uses else None

    @property
    def open_alerts(self) -> list[Alert]:
        return [alert for alert in self.alerts if not alert.resolved]

    @property
    def former_names(self) -> dict[str, str]:
        return definitions.former_names(self.definitions.values())

    def series(self, kind: Kind) -> Series:
        """Of every version and criterion."""
        return Series(tuple(result for result in self.results if result.kind is kind))

    def with_results(self, new: Sequence[Result]) -> "History":
        """Each takes the place of one with its id, and of one that it supersedes."""
        ids, places = {one.id for one in new}, {(one.kind, one.place) for one in new if one.place}
        kept = (one for one in self.results if one.id not in ids and (one.kind, one.place) not in places)
        in_order = sorted([*kept, *new], key=lambda one: (one.period, one.batch or one.id, one.id))
        return replace(self, results=tuple(in_order))

    @property
    def checks(self) -> tuple[Batch, ...]:
        """The batches that belong to a series."""
        return tuple(batch for batch in self.batches if batch.kind in SERIES)

    def batches_of(self, kind: Kind) -> list[Batch]:
        return [batch for batch in self.batches if batch.kind is kind]

    def batches_before(self, batch: Batch, most: int) -> list[Batch]:
        """The last few of its kind and version."""
        alike = [one for one in self.batches_of(batch.kind) if one.version == batch.version]
        return [one for one in alike if one.id < batch.id][-most:]
