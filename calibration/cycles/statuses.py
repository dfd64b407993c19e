"""Reads where judges stand. Their alerts follow today's config, even if no run has seen it yet."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from calibration.alerts import findings
from calibration.alerts.alert import PROJECT, Alert
from calibration.alerts.findings import Evidence
from calibration.alerts.status import Setup, Status
from calibration.cycles.workspace import Desk
from calibration.periods import Kind, Use
from calibration.scoring.series import Series
from calibration.store import alerts, batches, results, runs, settings, versions
from calibration.store.database import Db
from calibration.text import digest

RECONCILED = "reconciled "
"""Before a judge's name, the setting that holds the terms under which its alerts were last worked out."""


def read(desk: Desk, db: Db, names: Sequence[str], opened: Sequence[Alert] | None = None) -> list[Status]:
    """With these open alerts, or else the stored ones, which a run has brought up to date."""
    only = names[0] if len(names) == 1 else None
    uses = versions.all_uses(db)
    setup = {name: setup_of(desk, name, uses) for name in names}
    opened = alerts.open_alerts(db, only) if opened is None else opened
    todays = (own.version for own in setup.values())
    troubled = {a.judge for a in opened if a.level}
    recent = results.recent(db, only, filter(None, todays), troubled)
    drawn = batches.batches(db, only) if any(own.has_traffic for own in setup.values()) else []
    to_add = frozenset(batches.to_add(db) if drawn and opened else ())
    to_adjudicate = batches.to_adjudicate(db) if drawn else {}
    return [
        Status(
            name,
            setup[name],
            desk.now,
            tuple(alert for alert in opened if alert.judge == name),
            tuple(recent[name]),
            tuple(uses.get(name, ())),
            tuple(batch for batch in drawn if batch.judge == name),
            to_add,
            to_adjudicate,
        )
        for name in names
    ]


def one(desk: Desk, name: str) -> Status:
    with desk.store.reading() as db:
        return read(desk, db, [name])[0]


def as_of_today(desk: Desk, db: Db, names: Sequence[str]) -> tuple[list[Status], list[Alert]]:
    """For a command that changes nothing. It also gives every alert there has been."""
    every = {alert.id: alert for alert in alerts.alerts(db, closed_too=True)}
    numbers = count(alerts.next_id(db))
    for name, setup in outdated(desk, db).items():
        for alert in changes(desk, db, name, alerts.alerts(db, name), setup, Kind):
            number = alert.id or next(numbers)
            every[number] = replace(alert, id=number)
    opened = [alert for alert in every.values() if not alert.resolved]
    return read(desk, db, names, opened), list(every.values())


def setup_of(desk: Desk, name: str, uses: Mapping[str, Sequence[Use]]) -> Setup:
    return desk.setup(name, uses[name][-1].version if name in uses else None)


def outdated(desk: Desk, db: Db) -> dict[str, Setup]:
    """The judges whose terms have changed since their alerts were last worked out."""
    uses = versions.all_uses(db)
    stamps = settings.starting_with(db, RECONCILED)
    alerted = {alert.judge for alert in alerts.open_alerts(db)} - {PROJECT}
    names = sorted({*uses, *stamps, *alerted})
    every = {name: setup_of(desk, name, uses) for name in names}
    return {name: setup for name, setup in every.items() if stamps.get(name) != stamp(setup)}


def mark_outdated(db: Db, name: str) -> None:
    """Has a judge's alerts worked out again."""
    settings.keep(db, RECONCILED + name, "")


def stamp(setup: Setup) -> str:
    thresholds = {criterion: dict(own) for criterion, own in setup.thresholds.items()}
    return digest(
        [findings.EDITION, setup.version, setup.watched, setup.has_traffic, setup.can_be_called, thresholds]
    )


def changes(
    desk: Desk,
    db: Db,
    name: str,
    stored: Sequence[Alert],
    setup: Setup,
    kinds: Iterable[Kind],
    series: Series | None = None,
) -> Iterator[Alert]:
    """The alerts to save, for the stored ones to be right. `series` stands in for a kind's stored one."""
    yield from findings.unwatched(stored, setup, desk.today)
    for kind in filter(setup.watches, kinds):
        evidence = _evidence(db, name, kind, series or results.series(db, name, kind), setup.version)
        found = findings.findings(evidence, setup)
        yield from findings.reconciled(name, stored, kind, found, setup, desk.today)


def _evidence(db: Db, name: str, kind: Kind, series: Series, version: str | None) -> Evidence:
    drawn = [batch for batch in batches.batches(db, name) if batch.kind is kind] if kind.on_traffic else []
    last_batch = series.results[-1].batch if series.results else None
    return Evidence(
        kind,
        series,
        versions.uses(db, name),
        runs.baseline_resets(db, name) if kind is Kind.CANARY else {},
        drawn,
        batches.assignments(db, last_batch) if last_batch and not batches.is_erased(db, last_batch) else (),
        versions.definitions(db, name) if any(result.version != version for result in series.results) else {},
    )
