"""A project opened for work: its config, its store and the time that counts as now."""

import logging
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path

from calibration import project as projects
from calibration.alerts.standing import Standing
from calibration.config import Destinations
from calibration.project import Project
from calibration.store import alerts, results, versions
from calibration.store.database import Db, Store

log = logging.getLogger("judgewatch")


@dataclass(frozen=True)
class Desk:
    """All that it takes to raise an alert and send it. One can be had even when the config is broken."""

    root: Path
    store: Store
    destinations: Destinations
    now: datetime
    tried: set[int] = field(default_factory=set, kw_only=True)
    """The messages that this run has tried to send."""
    throttled: dict[object, float] = field(default_factory=dict, kw_only=True)
    """For each audience whose Slack asked for a pause, when that ends."""

    @property
    def today(self) -> date:
        return self.now.date()


@dataclass(frozen=True)
class Workspace(Desk):
    project: Project

    @classmethod
    def open(cls, folder: str | Path | None, day: date | None = None) -> "Workspace":
        return cls.of(projects.load(folder), day)

    @classmethod
    def of(cls, project: Project, day: date | None = None) -> "Workspace":
        config = project.config
        store = Store(project.path(config.store), config.store_wait_seconds)
        return cls(project.root, store, config.destinations, project.now(day), project)

    def standings(self, db: Db, names: list[str]) -> list[Standing]:
        only = names[0] if len(names) == 1 else None
        current, opened, recent = versions.current(db), alerts.open_alerts(db, only), results.recent(db, only)
        return [
            Standing(
                name,
                current.get(name),
                self.project.config.judges[name].thresholds,
                self.today,
                tuple(alert for alert in opened if alert.judge == name),
                tuple(recent[name]),
            )
            for name in names
        ]
