"""Results: a core that all kinds share, and a detail for each. Parts of them are stored as JSON."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from calibration.levels import Level
from calibration.periods import Kind
from calibration.scales import UNNAMED, Scale, about
from calibration.scoring.batch import Sides
from calibration.stats.agreement import (
    MIN_ITEMS,
    Cell,
    Interval,
    Tally,
    applicability,
    kappa_interval,
    table,
    weakest,
    why_unweighable,
)
from calibration.stats.drift_tests import Drift
from calibration.stats.measure import FAMILY_ERROR, Measure, sign_test
from calibration.stats.stand_in import STANDS_IN

FEW_MISTAKES = 5
REPLY_LENGTH = "reply_length"


@dataclass(frozen=True)
class Mistake:
    """An item on which the judge and people differ. `was` is set if the baseline had it right."""

    id: str
    label: str
    verdict: str
    text: str
    """The hash under which the store has the item's text. It is empty once that is erased."""
    fields: dict[str, Any] = field(default_factory=dict)
    """That text, where it is at hand."""
    seen_as: str | None = None
    """The hash of what the judge saw of it, if it was asked here."""
    reason: str = ""
    was: str | None = None
    reason_then: str = ""
    slices: tuple[str, ...] = ()
    """Those of the traffic that it was drawn from."""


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
    criterion: str = UNNAMED
    criteria: int = 1
    """How many were compared together."""
    worsens: dict[str, tuple[float, float]] = field(default_factory=dict)
    """By measure, its value before and after."""
    catches: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Of people's failures (`fail_recall`) and of what they found not applicable (`applicability`): how many
    only the first caught, and how many only the second."""

    @property
    def worse(self) -> bool:
        return (self.gain.high < 0 and self.beyond_noise) or bool(self.losses)

    @property
    def better(self) -> bool:
        """In kappa."""
        return self.gain.low > 0 and self.beyond_noise

    @property
    def losses(self) -> dict[str, tuple[int, int]]:
        """The catches that fell beyond chance. Such items may be too rare for kappa to show it."""
        return {
            name: (lost, won)
            for name, (lost, won) in self.catches.items()
            if lost > won and sign_test(lost, won) * self.criteria <= FAMILY_ERROR
        }

    @property
    def beyond_noise(self) -> bool:
        """With several criteria, one of them would often differ by chance."""
        differs = not self.gain.low <= 0 <= self.gain.high
        return differs and (self.criteria == 1 or self.p * self.criteria <= FAMILY_ERROR)


@dataclass(frozen=True)
class Fix:
    config: str
    """The lines to put under the judge in judgewatch.yaml."""
    gain: Interval
    """In kappa, on items that played no part in making the fix."""
    n: int
    extra_calls: int
    """For each hundred items judged."""
    name: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    confirmed: bool = True
    worsens: dict[str, tuple[float, float]] = field(default_factory=dict)
    """By measure, its value before and after. Another criterion's is named as `kappa.tone` is."""
    cost: float | None = None
    cost_before: float | None = None
    """Both are in dollars for a thousand items."""
    as_good_for_less: bool = False
    more_labels: int | None = None
    """About how many would settle a gain that looks real."""
    mends: dict[str, tuple[float, float]] = field(default_factory=dict)
    """By measure, its value before and after, where kappa can't show the gain."""


@dataclass(frozen=True)
class Decision:
    action: str
    """keep, fix or rebuild; or of a release, better, worse or undecided."""
    why: str
    provisional: bool = False
    fixes_tried: bool = False
    fix: Fix | None = None


