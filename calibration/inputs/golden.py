"""Golden sets: fixed labelled items, versioned by their content."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from calibration.config import GoldenConfig
from calibration.errors import DataError
from calibration.inputs.golden_labels import GoldenLabels
from calibration.inputs.items import WEIGHT, Item, content_hash, item_fields
from calibration.inputs.label_cells import Place
from calibration.inputs.tables import Columns, Row, Table
from calibration.inputs.whole_table import read_table
from calibration.scales import UNNAMED, Form, Scale, about, as_number
from calibration.stats.agreement import MIN_ITEMS
from calibration.text import cell_text, count, digest, fold

MAX_ROWS = 20_000
ADVISED_SIZE = 100
ADVISED_COMMONEST_SHARE = 0.8


@dataclass(frozen=True)
class GoldenSet:
    """A golden set as it was read. Its labels are on the scale only once it has passed its suite."""

    file: str
    version: str
    columns: Mapping[str, str]
    """Each key, with the name that the file gives it."""
    items: tuple[Item, ...]
    rows: tuple[int, ...]
    """The row in the file of each item."""
    unlabelled: tuple[int, ...] = ()
    not_voting: tuple[str, ...] = ()
    """Columns that hold labels, but whose names suggest that they are no rater's."""
    strays: dict[Place, int] = field(default_factory=dict)
    """The first row with each label that is for none of the judge's criteria."""
    as_read: str | None = None
    """Its version before anything was left out of it, if that is another."""

    @property
    def raters(self) -> list[str]:
        return sorted({rater for item in self.items for own in item.labelled.values() for rater in own.votes})

    def without(self, unwanted: Callable[[Item], bool]) -> "GoldenSet":
        return self.revised(lambda item: None if unwanted(item) else item)

    def revised(self, revise: Callable[[Item], Item | None]) -> "GoldenSet":
        """With each item as it is returned, and without those for which that is None."""
        kept = [(new, row) for item, row in zip(self.items, self.rows, strict=True) if (new := revise(item))]
        items, rows = tuple(item for item, _ in kept), tuple(row for _, row in kept)
        if items == self.items:
            return self
        return replace(self, version=version_of(items), items=items, rows=rows, as_read=self.file_version)

    @property
    def file_version(self) -> str:
        return self.as_read or self.version

    def warnings(self) -> list[str]:
        rows = ", ".join(map(str, self.unlabelled[:10])) + (", …" if len(self.unlabelled) > 10 else "")
        found = {
            f"left out {count(len(self.unlabelled), 'row')} with no label (row {rows})": self.unlabelled,
            f"{', '.join(self.not_voting)} does not vote; golden_set.raters can change that": self.not_voting,
        }
        return [f"{self.file}: {text}" for text, applies in found.items() if applies]

    def advice(self, scales: Mapping[str, Scale]) -> list[str]:
        canary = [item for item in self.items if not item.holdout]
        outputs = Form.of(scales.values()).outputs
        found = [about(name, text) for name, scale in scales.items() for text in _advice(canary, name, scale)]
        if empty := sum(not all(item.text(name).strip() for name in outputs) for item in self.items):
            found.append(f"an output is empty in {count(empty, 'item')}, and is judged as it is")
        return found


def classes(items: Sequence[Item], criterion: str, scale: Scale) -> Counter[str]:
    """How many of the items that a criterion applies to have each label."""
    return Counter(labels[0] for item in items if (labels := scale.applicable(item.labels(criterion))))


def golden_columns(scales: Mapping[str, Scale], origin: GoldenConfig | None = None) -> Columns:
    columns = Columns(("id", "input", *Form.of(scales.values()).outputs), criteria=tuple(scales))
    return replace(columns, renamed=origin.columns).within(origin) if origin else columns


def read_golden(path: Path, scales: Mapping[str, Scale], origin: GoldenConfig | None = None) -> GoldenSet:
    """`scales` are the judge's, by criterion."""
    table = read_table(path, golden_columns(scales, origin), MAX_ROWS)
    return of_table(table, scales, origin.raters if origin else None)


