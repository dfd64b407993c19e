"""Results and alerts as programs get them: from Python, in the commands' JSON, and by webhook."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

from calibration.alerts.alert import Alert as OwnAlert
from calibration.alerts.alert import Level
from calibration.scoring.result import Result as OwnResult


@dataclass(frozen=True)
class Measure:
    """A figure with its 95% interval, or the `reason` why the data can't support it."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    flagged: bool
    reason: str | None
    parts: dict[str, float]


@dataclass(frozen=True)
class Alert:
    id: str
    rule: str
    level: str | None
    detail: str
    criterion: str | None = None


@dataclass(frozen=True)
class Result:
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


def public_alert(alert: OwnAlert) -> Alert:
    return Alert(
        str(alert.id),
        alert.rule.value,
        alert.level and alert.level.value,
        alert.detail,
        alert.criterion or None,
    )


def public_result(
    result: OwnResult,
    level: Level | None,
    alerts: Iterable[OwnAlert],
    kind: str | None = None,
) -> Result:
    """`kind` names a result that belongs to no series, and so to no period."""
    kappa = result.kappa
    return Result(
        judge=result.judge,
        version=result.version or None,
        kind=kind or result.kind.value,
        period=None if kind else result.period,
        conclusive=kappa is not None,
        reason=result.score.reason,
        n=result.score.n,
        invalid=result.score.invalid,
        missing=result.score.missing,
        agreement=result.score.agreement,
        kappa=kappa.value if kappa else None,
        kappa_low=kappa.low if kappa else None,
        kappa_high=kappa.high if kappa else None,
        plain_kappa=result.score.plain_kappa,
        level=level and level.value,
        alerts=tuple(map(public_alert, alerts)),
        measures={
            name: Measure(*(getattr(measure, one.name) for one in fields(Measure)))
            for name, measure in result.measures.items()
        },
        golden_version=result.asked.golden_version if result.asked else None,
        tokens=result.tokens,
        cost=result.cost,
        changes=result.changes,
        notes=result.notes,
        decision=result.decision.action if result.decision else None,
        criterion=result.criterion or None,
    )
