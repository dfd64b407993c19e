"""Results, standings and batches as JSON. Released keys must stay."""

from dataclasses import asdict
from typing import Any

from calibration.alerts.alert import Alert
from calibration.alerts.diagnosis import diagnose
from calibration.alerts.published import public_alert
from calibration.alerts.status import Status
from calibration.alerts.story import story
from calibration.cycles.delivery import Outcome
from calibration.cycles.workspace import Workspace
from calibration.scales import UNNAMED
from calibration.scoring.batch import Batch
from calibration.scoring.result import Comparison, Fix, Result
from judgewatch._types import public_outcome


def outcome_document(space: Workspace, outcome: Outcome) -> dict[str, Any]:
    public = public_outcome(outcome)
    return {
        "results": [
            asdict(one) | _more(own) for one, own in zip(public.results, outcome.results, strict=True)
        ],
        "judges": list(map(_status_document, outcome.statuses)),
        "batches": [_batch_document(space, batch) for batch in outcome.batches],
        "errors": public.errors,
    }


def alert_document(alert: Alert) -> dict[str, Any]:
    shown = ("version", "opened", "resolved", "silenced_until", "silence_reason")
    return (
        asdict(public_alert(alert))
        | {"judge": alert.judge or None}
        | {name: getattr(alert, name) for name in shown}
    )


def comparison_document(comparison: Comparison | None) -> dict[str, Any] | None:
    if comparison is None:
        return None
    gain = comparison.gain
    shown = {
        name: getattr(comparison, name) for name in ("first", "second", "n", "broken", "fixed", "p", "worse")
    }
    return shown | {
        "difference": gain.value,
        "low": gain.low,
        "high": gain.high,
        "criterion": comparison.criterion or None,
        "worsens": list(comparison.worsens | comparison.losses),
    }


def _more(result: Result) -> dict[str, Any]:
    """What the JSON has beyond the Python type."""
    decision = result.decision
    fix = result.decision and result.decision.fix
    disagreements = [
        {"id": m.id, "label": m.label, "verdict": m.verdict, "reason": m.reason} for m in result.mistakes
    ]
    return {
        "cycle": result.cycle,
        "decision_reason": decision and decision.why,
        "provisional": decision and decision.provisional,
        "fix": fix and _fix_document(fix),
        "fixes": list(map(_fix_document, result.fixes)),
        "comparison": comparison_document(result.comparison),
        "disagreements": disagreements,
    }


def _fix_document(fix: Fix) -> dict[str, Any]:
    figures = {
        "gain": fix.gain.value,
        "low": fix.gain.low,
        "high": fix.gain.high,
        "worsens": list(fix.worsens),
    }
    return asdict(fix) | figures


def _status_document(status: Status) -> dict[str, Any]:
    told, diagnosis = story(status), diagnose(status)
    return {
        "judge": status.judge,
        "version": status.version,
        "level": status.level,
        "summary": told.summary,
        "alerts": list(map(alert_document, status.alerts)),
        "diagnosis": diagnosis
        and {
            "cause": diagnosis.cause,
            "evidence": diagnosis.evidence,
            "criterion": diagnosis.criterion or None,
        },
        "next": told.step.command,
    }


def batch_files(space: Workspace, batch: Batch) -> list[str]:
    return sorted(
        str(path)
        for path in (space.root / batch.folder).glob("[!.~]*")
        if path.suffix in (".html", ".xlsx", ".txt")
    )


def batch_notes(space: Workspace, batch: Batch) -> list[str]:
    return [*filter(None, [batch.caveat(space.setup(batch.judge, None).version)]), *batch.notes]


def _batch_document(space: Workspace, batch: Batch) -> dict[str, Any]:
    shown = ("judge", "version", "kind", "period", "due")
    traffic = {question.name: question.traffic for question in batch.questions}
    return {name: getattr(batch, name) for name in shown} | {
        "traffic": traffic.get(UNNAMED, traffic),
        "notes": batch_notes(space, batch),
        "files": batch_files(space, batch),
    }
