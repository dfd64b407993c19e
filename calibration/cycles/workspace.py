"""A project opened for work: its config, its store and the time that counts as now."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from hashlib import file_digest
from pathlib import Path

from calibration import project as projects
from calibration.alerts.alert import PROJECT
from calibration.alerts.status import Setup
from calibration.config import Destinations
from calibration.errors import JudgewatchError
from calibration.inputs.golden import GoldenSet
from calibration.inputs.items import EDITION
from calibration.judges.judge import Judge, build_judge, golden_of
from calibration.project import Project
from calibration.store.database import Store
from calibration.store.journal import Journal
from calibration.text import digest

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
    """For each audience that asked for a pause, when that ends."""

    @property
    def today(self) -> date:
        return self.now.date()

    def setup(self, name: str, last_version: str | None) -> Setup:
        return Setup(last_version, watched=name == PROJECT)


@dataclass(frozen=True)
class Workspace(Desk):
    project: Project
    _judges: dict[str, Judge] = field(default_factory=dict, kw_only=True)
    _golden_files: dict[str, str | None] = field(default_factory=dict, kw_only=True)

    @classmethod
    def open(cls, folder: str | Path | None, day: date | None = None) -> "Workspace":
        project = projects.load(folder)
        store = Store(project.path(project.config.store), project.config.store_wait_seconds)
        return cls(project.root, store, project.config.destinations, project.now(day), project)

    def judge(self, name: str) -> Judge:
        """Its files are read once, so that a run works with one version throughout."""
        if name not in self._judges:
            self._judges[name] = build_judge(self.project, name)
        return self._judges[name]

    def judge_if_whole(self, name: str) -> Judge | None:
        """A judge that can't be built is for its cycles to report."""
        with suppress(JudgewatchError, OSError):
            return self.judge(name)
        return None

    def setup(self, name: str, last_version: str | None) -> Setup:
        config = self.project.config.judges.get(name)
        if not config or not config.watched:
            return super().setup(name, last_version)
        judge = self.judge_if_whole(name)
        if name not in self._golden_files:
            self._golden_files[name] = self._golden_file(judge) if judge else None
        return Setup(
            version=judge.version if judge else last_version,
            watched=True,
            has_traffic=bool(config.traffic),
            has_golden_set=bool(config.golden_set),
            can_be_called=config.can_be_called,
            auto_recalibrate=config.auto_recalibrate,
            thresholds={name: criterion.thresholds for name, criterion in config.measured.items()},
            schedules=self.project.config.schedules,
            definition=judge.definition if judge else {},
            adds_context=bool(judge and judge.adds_context),
            golden_file=self._golden_files[name],
            config=config,
        )

    def golden(self, judge: Judge) -> GoldenSet:
        """As its file or source has it now."""
        stamp = self._golden_stamp(judge)
        golden = golden_of(self.project, judge)
        if stamp:
            self._golden_files[judge.name] = golden.version
            with suppress(OSError):
                projects.keep_state(self.root, f"golden/{judge.name}", f"{stamp} {golden.version}")
        return golden

    def _golden_file(self, judge: Judge) -> str | None:
        """Its version. The file is read only if it may have changed. A tool's API is never asked."""
        origin, stamp = judge.config.golden_set, self._golden_stamp(judge)
        if not origin or (origin.source and not stamp):
            return None
        known, _, version = (projects.kept_state(self.root, f"golden/{judge.name}") or "").partition(" ")
        with suppress(JudgewatchError):
            return version if known == stamp else self.golden(judge).version
        return "unreadable"

    def _golden_stamp(self, judge: Judge) -> str | None:
        """Changes with the file, and with how it is read. None for a set that is not one file."""
        origin = judge.config.golden_set
        if not (origin and origin.path):
            return None
        with suppress(OSError), self.project.path(origin.path).open("rb") as file:
            return digest([file_digest(file, "sha256").hexdigest(), origin, judge.scales, EDITION])
        return None

    def journal(self, name: str) -> Journal:
        return Journal(self.store, self.project.state("replies", f"{name}.jsonl"))