@dataclass(frozen=True)
class Score:
    """How far verdicts agree with labels."""

    scale: Scale
    n: int = 0
    invalid: int = 0
    missing: int = 0
    reason: str | None = None
    """Why it is inconclusive."""
    tally: Tally = field(default_factory=Tally)
    kappa: Interval | None = None
    plain_kappa: float | None = None
    agreement: float | None = None

    @property
    def labelled(self) -> int:
        """The items, with those that people found not applicable."""
        return sum(cell.count for cell in self.tally.cells)

    @property
    def disagreements(self) -> list[Cell]:
        return [cell for cell in self.tally.cells if self.scale.verdict(cell.verdicts) not in cell.labels]

    @property
    def wrong(self) -> int:
        """The items on which the judge and people differ."""
        return sum(cell.count for cell in self.disagreements)

    @property
    def error_rate(self) -> float:
        """Their share, by weight."""
        agreement = self.agreement or 0.0
        if all(cell.applies for cell in self.tally.cells):
            return 1 - agreement
        shares = table(*applicability(self.scale, self.tally))
        return float(1 - agreement * shares[:, 0].sum() - shares[1, 1])

    @cached_property
    def weakest(self) -> "Score":
        """Itself, or the score on whether the criterion applies if that is worse. Thresholds apply to it."""
        scale, tally = weakest(self.scale, self.tally) if self.kappa else (self.scale, self.tally)
        if scale is self.scale:
            return self
        return Score(scale, tally.n, tally=tally, kappa=kappa_interval(scale, tally))


