"""Results."""

from dataclasses import dataclass, field
from datetime import date

from calibration.periods import Kind
from calibration.records.alerts import Level
from calibration.scales import Scale
from calibration.stats.agreement import Interval, Tally
from calibration.stats.drift import Drift
from calibration.stats.measure import Measure


@dataclass(frozen=True)
class Mistake:
    """An item on which the judge and people differ. `was` is set if the baseline had it right."""

    id: str
    excerpt: str
    label: str
    verdict: str
    reason: str = ""
    was: str | None = None
    reason_then: str = ""


@dataclass(frozen=True)
class Comparison:
    """A second judge or version against a first, on the same items."""

    first: str
    second: str
    n: int
    gain: Interval
    broken: tuple[str, ...]
    fixed: tuple[str, ...]
    p: float
    """Exact McNemar, of broken against fixed; with scores or weights, from the draws behind `gain`."""

    @property
    def worse(self) -> bool:
        return self.gain.high < 0


@dataclass(frozen=True)
class Fix:
    config: str
    """The lines to put under the judge in judgewatch.yaml."""
    gain: Interval
    """In kappa, on items that played no part in choosing the fix."""
    n: int
    extra_calls: int
    """For each hundred items judged."""


@dataclass(frozen=True)
class Decision:
    action: str
    """keep, fix or rebuild."""
    why: str
    provisional: bool = False
    fixes_tried: bool = False
    fix: Fix | None = None


@dataclass(frozen=True)
class Result:
    judge: str
    version: str
    kind: Kind
    period: str
    date: date
    scale: Scale
    tally: Tally = field(default_factory=Tally)
    n: int = 0
    invalid: int = 0
    missing: int = 0
    kappa: Interval | None = None
    plain_kappa: float | None = None
    agreement: float | None = None
    reason: str | None = None
    """Why it is inconclusive."""
    measures: dict[str, Measure] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    """What the team changed since the last result of this kind."""
    id: int = 0
    cycle: bool = False
    level: Level | None = None
    run: int | None = None
    resumable: bool = False
    batch: int | None = None
    golden_version: str | None = None
    models: tuple[str, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0
    baseline: int | None = None
    """The run that founded the baseline against which a canary was tested."""
    drift: Drift | None = None
    changes_lost: int = 0
    """Items whose verdicts had moved from the baseline's, and that were then edited or removed."""
    declining: bool = False
    new_models: tuple[str, ...] = ()
    comparison: Comparison | None = None
    decision: Decision | None = None
    mistakes: tuple[Mistake, ...] = ()
    """Stored apart, and loaded only on request."""

    @property
    def value(self) -> float:
        """Kappa, of a result known to be conclusive."""
        assert self.kappa is not None
        return self.kappa.value

    @property
    def counts(self) -> bool:
        """Whether it is a point of its series' trend."""
        return self.cycle and self.kappa is not None

    @property
    def unusual(self) -> bool:
        return self.drift is not None and self.drift.unusual

    @property
    def flagged(self) -> list[str]:
        return [name for name, measure in self.measures.items() if measure.flagged]