def of_table(table: Table, scales: Mapping[str, Scale], raters: Sequence[str] | None) -> GoldenSet:
    if not table.rows:
        raise DataError(f"{table.name} has no rows")
    found = GoldenLabels(table, scales, raters)
    apart = {"id", WEIGHT, *found.keys, *golden_columns(scales).keys_of("verdict")[1:]}
    items, rows, unlabelled = [], [], []
    for row, labelled in zip(table.rows, found.rows, strict=True):
        if labelled.keys().isdisjoint(scales):
            unlabelled.append(row.number)
            continue
        rest = {name: cell for name, cell in row.cells.items() if name not in apart} | _weight(row)
        items.append(Item(cell_text(row.cells.get("id")), item_fields(rest), labelled))
        rows.append(row.number)
    return GoldenSet(
        table.name,
        version_of(items),
        table.columns,
        tuple(items),
        tuple(rows),
        tuple(unlabelled),
        found.not_voting,
        found.strays,
    )


def version_of(items: Sequence[Item]) -> str:
    """The same for the same items and labels, in any order and any file format."""

    def described(item: Item) -> list[object]:
        plain = item.on(UNNAMED)
        named = [(name, own.final, sorted(own.votes.items())) for name, own in item.labelled.items() if name]
        return [
            item.id,
            content_hash(item.fields, item.fields),
            plain.final,
            sorted(plain.votes.items()),
            *sorted(named),
        ]

    return digest(sorted(map(described, items)), 8)


@dataclass(frozen=True)
class GoldenUse:
    """A version of a judge's golden set, and the day from which it was the current one."""

    version: str
    since: date
    items: int


@dataclass(frozen=True)
class Changes:
    """The ids of the items that differ between two versions."""

    added: tuple[str, ...]
    removed: tuple[str, ...]
    relabelled: tuple[str, ...]
    edited: tuple[str, ...]
    relabelled_on: dict[str, tuple[str, ...]]
    """The relabelled ones, by named criterion."""

    @classmethod
    def between(cls, old: Sequence[Item], new: Sequence[Item]) -> "Changes":
        before, after = ({item.id: item for item in items} for items in (old, new))
        both = [(before[name], item) for name, item in after.items() if name in before]
        criteria = sorted({name for item in [*old, *new] for name in item.labelled})
        moved = {name: tuple(b.id for a, b in both if a.labels(name) != b.labels(name)) for name in criteria}
        relabelled = set[str]().union(*moved.values())
        return cls(
            added=tuple(name for name in after if name not in before),
            removed=tuple(name for name in before if name not in after),
            relabelled=tuple(name for name in after if name in relabelled),
            relabelled_on={criterion: ids for criterion, ids in moved.items() if criterion and ids},
            edited=tuple(
                b.id for a, b in both if content_hash(a.fields, a.fields) != content_hash(b.fields, b.fields)
            ),
        )

    @property
    def listed(self) -> dict[str, tuple[str, ...]]:
        """The ids, by the words for each kind of change that there is."""
        relabelled = {f"relabelled on {name}": ids for name, ids in self.relabelled_on.items()}
        every = {
            "added": self.added,
            "removed": self.removed,
            **(relabelled or {"relabelled": self.relabelled}),
        }
        return {how: ids for how, ids in (every | {"edited": self.edited}).items() if ids}

    def __str__(self) -> str:
        return (
            ", ".join(f"{len(ids)} {how}" for how, ids in self.listed.items())
            or "raters' votes, or how it is shown"
        )


def _advice(canary: Sequence[Item], criterion: str, scale: Scale) -> Iterator[str]:
    labels = classes(canary, criterion, scale)
    size = labels.total()
    if size < MIN_ITEMS:
        yield f"the canary has {count(size, 'item')} labelled on it, and kappa needs {MIN_ITEMS}"
        return
    if size < ADVISED_SIZE:
        yield f"the canary has {size} items; with {ADVISED_SIZE} or more it notices small falls"
    ((label, most),) = labels.most_common(1)
    if most > ADVISED_COMMONEST_SHARE * size:
        yield f"{most / size:.0%} of the labels are {label}; more of the others would steady kappa"


def _weight(row: Row) -> dict[str, float | str]:
    """One that is no weight stays as text, for the suite to name."""
    if not (text := cell_text(row.cells.get(WEIGHT))):
        return {}
    weight = as_number(re.sub(r"^(\d+),(\d{4,})$", r"\1.\2", fold(text)))
    return {WEIGHT: weight if weight and weight > 0 else text}
