"""A batch as the commands show it, in text and in JSON."""

from dataclasses import dataclass

from calibration.cycles.workspace import Workspace
from calibration.review import links
from calibration.scoring.batch import Batch


@dataclass(frozen=True)
class ShownBatch:
    batch: Batch
    files: list[str]
    notes: list[str]
    links: dict[str, str]
    """By reviewer."""

    @classmethod
    def of(cls, space: Workspace, batch: Batch) -> "ShownBatch":
        paths = (space.root / batch.folder).glob("[!.~]*")
        files = sorted(str(path) for path in paths if path.suffix in (".html", ".xlsx", ".txt"))
        caveat = batch.caveat(space.setup(batch.judge, None).version)
        addresses = {
            name: link.address for name, link in sorted(links.of_folder(space.root, batch.folder).items())
        }
        return cls(batch, files, [*filter(None, [caveat]), *batch.notes], addresses)
