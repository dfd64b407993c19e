"""Results and alerts as programs get them. One model serves Python, the commands' JSON and the webhook.

Messages store these too, so a new field needs a default, and none is ever renamed.
"""

from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from calibration.alerts import alert
from calibration.levels import Level
from calibration.scoring import result as scored
from calibration.stats.agreement import Interval


class _Published(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, from_attributes=True)

    @classmethod
    def _of(cls, source: object, **others: Any) -> Self:
        """With the source's attributes of the same names, but for `others`."""
        same = {name: getattr(source, name) for name in cls.model_fields.keys() - others.keys()}
        return cls.model_validate(same | others)


class Measure(_Published):
    """A figure with its 95% interval, or the `reason` why the data can't support it."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    flagged: bool
    reason: str | None
    parts: dict[str, int | float]


class Alert(_Published):
    id: str
    rule: str
    level: str | None
    detail: str
    criterion: str | None = None

    @classmethod
    def of(cls, own: alert.Alert) -> Self:
        return cls._of(own, id=str(own.id), criterion=own.criterion or None)


class Disagreement(_Published):
    id: str
    label: str
    verdict: str
    reason: str


class Comparison(_Published):
    first: str
    second: str
    n: int
    broken: tuple[str, ...]
    fixed: tuple[str, ...]
    p: float
    worse: bool
    difference: float
    low: float
    high: float
    criterion: str | None
    worsens: tuple[str, ...]

    @classmethod
    def of(cls, own: scored.Comparison) -> Self:
        worsens = tuple(own.worsens | own.losses)
        return cls._of(
            own, **_figures("difference", own.gain), criterion=own.criterion or None, worsens=worsens
        )


class Fix(_Published):
    config: str
    gain: float
    low: float
    high: float
    n: int
    extra_calls: int
    name: str
    settings: dict[str, Any]
    confirmed: bool
    worsens: tuple[str, ...]
    cost: float | None
    cost_before: float | None
    as_good_for_less: bool
    more_labels: int | None
    mends: tuple[str, ...] = ()

    @classmethod
    def of(cls, own: scored.Fix) -> Self:
        return cls._of(own, **_figures("gain", own.gain), worsens=tuple(own.worsens), mends=tuple(own.mends))


class Result(_Published):
    """An inconclusive result has no kappa, and a `reason`."""

    judge: str
    version: str | None
    kind: str
    period: str | None
    conclusive: bool
    reason: str | None
    n: int
    invalid: int
    missing: int
    agreement: float | None
    kappa: float | None
    kappa_low: float | None
    kappa_high: float | None
    plain_kappa: float | None
    level: str | None
    alerts: tuple[Alert, ...]
    measures: dict[str, Measure]
    golden_version: str | None
    tokens: int
    changes: tuple[str, ...]
    notes: tuple[str, ...]
    decision: str | None
    criterion: str | None = None
    cost: float | None = None
    cycle: bool | None = None
    decision_reason: str | None = None
    provisional: bool | None = None
    fix: Fix | None = None
    fixes: tuple[Fix, ...] = ()
    comparison: Comparison | None = None
    disagreements: tuple[Disagreement, ...] = ()
    more_labels: int | None = None

    @classmethod
    def of(
        cls, own: scored.Result, level: Level | None, alerts: Iterable[alert.Alert], kind: str | None = None
    ) -> Self:
        """`kind` names a result that belongs to no series, and so to no period."""
        score, kappa, decision = own.score, own.kappa, own.decision
        return cls._of(
            own,
            **{
                name: getattr(score, name)
                for name in ("reason", "n", "invalid", "missing", "agreement", "plain_kappa")
            },
            version=own.version or None,
            criterion=own.criterion or None,
            kind=kind or own.kind,
            period=None if kind else own.period,
            cycle=own.cycle and not kind,
            conclusive=kappa is not None,
            kappa=kappa and kappa.value,
            kappa_low=kappa and kappa.low,
            kappa_high=kappa and kappa.high,
            level=level,
            alerts=list(map(Alert.of, alerts)),
            golden_version=own.asked and own.asked.golden_version,
            decision=decision and decision.action,
            decision_reason=decision and decision.why,
            provisional=decision and decision.provisional,
            fix=Fix.of(decision.fix) if decision and decision.fix else None,
            fixes=list(map(Fix.of, own.fixes)),
            comparison=own.comparison and Comparison.of(own.comparison),
            disagreements=own.mistakes,
            more_labels=own.release and own.release.more_labels,
        )


def _figures(name: str, estimate: Interval) -> dict[str, float]:
    return {name: estimate.value, "low": estimate.low, "high": estimate.high}
