"""Where judges stand, in Prometheus's text format."""

from collections.abc import Iterator
from datetime import date, datetime, time
from pathlib import Path
from zoneinfo import ZoneInfo

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from calibration.alerts.alert import PROJECT
from calibration.alerts.status import Status
from calibration.commands import by_hand
from calibration.cycles.job import Problem
from calibration.cycles.outcome import Outcome
from calibration.cycles.startup import opened
from calibration.errors import JudgewatchError
from calibration.logs import log

_JUDGE, _SERIES = ("judge",), ("judge", "criterion", "kind")
_GAUGES = {
    "level": (_JUDGE, "0 ok, 1 watch, 2 investigate, 3 recalibrate, 4 rebuild; NaN if unknown."),
    "open_alerts": (_JUDGE, "The alerts that are open."),
    "stalled": (_JUDGE, "1 if a failure keeps a cycle from running."),
    "last_success_timestamp_seconds": (
        _JUDGE,
        "The start of the day of its last good run; 0 if it had none.",
    ),
    "kappa": (_SERIES, "Cohen's kappa in the last cycle."),
    "kappa_low": (_SERIES, "The lower end of its 95% interval."),
    "kappa_high": (_SERIES, "The upper end of its 95% interval."),
    "problems": ((), "Faults of the whole project, such as messages that were not sent."),
}


def metrics(folder: Path | None, day: date | None, judges: list[str] | None) -> str:
    """A failure is a metric too, since a collector keeps its last values if the command fails."""
    try:
        with opened(folder, day) as space:
            return _exposition(by_hand.status(space, judges), space.project.config.timezone)
    except JudgewatchError as error:
        log.error("error: %s", error)
        return _exposition(Outcome(problems=[Problem(PROJECT, str(error), error.exit_status)]), "UTC")


def _exposition(outcome: Outcome, timezone: str) -> str:
    registry = CollectorRegistry()
    gauges = {
        name: Gauge(name, meaning, labels, namespace="judgewatch", registry=registry)
        for name, (labels, meaning) in _GAUGES.items()
    }
    gauges["problems"].set(len(outcome.problems))
    for status in outcome.statuses:
        for name, labels, value in _samples(status, ZoneInfo(timezone)):
            gauges[name].labels(status.judge, *labels).set(value)
    return generate_latest(registry).decode().rstrip("\n")


def _samples(status: Status, zone: ZoneInfo) -> Iterator[tuple[str, tuple[str, ...], float]]:
    last_good = max((result.date for result in status.results if result.sound), default=None)
    yield "level", (), status.level.rank if status.level else float("nan")
    yield "open_alerts", (), len(status.alerts)
    yield "stalled", (), status.stalled
    yield (
        "last_success_timestamp_seconds",
        (),
        datetime.combine(last_good, time(), zone).timestamp() if last_good else 0,
    )
    for result in status.latest:
        is_todays = result.version not in status.earlier_versions and not status.is_outdated(result)
        if (kappa := result.kappa) and is_todays:
            for name, value in {
                "kappa": kappa.value,
                "kappa_low": kappa.low,
                "kappa_high": kappa.high,
            }.items():
                yield name, (result.criterion, result.kind), value
