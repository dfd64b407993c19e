"""Results, standings and batches as JSON. Released keys must stay."""

from collections.abc import Sequence
from typing import Any

from calibration.alerts import published
from calibration.alerts.alert import Alert
from calibration.alerts.diagnosis import diagnose
from calibration.alerts.status import Status
from calibration.alerts.story import story
from calibration.commands.compare import Compared, worst_of
from calibration.cycles.outcome import Outcome
from calibration.scales import UNNAMED
from calibration.scoring.patterns import Pattern
from judgewatch._types import public_outcome
from judgewatch.cli.shown_batch import ShownBatch


def outcome_document(outcome: Outcome, batches: Sequence[ShownBatch]) -> dict[str, Any]:
    public = public_outcome(outcome)
    return {
        "results": public.results,
        "judges": list(map(_status_document, outcome.statuses)),
        "batches": list(map(_batch_document, batches)),
        "errors": public.errors,
    }


def comparison_document(every: Sequence[Compared]) -> dict[str, Any]:
    paired = [one for found in every for one in found.comparisons.values() if one]
    worst = worst_of(paired)
    return {
        "results": [
            published.Result.of(one, None, (), "compare") for found in every for one in found.results
        ],
        "comparison": worst and published.Comparison.of(worst),
        "comparisons": list(map(published.Comparison.of, paired)),
    }


def alert_document(alert: Alert) -> dict[str, Any]:
    shown = ("version", "opened", "resolved", "silenced_until", "silence_reason")
    return (
        published.Alert.of(alert).model_dump()
        | {"judge": alert.judge or None}
        | {name: getattr(alert, name) for name in shown}
    )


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
        "patterns": list(map(_pattern_document, status.patterns)),
        "next": told.step.command,
    }


def _pattern_document(pattern: Pattern) -> dict[str, Any]:
    found = {
        "criterion": pattern.criterion or None,
        "phrase": pattern.phrase,
        "in_mistakes": len(pattern.ids),
    }
    return found | {name: getattr(pattern, name) for name in ("mistakes", "in_others", "others")}


def _batch_document(shown: ShownBatch) -> dict[str, Any]:
    batch = shown.batch
    traffic = {question.name: question.traffic for question in batch.questions}
    own = {name: getattr(batch, name) for name in ("judge", "version", "kind", "period", "due")}
    return own | {
        "traffic": traffic.get(UNNAMED, traffic),
        "notes": shown.notes,
        "files": shown.files,
        "links": shown.links,
    }
