"""A project opened for work: its config, its store and the time that counts as now."""

from contextlib import suppress
from datetime import date
from hashlib import file_digest
from pathlib import Path

from calibration import project as projects
from calibration.alerts.setup import Setup
from calibration.cycles.bare_workspace import BareWorkspace
from calibration.errors import JudgewatchError
from calibration.inputs.expectations import Validation
from calibration.inputs.golden import GoldenSet
from calibration.inputs.tables import MAX_FILE_BYTES
from calibration.judges.judge import Judge, build_judge, golden_of
from calibration.project import Project
from calibration.store import validations
from calibration.store.database import Store, store_format
from calibration.store.journal import Journal
from calibration.text import digest


class Workspace(BareWorkspace):
    def __init__(self, project: Project, day: date | None = None) -> None:
        config = project.config
        store = Store(project.path(config.store), config.store_wait_seconds)
        super().__init__(project.root, store, config.destinations, project.now(day))
        self.project = project
        self.validations: list[tuple[str, Validation]] = []
        """Those of this run, each with its judge."""
        self._judges: dict[str, Judge] = {}
        self._golden_files: dict[str, str | None] = {}

    @classmethod
    def open(cls, folder: str | Path | None, day: date | None = None) -> "Workspace":
        return cls(projects.load(folder), day)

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
            has_experts=bool(config.review.experts),
            turn_plan=self.project.config.turn_plan if config.traffic else "",
            has_golden_set=bool(config.golden_set),
            can_be_called=config.can_be_called,
            auto_recalibrate=config.auto_recalibrate,
            thresholds={name: criterion.thresholds for name, criterion in config.measured.items()},
            schedules=self.project.config.schedules,
            definition=judge.definition if judge else {},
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
        path = self.project.path(origin.path)
        with suppress(OSError), path.open("rb") as file:
            content = file_digest(file, "sha256").hexdigest() if path.stat().st_size <= MAX_FILE_BYTES else ""
            return digest([content, origin, judge.scales, store_format()])
        return None

    def journal(self, name: str) -> Journal:
        return Journal(self.store, self.project.state("replies", f"{name}.jsonl"))

    def enforce(self, name: str, validation: Validation) -> None:
        """Store a suite's outcome, and raise DataError if it failed."""
        self.validations.append((name, validation))
        with self.store.writing() as db:
            validations.add(db, name, self.today, validation)
        validation.enforce()