@dataclass(frozen=True)
class Asked:
    """The detail of a result for which the judge was called."""

    run: int
    golden_version: str
    resumable: bool = False
    models: tuple[str, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In dollars."""
    lacks_labels: bool = False
    """The answers were in order, and it is the labels that give no kappa."""
    same_items: bool = False
    """Whether a new golden set is still mostly the one of the result before, so that the two compare."""
    golden_file: str | None = None
    """The version of the golden set's file, before anything was left out of it."""
    code: dict[str, str] = field(default_factory=dict)
    """The hash of each of the project's files that a Python judge had loaded."""
    edited: tuple[str, ...] = ()
    """Those that differ from the result before."""


@dataclass(frozen=True)
class Canary(Asked):
    baseline: int | None = None
    """The run that founded the baseline against which it was tested."""
    drift: Drift | None = None
    pooled: Drift | None = None
    """The last few cycles together, if they are unusual."""
    smallest_fall: float | None = None
    """In kappa, that this golden set and this judge's noise can show."""
    changes_lost: int = 0
    """Items whose verdicts had moved from the baseline's, and that were then edited or removed."""
    declining: bool = False
    new_models: tuple[str, ...] = ()

    @property
    def unusual(self) -> bool:
        return self.drift is not None and self.drift.unusual


@dataclass(frozen=True)
class Recalibration(Asked):
    comparison: Comparison | None = None
    fixes: tuple[Fix, ...] = ()
    fixes_from: datetime.date | None = None
    """The day of an earlier search, if its fixes still stand."""
    decision: Decision | None = None


@dataclass(frozen=True)
class Review:
    """The detail of a result from a batch that people labelled."""

    batch: int
    decision: Decision | None = None


@dataclass(frozen=True, kw_only=True)
class Release(Review):
    sides: Sides
    more_labels: int | None = None
    """About how many would settle it."""
    awaits_labels: bool = False
    short_side: str = ""
    """The release that had too few items for its half, if either."""


@dataclass(frozen=True)
class Result:
    judge: str
    version: str
    kind: Kind
    date: datetime.date
    score: Score
    detail: Asked | Review | None = None
    measures: dict[str, Measure] = field(default_factory=dict)
    mistakes: tuple[Mistake, ...] = ()
    """Stored apart, and loaded only on request."""
    notes: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    """What the team changed since the last result of this kind."""
    id: int = 0
    cycle: bool = False
    level: Level | None = None
    criterion: str = UNNAMED
    criteria: int = 1
    """How many were measured together. They share the judge's budget for false alerts."""

    @property
    def period(self) -> str:
        return self.kind.period(self.date)

    @property
    def kappa(self) -> Interval | None:
        return self.score.kappa

    @property
    def estimate(self) -> Interval:
        """The kappa that the thresholds apply to, of a result known to be conclusive."""
        assert self.score.weakest.kappa is not None
        return self.score.weakest.kappa

    @property
    def value(self) -> float:
        return self.estimate.value

    @property
    def errs_on_what_applies(self) -> bool:
        """Whether `estimate` is the kappa on whether the criterion applies."""
        return self.score.weakest is not self.score

    @property
    def counts(self) -> bool:
        """Whether it is a point of its series' trend."""
        return self.cycle and self.kappa is not None

    @property
    def sound(self) -> bool:
        """Whether it has a kappa, or is a canary that was tested for drift while its labels are awaited."""
        return self.kappa is not None or (
            isinstance(self.detail, Canary) and self.detail.baseline is not None
        )

    @property
    def had_nothing_to_show(self) -> bool:
        """Whether a batch has no kappa only because people and the judge alike gave next to one answer."""
        tally = self.score.tally
        is_whole = tally.n >= MIN_ITEMS and not why_unweighable(tally)
        return bool(self.batch) and not self.kappa and is_whole and self.score.wrong < FEW_MISTAKES

    @property
    def place(self) -> tuple[str, object] | None:
        """A later result in the same place supersedes it."""
        what = self.period if self.kind is Kind.OUTSIDE else self.batch
        return (self.criterion, what) if what else None

    @property
    def flagged(self) -> list[str]:
        return [name for name, measure in self.measures.items() if measure.flagged]

    @property
    def length_moved(self) -> float:
        """How far the log of its replies' length is from the baseline's, if that is unusual; and else 0."""
        measure = self.measures.get(REPLY_LENGTH)
        return (measure.value or 0.0) if measure and measure.flagged else 0.0

    @property
    def is_as_good_as_people(self) -> bool:
        measure = self.measures.get("as_good_as_people")
        return measure is not None and (measure.value or 0.0) >= STANDS_IN

    @property
    def asked(self) -> Asked | None:
        return self.detail if isinstance(self.detail, Asked) else None

    @property
    def canary(self) -> Canary:
        """The detail of a result known to be a canary's."""
        assert isinstance(self.detail, Canary)
        return self.detail

    @property
    def release(self) -> Release | None:
        return self.detail if isinstance(self.detail, Release) else None

    @property
    def batch(self) -> int | None:
        return self.detail.batch if isinstance(self.detail, Review) else None

    @property
    def comparison(self) -> Comparison | None:
        return self.detail.comparison if isinstance(self.detail, Recalibration) else None

    @property
    def decision(self) -> Decision | None:
        return self.detail.decision if isinstance(self.detail, Recalibration | Review) else None

    @property
    def fixes(self) -> tuple[Fix, ...]:
        return self.detail.fixes if isinstance(self.detail, Recalibration) else ()

    @property
    def fixes_date(self) -> datetime.date:
        return (isinstance(self.detail, Recalibration) and self.detail.fixes_from) or self.date

    @property
    def cost(self) -> float | None:
        return self.asked.cost if self.asked else None

    @property
    def tokens(self) -> int:
        return self.asked.input_tokens + self.asked.output_tokens if self.asked else 0

    def files_edited_since(self, earlier: "Result") -> list[str]:
        """A file that only one of them loaded says nothing: an edit of another file brought that about."""
        then, now = (one.asked.code if one.asked else {} for one in (earlier, self))
        return sorted(name for name in then.keys() & now.keys() if then[name] != now[name])

    def with_detail(self, **changes: Any) -> "Result":
        assert self.detail
        return replace(self, detail=replace(self.detail, **changes))

    def with_notes(self, *notes: str) -> "Result":
        return replace(self, notes=(*self.notes, *notes))


def failures(results: Sequence[Result]) -> list[tuple[str, str]]:
    """Why results of one run or batch are inconclusive, by criterion. If all are, that is one failure."""
    failed = [(result.criterion, result.score.reason or "") for result in results if not result.sound]
    if failed and len(failed) == len(results):
        criterion, reason = failed[0]
        return [(UNNAMED, reason if len({why for _, why in failed}) == 1 else about(criterion, reason))]
    return failed


def edit_of(files: Sequence[str]) -> str:
    """As one of a result's `changes`."""
    return f"an edit of {', '.join(files)}"


def as_seen(note: str, swapped: bool) -> str:
    """A note on a pair speaks of the sides that its writer saw."""
    return f"{note} (A and B were shown the other way round)" if swapped else note


def reviewers_note(note: str) -> str:
    """As a line of a mistake's reason."""
    return f"Reviewer's note: {note}"
