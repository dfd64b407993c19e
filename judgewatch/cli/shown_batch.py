"""A batch as the commands show it, in text and in JSON."""

from dataclasses import dataclass

from calibration.cycles.workspace import Workspace
from calibration.scoring.batch import Batch


@dataclass(frozen=True)
class ShownBatch:
    batch: Batch
    files: list[str]
    notes: list[str]

    @classmethod
    def of(cls, space: Workspace, batch: Batch) -> "ShownBatch":
        paths = (space.root / batch.folder).glob("[!.~]*")
        files = sorted(str(path) for path in paths if path.suffix in (".html", ".xlsx", ".txt"))
        caveat = batch.caveat(space.setup(batch.judge, None).version)
        return cls(batch, files, [*filter(None, [caveat]), *batch.notes])
