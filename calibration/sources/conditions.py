"""Which of a source's traces and scores `where` keeps."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from calibration.inputs.tables import value_at, ways_to
from calibration.sources.records import Record
from calibration.text import cell_text, column_key, fold

VALUES_SHOWN = 10


@dataclass
class Conditions:
    wanted: Mapping[str, Sequence[str]]
    """By path, the values to keep."""
    unwanted: Mapping[str, Sequence[str]]
    seen: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By path, some of the values that it had."""

    def test(self, record: Record) -> tuple[bool, int]:
        """Whether it fits as far as it goes, and a bit for each wanted path that it lacks."""
        if not (self.wanted or self.unwanted):
            return True, 0
        cells = {column_key(key): cell for key, cell in record.items()}
        values = {
            path: cell_text(value_at(ways_to(path, tuple(cells)), cells))
            for path in {*self.wanted, *self.unwanted}
        }
        values = {path: value for path, value in values.items() if value}
        for path, value in values.items():
            if len(self.seen[path]) < VALUES_SHOWN and value not in self.seen[path]:
                self.seen[path].append(value)
        fits = all(self._fits(path, fold(value)) for path, value in values.items())
        return fits, sum(1 << at for at, path in enumerate(self.wanted) if path not in values)

    def _fits(self, path: str, value: str) -> bool:
        return (
            value in map(fold, self.wanted[path]) if path in self.wanted else value not in self.unwanted[path]
        )
