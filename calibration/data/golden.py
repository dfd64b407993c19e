"""Golden sets: fixed labelled items, versioned by their content."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from calibration.data.items import Item, content_hash, item_fields
from calibration.data.tables import Columns, Table, cell_text, read_table
from calibration.errors import DataError
from calibration.scales import Scale
from calibration.text import count, digest

MAX_ROWS = 20_000
ADVISED_SIZE = 100
ADVISED_COMMONEST_SHARE = 0.8


@dataclass(frozen=True)
class GoldenSet:
    """A golden set as it was read. Its labels are on the scale only once it has passed its suite."""

    file: str
    version: str
    columns: tuple[str, ...]
    items: tuple[Item, ...]
    rows: tuple[int, ...]
    """The row in the file of each item."""
    unlabelled: tuple[int, ...]

    def warnings(self) -> list[str]:
        if not self.unlabelled:
            return []
        rows = ", ".join(map(str, self.unlabelled[:10])) + (", …" if len(self.unlabelled) > 10 else "")
        return [f"{self.file}: left out {count(len(self.unlabelled), 'row')} with no label (row {rows})"]

    def advice(self, scale: Scale) -> list[str]:
        canary = [item for item in self.items if not item.holdout]
        label, most = Counter(item.labels[0] for item in canary).most_common(1)[0]
        empty = sum(not all(item.text(name).strip() for name in scale.outputs) for item in self.items)
        found = {
            f"the canary has {len(canary)} items; with {ADVISED_SIZE} or more it notices small falls": (
                len(canary) < ADVISED_SIZE
            ),
            f"{most / len(canary):.0%} of the labels are {label}; more of the others would steady kappa": (
                most > ADVISED_COMMONEST_SHARE * len(canary)
            ),
            f"an output is empty in {count(empty, 'item')}, and is judged as it is": empty > 0,
        }
        return [text for text, applies in found.items() if applies]


def read_golden(path: Path, scale: Scale, renamed: Mapping[str, str]) -> GoldenSet:
    table = read_table(path, Columns(("id", "input", *scale.outputs), renamed), MAX_ROWS)
    if not table.rows:
        raise DataError(f"{table.name} has no rows")
    readers = _label_columns(table, scale)
    items, rows, unlabelled = [], [], []
    for row in table.rows:
        said = {name: text for name in readers if (text := cell_text(row.cells.get(name)))}
        if not said:
            unlabelled.append(row.number)
            continue
        labels = {name: readers[name].read(text) or text for name, text in said.items()}
        rest = {name: cell for name, cell in row.cells.items() if name != "id" and name not in readers}
        final = labels.pop("label", "")
        votes = {name.removeprefix("label_"): label for name, label in labels.items()}
        items.append(Item(cell_text(row.cells.get("id")), item_fields(rest), final, votes))
        rows.append(row.number)
    return GoldenSet(
        table.name, version_of(items), table.columns, tuple(items), tuple(rows), tuple(unlabelled)
    )


def version_of(items: Sequence[Item]) -> str:
    """The same for the same items and labels, in any order and any file format."""
    described = [(i.id, content_hash(i.fields, i.fields), i.label, sorted(i.votes.items())) for i in items]
    return digest(sorted(described), 8)


@dataclass(frozen=True)
class Changes:
    """The ids of the items that differ between two versions."""

    added: tuple[str, ...]
    removed: tuple[str, ...]
    relabelled: tuple[str, ...]
    edited: tuple[str, ...]

    @classmethod
    def between(cls, old: Sequence[Item], new: Sequence[Item]) -> "Changes":
        before, after = ({item.id: item for item in items} for items in (old, new))
        both = [(before[name], item) for name, item in after.items() if name in before]
        return cls(
            added=tuple(name for name in after if name not in before),
            removed=tuple(name for name in before if name not in after),
            relabelled=tuple(b.id for a, b in both if a.labels != b.labels),
            edited=tuple(
                b.id for a, b in both if content_hash(a.fields, a.fields) != content_hash(b.fields, b.fields)
            ),
        )

    def __str__(self) -> str:
        return ", ".join(f"{len(ids)} {how}" for how, ids in vars(self).items() if ids) or "raters' votes"


def _label_columns(table: Table, scale: Scale) -> dict[str, Scale]:
    """Each column of labels, with the scale that reads it. One such as `label_notes` is no rater's."""
    readers = {}
    for name in table.columns:
        if name == "label" or name.startswith("label_"):
            cells = {cell_text(row.cells.get(name)) for row in table.rows} - {""}
            reader = scale.for_column(cells)
            if name == "label" or any(map(reader.read, cells)):
                readers[name] = reader
    if not readers:
        raise DataError(
            f'{table.name} has no column "label", nor label_<rater> columns that hold {scale.choices} '
            f"(its columns: {', '.join(table.columns)}). Rename one, or map it under golden_set.columns."
        )
    return readers
